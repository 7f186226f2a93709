"""A sensor's readings over time: their timestamps, and which intervals between them are outages."""

from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from apps.common.engine.arrays import Bools, Floats, Ints
from apps.common.engine.errors import InputError

CLOCK_TOLERANCE_S = 60  # that a sender may be ahead of the server
# A sensor is heard by the server's clock, so a later time than this is no sender's error.
SET_BACK_S = 5
# An interval may be this much longer than its source's usual longest. Twice as long means that a reading was lost.
HOLD_TOLERANCE = 1.5

# A report counts by quarter hours that have readings, so no value is held for longer.
LONGEST_HOLD_S = 900
# The longest few intervals of any source may be outages: this many, or this share if that is more.
RARE_INTERVALS, RARE_SHARE = 4, 0.01
# An interval this many times the next shorter one is of another kind, as three silent periods are for a live sensor.
OUTAGE_JUMP = 3
# Two outages of equal length with one reading between them are chance once, and a schedule when it happens again.
FEWEST_REPEATS = 2


def is_fresh(heard_s: float | None, stale_s: float, now_s: float) -> bool:
    """A sensor heard in the future was heard before the clock was set back."""
    return heard_s is not None and abs(now_s - heard_s) < stale_s


@dataclass(frozen=True, slots=True)
class Samples:
    """One sensor's readings in time order. Times are epoch seconds."""

    time_s: Floats = field(default_factory=lambda: np.empty(0))
    value: Floats = field(default_factory=lambda: np.empty(0))
    live: Bools = field(default_factory=lambda: np.empty(0, bool))
    # For each reading, the usual longest interval of its source, or 0. Only `readings.held` gives it.
    hold_s: Floats | None = None

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | Bools | Ints) -> "Samples":
        hold_s = None if self.hold_s is None else self.hold_s[rows]
        return Samples(self.time_s[rows], self.value[rows], self.live[rows], hold_s)

    def after(self, time_s: float) -> "Samples":
        start = self.time_s.searchsorted(time_s, "right")
        return self[start:] if start else self

    def until(self, time_s: float) -> "Samples":
        end = self.time_s.searchsorted(time_s + 5e-7, "right")
        return self if end == len(self) else self[:end]

    def held(self, start_s: float, end_s: float, step_s: float = 1) -> "Samples":
        """From `start_s` to `end_s`, both included, with each reading repeated every `step_s` for as long as it holds.

        A reading holds until the next. If that is overdue, it holds for `hold_s`, and the rest is a gap.
        """
        filled = self
        if self.hold_s is not None:
            to_next_s = np.diff(self.time_s, append=np.inf)
            lasts_s = np.where(to_next_s <= HOLD_TOLERANCE * self.hold_s, to_next_s, self.hold_s)
            counts = np.maximum(np.ceil(lasts_s / step_s - 0.5), 1).astype(int)
            rows = np.repeat(np.arange(len(self)), counts)
            repeats = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
            filled = replace(self[rows], time_s=self.time_s[rows] + repeats * step_s)
        return filled.after(start_s - 5e-7).until(end_s)

    def usual_step_s(self) -> int:
        """The usual whole seconds between readings, and 1 for a faster sensor."""
        return max(1, round(float(np.median(np.diff(self.time_s))))) if len(self) > 1 else 1

    def followed_by(self, later: "Samples") -> "Samples":
        return Samples(
            np.concatenate((self.time_s, later.time_s)),
            np.concatenate((self.value, later.value)),
            np.concatenate((self.live, later.live)),
        )


class IntervalCounts:
    """Counts the intervals between a source's readings. Those that differ by less than 5% count as equal."""

    def __init__(self) -> None:
        self._last_s = np.full(2, np.nan)
        self._by_size: dict[int, tuple[float, int, int]] = {}

    def add(self, time_s: Floats) -> None:
        """The next times, in order."""
        time_s = np.concatenate((self._last_s, time_s))
        self._last_s, steps_s = time_s[-2:], np.diff(time_s)
        known = steps_s[1:] > 0
        interval_s, previous_s = steps_s[1:][known], steps_s[:-1][known]
        repeats, sizes = np.abs(interval_s - previous_s) <= 0.05 * interval_s, np.rint(20 * np.log(interval_s))
        for size in np.unique(sizes).astype(int).tolist():
            rows, (longest_s, count, repeated) = sizes == size, self._by_size.get(size, (0, 0, 0))
            longest_s = max(longest_s, interval_s[rows].max())
            self._by_size[size] = longest_s, count + rows.sum(), repeated + repeats[rows].sum()

    def columns(self) -> tuple[Floats, Ints, Ints]:
        """The arguments of `usual_longest_s`."""
        intervals_s, counts, repeats = np.array(sorted(self._by_size.values()), float).reshape(-1, 3).T
        return intervals_s, counts.astype(int), repeats.astype(int)


def usual_longest_s(intervals_s: Floats, counts: Ints, repeats: Ints) -> float:
    """The longest interval between a source's readings that is usual for it, in seconds; 0 if there are too few.

    `intervals_s` ascend. `counts` says how often each occurred, and `repeats` how often straight after one as long.

    A historian writes a value when it changes, and mostly also after a set time without change. That time shows as
    equal intervals in a row, however rare. Without it, the usual intervals are those that spread upward from the
    median without a jump, apart from the rarest.
    """
    total, seen = int(counts.sum()), counts.cumsum()
    if total <= RARE_INTERVALS:
        return 0
    common = int(seen.searchsorted(total - max(RARE_INTERVALS, RARE_SHARE * total)))
    median = int(seen.searchsorted(total / 2))
    jumps = np.flatnonzero(intervals_s[median + 1 :] > OUTAGE_JUMP * intervals_s[median:-1])
    spread_s = intervals_s[min(common, median + jumps[0]) if len(jumps) else common]
    # Equal intervals beyond the longest hold are more likely a logger that runs once a shift or once a day.
    forced_s = intervals_s[(repeats >= FEWEST_REPEATS) & (intervals_s <= 4 * LONGEST_HOLD_S)].max(initial=0)
    return float(min(max(spread_s, forced_s), LONGEST_HOLD_S))


def epoch_s(text: object) -> float:
    """An ISO 8601 time with an offset, in epoch seconds. Raises InputError for anything else."""
    try:
        moment = datetime.fromisoformat(text.upper())  # type: ignore[attr-defined]
    except (ValueError, AttributeError):
        raise InputError(f"the time {text!r:.80} is not ISO 8601, such as 2030-01-31T06:00:00Z") from None
    if moment.tzinfo is None:
        raise InputError(f"the time {text!r:.80} needs an offset, such as Z or +02:00")
    return moment.timestamp()
