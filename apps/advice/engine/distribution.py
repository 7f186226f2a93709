"""The distribution: how long a section's belt ran at each deviation, by minute, load and kind of running."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from apps.common.engine.arrays import Bools, Floats, Ints, medians, pack, unpack
from apps.plant.engine.description import STOPPED_SHARE, ConveyorSpec

FORMAT_VERSION = 1
KEPT_S = 24 * 3600  # of running
UNKNOWN_LOAD, MOST_TENTHS = -1, 15
# The curve paper's belt took 15 to 20 s to find its new place after an adjustment.
SETTLING_S = 20
# The belt may go on moving for this long after a ramp, while the take-up comes to rest. It is an allowance.
LONGEST_SETTLING_S = 90
# This much of the rated speed within this time is a ramp. It finds a start as slow as ten minutes.
RAMP_SHARE, RAMP_WITHIN_S = 0.05, 30
# Shares of the limit: a belt that moves less has settled, and one that leaves its usual place by more has swung.
SETTLED_SHARE, SWING_SHARE = 0.03, 0.25
# Starts of long conveyors take up to about three minutes. What lasts longer is how the belt runs.
LONGEST_SWING_S = 180
# Starts and stops are 2 or 3% of a day. Swings that fill much more of an hour are part of its normal running.
MOST_SWINGS_SHARE = 0.1
CONTEXT_S = 300  # of readings either side, which telling ramps from steady running needs
STRAY_S = 3  # the belt's reach leaves out this many seconds at each end, so that a stray reading is no peak
_BLOCK_S = 10


class Running(IntEnum):
    NOT_COUNTED = -1  # stopped, not measured, or just adjusted
    STEADY = 0
    RAMP = 1  # starting, stopping, or settling afterwards
    UNTIMED = 2  # steady as far as the deviation shows; the speed is unknown
    SWING = 3  # a brief excursion while the speed is unknown, which is what a ramp looks like


@dataclass(frozen=True)
class Distribution:
    """A row for each millimetre at which the belt ran in one minute, load and kind of running, in time order."""

    time_s: Floats  # the minute's first second; an adjustment begins a new minute
    load_tenths: Ints  # of the full load
    running: Ints
    deviation_mm: Floats
    level_mm: Floats  # the median of that minute, load and kind of running
    seconds: Floats

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: Bools | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def steady(self) -> Bools:
        return (self.running == Running.STEADY) | (self.running == Running.UNTIMED)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Parts in time order as one, of which only the last 24 running hours are kept."""
        empty = (np.empty(0), np.empty(0, np.int8), np.empty(0, np.int8), *np.empty((3, 0)))
        columns = zip(fields(cls), empty, strict=True)
        whole = cls(
            *(np.concatenate([none, *(getattr(part, field.name) for part in parts)]) for field, none in columns)
        )
        return whole[whole.seconds[::-1].cumsum()[::-1] <= KEPT_S]

    def to_bytes(self) -> bytes:
        small = {name: getattr(self, name).astype(np.float32) for name in ("deviation_mm", "level_mm", "seconds")}
        return pack(vars(self) | small, {}, version=FORMAT_VERSION)

    @classmethod
    def from_bytes(cls, blob: bytes | memoryview) -> Self:
        return cls(**unpack(blob, version=FORMAT_VERSION)[0])


@dataclass(frozen=True)
class Seconds:
    """One section's running, with a row for every second. NaN is unknown."""

    time_s: Floats
    deviation_mm: Floats
    speed_mps: Floats
    load_kg_m: Floats


def kinds_of_running(conveyor: ConveyorSpec, record: Seconds, adjusted_s: Sequence[float] | Floats = ()) -> Ints:
    """A `Running` for each second. `adjusted_s` are the times at which the frame was set."""
    set_s, speed = np.r_[-np.inf, adjusted_s], np.abs(record.speed_mps) / conveyor.speed_mps
    settled = record.time_s - set_s[set_s.searchsorted(record.time_s, "right") - 1] >= SETTLING_S
    counted = np.isfinite(record.deviation_mm) & ~(speed < STOPPED_SHARE) & settled
    kinds = np.where(np.isnan(speed), Running.UNTIMED, Running.STEADY).astype(np.int8)
    if np.isnan(speed[counted]).any():
        swings = _swings(record.deviation_mm[counted], conveyor.standard_limit_mm)
        kinds[counted] = np.where(swings & np.isnan(speed[counted]), Running.SWING, kinds[counted])
    kinds[_ramps(speed, record.deviation_mm, conveyor.standard_limit_mm)] = Running.RAMP
    kinds[~counted] = Running.NOT_COUNTED
    return kinds


