"""The one way to read stored readings, whether they are rows or in blocks.

One statement reads both, so it sees each reading once, also while compaction moves it.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from apps.common.engine.arrays import Bools
from apps.readings.blocks import (
    BLOCK_BYTES,
    BLOCK_ENTRIES,
    READING_BYTES,
    READING_SIZE,
    SPAN_TYPES,
    Spans,
    blocks_of,
    readings_of,
    span_parameters,
)
from apps.readings.engine.columns import ReadingColumns, to_us
from apps.readings.engine.samples import CLOCK_TOLERANCE_S, SET_BACK_S
from apps.readings.prepared import Prepared

PAGE_READINGS = 50_000

# After the clock is set back, old readings lie after the latest one. Until the sensor reports, some lie at the present.
_READ = f"""
    SELECT id, loose.readings, (
        SELECT {BLOCK_BYTES} FROM (
            SELECT data FROM readings_block
            WHERE sensor_id = id AND width_s = 0 AND last_us >= from_us AND first_us <= to_us
              AND last_us >= %(first_us)s AND last_us < %(end_us)s {{among_the_rows}}
            ORDER BY last_us {{order}} LIMIT %(blocks)s
        ) AS packed
    ), (
        SELECT CASE WHEN heard_s > %(now_s)s + {SET_BACK_S} THEN %(now_s)s - {CLOCK_TOLERANCE_S} ELSE newest_s END
        FROM readings_latestreading WHERE sensor_id = id
    )
    FROM unnest(%(ids)s::int[], %(firsts)s::int8[], %(lasts)s::int8[]) AS wanted (id, from_us, to_us), LATERAL (
        SELECT {READING_BYTES} AS readings {{edge}} FROM (
            SELECT * FROM readings_reading
            WHERE sensor_id = id
              AND time BETWEEN to_timestamp(from_us::float8 / 1e6) AND to_timestamp(to_us::float8 / 1e6)
              AND time BETWEEN to_timestamp(%(first_us)s::float8 / 1e6) AND to_timestamp(%(last_us)s::float8 / 1e6)
            ORDER BY time {{order}} LIMIT %(rows)s
        ) AS in_order
    ) AS loose
"""
# Where the rows alone fill a page, no block beyond the last of them is needed.
_EDGE = ", CASE WHEN count(*) = %(rows)s THEN (extract(epoch FROM {}(time)) * 1000000)::int8 END AS edge_us"
_ALL, _OLDEST, _NEWEST = (
    Prepared(sql, without=("seqscan", "bitmapscan"), **SPAN_TYPES, rows="int8", blocks="int8", now_s="float8")
    for sql in (
        _READ.format(order="", edge="", among_the_rows=""),
        _READ.format(order="", edge=_EDGE.format("max"), among_the_rows="AND first_us <= coalesce(edge_us, to_us)"),
        _READ.format(order="DESC", edge=_EDGE.format("min"), among_the_rows="AND last_us >= coalesce(edge_us, 0)"),
    )
)


class Found(NamedTuple):
    """Many sensors' readings end to end, since the live cycle has no time for an array operation on each."""

    readings: ReadingColumns
    parts: dict[int, slice]

    def by_sensor(self) -> dict[int, ReadingColumns]:
        return {pk: self.readings[part] for pk, part in self.parts.items()}


def in_force(readings: ReadingColumns, *, imported: bool) -> Bools:
    return ~readings.superseded & ((readings.import_id == 0) | imported)


def current(spans: Spans, *, imported: bool) -> Found:
    """The readings in these spans that engines may use: none from before the clock was set back over their time."""
    if not spans:
        return Found(readings_of(None), {})
    sensor_ids, loose, packed, newest_s = zip(*_fetch(_ALL, spans), strict=True)
    if any(packed):
        each = [
            ReadingColumns.merged([*blocks_of(blocks), readings_of(rows)]).within(*spans[pk])
            for pk, rows, blocks in zip(sensor_ids, loose, packed, strict=True)
        ]
        readings, counts = ReadingColumns.joined(each), [len(part) for part in each]
    else:
        readings = readings_of(b"".join(filter(None, loose)))
        counts = [len(rows or b"") // READING_SIZE for rows in loose]
    reached = readings.time_us <= np.repeat(to_us([time_s or 0 for time_s in newest_s]), counts)
    usable = in_force(readings, imported=imported) & (reached | (readings.import_id > 0))
    edges = np.cumsum([0, *counts])
    if not usable.all():
        readings, edges = readings[usable], np.flatnonzero(usable).searchsorted(edges)
    return Found(readings, dict(zip(sensor_ids, map(slice, edges.tolist(), edges[1:].tolist()), strict=False)))


def first(
    spans: Spans, limit: int, *, newest: bool = False, wanted: Callable[[ReadingColumns], Bools] | None = None
) -> dict[int, ReadingColumns]:
    """The oldest readings in each span, or the `newest`, of all or of the `wanted`. They are in time order."""
    found, left, rows = dict.fromkeys(spans, readings_of(None)), dict(spans), limit
    while left:
        most_blocks = (rows - 2) // BLOCK_ENTRIES + 2
        for pk, loose, packed, _ in _fetch(_NEWEST if newest else _OLDEST, left, rows, most_blocks):
            (first_us, last_us), blocks, in_rows = left.pop(pk), blocks_of(packed), readings_of(loose)
            # Beyond the end of a source that was cut short, the other's readings are not the only ones.
            cut = [in_rows] * (len(in_rows) == rows) + blocks[-1:] * (len(blocks) == most_blocks)
            if newest:
                from_us = max([first_us, *(int(part.time_us.min()) for part in cut)])
                page, rest = (from_us, last_us), (first_us, from_us - 1)
                parts = [*blocks[::-1], in_rows[::-1]]
            else:
                to_end_us = min([last_us, *(int(part.time_us.max()) for part in cut)])
                page, rest = (first_us, to_end_us), (to_end_us + 1, last_us)
                parts = [*blocks, in_rows]
            new = ReadingColumns.merged(parts).within(*page)
            both = ReadingColumns.merged([found[pk], new[wanted(new)] if wanted else new])
            found[pk] = both[-limit:] if newest else both[:limit]
            if len(both) < limit and rest[0] <= rest[1]:
                left[pk] = rest
        rows = max(rows, min(16 * rows, PAGE_READINGS))
    return found


def pages(sensor_id: int, first_us: int, last_us: int, size: int = PAGE_READINGS) -> Iterator[ReadingColumns]:
    """Every reading of the span, oldest first, so that any span takes the same memory."""
    while len(page := first({sensor_id: (first_us, last_us)}, size)[sensor_id]):
        yield page
        if len(page) < size:
            return
        first_us = int(page.time_us[-1]) + 1


def _fetch(query: Prepared, spans: Spans, rows: int | None = None, blocks: int | None = None) -> list[tuple[Any, ...]]:
    return query.rows(span_parameters(spans) | {"rows": rows, "blocks": blocks, "now_s": time.time()})
