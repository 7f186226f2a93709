"""Stored readings as arrays, for many sensors in one query."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from apps.common.engine.arrays import array_literal
from apps.readings import stored
from apps.readings.engine.columns import LATEST_US, US, to_us
from apps.readings.engine.samples import CLOCK_TOLERANCE_S, Samples, is_fresh
from apps.readings.prepared import Prepared

_SENSORS_AT_ONCE = 20

_NEWEST = Prepared(
    """
    SELECT sensor_id, time_s, CASE WHEN time_s = newest_s THEN newest_value ELSE 'NaN' END, heard_s, rewrites
    FROM readings_latestreading, greatest(newest_s, CASE WHEN %(imported)s THEN imported_s END) AS time_s
    WHERE sensor_id = ANY(%(ids)s::int[]) AND time_s IS NOT NULL
    """,
    without=("seqscan",),
    ids="int[]",
    imported="bool",
)


class LatestValue(NamedTuple):
    time_s: float
    value: float
    heard_s: float | None
    rewrites: int

    def is_fresh(self, now_s: float, stale_s: float) -> bool:
        return is_fresh(self.heard_s, stale_s, now_s)


def newest(sensor_ids: Collection[int], *, imported: bool = False) -> dict[int, LatestValue]:
    """Sensors that have never reported are left out.

    With `imported`, the time may be an imported reading's, and the value is then NaN. That is for work on history.
    """
    rows = _NEWEST.rows({"ids": array_literal(list(sensor_ids)), "imported": imported})
    return {row[0]: LatestValue(*row[1:]) for row in rows}


def between(sensor_ids: Collection[int], start_s: float, end_s: float, *, imported: bool = True) -> dict[int, Samples]:
    """Readings from `start_s` to `end_s`, both included. Whatever can raise an alarm leaves out the `imported`."""
    return _read(dict.fromkeys(sensor_ids, start_s - 1e-6), end_s, imported=imported)


def last_values(sensor_ids: Collection[int], time_s: float, *, imported: bool) -> dict[int, float]:
    """Each sensor's latest value at this time, however old, for those that have one."""
    # The newest value outlasts the readings that retention deletes.
    values = {pk: latest.value for pk, latest in newest(sensor_ids).items() if latest.time_s <= time_s}
    spans = {pk: (0, int(to_us(time_s))) for pk in sensor_ids if imported or pk not in values}
    found = stored.first(spans, 1, newest=True, wanted=partial(stored.in_force, imported=imported))
    return values | {pk: float(last.value[0]) for pk, last in found.items() if len(last)}


def count_newest(after_s: Mapping[int, float], most: int) -> dict[int, tuple[int, int]]:
    """By sensor id, how many readings follow its time, up to the `most` newest, and in how many seconds they lie."""
    counts, spans = {}, [(pk, (int(to_us(time_s)) + 1, LATEST_US)) for pk, time_s in after_s.items()]
    for start in range(0, len(spans), _SENSORS_AT_ONCE):
        for pk, readings in stored.first(dict(spans[start : start + _SENSORS_AT_ONCE]), most, newest=True).items():
            counts[pk] = len(readings), int(np.count_nonzero(np.diff(readings.time_us // US, prepend=0)))
    return counts


def _read(after_s: Mapping[int, float], end_s: float, *, imported: bool = False) -> dict[int, Samples]:
    last_us, firsts_us = int(to_us(end_s)), (to_us(list(after_s.values())) + 1).tolist()
    spans = {pk: (first_us, last_us) for pk, first_us in zip(after_s, firsts_us, strict=True)}
    readings, parts = stored.current(spans, imported=imported)
    time_s, value, live = readings.time_s, readings.value, readings.live
    return {pk: Samples(time_s[part], value[part], live[part]) for pk, part in parts.items()}


@dataclass
class _Window:
    samples: Samples
    start_s: float
    read_to_s: float
    rewrites: int


class RecentReadings:
    """Keeps the last stretch of each sensor's own readings in memory, and reads only what is new."""

    def __init__(self) -> None:
        self._windows: dict[int, _Window] = {}
        self._lock = threading.Lock()

    def since(self, start_s: Mapping[int, float], now_s: float) -> dict[int, Samples]:
        """Each sensor's readings after its own start. What lies before that is forgotten."""
        with self._lock:
            latest_by_sensor, unread = newest(start_s), {}
            for sensor_id, latest in latest_by_sensor.items():
                window, start = self._windows.get(sensor_id), start_s[sensor_id]
                if window is None or window.rewrites != latest.rewrites or start < window.start_s:
                    window = self._windows[sensor_id] = _Window(Samples(), start, start, latest.rewrites)
                window.samples, window.start_s = window.samples.after(start), start
                if latest.time_s > window.read_to_s + 5e-7:
                    unread[sensor_id] = max(window.read_to_s, start)
            for sensor_id, new in _read(unread, now_s + CLOCK_TOLERANCE_S).items():
                if len(new):
                    window = self._windows[sensor_id]
                    window.samples, window.read_to_s = window.samples.followed_by(new), float(new.time_s[-1])
            return {key: self._windows[key].samples if key in latest_by_sensor else Samples() for key in start_s}
