"""Which setting each curve is advised, from measured shifts before modelled ones.

Weighing a day of running takes many times as long as assessing a section. So a routine does it and stores the answer,
and the live cycle does it itself only for a first answer, while few sections warn.
"""

import logging
import math
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from django.db import InterfaceError, OperationalError

from apps.advice import stored_distributions
from apps.advice.engine.causes import Cause
from apps.advice.engine.distribution import CONTEXT_S, UNKNOWN_LOAD
from apps.advice.engine.frame_advice import Advice, advise_curve
from apps.advice.engine.verdict import pooled_gain
from apps.advice.engine.whatif import Prediction, predict
from apps.advice.models import SectionAdvice, SectionCause, Verdict
from apps.advice.work import worked_at_s
from apps.jobs.routines import wake
from apps.plant.current import StoredPlant, current_plant
from apps.plant.engine import layout
from apps.plant.past import frame_histories
from apps.readings.queries import newest

logger = logging.getLogger(__name__)

ROUTINE = "advice.renew"
# A section that warns is diagnosed twice a minute. If that has stopped, an old cause must not go on withholding advice.
CAUSE_HOLDS_S = 3600
GAINS_POOLED = 5
# An answer is renewed this often while few sections warn, and less often in a flood. Past `HOLDS_S` it is withdrawn.
RENEW_EVERY_S, OVERDUE_S, HOLDS_S = 3, 10, 180
CALM_RENEW_EVERY_S = 600  # for a curve that has a job card, but does not warn now
FEW_SECTIONS = 10
# What one run of the live cycle may do itself: about a tenth of a second.
SECTIONS_IN_CYCLE, READINGS_IN_CYCLE = 2, 4 * 3600


def renew_advice(budget_s: float) -> None:
    """Sections that have no answer come first, then those that have waited longest. The rest wait for the next run."""
    stored, now_s, deadline = current_plant(), time.time(), time.monotonic() + budget_s
    rows = _asked(stored, now_s)
    every_s = min(RENEW_EVERY_S * max(1, len(rows) / FEW_SECTIONS), HOLDS_S / 3)
    present_inputs = _present_inputs(stored, rows)
    for code, row in sorted(
        rows.items(), key=lambda item: (_holds(item[1], present_inputs[item[0]], now_s), item[1].made_s)
    ):
        if not _holds(row, present_inputs[code], now_s) or abs(now_s - row.made_s) >= every_s:
            with isolated(code):
                _renew(stored, code, row, present_inputs[code], time.time())
        if time.monotonic() > deadline:
            return


def for_job_cards(stored: StoredPlant, codes: Collection[str], now_s: float, deadline: float) -> dict[str, Advice]:
    """The advice for these curves, whether or not they warn now. One that is not ready by the deadline is left out."""
    if not codes:
        return {}
    SectionAdvice.objects.bulk_create(
        [SectionAdvice(section_id=stored.section_ids[code]) for code in codes], ignore_conflicts=True
    )
    rows, present_inputs, found = _asked(stored, now_s, codes), _present_inputs(stored, codes), {}
    for code, row in sorted(rows.items(), key=lambda item: item[1].made_s):
        is_old = row.fingerprint != present_inputs[code].fingerprint or abs(now_s - row.made_s) >= CALM_RENEW_EVERY_S
        if (is_old or not row.advice) and time.monotonic() < deadline:
            with isolated(code):
                _renew(stored, code, row, present_inputs[code], now_s)
        if row.advice and row.fingerprint == present_inputs[code].fingerprint:
            found[code] = Advice.from_json(row.advice)
    return found


def count_finished_hours(budget_s: float) -> None:
    """Keep every curve's distribution ready, so that its first advice comes with its warning."""
    stored, now_s, deadline = current_plant(), time.time(), time.monotonic() + budget_s
    counted_s = dict(SectionAdvice.objects.values_list("section", "counted_s"))
    for code, pk in stored.section_ids.items():
        hours = {
            (moment_s - 2 * CONTEXT_S) // stored_distributions.HOUR_S for moment_s in (now_s, counted_s.get(pk, 0))
        }
        if len(hours) > 1 and stored.plant.section_by_code[code][1].is_curve:
            with isolated(code):
                SectionAdvice.objects.update_or_create(section_id=pk, defaults={"counted_s": now_s})
                stored_distributions.measure(stored, code)
            if time.monotonic() > deadline:
                return


