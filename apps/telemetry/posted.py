"""Rows posted to the API. Checked in a plain loop, since a serializer would cost ten times the storing."""

import math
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
    indices, ids, times, values, refused = [], [], [], [], {}
    known_times: dict[str, float] = {}  # a gateway gives all its sensors the same time
    for index, row in enumerate(rows):
        try:
            sensor_id, time_s, value = _parse(row, sensor_ids, known_times)
        except InputError as error:
            refused[index] = str(error)
        else:
            indices.append(index)
            ids.append(sensor_id)
            times.append(time_s)
            values.append(value)
    stored = store_readings(ids, times, values)
    refused.update({indices[row]: reason for row, reason in stored.refused.items()})
    return Stored(stored.added, stored.repeated, dict(sorted(refused.items())))


def _parse(row: Any, sensor_ids: dict[str, int], known_times: dict[str, float]) -> tuple[int, float, float]:
    try:
        code, text, value = row["sensor"], row["time"], row["value"]
    except (KeyError, TypeError):
        raise InputError("a row needs a sensor, a time and a value") from None
    if not isinstance(code, str) or code not in sensor_ids:
        raise InputError(f"there is no sensor {code!r:.80}")
    if not isinstance(text, str) or (time_s := known_times.get(text)) is None:
        time_s = known_times[text] = iso_time.epoch_s(text)
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (ValueError, TypeError, OverflowError):
        number = math.nan
    return sensor_ids[code], time_s, number
