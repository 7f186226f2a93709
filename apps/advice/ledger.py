"""The ledger: each change of a frame and each piece of other work, with its verdict."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from uuid import UUID

import numpy as np
from django.db import transaction

from apps.advice import stored_traces
from apps.advice.engine import evidence_messages as said
from apps.advice.engine import skews
from apps.advice.engine.verdict import Comparison, Outcome, as_done
from apps.advice.engine.work import DoneWork
from apps.advice.models import LedgerRevision, Verdict, Work, WorkVerdict
from apps.advice.models.work import STANDING, Judged
from apps.common.engine.arrays import Floats
from apps.common.engine.messages import EMPTY, Message
from apps.plant.current import StoredPlant, current_plant
from apps.plant.engine.description import FrameAngles
from apps.plant.past import FrameHistory, frame_histories

JUDGED_OVER_S = 86_400  # on either side of an adjustment; longer would credit it with unrelated changes
LONGEST_STOP_S = 28 * 86_400  # on either side of work, across which it is still judged


@dataclass(frozen=True)
class Adjustment:
    """`pk` is a frame setting's, or else that of `work`, which leaves the angles as they are."""

    pk: int
    section: str
    set_at: datetime
    set_by: str
    note: str
    old: FrameAngles
    new: FrameAngles
    # The stretch that is judged, in epoch seconds. It holds no other adjustment.
    start_s: float
    end_s: float
    work: Work | None = None
    calibrated_since: bool = False

    @cached_property
    def fingerprint(self) -> str:  # English
        return f"{self.old} to {self.new} at {self.set_at.timestamp()}, from {self.start_s} to {self.end_s}"


@dataclass(frozen=True)
class LedgerEntry:
    adjustment: Adjustment
    verdict: Judged | None

    @property
    def outcome(self) -> str:
        return self.verdict.outcome if self.verdict else Outcome.NOT_ENOUGH_DATA

    @property
    def reason(self) -> str:
        if not self.verdict:
            return str(said.NOT_JUDGED())
        return str(Message.from_json(self.verdict.reason_data) or self.verdict.reason)

    @property
    def done(self) -> DoneWork | None:
        """Its work, as the next remedy takes it into account."""
        done = self._as_judged
        return replace(done, pending=False) if done and done.pending and self.is_judged and self.final else done

    @cached_property
    def is_judged(self) -> bool:
        """Whether its verdict was made for the change as that now stands."""
        return self.verdict is not None and self.verdict.fingerprint == self.adjustment.fingerprint

    @cached_property
    def _as_judged(self) -> DoneWork | None:
        if not (work := self.adjustment.work):
            return None
        done, found = work.done, self.verdict
        if not (found and self.is_judged):
            return done
        counts, shift = (found.revolutions_before, found.revolutions_after), (found.shift_mm, found.shift_error_mm)
        done = as_done(done, Comparison(Outcome(found.outcome), EMPTY, counts, None, None, *shift))
        # A sensor that has been calibrated since may count the other way, or in other steps.
        return replace(done, shift_mm=None) if self.adjustment.calibrated_since else done

    @property
    def final(self) -> bool:
        end_s, found = self.adjustment.end_s, self.verdict
        is_read = found and self.is_judged and found.read_to_s >= end_s
        return bool(is_read) or time.time() > end_s

    @property
    def shift_mm_per_deg(self) -> float | None:
        """Positive to the right, for each degree of elevation. Only where nothing else was changed."""
        old, new = self.adjustment.old, self.adjustment.new
        alone = (old.trough_deg, old.tilt_deg) == (new.trough_deg, new.tilt_deg)
        if self.adjustment.work or not (alone and self.verdict and self.verdict.shift_mm is not None):
            return None
        return self.verdict.shift_mm / (new.elevation_deg - old.elevation_deg)


@dataclass(frozen=True)
class SectionLedger:
    entries: Sequence[LedgerEntry]  # newest first

    @cached_property
    def work(self) -> list[LedgerEntry]:
        """Oldest first."""
        return [entry for entry in reversed(self.entries) if entry.adjustment.work]

    @cached_property
    def unsettled(self) -> list[LedgerEntry]:
        """Those whose verdict later readings may change."""
        return [
            entry
            for entry in self.entries
            if not (entry.verdict and entry.is_judged and entry.verdict.read_to_s >= entry.adjustment.end_s)
            or entry.outcome == Outcome.NOT_ENOUGH_DATA
        ]

    @cached_property
    def response(self) -> float | None:
        """To a skew, in mm for each mm of dose."""
        return skews.measured_response(self.done) if self.work else None

    @property
    def done(self) -> list[DoneWork]:
        """Oldest first."""
        return [done for entry in self.work if (done := entry.done)]


