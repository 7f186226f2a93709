"""Diagnosing stored readings, and keeping each section's cause up to date."""

import time
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from apps.advice import belt_maps, ledger, stored_traces
from apps.advice.advising import isolated, shift_gains
from apps.advice.engine import evidence_messages
from apps.advice.engine.causes import Cause
from apps.advice.engine.diagnosis import Diagnosis, diagnose, may_be_chute, with_chute_tested
from apps.advice.engine.symptoms import Symptom, following
from apps.advice.engine.trace import HISTORY_S, HOUR_S, LOOK_BACK_S, History
from apps.advice.engine.verdict import SETTLE_S, judging_s
from apps.advice.models import SectionCause
from apps.advice.work import restarted_at_s, worked_at_s
from apps.common.engine.messages import EMPTY
from apps.plant.current import StoredPlant, current_plant
from apps.plant.engine import layout
from apps.readings.queries import LatestValue, newest

# A diagnosis is made again after this much more running.
WARNING_EVERY_S, THIN_EVERY_S, CALM_EVERY_S = 30, 300, 1800


@dataclass(frozen=True)
class Diagnosed:
    """What a run of `refresh_causes` read and made, so that job cards need not read it again. By section code."""

    ledger: ledger.SiteLedger
    latest_readings: Mapping[str, LatestValue]
    symptoms: Mapping[str, Symptom | None]  # of the diagnoses that still hold


def diagnose_section(
    stored: StoredPlant, code: str, restarted_s: Mapping[int, float] | None = None, *, look_back: bool = True
) -> tuple[Diagnosis, float | None]:
    """From the running since any work, moved to the present frame setting; and the time of its last reading."""
    sensor_id, section_id = stored.sensor_id("deviation", code) or 0, stored.section_ids[code]
    if not (latest := newest([sensor_id], imported=True).get(sensor_id)):
        return Diagnosis(Cause.UNKNOWN, evidence_messages.NO_READINGS()), None
    end_s = latest.time_s
    conveyor, section = stored.plant.section_by_code[code]
    if restarted_s is None:
        restarted_s = restarted_at_s(stored, worked_at_s([section_id]))
    worked_s = restarted_s.get(section_id, -SETTLE_S) + SETTLE_S
    from_s = min(max(stored_traces.calibrated_s(stored, code), worked_s), end_s + 1)
    trace = stored_traces.latest_running(stored, code, max(end_s - LOOK_BACK_S, from_s), end_s)
    history = stored_traces.hourly(stored, code, end_s - HISTORY_S, end_s)
    # An hour is timed by its middle, and the one in which the sensor was calibrated holds readings from before.
    history = History(*(series[history.time_s >= from_s + HOUR_S / 2] for series in vars(history).values()))
    if section.is_curve:
        gain = shift_gains([section_id])[section_id]
        recent_mm, hourly_mm = stored_traces.shifts_to_present_mm(stored, code, [trace, history])
        trace = replace(trace, deviation_mm=trace.deviation_mm + gain * recent_mm)
        history = replace(history, mean_mm=history.mean_mm + gain * hourly_mm)
    found = diagnose(conveyor, section, trace, history)
    if look_back and may_be_chute(section, found) and np.isfinite(trace.load_kg_m).any():
        day = stored_traces.running(stored, code, max(end_s - LOOK_BACK_S, from_s), end_s)
        found = with_chute_tested(conveyor, section, found, day)
    return found, float(trace.time_s[-1]) if len(trace) else end_s


