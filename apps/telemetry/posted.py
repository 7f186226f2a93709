"""Rows posted to the API. Checked in a plain loop, since a serializer would cost ten times the storing."""

import math
from functools import cache
from typing import Any

from apps.common.engine.errors import InputError
from apps.plant.current import current_plant
from apps.telemetry.engine import iso_time
from apps.telemetry.store import Stored, store_readings

MAX_ROWS = 100_000


def store_posted(rows: Any) -> Stored:
    if not isinstance(rows, list):
        raise InputError('The body must be a list of {"sensor", "time", "value"}.')
    if len(rows) > MAX_ROWS:
        raise InputError(f"Send at most {MAX_ROWS:,} readings at once.")
    sensor_ids = current_plant().sensor_ids
    epoch_s = cache(iso_time.epoch_s)  # a gateway gives all its sensors the same time
    ids, times, values, refused = [], [], [], {}
    for index, row in enumerate(rows):
        try:
            value, sensor_id, time_s = row["value"], sensor_ids[row["sensor"]], epoch_s(row["time"])
        except (KeyError, TypeError, InputError):
            refused[index] = _fault(row, sensor_ids)
        else:
            ids.append(sensor_id)
            times.append(time_s)
            values.append(value if type(value) is float else _number(value))
    stored = store_readings(ids, times, values)
    if stored.refused:
        passed = [index for index in range(len(rows)) if index not in refused]
        refused |= {passed[at]: reason for at, reason in stored.refused.items()}
    return Stored(stored.added, stored.repeated, dict(sorted(refused.items())))


def _number(value: Any) -> float:
    """NaN for what is none, which the store then refuses."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (ValueError, TypeError, OverflowError):
        return math.nan


def _fault(row: Any, sensor_ids: dict[str, int]) -> str:
    """Worked out only once a row has failed, so that good rows pay for no checks."""
    if isinstance(row, dict) and row.keys() >= {"sensor", "time", "value"}:
        if not isinstance(row["sensor"], str) or row["sensor"] not in sensor_ids:
            return f"there is no sensor {row['sensor']!r:.80}"
        try:
            iso_time.epoch_s(row["time"])
        except InputError as error:
            return str(error)
    return "a row needs a sensor, a time and a value"
