"""Readings of one sensor and time that came from more than one source.

A sensor's own reading, live or posted late, always takes the place of an imported one. Of two imports the first keeps
the place, and the second's reading is set aside until the first is undone. A whole file may be imported twice, so
what is set aside goes straight into blocks. These have the import's id, negated, in place of a width.
"""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.db import connection, transaction
from django.db.models import F

from apps.common.engine.arrays import Bools, Floats, Ints
from apps.readings import blocks, rollups, stored, unpacking
from apps.readings.engine.columns import IMPORT, US, ReadingColumns, month_us, run_starts
from apps.readings.engine.series import ROLLUP_WIDTHS_S
from apps.readings.models.imports import HoldTime, Import
from apps.readings.models.readings import Block

_WIDEST_S = ROLLUP_WIDTHS_S[-1]
_GIVEN = "unnest(%(ids)s::int[], %(times)s::float8[]) WITH ORDINALITY AS given (id, time_s, number)"
# The bounds leave other months' partitions out of the plan.
_SAME_TIME = """
    stored.sensor_id = given.id AND stored.time = to_timestamp(time_s)
    AND stored.time BETWEEN to_timestamp(%(first_s)s) AND to_timestamp(%(last_s)s)
"""

_DISPLACE = f"""
    DELETE FROM readings_reading stored USING {_GIVEN} WHERE {_SAME_TIME} AND import_id IS NOT NULL
    RETURNING sensor_id, floor(time_s / {_WIDEST_S})::bigint * {_WIDEST_S}, import_id
"""

_TAKEN_BY_ANOTHER = f"""
    SELECT number - 1 FROM {_GIVEN}
    JOIN readings_reading stored ON {_SAME_TIME} AND import_id <> %(import_id)s
"""

_WAITING_IMPORTS = """
    SELECT DISTINCT -width_s FROM readings_block
    WHERE sensor_id = %s AND width_s < 0 AND last_us >= %s AND first_us <= %s ORDER BY 1
"""

Parameters = dict[str, str | float | int | list[str | None] | None]


class Displaced(NamedTuple):
    sensor_id: int
    bucket_s: int  # the start of its widest rollup
    import_id: int


def displace_imported(parameters: Parameters, time_s: Floats) -> list[Displaced]:
    """Delete imported readings at the times of a sensor's own. Lock its LatestReading first, and `recount` after."""
    with connection.cursor() as cursor:
        cursor.execute(_DISPLACE, parameters | _bounds(time_s))
        return [Displaced(*row) for row in cursor.fetchall()]


def recount(displaced: list[Displaced]) -> None:
    """Call it once the LatestReading rows are unlocked, since all other writers lock the rollups before those."""
    for sensor_id, bucket_s in {(row.sensor_id, row.bucket_s) for row in displaced}:
        rollups.rebuild(sensor_id, bucket_s, bucket_s + _WIDEST_S)
    for import_id, count in Counter(row.import_id for row in displaced).items():
        Import.objects.filter(pk=import_id).update(stored=F("stored") - count)


def taken_by_another(parameters: Parameters, time_s: Floats) -> Ints:
    """The places of those of an import's readings whose times another import's rows have."""
    with connection.cursor() as cursor:
        cursor.execute(_TAKEN_BY_ANOTHER, parameters | _bounds(time_s))
        return np.array(cursor.fetchall(), int).ravel()


def set_aside(ids: Ints, time_us: Ints, values: Floats, import_id: int) -> None:
    """They are sorted by sensor and time. Lock the sensors' blocks, and make the blocks' partitions, first."""
    readings = ReadingColumns(time_us, values, np.full(len(ids), import_id * IMPORT))
    for start, end in pairwise([*np.union1d(run_starts(ids), run_starts(month_us(time_us))).tolist(), len(ids)]):
        blocks.put_in(int(ids[start]), -import_id, readings[start:end])


@transaction.atomic
def discard_set_aside(sensor_id: int, import_id: int) -> None:
    blocks.lock_sensors([sensor_id])
    Block.objects.filter(sensor_id=sensor_id, width_s=-import_id).delete()


def uncover(sensor_id: int, start_s: int, end_s: int) -> None:
    """Store what was set aside, wherever its time is free again. Call it after `removal.remove`."""
    span = start_s * US, end_s * US - 1
    with connection.cursor() as cursor:
        cursor.execute(_WAITING_IMPORTS, [sensor_id, *span])
        import_ids = [import_id for (import_id,) in cursor.fetchall()]
    if not import_ids:
        return
    taken_us = np.concatenate([np.empty(0, int), *(page.time_us for page in stored.pages(sensor_id, *span))])

    def free(_: int, block: ReadingColumns) -> Bools:
        return (block.time_us >= span[0]) & (block.time_us <= span[1]) & ~np.isin(block.time_us, taken_us)

    for import_id in import_ids:
        for _, readings in blocks.take_out(blocks.overlapping({sensor_id: span}, -import_id), free):
            count = unpacking.insert_rows(np.full(len(readings), sensor_id), readings)
            taken_us = np.append(taken_us, readings.time_us)
            Import.objects.filter(pk=import_id).update(stored=F("stored") + count)
            HoldTime.objects.filter(sensor=sensor_id, import_id=import_id).delete()


def _bounds(time_s: Floats) -> Parameters:
    return {"first_s": float(time_s.min()), "last_s": float(time_s.max())}