def prediction(
    stored: StoredPlant,
    code: str,
    forecast_mm: float | None = None,
    *,
    keep: bool = True,
    most_readings: float = math.inf,
    lasting: bool = False,
) -> Prediction:
    """What each setting of a curve would do. `keep` and `most_readings` are those of `distributions.measure`.

    With `lasting`, an offset counts only once it shows in a minute's median, and not from the present position.
    """
    history, now = stored_distributions.measure(stored, code, keep=keep, most_readings=most_readings)
    if now and forecast_mm is not None:
        now = replace(now, deviation_mm=forecast_mm, load_tenths=UNKNOWN_LOAD)
    frames, section_id = frame_histories(stored)[code], stored.section_ids[code]
    taken_at, gain = (frames.frames, frames.index_at(history.time_s)), shift_gains([section_id])[section_id]
    return predict(*stored.plant.section_by_code[code], history, taken_at, None if lasting else now, gain)


def shift_gains(section_ids: Collection[int]) -> dict[int, float]:
    """How far each section's belt has moved at its latest adjustments, over how far the model said it would."""
    measured: dict[int, list[tuple[float, float]]] = defaultdict(list)
    verdicts = Verdict.objects.filter(setting__section__in=section_ids).order_by("-setting__set_at")
    for section_id, gain, error in verdicts.values_list("setting__section", "gain", "gain_error"):
        if gain is not None and error is not None:
            measured[section_id].append((gain, error))
    return {pk: pooled_gain(measured[pk][:GAINS_POOLED]) if pk in measured else 1.0 for pk in section_ids}


class _Inputs(NamedTuple):
    fingerprint: int
    rewrites: int


def answers(stored: StoredPlant, forecasts_mm: dict[str, float | None], now_s: float) -> dict[str, Advice]:
    """The stored answers that still hold. Asking is what makes the routine renew them."""
    if not forecasts_mm:
        return {}
    asks = [
        SectionAdvice(section_id=stored.section_ids[code], asked_s=now_s, forecast_mm=forecasts_mm[code])
        for code in sorted(forecasts_mm)
    ]
    SectionAdvice.objects.bulk_create(
        asks, update_conflicts=True, unique_fields=["section"], update_fields=["asked_s", "forecast_mm"]
    )
    rows, present_inputs = _asked(stored, now_s, forecasts_mm), _present_inputs(stored, forecasts_mm)
    due = [
        code
        for code, row in sorted(rows.items(), key=lambda item: item[1].made_s)
        if (row.fingerprint, row.rewrites) != present_inputs[code] or abs(now_s - row.made_s) >= OVERDUE_S
    ]
    if (
        due
        and SectionAdvice.objects.filter(asked_s__range=(now_s - OVERDUE_S, now_s + OVERDUE_S)).count() <= FEW_SECTIONS
    ):
        for code in due[:SECTIONS_IN_CYCLE]:
            with suppress(stored_distributions.TooManyReadings):
                _renew(stored, code, rows[code], present_inputs[code], now_s, READINGS_IN_CYCLE)
    found = {
        code: Advice.from_json(row.advice or {})
        for code, row in rows.items()
        if _holds(row, present_inputs[code], now_s)
    }
    if len(found) < len(rows):
        wake(ROUTINE, "upkeep")
    return found


def _asked(stored: StoredPlant, now_s: float, codes: Collection[str] = ()) -> dict[str, SectionAdvice]:
    """The rows of these sections, or else of all that the live cycle has lately asked about."""
    if codes:
        rows = SectionAdvice.objects.filter(pk__in=[stored.section_ids[code] for code in codes])
    else:
        rows = SectionAdvice.objects.filter(asked_s__range=(now_s - 2 * OVERDUE_S, now_s + OVERDUE_S))
    code_of = stored.codes("section")
    return {code_of[row.pk]: row for row in rows if row.pk in code_of}


