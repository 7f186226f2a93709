"""Compaction changes no answer, whatever is stored, undone or killed before, during and after it."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib import import_module
from io import StringIO
from types import SimpleNamespace

import numpy as np
import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from apps.imports import undoing
from apps.readings import blocks, compaction, queries, reclaiming, removal, retention, rollups, stored, withdrawal
from apps.readings.engine.columns import LATEST_US, US, to_us
from apps.readings.models.imports import Import
from apps.readings.models.readings import Block, Reading, Retention, Rollup, SensorFault
from apps.readings.partitions import BLOCKS, ROWS, partitions
from apps.readings.series import series, summaries
from apps.readings.store import store_readings
from tests.readings.storage import all_readings, pack_now
from tests.running_site import eventually

DAY_S = 86_400
NOVEMBER_S = 1_730_419_200  # 2024
# Dense and sparse times on both sides of a month's end, so that few draws meet often.
TIMES_US = np.unique([NOVEMBER_S * US + step_us * np.arange(-10, 10) for step_us in (1, 7_001_003, 2_700_000_000)])
RUNS = st.builds(slice, st.integers(0, 40), st.integers(41, 58) | st.none(), st.integers(1, 9))
SENSORS = st.integers(0, 1)


@pytest.fixture
def sensor(test_bed):
    return test_bed.sensor_ids["TB-deviation"]


class Store(RuleBasedStateMachine):
    """The model is a dictionary of what holds each sensor and time, and one of the imports that wait for it."""

    def __init__(self, sensor_ids):
        super().__init__()
        self.sensor_ids, self.random = sensor_ids, np.random.default_rng(0)
        self.held, self.waiting, self.imports = {}, {}, []
        self.undo_all = transaction.atomic()
        self.undo_all.__enter__()

    def teardown(self):
        transaction.set_rollback(True)
        self.undo_all.__exit__(None, None, None)

    def send(self, pk, time_us, import_id):
        values = self.random.uniform(1, 4, len(time_us)).round(self.random.choice([2, 17]))
        result, added = store_readings(pk, time_us / US, values, live=False, import_id=import_id or None), 0
        for key, value in zip(((pk, us) for us in time_us.tolist()), values.tolist(), strict=True):
            _, holder = self.held.get(key, (None, None))
            if holder is None or (holder and not import_id):
                self.held[key], added = (value, import_id), added + 1
            elif holder not in (0, import_id):
                self.waiting.setdefault(key, {}).setdefault(import_id, value)
        assert (result.added, result.repeated) == (added, len(time_us) - added)
        return added

    @rule(sensor=SENSORS, run=RUNS)
    def post(self, sensor, run):
        self.send(self.sensor_ids[sensor], TIMES_US[run], 0)

    @rule(sensor=SENSORS, run=RUNS, again=st.booleans())
    def bring_in(self, sensor, run, again):
        if not (again and self.imports):
            spans = dict.fromkeys(self.sensor_ids, (TIMES_US[0] / US, TIMES_US[-1] / US))
            self.imports.append(Import.objects.create(spans=spans))
        self.imports[-1].count_stored(self.send(self.sensor_ids[sensor], TIMES_US[run], self.imports[-1].pk))

    @rule(number=st.integers(0, 3))
    def undo(self, number):
        if self.imports:
            gone = self.imports.pop(number % len(self.imports)).pk
            undoing.undo(lambda share, words: None, gone)
            touched = {pk for (pk, _), (_, holder) in self.held.items() if holder == gone}
            self.held = {key: reading for key, reading in self.held.items() if reading[1] != gone}
            for key, values in self.waiting.items():
                values.pop(gone, None)
                if values and key[0] in touched and key not in self.held:
                    self.held[key] = values.pop(next_id := min(values)), next_id

    @rule(sensor=SENSORS, first=st.integers(0, 45))
    def withdraw(self, sensor, first):
        pk, span_us = self.sensor_ids[sensor], TIMES_US[first : first + 12]
        fault = SensorFault.objects.create(sensor_id=pk, start_s=span_us[0] / US, end_s=span_us[-1] / US, value=0)
        withdrawal._withdraw_waiting([fault])
        gone = [key for key in ((pk, us) for us in span_us.tolist()) if self.held.get(key, (0, 1))[1] == 0]
        assert fault.withdrawn == len([self.held.pop(key) for key in gone])

    @rule(steps=st.sampled_from([None, None, 1, 3]))
    def compact(self, steps):
        pack_now(steps)
        if steps is None:
            assert not Reading.objects.exists() and not Rollup.objects.exists()

    @invariant()
    def every_way_of_reading_gives_the_model(self):
        assert all_readings() == sorted((*key, *reading) for key, reading in self.held.items())
        counts = Counter(import_id for _, import_id in self.held.values())
        assert all(Import.objects.get(pk=record.pk).stored == counts[record.pk] for record in self.imports)
        pk = self.sensor_ids[self.random.integers(2)]
        rows = sorted((us, *reading) for (own, us), reading in self.held.items() if own == pk)
        first_us, last_us = np.sort(self.random.choice(TIMES_US, 2)).tolist()
        inside = [value for us, value, _ in rows if first_us <= us <= last_us]
        assert queries.between([pk], first_us / US, last_us / US)[pk].value.tolist() == inside
        assert stored.first({pk: (first_us, last_us)}, 5, newest=True)[pk].value.tolist() == inside[-5:]
        own = [value for us, value, import_id in rows if us <= last_us and not import_id]
        assert list(queries.last_values([pk], last_us / US, imported=False).values()) == own[-1:]

        edges_s = np.unique([NOVEMBER_S - DAY_S, first_us / US, last_us / US, NOVEMBER_S + DAY_S])
        buckets = {}
        for us, value, _ in rows:
            buckets.setdefault(edges_s[edges_s.searchsorted(us / US, "right") - 1], []).append(value)
        found = summaries([pk], edges_s)[pk]
        assert np.c_[found.time_s, found.count, found.minimum, found.maximum].tolist() == [
            [edge_s, len(values), min(values), max(values)] for edge_s, values in buckets.items()
        ]
        assert found.mean == pytest.approx([np.mean(values) for values in buckets.values()])


def test_the_store_agrees_with_a_plain_model(test_bed, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 6)
    monkeypatch.setattr(stored, "BLOCK_ENTRIES", 6)
    monkeypatch.setattr(compaction, "_STEP_BLOCKS", 2)
    sensor_ids = [test_bed.sensor_ids[code] for code in ("TB-deviation", "TB-speed")]
    run_state_machine_as_test(
        lambda: Store(sensor_ids),
        settings=settings(
            max_examples=8, phases=["generate"], stateful_step_count=20, suppress_health_check=list(HealthCheck)
        ),
    )


def test_charts_exports_and_pages_of_the_api_are_the_same_after_compaction(sensor, api_as):
    random, api = np.random.default_rng(0), api_as("viewer")
    times = np.unique(np.round(NOVEMBER_S - 3000 + random.random(5000) ** 3 * 40 * DAY_S, 6))
    store_readings(sensor, times, random.integers(-80, 80, len(times)) / 4, live=False)
    period = {"sensor": "TB-deviation", "start": "2024-10-31T23:30:00.5Z"}

    def answers():
        ends = ("2024-11-01T00:30Z", "2024-11-02T00:00:07Z", "2024-11-25T00:00Z", "2025-06-01T00:00Z")
        found = [api.get(f"/api/v1/{path}/", period | {"end": end}) for end in ends for path in ("series", "summaries")]
        found.append(api.get("/api/v1/readings/", period | {"limit": 1500}))
        while address := found[-1].json()["next"]:
            found.append(api.get(address))
        return [b"".join(answer) for answer in [*found, api.get("/api/v1/export/", period | {"end": ends[-1]})]]

    rollups.fold()
    before = answers()
    pack_now()
    assert not Reading.objects.exists()
    assert answers() == before
    assert len(before) == 13 and before[-1].count(b"\n") == 1 + np.sum(times >= NOVEMBER_S - 1799.5)


def test_the_clock_can_be_set_back_into_compacted_time(room, sensor):
    start_s = room.now_s
    room.run(30, 1, every_s=30, workers=False)
    room.now_s += 3 * DAY_S
    room.run(1, 1.5, workers=False)
    pack_now()
    room.now_s = start_s + 10
    room.run(5, 2, workers=False)
    assert queries.between([sensor], start_s, start_s + 60)[sensor].value.tolist() == [1] * 10 + [2] * 5
    room.now_s += 3 * DAY_S
    pack_now()
    assert queries.between([sensor], start_s, start_s + 60)[sensor].value.tolist() == [1] * 10 + [2] * 5
    assert Counter(value for _, _, value, _ in all_readings()) == {1: 30, 1.5: 1, 2: 5}


def test_a_resend_is_no_new_reading_after_a_clock_that_ran_ahead_had_it_compacted(sensor, monkeypatch):
    now_s = time.time()
    store_readings(sensor, now_s - 60, 1)
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time", lambda: now_s + 3 * DAY_S)
        pack_now()
    assert not Reading.objects.exists()
    assert store_readings(sensor, [now_s - 60, now_s], [2, 3]).added == 1
    assert [value for _, _, value, _ in all_readings()] == [1, 3]


def test_a_file_that_is_imported_twice_takes_no_rows_the_second_time(sensor):
    times = NOVEMBER_S + np.arange(-3000.0, 3000)
    first, second = (Import.objects.create(spans={sensor: (times[0], times[-1])}) for _ in range(2))
    first.count_stored(store_readings(sensor, times, np.ones(6000), import_id=first.pk).added)
    pack_now()
    assert store_readings(sensor, times, np.full(6000, 2), import_id=second.pk).added == 0
    assert not Reading.objects.exists()
    assert removal.count_readings([sensor]) == 6000
    undoing.undo(lambda share, words: None, first.pk)
    assert all_readings() == [(sensor, time_us, 2, second.pk) for time_us in to_us(times).tolist()]


def test_readings_that_were_set_aside_as_rows_are_moved_into_blocks(sensor):
    times = NOVEMBER_S + np.arange(-3000.0, 3000)
    first, second = (Import.objects.create(spans={sensor: (times[0], times[-1])}) for _ in range(2))
    first.count_stored(store_readings(sensor, times[:4000], np.ones(4000), import_id=first.pk).added)
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE {partitions(BLOCKS)[-1].name}")
        cursor.execute(
            "CREATE TABLE readings_coveredreading AS SELECT %s AS sensor_id, %s AS import_id, "
            "to_timestamp(unnest(%s)) AS time, 2::float8 AS value",
            [sensor, second.pk, times[:4000].tolist()],
        )
    migration = import_module("apps.readings.migrations.0005_set_aside_in_blocks")
    migration.move_into_blocks(None, SimpleNamespace(connection=connection))
    undoing.undo(lambda share, words: None, first.pk)
    assert all_readings() == [(sensor, time_us, 2, second.pk) for time_us in to_us(times[:4000]).tolist()]


def test_retention_and_erasing_take_compacted_readings(sensor, test_bed):
    now_s, other = time.time(), test_bed.sensor_ids["TB-speed"]
    for pk in (sensor, other):
        store_readings(pk, [now_s - 400 * DAY_S, now_s - 99 * DAY_S, now_s - 5], [1, 2, 3], live=False)
    pack_now()
    Retention.objects.create(pk=1, keep_days=100)
    retention.delete_expired()
    assert series([sensor], now_s - 500 * DAY_S, now_s)[sensor].mean.tolist() == [2, 3]
    assert removal.count_readings([other]) == sum(removal.erase(other)) == 2
    assert [(pk, value) for pk, _, value, _ in all_readings()] == [(sensor, 2), (sensor, 3)]
    assert set(Block.objects.values_list("sensor_id", flat=True)) == {sensor}


def test_the_routine_goes_on_where_it_stopped_and_then_rests(sensor, monkeypatch):
    store_readings(sensor, NOVEMBER_S, 1)
    steps = []
    monkeypatch.setattr(compaction, "compact", lambda: (steps.append(step) for step in range(3)))
    for name, value in {"WORK_S": -1, "_pass": None, "_began_s": -1e9}.items():
        monkeypatch.setattr(compaction, name, value)
    for runs in range(1, 7):
        compaction.compact_awhile()
        assert steps == [0, 1, 2][:runs]


@pytest.fixture
def committing(transactional_db, test_bed):
    """Starts and ends with no partition, since those that tests commit outlast them."""

    def drop_partitions():
        with connection.cursor() as cursor:
            for partition in partitions(ROWS) + partitions(BLOCKS):
                cursor.execute(f"DROP TABLE {partition.name}")

    drop_partitions()
    yield
    drop_partitions()


def compact_command():
    output = StringIO()
    call_command("compact", stdout=output, stderr=output)
    return output.getvalue()


def test_an_upgraded_site_gets_its_disk_back(committing, sensor, test_bed, monkeypatch):
    """With release 0.1.0's partition for this month, a fast sensor and one that reports once a minute."""
    month, random = np.datetime64("now", "M"), np.random.default_rng(0)
    start_s = int(month.astype("datetime64[s]").astype(int))
    now = datetime.fromtimestamp(start_s + 25.5 * DAY_S, UTC)
    migration = import_module("apps.readings.migrations.0004_blocks")
    monkeypatch.setattr(migration, "datetime", SimpleNamespace(now=lambda zone: now))
    monkeypatch.setattr(time, "time", now.timestamp)
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TABLE readings_reading_{now:%Y_%m} PARTITION OF readings_reading "
            f"FOR VALUES FROM ('{month}-01 00:00+00') TO ('{month + 1}-01 00:00+00')"
        )
    for pk, period_s, count in ((sensor, 1, 60_000), (test_bed.sensor_ids["TB-speed"], 60, 20_000)):
        times = start_s + period_s * np.arange(count) + random.integers(0, 50, count) / 1000
        store_readings(pk, times, random.normal(3, 0.5, count).round(2), live=False)
    store_readings(sensor, now.timestamp() - np.arange(3), [1, 2, 3])
    rollups.fold()
    before = all_readings()
    assert reclaiming.size_bytes([ROWS]) / 80_000 < 92
    migration.end_this_month_today(None, SimpleNamespace(connection=connection))
    assert partitions(ROWS)[0].end_us == (start_s + 26 * DAY_S) * US

    assert compact_command().startswith("Compacted 80,000 readings")
    assert reclaiming.history_bytes() / 80_000 < 8
    assert all_readings() == before
    assert removal.count_readings(test_bed.sensor_ids.values()) == len(before)
    assert list(Reading.objects.order_by("time").values_list("value", "live")) == [(3, True), (2, True), (1, True)]
    assert compaction.loose_bytes() > 0
    monkeypatch.setattr(time, "time", lambda: now.timestamp() + 2 * DAY_S)
    assert compaction.loose_bytes() == 0


