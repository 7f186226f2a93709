"""Random renames, retirements, imports, undos, shelves, compactions and restarts on a live site change nothing past."""

import functools
import sys
from contextlib import suppress
from dataclasses import asdict
from io import StringIO

from django.core.management import call_command
from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from apps.alarms import journal, silences
from apps.alarms.models import Action, Alarm, Event, Silence
from apps.common.engine.errors import InputError
from apps.common.times import QUARTER_S, at
from apps.imports import steps
from apps.jobs.running import work
from apps.plant import current, retiring
from apps.plant.current import recorded_plant
from apps.plant.models import Conveyor, Section, Sensor
from apps.readings.models.imports import Import
from apps.reports import reporting
from apps.reports.models import Tally
from tests import plants
from tests.readings.storage import all_readings, pack_now

MODELS = st.sampled_from([Conveyor, Section, Sensor])
PICKS = st.integers(0, 5)
IMPORTED_S = 40
HOLDS_S = 15  # an imported reading also stands for the seconds beside it


def pick(rows, number):
    rows = list(rows.order_by("pk"))
    return rows[number % len(rows)] if rows else None


class LiveSite(RuleBasedStateMachine):
    def __init__(self, room, folder, start_s, caches):
        super().__init__()
        self.room, self.folder, self.start_s, self.caches = room, folder, start_s, caches
        room.now_s = start_s
        self.undo_all = transaction.atomic()
        self.undo_all.__enter__()
        self.periods, self.names = [], 0
        # What has been seen once, and must be the same ever after.
        self.figures, self.journal, self.readings = {}, {}, {}
        # The sensor and the times of each import that has not been undone.
        self.imports = {}

    def teardown(self):
        transaction.set_rollback(True)
        self.undo_all.__exit__(None, None, None)

    @initialize()
    def start_in_alarm(self):
        self.run_belts([70, 44], 20)

    @rule(
        levels_mm=st.lists(st.sampled_from([0, 44, 70, -70, None]), min_size=2, max_size=2),
        seconds=st.sampled_from([10, 40]),
    )
    def run_belts(self, levels_mm, seconds):
        sensors = Sensor.objects.filter(kind="deviation", retired_at=None).order_by("pk")
        values = {
            sensor.code: functools.partial(lambda mm, second: mm + second % 3 / 10, level_mm)
            for sensor, level_mm in zip(sensors, levels_mm, strict=False)
            if level_mm is not None
        }
        self.room.run(seconds, every_s=10, **values)
        self.periods.append((self.periods[-1][1] if self.periods else self.start_s - 100, self.room.now_s + 0.5))
        self.room.now_s += 1

    @rule(model=MODELS, first=PICKS, second=PICKS)
    def rename_or_swap(self, model, first, second):
        before, row, other = self.episodes(), pick(model.objects, first), pick(model.objects, second)
        self.names += 1
        swap = [(other, row.code), (row, other.code)] if row != other else []
        for each, code in [(row, f"N{self.names}"), *swap]:
            each.code = code
            each.save()
        self.room.work()
        assert self.episodes() == before

    @rule(model=MODELS, number=PICKS)
    def retire_or_bring_back(self, model, number):
        row = pick(model.objects, number)
        with suppress(InputError):  # what it is on may still be retired
            (retiring.bring_back if row.retired_at else retiring.retire)([row], by="admin")

    @rule(number=PICKS, limit_mm=st.sampled_from([30, 90]))
    def change_a_limit(self, number, limit_mm):
        section = pick(Section.objects, number)
        section.limit_left_mm = section.limit_right_mm = limit_mm
        section.save()

    @rule(number=PICKS, back_s=st.sampled_from([60, 80, 2000]))
    def import_history(self, number, back_s):
        if sensor := pick(Sensor.objects.filter(kind="deviation", retired_at=None), number):
            times = [at(self.start_s - back_s + second) for second in range(IMPORTED_S)]
            lines = [f"{time.isoformat()},{80 + time.second % 7}" for time in times]
            (self.folder / "history.csv").write_text("\n".join(["time,gauge (mm)", *lines]))
            arguments = (self.folder / "history.csv", f"--map=gauge (mm)={sensor.code}")
            call_command("import_readings", *arguments, stdout=StringIO(), stderr=StringIO())
            self.imports[Import.objects.latest("pk").pk] = sensor, times

    @rule(number=PICKS)
    def undo_an_import(self, number):
        if record := pick(Import.objects.filter(pk__in=self.imports), number):
            steps.undo(record.pk, "supervisor")
            work("jobs")
            del self.imports[record.pk]

    @rule(number=PICKS, action=st.sampled_from(["acknowledge", "shelve", "rest", "end"]))
    def handle(self, number, action):
        alarm = pick(Alarm.objects.filter(active=True), number)
        if action == "end" and (silence := pick(Silence.objects.filter(closed=False), number)):
            silences.end(silence, by="supervisor")
        elif action == "rest" and (conveyor := pick(Conveyor.objects.filter(retired_at=None), number)):
            silences.take_out_of_service("conveyor", conveyor.code, "Splicing", by="supervisor")
        elif action == "shelve" and alarm:
            silences.shelve(alarm, 0.5, "Known", by="supervisor")
        elif alarm:
            journal.acknowledge([alarm.pk], "Seen", by="supervisor")

    @rule()
    def restart(self):
        """Everything that is only a cache goes, so every figure is counted again."""
        before = self.episodes()
        current._cached = None
        for cache in self.caches:
            cache.cache_clear()
        Tally.objects.all().delete()
        self.room.work()
        assert self.episodes() == before

    @rule()
    def compact(self):
        """As if days had passed, so that even the readings that the live cycle needs are in blocks."""
        self.room.now_s += 3 * 86_400
        pack_now()
        self.room.now_s -= 3 * 86_400
        self.restart()

    def episodes(self):
        self.room.work()
        return set(Alarm.objects.values_list("uid", "active", "acknowledged_at", "silence"))

    @invariant()
    def no_journal_row_changes(self):
        rows = {(model, row["id"]): row for model in (Event, Action) for row in model.objects.values()}
        assert {key: rows.get(key) for key in self.journal} == self.journal
        self.journal = rows

    @invariant()
    def the_readings_are_the_live_ones_and_those_of_imports_in_force(self):
        rows = {(sensor, at(time_us / 1e6)): value for sensor, time_us, value, _ in all_readings()}
        live = {key: value for key, value in rows.items() if key[1] > at(self.start_s)}
        assert {key: live.get(key) for key in self.readings} == self.readings
        assert rows.keys() - live.keys() == {(row.pk, time) for row, times in self.imports.values() for time in times}
        self.readings = live

    @invariant()
    def no_closed_period_changes(self):
        stored, whole_quarter = recorded_plant(), (self.start_s // QUARTER_S * QUARTER_S, self.start_s + 15)
        for period in [*self.periods[:3], whole_quarter] if self.periods else []:
            report = reporting.report(*map(at, period))
            seen = {
                "alarms": (report.alarms, report.episodes),
                "conveyors": {stored.conveyor_ids[row.conveyor] for row in report.conveyors},
                **{
                    stored.section_ids[row.section]: asdict(row) | {"section": 0, "conveyor": 0}
                    for row in report.sections
                },
            }
            imported = {
                sensor.section_id
                for sensor, times in self.imports.values()
                if times[0].timestamp() - HOLDS_S < period[1] and times[-1].timestamp() + HOLDS_S > period[0]
            }
            for part in {"alarms", "conveyors", *stored.section_ids.values()} - imported:
                assert self.figures.setdefault((period, part), seen.get(part)) == seen.get(part)


def test_the_past_changes_only_by_the_action_that_is_meant_to_change_it(room, tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "COUNTING_BUDGET_S", 600)
    plants.load(plants.curve_plant("B"))
    # Just before a quarter hour, so that both stored tallies and ragged ends are read.
    start_s = (room.now_s // QUARTER_S + 2) * QUARTER_S - 15
    modules = [module for name, module in sys.modules.items() if name.startswith("apps.")]
    caches = {each for module in modules for each in vars(module).values() if type(each) is type(functools.cache(int))}
    assert caches
    run_state_machine_as_test(
        lambda: LiveSite(room, tmp_path, start_s, caches),
        settings=settings(
            max_examples=8, phases=["generate"], stateful_step_count=15, suppress_health_check=list(HealthCheck)
        ),
    )