@dataclass(frozen=True)
class SiteLedger:
    stored: StoredPlant
    revisions: Mapping[int, UUID]
    sections: Mapping[str, SectionLedger]  # by code, those that have any entry

    @cached_property
    def worked_s(self) -> dict[int, float]:
        """When each section last had work done, by id, for those that have."""
        return {
            self.stored.section_ids[code]: own.work[-1].adjustment.set_at.timestamp()
            for code, own in self.sections.items()
            if own.work
        }


_cached: SiteLedger | None = None


def of_site(stored: StoredPlant) -> SiteLedger:
    """For routines. Each process keeps it, and reads only the sections whose revision has changed."""
    global _cached
    site, present = _cached, revisions()
    if site is None or site.stored is not stored:
        site = _cached = SiteLedger(stored, present, of_sections(stored, stored.section_ids))
    elif site.revisions != present:
        changed = {code for code, pk in stored.section_ids.items() if present.get(pk) != site.revisions.get(pk)}
        kept = {code: own for code, own in site.sections.items() if code not in changed}
        site = _cached = SiteLedger(stored, present, kept | of_sections(stored, changed))
    return site


def revisions() -> dict[int, UUID]:
    return dict(LedgerRevision.objects.values_list("pk", "token"))


def of_sections(stored: StoredPlant, codes: Collection[str]) -> dict[str, SectionLedger]:
    found = defaultdict(list)
    for entry in entries(adjustments(stored, codes)) if codes else ():
        found[entry.adjustment.section].append(entry)
    return {code: SectionLedger(own) for code, own in found.items()}


def adjustments(stored: StoredPlant, codes: Collection[str] | None = None) -> list[Adjustment]:
    """Of these sections, or of all, newest first."""
    works, code_of, histories = defaultdict(list), stored.codes("section"), frame_histories(stored)
    ids = code_of if codes is None else [stored.section_ids[code] for code in codes]
    for work in Work.objects.filter(STANDING, section__in=ids):
        works[code_of[work.section_id]].append(work)
    found = [
        change
        for code, own in works.items()
        for change in _changes(code, histories[code], own, stored_traces.calibrated_s(stored, code))
    ]
    found += [
        change
        for change in _frames_alone(stored)
        if change.section not in works and (codes is None or change.section in codes)
    ]
    return sorted(found, key=lambda adjustment: (adjustment.set_at, adjustment.pk), reverse=True)


def entries(chosen: Sequence[Adjustment]) -> list[LedgerEntry]:
    on_frames = Verdict.objects.in_bulk([adjustment.pk for adjustment in chosen if not adjustment.work])
    on_work = WorkVerdict.objects.in_bulk([adjustment.pk for adjustment in chosen if adjustment.work])
    return [
        LedgerEntry(change, on_work.get(change.pk) if change.work else on_frames.get(change.pk)) for change in chosen
    ]


@transaction.atomic
def forget_verdicts(chosen: Sequence[Adjustment]) -> None:
    """The routine then makes them again."""
    Verdict.objects.filter(pk__in=[adjustment.pk for adjustment in chosen if not adjustment.work]).delete()
    WorkVerdict.objects.filter(pk__in=[adjustment.pk for adjustment in chosen if adjustment.work]).delete()
    ids = current_plant().section_ids
    LedgerRevision.renew(ids[adjustment.section] for adjustment in chosen if adjustment.section in ids)


@lru_cache(maxsize=1)
def _frames_alone(stored: StoredPlant) -> list[Adjustment]:
    return [change for code, history in frame_histories(stored).items() for change in _changes(code, history, [])]


def _changes(code: str, history: FrameHistory, works: Sequence[Work], calibrated_s: float = 0) -> list[Adjustment]:
    """A section's changes. Those recorded for the same moment are judged together."""
    times_s = np.r_[0, history.adjusted_s, [work.done_at.timestamp() for work in works], np.inf]

    def stretch_s(moment: datetime, bounds_s: Floats = times_s, reach_s: float = JUDGED_OVER_S) -> tuple[float, float]:
        set_s = moment.timestamp()
        earlier_s, later_s = bounds_s[bounds_s < set_s].max(), bounds_s[bounds_s > set_s].min()
        return float(max(earlier_s, set_s - reach_s)), float(min(later_s, set_s + reach_s))

    found = [
        Adjustment(row.pk, code, row.set_at, row.set_by, row.note, old, new, *stretch_s(row.set_at))
        for row, old, new in zip(history.settings[1:], history.frames, history.frames[1:], strict=False)
        if old != new
    ]
    for work in works:
        frame = history.frames[int(history.adjusted_s.searchsorted(work.done_at.timestamp(), "right"))]
        stretch = stretch_s(work.done_at, np.r_[times_s, calibrated_s], LONGEST_STOP_S)
        since = calibrated_s > work.done_at.timestamp()
        found.append(
            Adjustment(work.pk, code, work.done_at, work.done_by, work.note, frame, frame, *stretch, work, since)
        )
    return found
