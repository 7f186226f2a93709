"""What a writer meets in blocks. Readings that it must change become rows again, so its rules are only for rows."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
from django.db import connection

from apps.common.engine.arrays import Bools, Ints, array_literal
from apps.readings import blocks
from apps.readings.engine import packing
from apps.readings.engine.columns import ReadingColumns, run_starts
from apps.readings.partitions import ensure_partitions

_INSERT = """
    INSERT INTO readings_reading (sensor_id, time, value, import_id, live, superseded)
    SELECT id, to_timestamp(time_s), value, nullif(import_id, 0), live, superseded FROM unnest(
        %s::int[], %s::float8[], %s::float8[], %s::int[], %s::bool[], %s::bool[]
    ) AS given (id, time_s, value, import_id, live, superseded)
    ON CONFLICT DO NOTHING
"""


def unpack_spans(spans: blocks.Spans) -> None:
    """The whole of each block that reaches into these spans."""
    _unpack(blocks.locked(spans), lambda _, block: np.ones(len(block), bool))


def meet(ids: Ints, time_us: Ints, import_id: int | None) -> tuple[Bools, Bools]:
    """Which of these new readings find their time taken in a block, and which of those by another import.

    They are sorted by sensor and time. A sensor's own reading takes an imported one's place, so that becomes a row.
    """
    taken, by_import = np.zeros((2, len(ids)), bool)

    def part_of(sensor_id: int) -> slice:
        return slice(*ids.searchsorted([sensor_id, sensor_id + 1]).tolist())

    def holds_any(key: blocks.BlockKey) -> bool:
        own_us = time_us[part_of(key.sensor_id)]
        return bool(own_us.searchsorted(key.first_us) < own_us.searchsorted(key.last_us, "right"))

    for sensor_id, data in blocks.packed(_spans(ids, time_us), holds_any) if len(ids) else ():
        part, block_us = part_of(sensor_id), packing.unpack_times(data)
        entries = block_us.searchsorted(time_us[part])
        if len(met := (block_us.take(entries, mode="clip") == time_us[part]).nonzero()[0]):
            holders = cast(ReadingColumns, packing.unpack(data)).import_id[entries[met]]
            taken[part.start + met] = True
            by_import[part.start + met] = (holders != 0) & (holders != (import_id or 0))
    if import_id is not None or not by_import.any():
        return taken, by_import

    def displaced(sensor_id: int, block: ReadingColumns) -> Bools:
        return np.isin(block.time_us, time_us[by_import & (ids == sensor_id)])

    _unpack(list(filter(holds_any, blocks.locked(_spans(ids[by_import], time_us[by_import])))), displaced)
    return taken & ~by_import, np.zeros(len(ids), bool)


def insert_rows(ids: Ints, readings: ReadingColumns) -> int:
    """For readings that only move, so no rollup counts them again. Gives the number whose time was free."""
    ensure_partitions(readings.time_us)
    columns = (ids, readings.time_s, readings.value, readings.import_id, readings.live, readings.superseded)
    with connection.cursor() as cursor:
        cursor.execute(_INSERT, [array_literal(column) for column in columns])
        return int(cursor.rowcount)


def _unpack(keys: Sequence[blocks.BlockKey], chosen: Callable[[int, ReadingColumns], Bools]) -> None:
    for sensor_id, readings in blocks.take_out(keys, chosen):
        insert_rows(np.full(len(readings), sensor_id), readings)


def _spans(ids: Ints, time_us: Ints) -> blocks.Spans:
    starts = run_starts(ids)
    spans = zip(time_us[starts].tolist(), [*time_us[starts[1:] - 1].tolist(), int(time_us[-1])], strict=True)
    return dict(zip(ids[starts].tolist(), spans, strict=True))
