"""The one function through which every source stores readings."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from django.db import connection, transaction
from django.db.models import F
from numpy.typing import ArrayLike, NDArray

from apps.common.disks import require_room
from apps.common.engine.arrays import Bools, Floats, array_literal
from apps.jobs.routines import wake
from apps.readings import blocks, clock_rollback, judging, overlaps, stored, unpacking
from apps.readings.engine.columns import US, to_us
from apps.readings.engine.plausibility import Fault
from apps.readings.engine.samples import CLOCK_TOLERANCE_S
from apps.readings.models.readings import LatestReading
from apps.readings.partitions import SETTLED_AFTER_US, ensure_partitions
from apps.readings.prepared import BLOCKS, ROWS, Prepared
from apps.readings.rollups import ADD_PENDING

EARLIEST_S = 631_152_000  # 1990: anything earlier comes from a clock that was never set
LARGEST_VALUE = 1e12  # far beyond any real reading in any unit
_WORTH_LOOKING_ROWS = 1000  # from this many rows, first check whether they can meet any stored reading
# Compaction may be at work on readings this old. The hour to spare is for clocks that differ.
_OLD_S = SETTLED_AFTER_US / US - 3600


@dataclass(frozen=True)
class StoreResult:
    added: int
    repeated: int
    refused: dict[int, str]
    # By sensor id, how late its newest reading came, where that was too late to be watched.
    late_s: dict[int, float] = field(default_factory=dict)


# Locking the LatestReading rows in order prevents deadlocks, and makes a sensor's live readings appear in time order.
_LOCK_LATEST = Prepared(
    f"""
    INSERT INTO readings_latestreading AS latest (sensor_id, rewrites)
    SELECT id, 0 FROM plant_sensor WHERE id = ANY(%(sensors)s::int[]) ORDER BY id
    ON CONFLICT (sensor_id) DO UPDATE SET rewrites = latest.rewrites
    WHERE {clock_rollback.MAY_REPEAT} OR greatest(latest.newest_s, latest.imported_s) >= %(first_s)s
    RETURNING sensor_id, {clock_rollback.MAY_REPEAT}, latest.imported_s >= %(first_s)s
    """,
    without=("seqscan",),
    sensors="int[]",
    **dict.fromkeys(["first_s", "now_s", "latest_s"], "float8"),
)

_ANY_BETWEEN = """
    SELECT FROM unnest(%(sensors)s::int[], %(firsts)s::float8[], %(lasts)s::float8[]) AS span (id, first_s, last_s),
    LATERAL (
        SELECT FROM readings_reading
        WHERE sensor_id = id AND time BETWEEN to_timestamp(first_s) AND to_timestamp(last_s)
          AND time BETWEEN to_timestamp(%(first_s)s) AND to_timestamp(%(last_s)s)
        LIMIT 1
    ) AS found LIMIT 1
"""

_INSERT = f"""
    WITH latest AS MATERIALIZED (
        SELECT sensor_id, {clock_rollback.STALE_S} AS stale_s, coalesce(newest_s, 0) AS newest_s
        FROM readings_latestreading JOIN plant_sensor ON id = sensor_id
        WHERE sensor_id = ANY(%(sensors)s::int[])
    ), added AS (
        INSERT INTO readings_reading (time, value, sensor_id, import_id, live)
        SELECT to_timestamp(time_s), value, sensor_id, %(import_id)s,
               %(live)s AND time_s > newest_s AND time_s >= %(now_s)s - stale_s
        FROM unnest(%(ids)s::int[], %(times)s::float8[], %(values)s::float8[]) AS given (sensor_id, time_s, value)
        JOIN latest USING (sensor_id)
        ORDER BY sensor_id, time_s -- in any other order they would leave the index half empty
        {{conflict_rule}}
        RETURNING sensor_id, time, value, live
    ), pending AS (
        {ADD_PENDING.format("added")}
    ), span AS (
        SELECT sensor_id, count(*) AS rows, date_part('epoch', max(time)) AS last_s,
               bool_or(live) AS any_live, bool_and(live) AS all_live
        FROM added GROUP BY sensor_id
    ), moved AS (
        UPDATE readings_latestreading stored SET
            imported_s = CASE WHEN %(own)s THEN imported_s ELSE greatest(imported_s, last_s) END,
            newest_s = CASE WHEN %(own)s THEN greatest(stored.newest_s, last_s) ELSE stored.newest_s END,
            newest_value = CASE WHEN %(own)s AND last_s > latest.newest_s THEN last.value ELSE newest_value END,
            heard_s = CASE WHEN any_live THEN least(last_s, %(now_s)s) ELSE heard_s END,
            rewrites = rewrites + coalesce(NOT all_live, false)::int,
            judged = coalesce(nullif(last.judged, ''), stored.judged), fault = coalesce(last.fault, stored.fault)
        FROM unnest(
            %(sensors)s::int[], %(last_values)s::float8[], string_to_array(%(judged)s, E'\\n'), %(faults)s::text[]
        ) AS last (sensor_id, value, judged, fault)
        JOIN latest USING (sensor_id) LEFT JOIN span USING (sensor_id)
        WHERE stored.sensor_id = last.sensor_id AND (span.rows > 0 OR last.judged <> '')
    )
    SELECT coalesce(sum(rows), 0)::int, %(own)s AND bool_or(last_s > newest_s) FROM span JOIN latest USING (sensor_id)
