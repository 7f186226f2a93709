"""Minimum, mean and maximum over any period, at a cost that depends on the points asked for and not on the period."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from apps.common.engine.arrays import Floats, Ints, array_literal
from apps.readings.blocks import BLOCK_BYTES, TOTAL_BYTES, TOTAL_SIZE, blocks_of, totals_of
from apps.readings.engine.columns import ReadingColumns, TotalColumns, month_us, run_starts, to_us
from apps.readings.engine.series import Piece, SummarySeries, chart_grid, cover_each
from apps.readings.prepared import Prepared

# OFFSET 0 keeps each piece an index scan, whatever the planner believes of a table that has just grown.
_TOTALS = Prepared(
    f"""
    WITH piece AS (
        SELECT * FROM unnest(
            %(widths)s::int[], %(starts)s::float8[], %(ends)s::float8[],
            %(starts_us)s::int8[], %(ends_us)s::int8[], %(months_us)s::int8[]
        ) AS piece (width_s, from_s, to_s, from_us, to_us, month_end_us)
    ), part AS (
        SELECT found.* FROM unnest(%(ids)s::int[]) AS id, piece, LATERAL (
            SELECT sensor_id, start_s::float8 AS time_s, count, total, minimum, maximum FROM readings_rollup
            WHERE sensor_id = id AND width_s = piece.width_s AND start_s >= from_s::bigint AND start_s < to_s::bigint
            OFFSET 0
        ) AS found WHERE piece.width_s > 0
        UNION ALL
        SELECT sensor_id, start_s, count, total, minimum, maximum
        FROM readings_pendingminute
        WHERE sensor_id = ANY(%(ids)s::int[]) AND start_s < %(last_s)s
          AND (%(widths)s)[width_bucket(start_s::float8, %(starts)s)] > 0
        UNION ALL
        SELECT found.* FROM unnest(%(ids)s::int[]) AS id, piece, LATERAL (
            SELECT sensor_id, date_part('epoch', time), 1, value, value, value FROM readings_reading
            WHERE sensor_id = id AND time >= to_timestamp(from_s) AND time < to_timestamp(to_s)
              AND time >= to_timestamp(%(first_s)s) AND time < to_timestamp(%(last_s)s)
            OFFSET 0
        ) AS found WHERE piece.width_s = 0
    ), bucket AS (
        SELECT sensor_id, min(time_s) AS time_s, sum(count::float8)::int8 AS count, sum(total) AS total,
               min(minimum) AS minimum, max(maximum) AS maximum
        FROM part GROUP BY sensor_id, width_bucket(time_s, %(edges)s::float8[])
    ), block AS (
        SELECT DISTINCT ON (sensor_id, found.width_s, last_us) found.*
        FROM unnest(%(ids)s::int[]) AS id, piece, LATERAL (
            SELECT sensor_id, width_s, last_us, data FROM readings_block
            WHERE sensor_id = id AND width_s = piece.width_s AND last_us >= from_us AND first_us < to_us
              AND last_us < month_end_us AND last_us >= %(first_us)s AND last_us < %(end_us)s
            OFFSET 0
        ) AS found ORDER BY sensor_id, found.width_s, last_us
    )
    SELECT sensor_id, NULL, {TOTAL_BYTES} FROM bucket GROUP BY sensor_id
    UNION ALL
    SELECT sensor_id, width_s, {BLOCK_BYTES} FROM block GROUP BY sensor_id, width_s
    """,
    without=("seqscan", "bitmapscan"),
    **dict.fromkeys(["ids", "widths"], "int[]"),
    **dict.fromkeys(["starts", "ends", "edges"], "float8[]"),
    **dict.fromkeys(["starts_us", "ends_us", "months_us"], "int8[]"),
    **dict.fromkeys(["first_s", "last_s"], "float8"),
    **dict.fromkeys(["first_us", "end_us"], "int8"),
)


class _Entries(NamedTuple):
    """In order of sensor, and then of time."""

    owners: Ints  # the sensor's id for each
    totals: TotalColumns


def series(sensor_ids: Collection[int], start_s: float, end_s: float, points: int = 1000) -> dict[int, SummarySeries]:
    """For a chart. The end is included. A bucket is timed by the first reading or rollup in it."""
    end_s += 2e-6
    edges_s, pieces = chart_grid(start_s, end_s, points)
    step_s = round(float(edges_s[1] - edges_s[0]), 3)
    return {key: SummarySeries(step_s, *columns) for key, columns in _totals(sensor_ids, edges_s, pieces).items()}


def summaries(sensor_ids: Collection[int], edges_s: ArrayLike) -> dict[int, SummarySeries]:
    """One bucket from each edge up to the next, timed by its first edge."""
    edges = np.asarray(edges_s, float)
    return {
        key: SummarySeries(
            float(np.diff(edges).max(initial=0)), edges[edges.searchsorted(time_s, "right") - 1], *values
        )
        for key, (time_s, *values) in _totals(sensor_ids, edges, cover_each(edges)).items()
    }


def day_edges(first: date, last: date, zone: tzinfo) -> Floats:
    """The local midnights around these days, of which some have 23 or 25 hours."""
    days = (first + timedelta(days) for days in range((last - first).days + 2))
    return np.array([datetime.combine(day, time(), zone).timestamp() for day in days])


def _totals(sensor_ids: Collection[int], edges_s: Floats, pieces: list[Piece]) -> dict[int, list[Floats]]:
    """By sensor, the columns of a SummarySeries. One statement reads the rows and the blocks, so it misses nothing.

    All sensors' entries are worked on at once, since a page asks for hundreds of sensors that have a few each.
    """
    ids, blobs = sorted(set(sensor_ids)), defaultdict[int | None, dict[int, bytes]](dict)
    if pieces and ids:
        widths, starts, ends = map(np.array, zip(*pieces, strict=True))
        starts_us, ends_us = to_us(starts), to_us(ends)
        months_us = month_us(ends_us, 1)
        arrays = {"ids": ids, "widths": widths, "starts": starts, "ends": ends, "edges": edges_s}
        arrays |= {"starts_us": starts_us, "ends_us": ends_us, "months_us": months_us}
        bounds = {"first_s": starts[0], "last_s": ends[-1], "first_us": starts_us[0], "end_us": months_us[-1]}
        parameters = {name: array_literal(values) for name, values in arrays.items()}
        parameters |= {name: bound.item() for name, bound in bounds.items()}
        for pk, width_s, blob in sorted(_TOTALS.rows(parameters), key=itemgetter(0)):
            blobs[width_s][pk] = blob
    loose = blobs.pop(None, {})
    owners = np.array(list(loose), int).repeat([len(blob) // TOTAL_SIZE for blob in loose.values()])
    found = [_Entries(owners, totals_of(b"".join(loose.values())))]
    for width_s, packed in blobs.items():
        limits_us = np.column_stack((starts_us, ends_us))[widths == width_s].ravel()
        found.append(_in_pieces(packed, limits_us, edges_s))
    owners, totals = _merged(found, edges_s)
    columns = [totals.time_s, totals.count.astype(float), totals.minimum, totals.total / totals.count, totals.maximum]
    rows = dict(zip(ids, pairwise([*owners.searchsorted(ids).tolist(), len(owners)]), strict=True))
    return {pk: [column[slice(*rows[pk])] for column in columns] for pk in sensor_ids}


def _in_pieces(blobs: dict[int, bytes], limits_us: Ints, edges_s: Floats) -> _Entries:
    """The blocks' entries that lie in a piece of their width. `limits_us` has the start and the end of each."""
    parts, owners = [], list[int]()
    for pk, blob in blobs.items():
        for block in sorted(blocks_of(blob), key=lambda block: block.time_us[0]):
            cuts = block.time_us.searchsorted(limits_us).tolist()
            parts += [block[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True) if start < end]
        owners += [pk] * (len(parts) - len(owners))
    if not parts:
        return _Entries(np.empty(0, int), totals_of(None))
    entries = type(parts[0]).joined(parts)
    totals = entries.as_totals() if isinstance(entries, ReadingColumns) else entries
    return _in_buckets(_Entries(np.array(owners).repeat(list(map(len, parts))), totals), edges_s)


def _merged(found: list[_Entries], edges_s: Floats) -> _Entries:
    filled = [each for each in found if len(each.owners)] or found
    if len(filled) == 1:
        return filled[0]
    owners, totals = np.concatenate([each.owners for each in filled]), TotalColumns.joined([e.totals for e in filled])
    rows = np.lexsort((totals.time_us, owners))
    return _in_buckets(_Entries(owners[rows], totals[rows]), edges_s)


def _in_buckets(entries: _Entries, edges_s: Floats) -> _Entries:
    buckets = entries.owners * (len(edges_s) + 1) + edges_s.searchsorted(entries.totals.time_s, "right")
    starts = run_starts(buckets)
    return _Entries(entries.owners[starts], entries.totals.added_from(starts))
