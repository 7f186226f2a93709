"""History never touches the live site, and undoing it undoes all of it."""

import io
import uuid
from importlib import import_module

import numpy as np
import pytest
from django.core.management import call_command
from django.db import connection

from apps.advice import diagnosing, judging, stored_distributions
from apps.advice.models import SectionCause, Verdict
from apps.common.times import at
from apps.flow.stored_signals import sensor_series
from apps.forecasting import schedule, trainer
from apps.forecasting.models import Forecaster
from apps.imports import steps
from apps.jobs import running
from apps.plant.current import current_plant
from apps.readings.models.imports import Import
from apps.readings.models.readings import Block, LatestReading, Reading, SensorFault
from apps.readings.queries import newest
from apps.readings.series import summaries
from apps.readings.store import store_readings
from apps.reports import reporting
from apps.reports.models import Tally
from tests.advice.histories import adjust, ago


@pytest.fixture
def imported(test_bed, tmp_path):
    """`imported(start_s, seconds, deviation=…)` imports a row a second. A value may be a function of the second."""

    def run(start_s, seconds, *options, **columns):
        rows = [
            [at(start_s + second), *(value(second) if callable(value) else value for value in columns.values())]
            for second in range(seconds)
        ]
        lines = [["time", *(f"TB-{name}" for name in columns)], *rows]
        (tmp_path / "log.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
        call_command("import_readings", tmp_path / "log.csv", *options, stderr=(said := io.StringIO()))
        record = Import.objects.latest("id")
        record.said = said.getvalue()
        return record

    return run


def undo(record):
    steps.undo(record.pk, "supervisor")
    running.work("jobs")
    assert Import.objects.get(pk=record.pk).stage == "undone"


def wobbling(mm):
    return lambda second: round(mm + np.sin(second / 3), 3)


def values(sensor="TB-deviation"):
    """The stored readings, once the rollups are seen to agree with them."""
    pk = current_plant().sensor_ids[sensor]
    stored = list(Reading.objects.filter(sensor=pk).order_by("time").values_list("value", flat=True))
    total = summaries([pk], [0, 4e9])[pk]
    figures = [[len(stored)], [min(stored)], [max(stored)]] if stored else [[], [], []]
    assert [total.count.tolist(), total.minimum.tolist(), total.maximum.tolist()] == figures
    return stored


def test_an_import_that_reaches_up_to_now_raises_nothing_and_displaces_no_live_reading(room, imported):
    room.run(30, wobbling(5), TB_speed=5, TB_feed=100)
    before, start_s = room.status(), room.now_s - 29
    room.now_s += 3
    record = imported(start_s, 90, deviation=wobbling(150), speed=0, feed=8000)
    room.work()
    assert room.status() == before
    assert record.report["rejected"] == 3 * 57  # those in the future
    present = np.array([room.now_s])
    assert [own[0] for own in sensor_series(current_plant(), ["TB-speed", "TB-feed"], present).values()] == [5, 100]

    room.now_s -= 3  # the live readings of those three seconds were on their way
    room.run(20, wobbling(5), TB_speed=5, TB_feed=100)
    assert (room.alarms(), room.status()["state"]) == ([], "normal")
    assert (len(values()), max(values()) < 7, values("TB-feed")) == (50, True, [100] * 50)
    assert not Reading.objects.filter(live=False).exists()
    assert Import.objects.get().stored == 0


def test_an_import_gives_a_silent_section_no_state_and_clears_no_alarm(room, imported):
    imported(room.now_s - 600, 20, deviation=wobbling(150))
    room.work()
    assert (room.status()["state"], room.status()["time"], room.alarms()) == ("unknown", None, [])
    room.run(10, wobbling(90))
    room.run(60)
    alarms, status = room.alarms(), room.status()
    imported(room.now_s - 59, 60, deviation=wobbling(0))
    room.work()
    assert (room.alarms(), room.status()) == (alarms, status)
    assert alarms == [("deviation", "critical", True), ("no_data", "warning", True)]


def test_undoing_leaves_what_another_import_or_a_sender_also_held(imported, test_bed):
    start_s, sensor_id = ago(9000), test_bed.sensor_ids["TB-deviation"]
    first = imported(start_s, 4, deviation=lambda second: 10 + second)
    second = imported(start_s + 2, 4, deviation=lambda second: 20 + second)
    third = imported(start_s + 3, 1, deviation=30)
    assert store_readings(sensor_id, start_s, 40).added == 1
    assert values() == [40, 11, 12, 13, 22, 23]
    undo(first)
    assert (values(), Import.objects.get(pk=second.pk).stored) == ([40, 20, 21, 22, 23], 4)
    undo(second)
    assert (values(), newest([sensor_id], imported=True)[sensor_id].time_s) == ([40, 30], start_s + 3)
    undo(third)
    assert (values(), Block.objects.count()) == ([40], 0)


def test_an_import_that_was_covered_and_undone_does_not_come_back(imported):
    first, second = (imported(ago(9000) // 900 * 900, 2, deviation=mm) for mm in (1, 2))
    undo(second)
    undo(first)
    assert values() == []


def model_trained_until(plant, until_s):
    times = dict.fromkeys(["trained_s", "trained_until_s", "tried_s", "tried_until_s"], until_s)
    fields = {"token": uuid.uuid4(), "name": "arima", "step_s": 1, "fingerprint": {}, "rows": 600, "stored": b""}
    Forecaster.objects.create(section_id=plant.section_ids["TB-curve"], **fields, **times)


def test_undoing_takes_away_the_model_the_verdict_the_cause_and_the_reports_figures(imported, test_bed):
    start_s = ago(9000) // 900 * 900
    unrelated = imported(start_s - 30 * 86_400, 10, deviation=wobbling(3))
    store_readings(test_bed.sensor_ids["TB-deviation"], start_s - 100, 1.0)
    record = imported(start_s, 900, deviation=wobbling(70))
    assert schedule.training_due() == [(test_bed.section_ids["TB-curve"], schedule.ENOUGH_DATA)]
    model_trained_until(test_bed, start_s + 899)
    adjust(start_s + 450, 4)
    judging.refresh_verdicts(10)
    diagnosing.refresh_causes(10)
    assert reporting.report(at(start_s), at(start_s + 900)).sections[0].beyond_limit_s == 900

    undo(unrelated)
    assert (Forecaster.objects.count(), Verdict.objects.count()) == (1, 1)
    diagnosing.refresh_causes(10)
    undo(record)
    assert [model.objects.count() for model in (Forecaster, Verdict, SectionCause)] == [0, 0, 0]
    figures = reporting.report(at(start_s), at(start_s + 900)).sections[0]
    assert (figures.coverage, figures.rightmost_mm) == (0, None)
    diagnosing.refresh_causes(10)
    assert SectionCause.objects.get().read_to_s == start_s - 100


def test_undoing_a_feed_takes_away_the_model_that_learnt_from_its_load(imported, test_bed):
    record = imported(ago(9000), 10, feed=500)
    model_trained_until(test_bed, ago(8000))
    undo(record)
    assert not Forecaster.objects.exists()


def test_a_model_whose_import_is_undone_while_it_trains_is_not_kept(imported, test_bed):
    record = imported(ago(9000), 320, deviation=7)
    trainer.train_section(lambda share, _: share == 1 and undo(record), test_bed.section_ids["TB-curve"], "test")
    assert not Forecaster.objects.exists()


def test_what_is_not_believed_is_counted_shown_and_forgotten_on_undo(imported, client_as):
    def deviation(second):
        return -9999 + second if second in (5, 6) else 12.5 if 100 <= second < 200 else wobbling(3)(second)

    for _ in range(2):
        record = imported(ago(9000), 300, deviation=deviation)
        assert (record.stored, len(values()), record.report["withdrawn"]) == (198, 198, 100)
        assert [count for _, count in record.report["reasons"]] == [2]
        assert (SensorFault.objects.get().fault, "100 readings from" in record.said) == ("frozen", True)
        assert 'id="faults"' in client_as("supervisor").get(record.get_absolute_url()).text
        undo(record)
        assert (values(), SensorFault.objects.count()) == ([], 0)


def test_zeros_that_a_person_keeps_are_not_withdrawn_as_frozen(imported):
    imported(ago(9000), 300, "--keep-zeros", deviation=lambda second: 0 if second >= 100 else wobbling(3)(second))
    assert len(values()) == 300


def test_the_upgrade_takes_earlier_imports_out_of_the_heads_and_the_tallies(imported, test_bed):
    start_s, ids = ago(9000) // 900 * 900, test_bed.sensor_ids
    store_readings(ids["TB-deviation"], start_s - 1800, 4.0)
    imported(start_s, 10, deviation=wobbling(70), speed=5)
    reporting.report(at(start_s - 1800), at(start_s + 900))
    LatestReading.objects.update(imported_s=None, newest_s=start_s + 9, newest_value=70)
    sql = import_module("beltsite.former_apps.telemetry.migrations.0007_heads_without_imports").SPLIT_HEADS
    sql += import_module("apps.monitoring.migrations.0005_drills").FORGET_IMPORTED_TALLIES
    # Later migrations have renamed the tables.
    sql = sql.replace("telemetry_head", "readings_latestreading").replace("telemetry_", "readings_")
    with connection.cursor() as cursor:
        cursor.execute(sql.replace("monitoring_tally", "reports_tally"))
    assert {pk: head[:2] for pk, head in newest(ids.values()).items()} == {ids["TB-deviation"]: (start_s - 1800, 4)}
    assert [head.time_s for head in newest(ids.values(), imported=True).values()] == [start_s + 9] * 2
    assert Tally.objects.get().start_s == start_s - 1800


def test_advice_reads_an_import_until_it_is_undone(imported, test_bed):
    record = imported(ago(9000), 600, deviation=wobbling(50))
    assert stored_distributions.measure(test_bed, "TB-curve")[0].seconds.sum() == pytest.approx(600, abs=30)
    undo(record)
    assert not len(stored_distributions.measure(test_bed, "TB-curve")[0])
