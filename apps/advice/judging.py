"""Giving each entry of the ledger its verdict."""

import time

from django.db import transaction

from apps.advice import ledger, stored_traces
from apps.advice.engine.trace import recent_s
from apps.advice.engine.verdict import Outcome, judge, judge_ramps, judging_s
from apps.advice.engine.work import WorkKind
from apps.advice.ledger import Adjustment, LedgerEntry
from apps.advice.models import LedgerRevision, Verdict, WorkVerdict
from apps.common.languages import for_programs
from apps.plant.current import StoredPlant, current_plant
from apps.readings.queries import LatestValue

RUNNING_AFTER_S = 6 * 3600  # of running after an adjustment, at most
SOONEST_AGAIN_S = 10


def refresh_verdicts(budget_s: float) -> None:
    stored, deadline = current_plant(), time.monotonic() + budget_s
    if not (unsettled := [entry for own in ledger.of_site(stored).sections.values() for entry in own.unsettled]):
        return
    latest_readings = stored_traces.latest_deviations(stored)
    for entry in sorted(unsettled, key=lambda entry: entry.adjustment.set_at, reverse=True):
        latest = latest_readings.get(entry.adjustment.section)
        if latest and _is_due(stored, entry, latest):
            _judge(stored, entry.adjustment, latest)
            if time.monotonic() > deadline:
                return


def _is_due(stored: StoredPlant, entry: LedgerEntry, latest: LatestValue) -> bool:
    """Often at first and then ever more rarely, and once more when its stretch is complete."""
    adjustment, verdict = entry.adjustment, entry.verdict
    if verdict is None or not entry.is_judged:
        return True
    set_s, now_s = adjustment.set_at.timestamp(), time.time()
    if verdict.read_to_s < adjustment.end_s:
        again_s = verdict.read_to_s + max(SOONEST_AGAIN_S, (verdict.read_to_s - set_s) / 10)
        if latest.time_s >= min(again_s, adjustment.end_s):
            return True
        # The next card waits for it, however long the belt has stood since the work.
        conveyor, done = stored.plant.section_by_code[adjustment.section][0], entry.done
        has_run = latest.time_s >= verdict.read_to_s + judging_s(conveyor) / 4
        if done and done.pending and has_run and not stored_traces.stands(stored, adjustment.section):
            return True
    # Readings that came late may fill what was missing.
    waited = now_s - verdict.made_s >= min((now_s - set_s) / 500, 3600)
    return verdict.outcome == Outcome.NOT_ENOUGH_DATA and latest.rewrites != verdict.rewrites and waited


def _judge(stored: StoredPlant, adjustment: Adjustment, latest: LatestValue) -> None:
    code, set_s = adjustment.section, adjustment.set_at.timestamp()
    place, work = stored.plant.section_by_code[code], adjustment.work
    until_s = max(min(adjustment.end_s, latest.time_s), set_s)
    after, is_complete = stored_traces.nearest_day(stored, code, set_s, until_s)
    if work and work.kind == WorkKind.RAMP:
        found = judge_ramps(*place, stored_traces.nearest_day(stored, code, set_s, adjustment.start_s)[0], after)
    else:
        before, _ = stored_traces.nearest_day(stored, code, set_s, adjustment.start_s, stored_traces.latest_running)
        # Work is judged as soon as it can be, or a new fault hours later would be blamed on it, and it would be undone.
        for running_s in sorted({recent_s(place[0]) / 2 if work else RUNNING_AFTER_S, RUNNING_AFTER_S}):
            found = judge(*place, adjustment.old, adjustment.new, before, after[: round(running_s / after.step_s)])
            if found.outcome is not Outcome.NOT_ENOUGH_DATA:
                break
    before_mm, after_mm = found.before_mm or (None, None), found.after_mm or (None, None)
    verdict = (WorkVerdict if work else Verdict)(
        pk=adjustment.pk,
        outcome=found.outcome,
        reason=for_programs(str(found.reason)),
        reason_data=found.reason.to_json(),
        revolutions_before=found.revolutions[0],
        revolutions_after=found.revolutions[1],
        before_left_mm=before_mm[0],
        before_right_mm=before_mm[1],
        after_left_mm=after_mm[0],
        after_right_mm=after_mm[1],
        shift_mm=found.shift_mm,
        shift_error_mm=found.shift_error_mm,
        gain=found.gain,
        gain_error=found.gain_error,
        fingerprint=adjustment.fingerprint,
        made_s=time.time(),
        read_to_s=max(latest.time_s, adjustment.end_s) if is_complete else latest.time_s,
        rewrites=latest.rewrites,
    )
    with transaction.atomic():
        verdict.save()
        LedgerRevision.renew([stored.section_ids[code]])