def in_thread(pool, function, *arguments, **options):
    def run():
        try:
            return function(*arguments, **options)
        finally:
            connection.close()

    return pool.submit(run)


def waiting_for_locks():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


def test_whoever_waits_behind_the_drop_of_a_partition_sees_what_it_left(committing, sensor):
    def ready_then(action):
        """A connection's first use of a statement prepares it, and that waits before it reads."""
        action()
        barrier.wait(30)
        barrier.wait(30)
        return action()

    store_readings(sensor, NOVEMBER_S + np.arange(5.0), np.ones(5), live=False)
    barrier, [old] = (
        threading.Barrier(3),
        [each for each in partitions(ROWS) if each.start_us <= NOVEMBER_S * US < each.end_us],
    )
    with ThreadPoolExecutor() as pool:
        writer = in_thread(pool, ready_then, lambda: store_readings(sensor, time.time(), 7).added)
        reader = in_thread(
            pool, ready_then, lambda: len(queries.between([sensor], NOVEMBER_S - 1, NOVEMBER_S + 9)[sensor])
        )
        barrier.wait(30)
        with transaction.atomic():
            reclaiming._drop(old, 5)
            connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            barrier.wait(30)
            eventually(lambda: waiting_for_locks() == 2)
        assert (writer.result(30), reader.result(30)) == (1, 5)


