"""History as held values: the way for replay, reports, advice and training to read the past.

A historian logs a value when it changes, so a reading that did not come live holds until the next, for as long as is
usual for its source. That time is measured once and stored, so no answer depends on the period that is asked for.
"""

from collections.abc import Collection

import numpy as np

from apps.common.engine.arrays import Ints
from apps.plant.engine.description import LEAST_STALE_S
from apps.readings import stored
from apps.readings.engine.columns import ReadingColumns, to_us
from apps.readings.engine.samples import HOLD_TOLERANCE, LONGEST_HOLD_S, IntervalCounts, Samples, usual_longest_s
from apps.readings.models.imports import HoldTime, Import
from apps.readings.models.readings import LatestReading

DAY_S = 86_400
# Posted history is measured by the day, with this much of the days around it for a stretch that crosses midnight.
DAY_MARGIN_S = 3 * 3600
_REACH_S = HOLD_TOLERANCE * LONGEST_HOLD_S


def held_between(sensor_ids: Collection[int], start_s: float, end_s: float) -> dict[int, Samples]:
    """Readings from `start_s` to `end_s`, both included, with each held value repeated every second."""
    return {pk: samples.held(start_s, end_s) for pk, samples in with_holds(sensor_ids, start_s, end_s).items()}


def with_holds(sensor_ids: Collection[int], start_s: float, end_s: float) -> dict[int, Samples]:
    """The period's readings and their neighbours, ready for `Samples.held`: for another step, or to save memory."""
    moments_s = [start_s - _REACH_S, start_s - LEAST_STALE_S, start_s, end_s, end_s + LEAST_STALE_S, end_s + _REACH_S]
    earliest_us, from_us, start_us, end_us, until_us, latest_us = to_us(moments_s).tolist()
    found = _read(sensor_ids, from_us, until_us)
    open_start = [pk for pk, readings in found.items() if not len(readings) or readings.time_us[0] > start_us]
    for pk, earlier in _read(open_start, earliest_us, from_us - 1).items():
        found[pk] = ReadingColumns.joined([earlier[-1:], found[pk]])
    open_end = [pk for pk, last in found.items() if len(last) and last.time_us[-1] <= end_us and not last.live[-1]]
    for pk, later in _read(open_end, until_us + 1, latest_us).items():
        found[pk] = ReadingColumns.joined([found[pk], later[:1]])
    return _with_holds(found, end_s)


def measure_import(record: Import) -> None:
    """Call it when an import has stored its readings. Whatever was measured while it was under way is replaced."""
    for key in record.spans:
        _measure(int(key), record.pk, 0, 0)


def _read(sensor_ids: Collection[int], first_us: int, last_us: int) -> dict[int, ReadingColumns]:
    return stored.current(dict.fromkeys(sensor_ids, (first_us, last_us)), imported=True).by_sensor()


def _with_holds(found: dict[int, ReadingColumns], end_s: float) -> dict[int, Samples]:
    # Only history that is followed by a pause has anything to hold, so dense readings cost no query.
    paused = {pk: rows for pk, own in found.items() if len(rows := _before_pauses(own, end_s))}
    sources = {pk: _sources(found[pk][rows]) for pk, rows in paused.items()}
    holds_s, holding = _holds_s({(pk, *source) for pk, (own, _) in sources.items() for source in own}), {}
    for pk, (own, source_of) in sources.items():
        holding[pk] = np.zeros(len(found[pk]))
        holding[pk][paused[pk]] = np.array([holds_s[pk, *source] for source in own])[source_of]
    return {pk: Samples(own.time_s, own.value, own.live, holding.get(pk)) for pk, own in found.items()}


def _before_pauses(readings: ReadingColumns, end_s: float) -> Ints:
    if readings.live.all():
        return np.empty(0, int)
    time_s = readings.time_s
    return np.flatnonzero((np.diff(time_s, append=np.inf) > HOLD_TOLERANCE) & ~readings.live & (time_s <= end_s))


def _sources(readings: ReadingColumns) -> tuple[list[tuple[int, int]], Ints]:
    """Each import's id, or for posted history each day, and which of them each reading has."""
    days = np.where(readings.import_id, 0, readings.time_s // DAY_S).astype(int)
    sources, source_of = np.unique(np.column_stack((readings.import_id, days)), axis=0, return_inverse=True)
    return [(import_id, day) for import_id, day in sources.tolist()], source_of.ravel()


def _holds_s(wanted: set[tuple[int, int, int]]) -> dict[tuple[int, int, int], float]:
    """By the ids of the sensor and the import, and the day."""
    if not wanted:
        return {}
    sensor_ids, _, days = map(set, zip(*wanted, strict=True))
    rewrites = dict(LatestReading.objects.filter(pk__in=sensor_ids).values_list("pk", "rewrites"))
    measured = HoldTime.objects.filter(sensor__in=sensor_ids, day__in=days)
    known = {
        (pk, import_id, day): hold_s
        for pk, import_id, day, hold_s, then in measured.values_list("sensor", "import_id", "day", "hold_s", "rewrites")
        if import_id or then == rewrites.get(pk, 0)
    }
    return known | {key: _measure(*key, rewrites.get(key[0], 0)) for key in sorted(wanted - known.keys())}


def _measure(sensor_id: int, import_id: int, day: int, rewrites: int) -> float:
    start_s, end_s = day * DAY_S - DAY_MARGIN_S, (day + 1) * DAY_S + DAY_MARGIN_S
    if import_id:
        spans = Import.objects.filter(pk=import_id).values_list("spans", flat=True).first() or {}
        start_s, end_s = spans.get(str(sensor_id), (0, 0))
    intervals = IntervalCounts()
    for page in stored.pages(sensor_id, *to_us([start_s, end_s]).tolist()):
        intervals.add(page.time_s[(page.import_id == import_id) & ~page.live])
    hold_s = usual_longest_s(*intervals.columns())
    HoldTime.objects.bulk_create(
        [HoldTime(sensor_id=sensor_id, import_id=import_id, day=day, hold_s=hold_s, rewrites=rewrites)],
        update_conflicts=True,
        unique_fields=["sensor", "import_id", "day"],
        update_fields=["hold_s", "rewrites"],
    )
    return hold_s