def _present_inputs(stored: StoredPlant, codes: Collection[str]) -> dict[str, _Inputs]:
    sensor_ids = {code: stored.sensor_id("deviation", code) or 0 for code in codes}
    latest_readings = newest(sensor_ids.values(), imported=True)
    states = SectionAdvice.objects.filter(pk__in=[stored.section_ids[code] for code in codes])
    restarts: dict[int, object] = dict(states.values_list("pk", "restarted_at"))
    restarts |= {pk: (restarts.get(pk), at_s) for pk, at_s in worked_at_s(restarts, changing=True).items()}
    return {
        code: _Inputs(
            zlib.crc32(str(restarts.get(stored.section_ids[code])).encode(), _fingerprints(stored)[code]),
            latest_readings[pk].rewrites if pk in latest_readings else 0,
        )
        for code, pk in sensor_ids.items()
    }


@lru_cache(maxsize=1)
def _fingerprints(stored: StoredPlant) -> dict[str, int]:
    """Of what the plant says about each section, so that an edit elsewhere withdraws no advice."""
    found = {}
    for conveyor in stored.plant.conveyors:
        belt = conveyor.model_dump_json(exclude={"sections"})
        for section in conveyor.sections:
            sensor = stored.plant.sensor("deviation", section.code)
            times_s = stored.adjusted_s.get(section.code), sensor and stored.calibrated_s.get(sensor.code)
            found[section.code] = zlib.crc32(f"{belt}{layout.sections_on_curve(conveyor, section)!r}{times_s}".encode())
    return found


def _holds(row: SectionAdvice, inputs: _Inputs, now_s: float) -> bool:
    """A sensor that is always a little late rewrites the past all the time, so that gives a short grace."""
    holds_s = HOLDS_S if row.rewrites == inputs.rewrites else OVERDUE_S
    return bool(row.advice) and row.fingerprint == inputs.fingerprint and abs(now_s - row.made_s) < holds_s


def _renew(
    stored: StoredPlant, code: str, row: SectionAdvice, inputs: _Inputs, now_s: float, most_readings: float = math.inf
) -> None:
    conveyor, section = stored.plant.section_by_code[code]
    sharing = [other.code for other in layout.sections_on_curve(conveyor, section)]
    ahead_mm = {
        other: asked.forecast_mm
        for other, asked in _asked(stored, now_s, sharing).items()
        if abs(now_s - asked.asked_s) < OVERDUE_S
    }
    diagnosed = causes(stored, sharing, now_s).values()

    def advised(*, lasting: bool) -> Advice:
        predictions = [
            prediction(stored, other, ahead_mm.get(other), most_readings=most_readings, lasting=lasting)
            for other in sharing
        ]
        return advise_curve(conveyor, section, predictions, diagnosed)

    advice = advised(lasting=False)
    # A passing splice can look like a new offset for some seconds, and a fitter may already hold the card.
    standing = Advice.from_json(row.advice).frame if row.advice and row.fingerprint == inputs.fingerprint else None
    if standing and advice.frame != standing and (steady := advised(lasting=True)).frame == standing:
        advice = steady
    row.advice = advice.to_json()
    row.fingerprint, row.rewrites, row.made_s = *inputs, now_s
    row.save(update_fields=["advice", "fingerprint", "rewrites", "made_s"])


@contextmanager
def isolated(code: str) -> Iterator[None]:
    """One section's fault takes away its own advice, and no other's."""
    try:
        yield
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("advice for %s could not be worked out", code)


def causes(stored: StoredPlant, codes: Collection[str], now_s: float) -> dict[str, Cause]:
    ids = {code: stored.section_ids[code] for code in codes}
    recent = SectionCause.objects.filter(section__in=ids.values(), read_to_s__gt=now_s - CAUSE_HOLDS_S)
    found = dict(recent.values_list("section", "cause"))
    return {code: Cause(found.get(pk, Cause.UNKNOWN)) for code, pk in ids.items()}