def tally(conveyor: ConveyorSpec, record: Seconds, adjusted_s: Sequence[float] | Floats = ()) -> Distribution:
    """Count the seconds in which the belt ran and was measured, but not those just after an adjustment."""
    running = kinds_of_running(conveyor, record, adjusted_s)
    if not (counted := running != Running.NOT_COUNTED).any():
        return Distribution.joined([])
    time_s, mm, running = record.time_s[counted], record.deviation_mm[counted], running[counted]
    tenths = load_tenths(conveyor, record.load_kg_m[counted])
    begins = _changes(time_s // 60, np.searchsorted(adjusted_s, time_s, "right"))
    minute_s = time_s[begins][begins.cumsum() - 1]
    order = np.lexsort((mm, running, tenths, minute_s))
    minute_s, tenths, running, mm = minute_s[order], tenths[order], running[order], mm[order]
    firsts = np.flatnonzero(_changes(minute_s, tenths, running))
    sizes = np.diff(firsts, append=len(mm))
    level_mm = np.repeat(mm[firsts + sizes // 2], sizes)
    rows = np.flatnonzero(_changes(minute_s, tenths, running, np.floor(mm)))
    seconds = np.diff(rows, append=len(mm)).astype(float)
    mean_mm = np.add.reduceat(mm, rows) / seconds
    return Distribution(minute_s[rows], tenths[rows], running[rows], mean_mm, level_mm[rows], seconds)


def load_tenths(conveyor: ConveyorSpec, load_kg_m: Floats) -> Ints:
    """Loads to the nearest tenth of the full load."""
    tenths = np.minimum(np.rint(np.abs(load_kg_m) / conveyor.full_load_kg_m * 10), MOST_TENTHS)
    return np.where(np.isnan(tenths), UNKNOWN_LOAD, tenths).astype(np.int8)


def reach_mm(deviation_mm: Floats, seconds: Floats, ignored_s: float) -> tuple[float, float]:
    """The leftmost and rightmost deviation, leaving out so many seconds at each end."""
    order = deviation_mm.argsort()
    passed_s = seconds[order].cumsum()
    ignored_s = min(ignored_s, 0.49 * passed_s[-1])
    ends = passed_s.searchsorted(ignored_s, "right"), passed_s.searchsorted(passed_s[-1] - ignored_s)
    return float(deviation_mm[order[ends[0]]]), float(deviation_mm[order[ends[1]]])


def _changes(*keys: Floats | Ints) -> Bools:
    """The rows at which any key differs from the row before."""
    return np.r_[True, np.any([key[1:] != key[:-1] for key in keys], axis=0)]


def _runs(marked: Bools) -> list[list[int]]:
    """The start and end of each stretch of marked rows."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2).tolist()


def _blocks(values: Floats) -> Floats:
    """The median of every ten rows; NaN if any is unknown."""
    return medians(np.pad(values, (0, -len(values) % _BLOCK_S), "edge").reshape(-1, _BLOCK_S), axis=1)


def _ramps(speed: Floats, deviation_mm: Floats, limit_mm: float) -> Bools:
    """The seconds in which the speed changes, and those after them until the belt has settled."""
    ramps, known = np.zeros(len(speed), bool), np.flatnonzero(np.isfinite(speed))
    if len(known) < 2:
        return ramps
    # A median of five seconds takes out a speed sensor's noise, and keeps the moment of a start.
    smooth = medians(sliding_window_view(np.pad(speed[known], 2, "edge"), 5), axis=1)
    smooth = np.interp(np.arange(len(speed)), known, smooth)
    padded = np.pad(smooth, RAMP_WITHIN_S // 2, "edge")
    changing = np.abs(padded[RAMP_WITHIN_S:] - padded[:-RAMP_WITHIN_S]) > RAMP_SHARE
    for start, end in _runs(changing & np.isfinite(speed)):
        # A ramp ended half a window before `end`. The belt has settled once it has stayed still for SETTLING_S.
        ended = max(end - RAMP_WITHIN_S // 2, start)
        after_mm = deviation_mm[ended : ended + LONGEST_SETTLING_S]
        settling_s = LONGEST_SETTLING_S
        if len(after_mm) > SETTLING_S:
            moved_mm = np.abs(np.diff(_blocks(after_mm)))
            if len(still := np.flatnonzero(moved_mm < SETTLED_SHARE * limit_mm)):
                settling_s = _BLOCK_S * still[0] + SETTLING_S
        ramps[start : ended + settling_s] = True
    return ramps


def _swings(deviation_mm: Floats, limit_mm: float) -> Bools:
    """The readings of brief excursions from where the belt ran before and after them."""
    block_mm, half = _blocks(deviation_mm), LONGEST_SWING_S // _BLOCK_S
    swings = np.zeros(len(block_mm), bool)
    if len(block_mm) > 2 * half:
        usual_mm = medians(sliding_window_view(np.pad(block_mm, half, "reflect"), 2 * half + 1), axis=1)
        away = np.abs(block_mm - usual_mm) / (SWING_SHARE * limit_mm)
        for start, end in _runs(away > 0.5):
            # One that has not ended may be a lasting step.
            swings[start:end] = away[start:end].max() > 1 and end < len(block_mm)
    return np.repeat(swings & (swings.mean() <= MOST_SWINGS_SHARE), _BLOCK_S)[: len(deviation_mm)]
