"""The partitions of the readings and of the blocks, made when their first row arrives.

Recent readings have one for each day, so that compaction gives the disk back daily. Older readings, such as those of an
import, have one for as much of their month as has none. Blocks have one for each month, which retention drops.
"""

import time
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from django.db import connection, transaction

from apps.common.engine.arrays import Ints
from apps.jobs.locks import lock_until_commit
from apps.readings.engine.columns import LATEST_US, US, month_us
from apps.readings.prepared import BLOCKS, ROWS, Prepared

DAY_US = 86_400 * US
# A day's readings stay rows for this long after its end. By then most late readings and withdrawals have come.
SETTLED_AFTER_US = DAY_US

_NAMES = {
    table: Prepared(
        f"SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = '{table}'::regclass",
        without=("seqscan",),
    )
    for table in (ROWS, BLOCKS)
}


class Partition(NamedTuple):
    start_us: int
    end_us: int  # not included
    name: str


def settled_us() -> int:
    """Readings before this midnight are due for compaction."""
    return (int(time.time() * US) - SETTLED_AFTER_US) // DAY_US * DAY_US


def partitions(table: str) -> list[Partition]:
    """Oldest first. Naming the table locks it, so none of them is dropped until the caller's transaction ends."""
    return sorted(_named(name) for (name,) in _NAMES[table].rows())


def ensure_partitions(time_us: Ints, table: str = ROWS) -> None:
    """None of the table's partitions is dropped until the caller's transaction ends."""
    days_us = (np.unique(time_us // DAY_US) * DAY_US).tolist()
    with transaction.atomic(savepoint=False):
        if not _first_missing(table, days_us):
            return
        lock_until_commit("partitions")
        with connection.cursor() as cursor:
            while new := _first_missing(table, days_us):
                start, end = (f"'{_date(us)} 00:00+00'" if table == ROWS else us for us in (new.start_us, new.end_us))
                # Attaching, unlike PARTITION OF, does not wait for a long export or hold up live readings.
                cursor.execute(f"CREATE TABLE {new.name} (LIKE {table} INCLUDING ALL)")
                cursor.execute(f"ALTER TABLE {table} ATTACH PARTITION {new.name} FOR VALUES FROM ({start}) TO ({end})")


def lock_for_drop(table: str) -> None:
    """Live readings queue behind a drop that waits for a long query, so this raises OperationalError almost at once."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL lock_timeout = '100ms'")
        # A backup holds this from before its snapshot, whose tables must stay until it has read them.
        lock_until_commit("backup")
        cursor.execute(f"LOCK TABLE ONLY {table}")


def _first_missing(table: str, days_us: list[int]) -> Partition | None:
    there = partitions(table)
    starts_us, ends_us = [*(each.start_us for each in there), LATEST_US], [0, *(each.end_us for each in there)]
    for day_us in days_us:
        if day_us >= ends_us[gap := bisect_right(starts_us, day_us)]:
            break
    else:
        return None
    recent_us = settled_us()
    start_us, end_us = max(int(month_us(day_us)), ends_us[gap]), min(int(month_us(day_us, 1)), starts_us[gap])
    if table == ROWS:
        start_us, end_us = (day_us, day_us + DAY_US) if day_us >= recent_us else (start_us, min(end_us, recent_us))
    return Partition(start_us, end_us, f"{table}_{_date(start_us)}_{_date(end_us)}".replace("-", ""))


def _date(time_us: int) -> np.datetime64:
    return np.datetime64(time_us // DAY_US, "D")


@lru_cache(maxsize=2048)
def _named(name: str) -> Partition:
    """A name ends in its first day and the day after its last or, from release 0.1.0, in its year and month."""
    first, second = name.split("_")[-2:]
    if len(second) == 2:
        start_us = int(np.datetime64(f"{first}-{second}", "us").astype(np.int64))
        return Partition(start_us, int(month_us(start_us, 1)), name)
    days = np.array([f"{day[:4]}-{day[4:6]}-{day[6:]}" for day in (first, second)], "datetime64[us]")
    return Partition(int(days[0].astype(np.int64)), int(days[1].astype(np.int64)), name)
