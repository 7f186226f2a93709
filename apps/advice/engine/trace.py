"""A stretch of one section's running, as diagnosis and verdicts take it."""

import math
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from apps.common.engine.arrays import Bools, Floats, Ints, medians
from apps.plant.engine.description import STOPPED_SHARE, ConveyorSpec
from apps.plant.engine.levels import Delays
from apps.readings.engine.samples import Samples

HOUR_S = 3600
# Frames are adjusted at a standstill, so the latest running may lie many hours back.
LOOK_BACK_S = 86_400
HISTORY_S = 14 * 86_400  # over which a slow change is looked for
RECENT_S, RECENT_REVOLUTIONS = 7200, 8
# Within a second, a kick is at least this share of the limit, and this many times what the edge does in any second.
_KICK_SHARE, _KICK_OVER_FLUTTER = 0.25, 4


@dataclass(frozen=True)
class Trace:
    """Readings in time order, about one a second or slower, taken while the belt ran. NaN is unknown."""

    time_s: Floats
    deviation_mm: Floats
    travel_m: Floats  # from nominal speed where speed is unknown
    load_kg_m: Floats
    speed_mps: Floats

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, which: Bools | Ints | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    @property
    def step_s(self) -> float:
        return float(np.median(np.diff(self.time_s))) if len(self) > 1 else 1.0

    @property
    def knows_speed(self) -> bool:
        return bool(np.isfinite(self.speed_mps).mean() > 0.9)

    def latest(self, conveyor: ConveyorSpec) -> Self:
        return self[-math.ceil(recent_s(conveyor) / self.step_s) :]

    def directions(self) -> list[Self]:
        """The running toward the head and that toward the tail, each as if forward."""
        reverses = self.speed_mps < 0
        parts = [replace(part, speed_mps=np.abs(part.speed_mps)) for part in (self[~reverses], self[reverses])]
        return parts if reverses.any() else parts[:1]

    def held(self, values: Floats) -> Floats:
        """A running median over the hold time, so that one stray reading is nobody's extreme."""
        return self.smoothed(values, Delays.warning_s)

    def smoothed(self, values: Floats, window_s: float) -> Floats:
        """A running median. A long one is taken from every few readings, so that its cost stays level."""
        half = min(max(int(window_s / self.step_s / 2), 1), len(values) - 1)
        stride = 1 + half // 16
        windows = sliding_window_view(np.pad(values, half, mode="reflect"), 2 * half + 1)[::stride, ::stride]
        return np.interp(np.arange(len(values)), np.arange(0, len(values), stride), medians(windows, axis=1))

    def around_changes(self, values: Floats, change: float, within_s: float) -> Bools:
        """The readings near a change of the values by more than `change` within `within_s`."""
        # Across a gap the earlier value is the last one before it, so a start after a stop counts too.
        earlier = np.maximum(np.searchsorted(self.time_s, self.time_s - within_s, "right") - 1, 0)
        changed_s = self.time_s[np.abs(values - values[earlier]) > change]
        return changed_s.searchsorted(self.time_s + within_s / 2) > changed_s.searchsorted(self.time_s - within_s / 2)


@dataclass(frozen=True)
class History:
    """Hourly means of the running belt over days, in time order. NaN is an unknown load."""

    time_s: Floats
    mean_mm: Floats
    load_kg_m: Floats


def recent_s(conveyor: ConveyorSpec) -> float:
    """The running that is diagnosed, in s: two hours, or eight revolutions of a long belt."""
    return max(RECENT_S, RECENT_REVOLUTIONS * conveyor.revolution_m / conveyor.speed_mps)


def running_trace(conveyor: ConveyorSpec, samples: Samples, belt: Trace) -> Trace:
    """The readings taken while the belt ran. `belt` has its travel, load and speed for every second that they cover."""
    # A fast sensor counts once a second, as in the alarm rules.
    seconds, groups = np.unique(np.floor(samples.time_s), return_inverse=True)
    deviation_mm = _each_second(samples.value, groups, len(seconds), _KICK_SHARE * conveyor.standard_limit_mm)
    trace = replace(belt[belt.time_s.searchsorted(seconds)], deviation_mm=deviation_mm)
    return trace[~(np.abs(trace.speed_mps) < STOPPED_SHARE * conveyor.speed_mps)]


def _each_second(values_mm: Floats, groups: Ints, count: int, least_mm: float) -> Floats:
    """Each second's median, unless it holds a kick: two readings in a row that are far out to one side."""
    medians_mm = group_medians(values_mm, groups, count)
    if len(values_mm) < 2 * count or not count:
        return medians_mm
    usual_mm = medians(sliding_window_view(np.pad(medians_mm, 2, "edge"), 5), axis=1)
    away_mm = values_mm - usual_mm[groups]
    pairs_mm = np.stack([away_mm, np.roll(away_mm, 1), np.zeros(len(away_mm))])
    kicks_mm = np.median(pairs_mm, axis=0)  # the nearer of the two, or 0 if they lie either side
    furthest_mm = kicks_mm[np.lexsort((np.abs(kicks_mm), groups))][np.cumsum(np.bincount(groups)) - 1]
    is_kick = np.abs(furthest_mm) > max(least_mm, _KICK_OVER_FLUTTER * float(np.median(np.abs(furthest_mm))))
    return np.where(is_kick, usual_mm + furthest_mm, medians_mm)


def group_medians(values: Floats, groups: Ints, count: int) -> Floats:
    """The median of each of `count` numbered groups; NaN for an empty one."""
    sizes = np.bincount(groups, minlength=count)
    ordered = np.append(values[np.lexsort((values, groups))], np.nan)
    starts = np.cumsum(sizes) - sizes
    return np.where(sizes > 0, (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2, np.nan)


def spread(values: Floats) -> float:
    """A standard deviation that outliers do not inflate."""
    return float(1.4826 * np.median(np.abs(values - np.median(values))))
