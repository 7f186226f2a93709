"""Gives the room of compacted rows back to the file system. By itself PostgreSQL would only use it again."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
from django.db import OperationalError, connection, transaction

from apps.jobs.locks import lock_until_commit
from apps.readings import blocks, rollups, unpacking
from apps.readings.partitions import Partition, lock_for_drop, settled_us
from apps.readings.prepared import BLOCKS, ROWS

logger = logging.getLogger(__name__)

# Live readings wait while recent rows move out of a month's partition from release 0.1.0. This many take about 0.1 s.
MOST_ROWS_MOVED = 20_000
_TRIES = 5
_ROLLUP_TABLES = ("readings_rollup", "readings_pendingminute")
_ROLLUPS_A_PAGE = 90  # 97 fit
# Daily compaction halves the rollups, and the next day fills that room. A table is shrunk if it is emptier than that.
_SHRINK_BELOW_SHARE = 1 / 3
_ROLLUP_PAGE_BYTES = 12_000  # with its share of the index
_LEAST_BYTES = 100_000
_STEP_PAGES = 200

_LEFT = f"""
    SELECT count(*), string_agg(int4send(sensor_id), ''), {blocks.READING_BYTES}
    FROM (SELECT * FROM {{}} ORDER BY sensor_id, time LIMIT %s) AS remaining
"""
_MOVE = """
    WITH moved AS (DELETE FROM {0} WHERE ctid >= %s::tid AND ctid < %s::tid RETURNING *)
    INSERT INTO {0} SELECT * FROM moved
"""


def history_bytes() -> int:
    return size_bytes([ROWS, BLOCKS, *_ROLLUP_TABLES])


def size_bytes(tables: Sequence[str]) -> int:
    """With their partitions, indexes and TOAST."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::int8 FROM pg_class"
            " WHERE pg_table_is_visible(oid) AND (relname = ANY(%(names)s) OR oid IN ("
            "  SELECT inhrelid FROM pg_inherits WHERE inhparent::regclass::text = ANY(%(names)s)))",
            {"names": list(tables)},
        )
        return int(cursor.fetchone()[0])


def drop(partition: Partition) -> None:
    """Drops a partition whose settled readings are compacted. If that would hold anyone up, the next pass does it."""
    most_rows = 0 if partition.end_us <= settled_us() else MOST_ROWS_MOVED
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT count(*) FROM (SELECT FROM {partition.name} LIMIT %s) AS remaining", [most_rows + 1])
        if cursor.fetchone()[0] > most_rows:
            return
        # Without its dead rows it can be searched at once, under the lock.
        cursor.execute(f"VACUUM (INDEX_CLEANUP ON) {partition.name}")
    for tries_left in reversed(range(_TRIES)):
        try:
            _drop(partition, most_rows)
            return
        except OperationalError as error:
            if not connection.is_usable():
                raise
            if not tries_left:
                logger.info("dropping %s is put off: %s", partition.name, str(error).splitlines()[0])


@transaction.atomic
def _drop(partition: Partition, most_rows: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SET LOCAL statement_timeout = '500ms'; SET LOCAL idle_in_transaction_session_timeout = '2s';"
            "SET LOCAL enable_seqscan = off"
        )
        lock_for_drop(ROWS)
        cursor.execute(_LEFT.format(partition.name), [most_rows + 1])
        count, ids, readings = cursor.fetchone()
        if count <= most_rows:
            cursor.execute(f"DROP TABLE {partition.name}")
            if count:
                unpacking.insert_rows(np.frombuffer(ids, ">i4").astype(int), blocks.readings_of(readings))


def shrink_rollups() -> Iterator[None]:
    """After an upgrade or a large import. Rows move to the front of the file, whose end is then cut off.

    Unlike VACUUM FULL, this holds up no reader and needs no room for a copy. It yields after each step.
    """
    for table in _ROLLUP_TABLES:
        _drop_unfinished_indexes(table)
        if size_bytes([table]) < max(_LEAST_BYTES, _pages(table)[1] * _ROLLUP_PAGE_BYTES / _SHRINK_BELOW_SHARE):
            continue
        # Twice, since a first row may go to the page that was last written to, which can be at the end.
        for _ in range(2):
            pages, needed = _pages(table, vacuum=True)
            for end in range(pages, needed, -_STEP_PAGES):
                with transaction.atomic(), connection.cursor() as cursor:
                    lock_until_commit(rollups.LOCK)
                    cursor.execute(_MOVE.format(table), [f"({max(end - _STEP_PAGES, needed)},0)", f"({end},0)"])
                yield
        with connection.cursor() as cursor:
            cursor.execute(f"REINDEX TABLE CONCURRENTLY {table}")
            cursor.execute(f"VACUUM {table}")


def _pages(table: str, *, vacuum: bool = False) -> tuple[int, int]:
    """How many the table has, and how many its rows need."""
    with connection.cursor() as cursor:
        if vacuum:
            cursor.execute(f"VACUUM (INDEX_CLEANUP ON) {table}")
        cursor.execute(f"ANALYZE {table}")
        cursor.execute("SELECT relpages, reltuples FROM pg_class WHERE oid = %s::regclass", [table])
        pages, rows = cursor.fetchone()
    return pages, int(rows // _ROLLUPS_A_PAGE) + 1


def _drop_unfinished_indexes(table: str) -> None:
    """A REINDEX that is killed leaves one behind."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = %s::regclass AND NOT indisvalid", [table]
        )
        for (name,) in cursor.fetchall():
            cursor.execute(f"DROP INDEX CONCURRENTLY {name}")