@pytest.mark.parametrize("killed", [False, True])
def test_in_the_middle_of_a_step_live_readings_pass_and_the_past_waits(committing, sensor, monkeypatch, killed):
    times = NOVEMBER_S + np.arange(100.0)
    record = Import.objects.create(spans={sensor: (times[50], times[-1])})
    store_readings(sensor, times[:50], np.ones(50), live=False)
    store_readings(sensor, times[50:], np.ones(50), import_id=record.pk)
    put_in, others = blocks.put_in, []

    def interrupted(*arguments):
        put_in(*arguments)
        monkeypatch.setattr(blocks, "put_in", put_in)
        assert in_thread(pool, store_readings, sensor, time.time(), 7).result(30).added == 1
        assert len(in_thread(pool, all_readings).result(30)) == 101
        others.append(in_thread(pool, store_readings, sensor, times[40:60], np.full(20, 2), live=False))
        others.append(in_thread(pool, undoing.undo, lambda share, words: None, record.pk))
        eventually(lambda: waiting_for_locks() == 2)
        if killed:
            connection.connection.close()

    monkeypatch.setattr(blocks, "put_in", interrupted)
    with ThreadPoolExecutor() as pool:
        try:
            list(compaction.compact())
            assert not killed
        except DatabaseError:
            assert killed
            connection.close()
        resent, _undone = (other.result(30) for other in others)
        assert resent.added == 10
    compact_command()
    assert [value for _, _, value, _ in all_readings()] == [1] * 50 + [2] * 10 + [7]
    assert summaries([sensor], [0, LATEST_US / US])[sensor].count.tolist() == [61]
    assert partitions(ROWS)[0].start_us > to_us(NOVEMBER_S + 60 * DAY_S)


def test_no_partition_is_dropped_under_a_backup(committing, sensor):
    store_readings(sensor, NOVEMBER_S, 1)
    backup = connection.copy()
    with backup.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock_shared(hashtextextended('backup', 0))")
        assert "backup" in compact_command()
        assert (len(compaction.due()), Reading.objects.count()) == (1, 0)
    backup.close()
    assert "backup" not in compact_command()
    assert not compaction.due()
