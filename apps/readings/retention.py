"""Deletes history: old months where an admin has set a retention period, and new readings on a full disk."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from apps.jobs.locks import lock_until_commit
from apps.readings import compaction, rollups
from apps.readings.engine.columns import US, month_us
from apps.readings.engine.series import ROLLUP_WIDTHS_S
from apps.readings.models.readings import Retention
from apps.readings.partitions import lock_for_drop, partitions
from apps.readings.prepared import BLOCKS, ROWS

logger = logging.getLogger(__name__)


def kept_from() -> datetime | None:
    """The start of the oldest month that is kept."""
    days = Retention.objects.values_list("keep_days", flat=True).first()
    if days is None:
        return None
    return (timezone.now() - timedelta(days)).replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def delete_expired() -> None:
    if (start := kept_from()) is None:
        return
    starts_us = {int(month_us(partition.start_us)) for table in (ROWS, BLOCKS) for partition in partitions(table)}
    for start_us in sorted(start_us for start_us in starts_us if start_us < start.timestamp() * US):
        month = np.datetime64(start_us, "us").astype("datetime64[M]")
        try:
            with compaction.routine_paused():
                _delete_month(start_us // US, int(month_us(start_us, 1)) // US)
        except OperationalError as error:
            logger.warning("deleting the readings of %s is put off: %s", month, str(error).splitlines()[0])
            return
        logger.info("deleted the readings of %s, which are past the retention period", month)


def discard_readings(spans_s: Sequence[tuple[float, float]]) -> None:
    """Delete the readings of these periods, but no imported ones and no rollups, and let new ones take their room."""
    with connection.cursor() as cursor:
        for start_s, end_s in spans_s:
            cursor.execute(
                "DELETE FROM readings_reading "
                "WHERE sensor_id = ANY(ARRAY(SELECT sensor_id FROM readings_latestreading)) "
                "AND time >= to_timestamp(%s) AND time < to_timestamp(%s) AND import_id IS NULL",
                [start_s, end_s],
            )
        logger.warning("the disk is full, so the readings of %d minutes were deleted", len(spans_s))
        # By itself PostgreSQL would wait until a fifth of the partition's rows were dead.
        for start_us, end_us, name in partitions(ROWS):
            if any(start_s * US < end_us and end_s * US > start_us for start_s, end_s in spans_s):
                cursor.execute(f"VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) {name}")


def _delete_month(start_s: int, end_s: int) -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        lock_until_commit(rollups.LOCK)
        cursor.execute(
            "DELETE FROM readings_rollup WHERE sensor_id = ANY(ARRAY(SELECT sensor_id FROM readings_latestreading)) "
            "AND width_s = ANY(%s::int[]) AND start_s >= %s AND start_s < %s",
            [list(ROLLUP_WIDTHS_S), start_s, end_s],
        )
        cursor.execute("DELETE FROM readings_drillreading WHERE time_s < %s", [end_s])
        for table in (ROWS, BLOCKS):
            lock_for_drop(table)
            for partition in partitions(table):
                if start_s * US <= partition.start_us < end_s * US:
                    cursor.execute(f"DROP TABLE {partition.name}")
        cursor.execute("DELETE FROM readings_pendingminute WHERE start_s >= %s AND start_s < %s", [start_s, end_s])
