"""Blocks, each of which holds a stretch of one sensor's old readings or rollups. See engine/packing.py.

A reading is either a row or in a block, never both. A sensor's blocks of one width do not overlap, and none crosses the
end of a month. Blocks of readings change only under `lock_sensors`, and blocks of rollups under the rollups' lock.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from django.db import connection

from apps.common.engine.arrays import Bools, array_literal
from apps.readings.engine import packing
from apps.readings.engine.columns import POSTGRES_EPOCH_S, US, Columns, ReadingColumns, TotalColumns, month_us
from apps.readings.engine.series import RAW
from apps.readings.prepared import Prepared

# A block is read whole. With fewer entries its row would take much of the room, and with more a short read is slow.
BLOCK_ENTRIES = 2048
_BLOCKS_AT_ONCE = 64
# Sensors share this many locks, since PostgreSQL has room for only some thousands.
_LOCKS = 251

# Aggregates that bring many rows as one value, each with its reader below.
READING_BYTES = """string_agg(
    timestamptz_send(time) || float8send(value)
    || int8send(coalesce(import_id, 0) * 4::int8 + superseded::int * 2 + live::int), ''
)"""
TOTAL_BYTES = """string_agg(
    float8send(time_s) || int8send(count) || float8send(total) || float8send(minimum) || float8send(maximum),
    '' ORDER BY time_s
)"""
TOTAL_SIZE, READING_SIZE = 40, 24
BLOCK_BYTES = "string_agg(int4send(length(data)) || data, '')"

# The parameters that `span_parameters` gives.
SPAN_TYPES = {"ids": "int[]", "firsts": "int8[]", "lasts": "int8[]"}
SPAN_TYPES |= dict.fromkeys(["first_us", "last_us", "end_us"], "int8")

_OVERLAPPING = """
    SELECT found.* FROM unnest(%(ids)s::int[], %(firsts)s::int8[], %(lasts)s::int8[]) AS span (id, from_us, to_us),
    LATERAL (
        SELECT sensor_id, width_s, first_us, last_us {} FROM readings_block
        WHERE sensor_id = id AND width_s = %(width)s AND last_us >= from_us AND first_us <= to_us
          AND last_us >= %(first_us)s AND last_us < %(end_us)s
        ORDER BY last_us LIMIT %(limit)s
    ) AS found
"""
_KEYS, _KEYS_AND_ENDS = (
    Prepared(_OVERLAPPING.format(more), without=("seqscan",), **SPAN_TYPES, width="int", limit="int8")
    for more in ("", ", CASE WHEN first_us <= from_us OR last_us >= to_us THEN data END")
)

_SMALL_BEFORE = Prepared(
    """
    SELECT sensor_id, width_s, first_us, last_us FROM (
        SELECT * FROM readings_block
        WHERE sensor_id = %(sensor)s AND width_s = %(width)s AND last_us >= %(month_us)s AND last_us < %(first_us)s
        ORDER BY last_us DESC LIMIT 1
    ) AS before WHERE entries < %(entries)s
    """,
    without=("seqscan", "bitmapscan"),
    **dict.fromkeys(["sensor", "width", "entries"], "int"),
    **dict.fromkeys(["month_us", "first_us"], "int8"),
)

_CHOSEN = "readings_block WHERE sensor_id = %(sensor)s AND width_s = %(width)s AND last_us = ANY(%(lasts)s)"
_LOAD, _DELETE = (
    Prepared(sql, without=("seqscan",), sensor="int", width="int", lasts="int8[]")
    for sql in (f"SELECT data FROM {_CHOSEN} ORDER BY last_us", f"DELETE FROM {_CHOSEN}")
)

Spans = Mapping[int, tuple[int, int]]  # by sensor id, the first and the last microsecond


class BlockKey(NamedTuple):
    sensor_id: int
    width_s: int
    first_us: int
    last_us: int


def readings_of(blob: bytes | None) -> ReadingColumns:
    time_us, value, source = np.frombuffer(blob or b"", ">i8").reshape(-1, 3).T.astype(np.int64, order="C")
    return ReadingColumns(time_us + POSTGRES_EPOCH_S * US, value.view(float), source)


def totals_of(blob: bytes | None) -> TotalColumns:
    time_s, count, *values = np.frombuffer(blob or b"", ">f8").reshape(-1, 5).T.astype(float, order="C")
    return TotalColumns(np.rint(time_s * US).astype(np.int64), count.view(np.int64), *values)


def blocks_of(blob: bytes | None) -> list[Any]:
    """The columns of each block."""
    found, data, start = [], memoryview(blob or b""), 0
    while start < len(data):
        end = start + 4 + int.from_bytes(data[start : start + 4])
        found.append(packing.unpack(data[start + 4 : end]))
        start = end
    return found


def span_parameters(spans: Spans) -> dict[str, Any]:
    """The outer bounds are given too, so that other months' partitions are not opened."""
    firsts_us, lasts_us = zip(*spans.values(), strict=True)
    arrays = {"ids": list(spans), "firsts": firsts_us, "lasts": lasts_us}
    first_us, last_us = int(min(firsts_us)), int(max(lasts_us))
    bounds = {"first_us": first_us, "last_us": last_us, "end_us": int(month_us(last_us, 1))}
    return {name: array_literal(values) for name, values in arrays.items()} | bounds


