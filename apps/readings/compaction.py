"""Moves settled readings and their finer rollups from rows into blocks, and gives the disk back.

Each step is one short transaction that deletes some rows and writes their block, so a kill at any moment loses and
doubles nothing. The work to do is the partitions that begin before `settled_us`, which go one by one, oldest first.
"""

import contextlib
import heapq
import logging
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from django.db import connection, transaction

from apps.jobs.locks import exclusively, lock_until_commit
from apps.readings import blocks, reclaiming, rollups
from apps.readings.engine.columns import US, Columns
from apps.readings.engine.series import RAW, ROLLUP_WIDTHS_S
from apps.readings.partitions import DAY_US, Partition, ensure_partitions, partitions, settled_us
from apps.readings.prepared import BLOCKS, ROWS, Prepared

logger = logging.getLogger(__name__)

ROUTINE = "readings.compact"
# The routine works for half of the time, so that a backlog of years leaves most of two cores to the live work.
EVERY_S, WORK_S = 10, 5
PASS_EVERY_S = 600
# A rollup's row takes 130 bytes with its index. One of this many readings stays a row, which is quicker to read.
ROLLUP_ROW_READINGS = 200
# Sensors share pages, so they advance together, by as many rows in all as PostgreSQL's default buffers hold.
_CACHED_ROWS = 1_000_000
_STEP_BLOCKS = 8
_OVERDUE_US = DAY_US // 4

_IN_ROWS = (
    "readings_reading WHERE sensor_id = {} AND time >= to_timestamp(%(from_s)s) AND time < to_timestamp(%(to_s)s)"
)
_IN_ROLLUPS = f"""
    readings_rollup WHERE sensor_id = {{}} AND width_s = {{}} AND count < {ROLLUP_ROW_READINGS}
    AND start_s >= ceil(%(from_s)s)::int8 AND start_s < ceil(%(to_s)s)::int8
"""
_OWN_ROWS, _OWN_ROLLUPS = _IN_ROWS.format("%(sensor)s"), _IN_ROLLUPS.format("%(sensor)s", "%(width)s")
_NEXT_ROW = "SELECT (extract(epoch FROM time) * 1000000)::int8 FROM {} ORDER BY time LIMIT 1"
_NEXT_ROLLUP = "SELECT start_s * 1000000 FROM {} ORDER BY start_s LIMIT 1"

# From one sensor to the next through the index, which also finds those that are erased.
_FIRST_ROWS = """
    WITH RECURSIVE found (sensor_id, time) AS (
        SELECT 0, NULL::timestamptz
        UNION ALL
        SELECT next.* FROM found, LATERAL (
            SELECT sensor_id, time FROM readings_reading
            WHERE sensor_id > found.sensor_id AND time >= to_timestamp(%(from_s)s) AND time < to_timestamp(%(to_s)s)
            ORDER BY sensor_id, time LIMIT 1
        ) AS next
    ) SELECT (extract(epoch FROM time) * 1000000)::int8, sensor_id, 0 FROM found
"""
_FIRST_ROLLUPS = f"""
    SELECT ({_NEXT_ROLLUP.format(_IN_ROLLUPS.format("id", "width"))}), id, width
    FROM plant_sensor, unnest(ARRAY{list(ROLLUP_WIDTHS_S)}) AS width
"""

_TAKE_ROWS = f"""
    WITH taken AS (
        DELETE FROM {_OWN_ROWS}
        AND time < coalesce((SELECT time FROM {_OWN_ROWS} ORDER BY time OFFSET %(rows)s LIMIT 1), 'infinity')
        RETURNING *
    ) SELECT {blocks.READING_BYTES} FROM taken
"""
_TAKE_ROLLUPS = f"""
    WITH taken AS (
        DELETE FROM {_OWN_ROLLUPS}
        AND start_s < coalesce(
            (SELECT start_s FROM {_OWN_ROLLUPS} ORDER BY start_s OFFSET %(rows)s LIMIT 1), 1e18::int8
        )
        RETURNING start_s AS time_s, *
    ) SELECT {blocks.TOTAL_BYTES} FROM taken
"""
_TAKE_OWN_ROWS, _TAKE_OWN_ROLLUPS, _NEXT_OWN_ROW, _NEXT_OWN_ROLLUP = (
    Prepared(
        sql, without=("seqscan", "bitmapscan"), sensor="int", width="int", from_s="float8", to_s="float8", rows="int"
    )
    for sql in (_TAKE_ROWS, _TAKE_ROLLUPS, _NEXT_ROW.format(_OWN_ROWS), _NEXT_ROLLUP.format(_OWN_ROLLUPS))
)

_pass: Iterator[int] | None = None
_began_s = -math.inf


class _Next(NamedTuple):
    time_us: int
    sensor_id: int
    width_s: int