"""
_INSERT_FREE, _INSERT_NEW = (
    Prepared(
        _INSERT.format(conflict_rule=rule),
        without=("nestloop",),
        **dict.fromkeys(["sensors", "ids"], "int[]"),
        **dict.fromkeys(["times", "values", "last_values"], "float8[]"),
        **dict.fromkeys(["live", "own"], "bool"),
        judged="text",
        faults="text[]",
        import_id="int",
        now_s="float8",
    )
    for rule in ("", "ON CONFLICT DO NOTHING")
)


def store_readings(
    sensor_ids: ArrayLike,
    time_s: ArrayLike,
    values: ArrayLike,
    *,
    live: bool = True,
    import_id: int | None = None,
    marked: Mapping[int, Fault] = {},
    as_sent: ArrayLike = False,
) -> StoreResult:
    """Store the good rows, and name the bad ones by their index. A repeat of a sensor and time changes nothing.

    `sensor_ids` may be one id. With `live` off, nothing stored can raise an alarm. Rows with an `import_id` do not
    touch the live state at all, and give way to the sensor's own: see overlaps.py.
    `marked` holds, by index, what the sender has said against a row, such as a bad quality.
    `as_sent` says, for all rows or for each, that the value is in its sensor's own unit and has yet to be converted.
    """
    now_s, live = time.time(), live and import_id is None
    if not live:
        require_room()
    times, numbers = np.round(np.atleast_1d(np.asarray(time_s, float)), 6), np.array(values, float, ndmin=1)
    ids = np.broadcast_to(np.asarray(sensor_ids, np.int32), times.shape)
    good, refused = _check(times, numbers, now_s)
    if not good.any():
        return StoreResult(0, 0, refused)
    # The sort is stable, so of two repeats the first is kept.
    rows = np.flatnonzero(good)[np.lexsort((times[good], ids[good]))]
    rows = rows[np.r_[True, (np.diff(ids[rows]) != 0) | (np.diff(times[rows]) != 0)]]
    sensors = np.unique(ids[rows])
    with transaction.atomic():
        # Only old readings can meet compaction, and only an import's can be set aside in blocks.
        if len(old := rows[times[rows] < now_s - _OLD_S] if import_id is None else rows):
            blocks.lock_sensors(np.unique(ids[old]).tolist())
        for table in (ROWS,) if import_id is None else (ROWS, BLOCKS):
            ensure_partitions(to_us(times[rows]), table)
        repeating, among_imports, among_stored = _lock_latest(sensors, float(times[rows].min()))
        unconverted = np.broadcast_to(np.asarray(as_sent, bool), times.shape)
        batch = judging.judge_batch(rows, ids, times, numbers, marked, unconverted, now_s, live=live)
        if left_out := [*batch.refused, *batch.first_counts]:
            rows = rows[~np.isin(rows, left_out)]
        if repeating and live:
            # The clock is read again, since another writer may have been heard during the wait for the locks.
            clock_rollback.make_room(repeating, ids[rows], times[rows], _clock())
        covered = rows[:0]
        if among_stored or len(old):
            taken, by_another = unpacking.meet(ids[rows], to_us(times[rows]), import_id)
            rows, covered = rows[~taken], rows[by_another]
        # A sensor none of whose rows is left gets some other's value here, which nothing then uses.
        last_values = np.append(numbers[rows], 0)[ids[rows].searchsorted(sensors, "right") - 1]
        arrays = {"ids": ids[rows], "times": times[rows], "values": numbers[rows]}
        parameters: overlaps.Parameters = {
            **{name: array_literal(array) for name, array in arrays.items()},
            "sensors": array_literal(sensors),
            "last_values": array_literal(last_values),
            "judged": "\n".join(batch.judged.get(pk, "") for pk in sensors.tolist()),
            "faults": [batch.faults.get(pk) for pk in sensors.tolist()] if batch.faults else [],
            "import_id": import_id,
            "own": import_id is None,
            "live": live,
            "now_s": now_s,
        }
        # Inserting is half the work without the rule, and under these locks a free stretch of time stays free.
        free = len(rows) >= _WORTH_LOOKING_ROWS and not _any_between(ids[rows], times[rows])
        displaced = []
        if among_imports and len(rows) and not free:
            if import_id is None:
                displaced = overlaps.displace_imported(parameters, times[rows])
            else:
                covered = np.append(covered, rows[overlaps.taken_by_another(parameters, times[rows])])
        if import_id is not None and len(covered):
            covered = covered[np.lexsort((times[covered], ids[covered]))]
            overlaps.set_aside(ids[covered], to_us(times[covered]), numbers[covered], import_id)
        [(added, advanced)] = (_INSERT_FREE if free else _INSERT_NEW).rows(parameters)
        if advanced or batch.faults:
            wake("monitoring.cycle", "live")
    overlaps.recount(displaced)
    refused |= batch.refused
    return StoreResult(added, len(times) - len(refused) - added, refused, batch.late_s)


def _lock_latest(sensor_ids: ArrayLike, first_s: float = math.inf) -> tuple[list[int], bool, bool]:
    """Gives the sensors whose timestamps may repeat, and whether imported readings, or any, may lie from `first_s`."""
    locked = _LOCK_LATEST.rows({"sensors": array_literal(sensor_ids), "first_s": first_s, **_clock()})
    return [pk for pk, repeats, _ in locked if repeats], any(imported for *_, imported in locked), bool(locked)


def _clock() -> dict[str, float]:
    now_s = time.time()
    return {"now_s": now_s, "latest_s": now_s + CLOCK_TOLERANCE_S}


def _any_between(ids: NDArray[np.int32], times: Floats) -> bool:
    """Whether some sensor has a row between its first and last given reading. These are sorted."""
    sensors, firsts, counts = np.unique(ids, return_index=True, return_counts=True)
    arrays = {"sensors": sensors, "firsts": times[firsts], "lasts": times[firsts + counts - 1]}
    bounds = {"first_s": float(times.min()), "last_s": float(times.max())}
    with connection.cursor() as cursor:
        cursor.execute(_ANY_BETWEEN, {name: array_literal(values) for name, values in arrays.items()} | bounds)
        return cursor.rowcount > 0


def reset_latest(sensor_id: int) -> None:
    """Call it in the transaction that removed some of the sensor's readings."""
    _lock_latest([sensor_id])
    latest = LatestReading.objects.filter(pk=sensor_id)
    span = 0, int(to_us(latest.values_list("newest_s", flat=True).first() or 0))
    last = stored.first({sensor_id: span}, 1, newest=True, wanted=partial(stored.in_force, imported=False))[sensor_id]
    newest_s, value = (float(last.time_s[0]), float(last.value[0])) if len(last) else (None, None)
    latest.update(rewrites=F("rewrites") + 1, newest_s=newest_s, newest_value=value)


def faults(time_s: Floats, values: Floats, now_s: float) -> dict[str, Bools]:
    """The rows that are refused, by reason."""
    return {
        "the value is not a finite number": ~np.isfinite(values),
        f"the value is beyond ±{LARGEST_VALUE:g}": np.abs(values) > LARGEST_VALUE,
        "the time is before 1990; check the sender's clock": ~(time_s >= EARLIEST_S),
        f"the time is more than {CLOCK_TOLERANCE_S} s in the future; check the sender's clock and time zone": (
            time_s > now_s + CLOCK_TOLERANCE_S
        ),
    }


def _check(time_s: Floats, values: Floats, now_s: float) -> tuple[Bools, dict[int, str]]:
    found = faults(time_s, values, now_s)
    refused: dict[int, str] = {}
    for reason, rows in found.items():
        for row in np.flatnonzero(rows).tolist():
            refused.setdefault(row, reason)
    return ~np.any(list(found.values()), axis=0), refused
