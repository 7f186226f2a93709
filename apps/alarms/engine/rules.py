"""The deviation rules, as one pure step. The live cycle and the replay of history both go through it."""

from collections.abc import Iterable
from enum import IntEnum
from itertools import groupby
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from apps.alarms.engine.latch import SLACK_S, Latch
from apps.common.engine.arrays import Bools, Floats
from apps.plant.engine.levels import Levels

CRITICAL_DELAY_S = 3
WARNING_DELAY_S = 5
# Two forecasts in a row must agree.
EARLY_DELAY_S = 1
CLEAR_DELAY_S = 30
DEADBAND_SHARE = 0.02
EPISODE_GAP_S = 600


class Level(IntEnum):
    NORMAL = 0
    WARNING = 1
    CRITICAL = 2


class Sample(NamedTuple):
    time_s: float
    deviation_mm: float
    # False only for a belt that is known to be stopped.
    running: bool = True


class Watch(NamedTuple):
    """What the rules remember of one section."""

    warning: Latch = Latch()
    critical: Latch = Latch()
    early: Latch = Latch()
    # The level that is alarmed. It stays below `level` while the belt is stopped.
    alarmed: int = Level.NORMAL
    time_s: float | None = None
    stopped_s: float | None = None

    @property
    def level(self) -> Level:
        return Level.CRITICAL if self.critical.on else Level(self.warning.on or self.early.on)

    def to_json(self) -> list[Any]:
        return [list(item) if isinstance(item, Latch) else item for item in self]

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Watch":
        fields: list[Any] = [Latch(*item) if isinstance(item, list) else item for item in stored]
        return cls(*fields)


class Change(NamedTuple):
    alarmed: Level
    sample: Sample


def step(
    watch: Watch, samples: Iterable[Sample], levels: Levels, stale_s: float, foreseen: bool = False
) -> tuple[Watch, list[Change]]:
    """The next state, and each change of the alarmed level on the way.

    `foreseen` says that the forecast made at the last sample leaves the warning levels: see `foresee`.
    """
    changes, seconds = [], _each_second(samples)
    for sample in seconds:
        before = watch.alarmed
        watch = _advance(watch, sample, levels, stale_s, foreseen if sample is seconds[-1] else None)
        if watch.alarmed != before:
            changes.append(Change(Level(watch.alarmed), sample))
    return watch, changes


def foresee(forecast_mm: Floats, abnormal: Bools, levels: Levels) -> int | None:
    """In how many seconds the forecast goes beyond a warning level to stay there, at points marked abnormal."""
    beyond = abnormal & ((forecast_mm > levels.warning_right_mm) | (forecast_mm < -levels.warning_left_mm))
    if np.count_nonzero(beyond) < WARNING_DELAY_S:
        return None
    starts = np.flatnonzero(np.convolve(beyond, np.ones(WARNING_DELAY_S, int), "valid") == WARNING_DELAY_S)
    return int(starts[0]) + 1 if len(starts) else None


def _each_second(samples: Iterable[Sample]) -> list[Sample]:
    """A fast sensor counts once a second, by its median, so that one noisy sample cannot restart a delay.

    Seconds count back from the newest sample, which in a live batch is often the only one of its clock second.
    """
    rows = list(samples)
    seconds = (list(group) for _, group in groupby(rows, lambda sample: round(rows[-1].time_s - sample.time_s)))
    return [
        group[0] if len(group) == 1 else group[-1]._replace(deviation_mm=median(s.deviation_mm for s in group))
        for group in seconds
    ]


def _advance(watch: Watch, sample: Sample, levels: Levels, stale_s: float, foreseen: bool | None) -> Watch:
    time_s, deviation_mm, running = sample
    warning, critical, early, alarmed, last_s, stopped_s = watch
    if last_s is not None and not 0 <= time_s - last_s <= stale_s:
        warning, critical, early = warning.interrupted(), critical.interrupted(), early.interrupted()
    size_mm = abs(deviation_mm)
    warning_mm, limit_mm = (
        (levels.warning_right_mm, levels.limit_right_mm)
        if deviation_mm > 0
        else (levels.warning_left_mm, levels.limit_left_mm)
    )
    beyond = size_mm > warning_mm * (1 - DEADBAND_SHARE * (warning.on or critical.on))
    critical = critical.step(
        size_mm > limit_mm * (1 - DEADBAND_SHARE * critical.on), time_s, CRITICAL_DELAY_S, CLEAR_DELAY_S
    )
    # A critical alarm steps down through the warning, never straight to normal while the belt is still out.
    warning = warning.step(beyond, time_s, 0 if critical.on else WARNING_DELAY_S, CLEAR_DELAY_S)
    if foreseen is not None:
        # Once the belt itself is out, its own on-delay decides: a short spike must not warn by way of the forecast.
        expected = (foreseen or beyond) if early.on else (foreseen and running and not beyond)
        early = early.step(expected, time_s, EARLY_DELAY_S, CLEAR_DELAY_S)
    if warning.on:
        early = Latch()
    stopped_s = time_s if not running else stopped_s
    watch = Watch(warning, critical, early, alarmed, time_s, stopped_s)
    settled = stopped_s is None or abs(time_s - stopped_s) >= WARNING_DELAY_S - SLACK_S
    # A belt that came to rest out of line gets its full on-delay again after it starts.
    level = watch.level if settled and (beyond or early.on) else min(alarmed, watch.level)
    return watch if level == alarmed else watch._replace(alarmed=int(level))