def compact_awhile() -> None:
    """The routine. It goes on where it stopped, since finding that place again means passing over every dead row."""
    global _pass, _began_s
    started_s = time.monotonic()
    if _pass is None:
        if started_s - _began_s < PASS_EVERY_S:
            return
        # Made ahead, so that no live reading waits for it at midnight.
        ensure_partitions(int(time.time() * US) + np.array([0, DAY_US]))
        _pass, _began_s = compact() if due() else iter(()), started_s
    steps, _pass = _pass, None
    for _ in steps:
        if time.monotonic() - started_s > WORK_S:
            _pass = steps
            return


@contextlib.contextmanager
def routine_paused() -> Iterator[None]:
    """It asks again and again, since a statement that waits for the lock would hold up the routine's VACUUM."""
    while True:
        with exclusively(ROUTINE) as held:
            if held:
                yield
                return
        time.sleep(0.2)


def compact() -> Iterator[int]:
    """One pass. Yields after each step, with the number of readings that it compacted."""
    for partition in due():
        compacted = 0
        for count in pack(partition):
            compacted += count
            yield count
        if compacted:
            logger.info("compacted %d readings of %s", compacted, partition.name)
        reclaiming.drop(partition)
        yield 0
    for _ in reclaiming.shrink_rollups():
        yield 0


def due() -> list[Partition]:
    return [partition for partition in partitions(ROWS) if partition.start_us < settled_us()]


def pack(partition: Partition) -> Iterator[int]:
    """What has settled of a partition's readings, and then of the rollups of that time."""
    end_us = min(partition.end_us, settled_us())
    for first_times in (_FIRST_ROWS, _FIRST_ROLLUPS):
        rollups.fold()
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL enable_seqscan = off")
            cursor.execute(first_times, {"from_s": partition.start_us / US, "to_s": partition.end_us / US})
            waiting = sorted(_Next(*row) for row in cursor.fetchall() if row[0] is not None and row[0] < end_us)
        if waiting:
            ensure_partitions(np.array([partition.start_us]), BLOCKS)
        step_blocks = _CACHED_ROWS // blocks.BLOCK_ENTRIES // max(len(waiting), 1)
        rows = blocks.BLOCK_ENTRIES * min(max(step_blocks, 1), _STEP_BLOCKS)
        # Once the clock is set back, live readings may be among these.
        while waiting and end_us <= settled_us():
            place = heapq.heappop(waiting)
            count, next_us = _step(place, end_us, rows)
            if next_us is not None:
                heapq.heappush(waiting, place._replace(time_us=next_us))
            yield count


def loose_bytes() -> int:
    """The size of the days that await compaction, or 0 if it has fallen behind and cannot be counted on."""
    days = [each for each in partitions(ROWS) if each.end_us - each.start_us == DAY_US]
    is_late = int(time.time() * US) % DAY_US > _OVERDUE_US
    if any(day.end_us <= settled_us() - (0 if is_late else DAY_US) for day in days):
        return 0
    return reclaiming.size_bytes([day.name for day in days])


@transaction.atomic
def _step(place: _Next, end_us: int, rows: int) -> tuple[int, int | None]:
    """Gives the number of readings that it compacted, and the time of the next row."""
    time_us, sensor_id, width_s = place
    with connection.cursor() as cursor:
        # A step that a power cut undoes is done again, and a process that is suspended must not keep its lock.
        cursor.execute("SET LOCAL synchronous_commit = off; SET LOCAL idle_in_transaction_session_timeout = '30s'")
    if width_s == RAW:
        blocks.lock_sensors([sensor_id])
    else:
        lock_until_commit(rollups.LOCK)
    # A few late readings may be spread over a month of blocks, which are too many for one step.
    ahead = blocks.overlapping({sensor_id: (time_us, end_us - 1)}, width_s, _STEP_BLOCKS + 1)
    to_us = ahead[-1].first_us if len(ahead) > _STEP_BLOCKS else end_us
    given = {"sensor": sensor_id, "width": width_s, "from_s": time_us / US, "to_s": to_us / US, "rows": rows}
    [(blob,)] = (_TAKE_OWN_ROWS if width_s == RAW else _TAKE_OWN_ROLLUPS).rows(given)
    taken: Columns = (blocks.readings_of if width_s == RAW else blocks.totals_of)(blob)
    if len(taken := taken.merged([taken])):
        blocks.put_in(sensor_id, width_s, taken)
    given |= {"from_s": (int(taken.time_us[-1]) + 1 if len(taken) else to_us) / US, "to_s": end_us / US}
    [(next_us,)] = (_NEXT_OWN_ROW if width_s == RAW else _NEXT_OWN_ROLLUP).rows(given) or [(None,)]
    return len(taken) if width_s == RAW else 0, next_us