def lock_sensors(sensor_ids: Iterable[int]) -> None:
    """Until the commit, none of their readings moves between rows and blocks. Live readings do not wait for this.

    Locks are taken in this order: the rollups, these, the partitions, the LatestReading rows.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_advisory_xact_lock(hashtext('blocks'), number) FROM unnest(%s::int[]) AS number",
            [array_literal(sorted({pk % _LOCKS for pk in sensor_ids}))],
        )


def overlapping(spans: Spans, width_s: int = RAW, limit: int | None = None) -> list[BlockKey]:
    """By sensor, and then oldest first."""
    if not spans:
        return []
    return [BlockKey(*row) for row in _KEYS.rows(span_parameters(spans) | {"width": width_s, "limit": limit})]


def packed(spans: Spans, wanted: Callable[[BlockKey], bool]) -> Iterator[tuple[int, bytes]]:
    """The `wanted` blocks of readings in these spans, each with its sensor's id. None may change meanwhile.

    The blocks at a span's ends come with the keys, which saves a few late readings a second statement.
    """
    rest = []
    for *columns, data in _KEYS_AND_ENDS.rows(span_parameters(spans) | {"width": RAW, "limit": None}):
        key = BlockKey(*columns)
        if data is not None:
            yield key.sensor_id, data
        elif wanted(key):
            rest.append(key)
    for sensor_id, batch in _batches(rest):
        yield from ((sensor_id, data) for (data,) in _LOAD.rows(_chosen(batch)))


def locked(spans: Spans) -> list[BlockKey]:
    """The blocks of readings in these spans, with the lock of each sensor that has any."""
    if sensor_ids := {key.sensor_id for key in overlapping(spans)}:
        lock_sensors(sensor_ids)
    return overlapping({pk: spans[pk] for pk in sensor_ids})


def take_out(keys: Sequence[BlockKey], chosen: Callable[[int, Any], Bools]) -> Iterator[tuple[int, Any]]:
    """Removes the entries that are `chosen`, given a sensor's id and a block's columns. Yields them with that id."""
    for sensor_id, batch in _batches(keys):
        marked = [(key, block, chosen(sensor_id, block)) for key, block in zip(batch, _load(batch), strict=True)]
        if changed := [(key, block[rows], block[~rows]) for key, block, rows in marked if rows.any()]:
            old_keys, taken, kept = zip(*changed, strict=True)
            _replace(sensor_id, batch[0].width_s, old_keys, [block for block in kept if len(block)])
            yield sensor_id, type(taken[0]).joined(taken)


def delete_span(sensor_id: int, width_s: int, first_us: int, last_us: int) -> None:
    keys = overlapping({sensor_id: (first_us, last_us)}, width_s)
    for _ in take_out(keys, lambda _, block: (block.time_us >= first_us) & (block.time_us <= last_us)):
        pass


def put_in(sensor_id: int, width_s: int, new: Columns) -> None:
    """Merges entries of one month into the blocks that they fall among, and into a small one just before them."""
    first_us, last_us = int(new.time_us[0]), int(new.time_us[-1])
    keys = overlapping({sensor_id: (first_us, last_us)}, width_s)
    if not keys or keys[0].first_us > first_us:
        given = {"sensor": sensor_id, "width": width_s, "month_us": int(month_us(first_us)), "first_us": first_us}
        keys = [*(BlockKey(*row) for row in _SMALL_BEFORE.rows(given | {"entries": BLOCK_ENTRIES // 2})), *keys]
    whole = type(new).merged([*_load(keys), new]).one_per_time()
    count = -(-len(whole) // BLOCK_ENTRIES)
    parts = [whole[len(whole) * part // count : len(whole) * (part + 1) // count] for part in range(count)]
    _replace(sensor_id, width_s, keys, parts)


def _batches(keys: Sequence[BlockKey]) -> Iterator[tuple[int, list[BlockKey]]]:
    for sensor_id, group in groupby(keys, lambda key: key.sensor_id):
        own = list(group)
        for start in range(0, len(own), _BLOCKS_AT_ONCE):
            yield sensor_id, own[start : start + _BLOCKS_AT_ONCE]


def _load(keys: Sequence[BlockKey]) -> list[Any]:
    if not keys:
        return []
    return [packing.unpack(data) for (data,) in _LOAD.rows(_chosen(keys))]


def _replace(sensor_id: int, width_s: int, old: Sequence[BlockKey], new: Sequence[Columns]) -> None:
    rows = [(sensor_id, width_s, *block.time_us[[0, -1]].tolist(), len(block), packing.pack(block)) for block in new]
    if old:
        _DELETE.rows(_chosen(old))
    if rows:
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO readings_block (sensor_id, width_s, first_us, last_us, entries, data) VALUES "
                + ", ".join(["(%s, %s, %s, %s, %s, %s)"] * len(rows)),
                [value for row in rows for value in row],
            )


def _chosen(keys: Sequence[BlockKey]) -> dict[str, Any]:
    lasts_us = array_literal([key.last_us for key in keys])
    return {"sensor": keys[0].sensor_id, "width": keys[0].width_s, "lasts": lasts_us}