def refresh_causes(budget_s: float, warning: Collection[int] = ()) -> Diagnosed:
    """Sections that warn or need work come first, then those that have waited longest, until the budget is spent."""
    stored, deadline = current_plant(), time.monotonic() + budget_s
    site, latest_readings = ledger.of_site(stored), stored_traces.latest_deviations(stored)
    known, restarted_s = SectionCause.objects.in_bulk(), restarted_at_s(stored, site.worked_s)
    holding = {
        code: known[pk] for code, pk in stored.section_ids.items() if _holds(stored, code, known.get(pk), restarted_s)
    }
    in_hand = {pk for pk, last in known.items() if last.symptom and last.symptom["needs_work"]}
    due = [
        (pk not in warning and pk not in in_hand, holding[code].made_s if code in holding else 0, code)
        for code, pk in stored.section_ids.items()
        if code in latest_readings
        and _is_due(
            holding.get(code), latest_readings[code], _changed_s(stored, code, restarted_s), warns=pk in warning
        )
    ]
    made: dict[str, Symptom | None] = {}

    def refresh(code: str) -> Symptom | None:
        pk = stored.section_ids[code]
        if code not in made:
            made[code] = _refresh(stored, code, known.get(pk), latest_readings[code], restarted_s, warns=pk in warning)
        return made[code]

    for _, _, code in sorted(due):
        if (symptom := refresh(code)) and symptom.needs_work and stored.section_ids[code] not in in_hand:
            # Its card goes to where the drift begins, and a calm neighbour's diagnosis may be half an hour old.
            ring = [section.code for section in layout.in_order(stored.plant.section_by_code[code][0])]
            ring = ring if symptom.in_reverse else ring[::-1]
            for other in ring[ring.index(code) + 1 :] + ring[: ring.index(code)]:
                is_news = other in latest_readings and stored.section_ids[other] not in in_hand
                if not (is_news and (upstream := refresh(other)) and upstream.cause is not Cause.NONE):
                    break
        if time.monotonic() > deadline:
            break
    symptoms = {code: Symptom.from_json(last.symptom) for code, last in holding.items()}
    return Diagnosed(site, latest_readings, symptoms | made)


def _refresh(
    stored: StoredPlant,
    code: str,
    last: SectionCause | None,
    latest: LatestValue,
    restarted_s: Mapping[int, float],
    *,
    warns: bool,
) -> Symptom | None:
    pk = stored.section_ids[code]
    is_kept = last and last.made_s >= stored_traces.calibrated_s(stored, code)
    earlier = Symptom.from_json(last.symptom) if last and is_kept else None
    found, mapped = Diagnosis(Cause.UNKNOWN, EMPTY), None
    # A day is long to read, and what it shows is remembered.
    is_new = not (last and earlier and earlier.needs_work and last.rewrites == latest.rewrites)
    with isolated(code):
        found, end_s = diagnose_section(stored, code, restarted_s, look_back=is_new)
        mapped = belt_maps.keep(stored, code, found, end_s or 0, earlier)
    judged_s = _changed_s(stored, code, restarted_s) + judging_s(stored.plant.section_by_code[code][0])
    worked = bool(last and (last.read_to_s < judged_s or last.restarted_s < restarted_s.get(pk, 0)))
    symptom = following(earlier, mapped, found.untested, worked=worked, warns=warns)
    read = {"made_s": time.time(), "read_to_s": latest.time_s, "rewrites": latest.rewrites}
    figures = symptom and asdict(symptom)
    SectionCause(pk=pk, cause=found.cause, symptom=figures, restarted_s=restarted_s.get(pk, 0), **read).save()
    return symptom


def _changed_s(stored: StoredPlant, code: str, restarted_s: Mapping[int, float]) -> float:
    """When a section was last calibrated, adjusted or worked on."""
    return max(
        stored_traces.calibrated_s(stored, code),
        stored.adjusted_s.get(code, 0),
        restarted_s.get(stored.section_ids[code], 0),
    )


def _holds(stored: StoredPlant, code: str, last: SectionCause | None, restarted_s: Mapping[int, float]) -> bool:
    if last is None or last.restarted_s != restarted_s.get(last.pk, 0):
        return False
    return not last.made_s < _changed_s(stored, code, restarted_s) <= time.time()


def _is_due(last: SectionCause | None, latest: LatestValue, changed_s: float, *, warns: bool) -> bool:
    if last is None:
        return True
    is_open = last.cause == Cause.UNKNOWN or bool(last.symptom and last.symptom["needs_work"])
    every_s: float = WARNING_EVERY_S if warns else THIN_EVERY_S if is_open else CALM_EVERY_S
    # Someone is waiting to hear what the change did, so the first diagnoses after it come soon.
    every_s = min(every_s, max(WARNING_EVERY_S, abs(last.read_to_s - changed_s) / 4))
    # A sensor whose readings always come late rewrites the past all the time, so that too must wait a little.
    rewritten = latest.rewrites != last.rewrites and abs(time.time() - last.made_s) >= every_s / 6
    return rewritten or abs(latest.time_s - last.read_to_s) >= every_s
