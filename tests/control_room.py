"""The live cycle and the sweep on a real database, under a clock that the test moves."""

import time
from datetime import UTC, datetime

import pytest
from django.utils import timezone

from apps.advice import advising
from apps.alarms.models import Alarm, Event
from apps.monitoring import health, isolation
from apps.monitoring.cycle import run_cycle
from apps.monitoring.sweep import sweep
from apps.plant.current import current_plant
from apps.readings import withdrawal
from apps.readings.store import store_readings


class ControlRoom:
    def __init__(self, api):
        self.api = api
        self.now_s = int(time.time()) + 1.0

    def run(self, seconds, deviation=None, *, every_s=1, workers=True, **others):
        """Let time pass, with a reading each second, sent and assessed every `every_s`.

        A value may be a function of the second. `C1_speed=2` is the sensor C1-speed.
        """
        values = {name.replace("_", "-"): value for name, value in others.items()}
        values |= {} if deviation is None else {"TB-deviation": deviation}
        sensor_ids, start_s = current_plant().sensor_ids, self.now_s + 1
        for first in range(0, seconds, every_s):
            batch = range(first, min(first + every_s, seconds))
            rows = [
                (sensor_ids[code], start_s + second, value(second) if callable(value) else value)
                for second in batch
                for code, value in values.items()
            ]
            self.now_s = start_s + batch[-1]
            if rows:
                store_readings(*zip(*rows, strict=True))
            if workers:
                self.work()

    def work(self):
        withdrawal.judge_live()
        run_cycle(self.now_s)
        health.beat("live", self.now_s)
        sweep(self.now_s)
        advising.renew_advice(budget_s=60)

    def status(self, code="TB-curve"):
        return self.api.get(f"/api/v1/sections/{code}/status/").json()

    def alarms(self):
        return [(alarm.kind, alarm.severity, alarm.active) for alarm in Alarm.objects.order_by("id")]

    def notified(self):
        return list(Event.objects.filter(notify=True).order_by("id").values_list("type", flat=True))


@pytest.fixture
def room(test_bed, api_as, monkeypatch):
    room = ControlRoom(api_as("supervisor"))
    monkeypatch.setattr(isolation, "_failed_s", {})
    monkeypatch.setattr(time, "time", lambda: room.now_s)
    monkeypatch.setattr(health._clock, "readings_s", lambda: [room.now_s])  # its time passes, and is not set
    monkeypatch.setattr(timezone, "now", lambda: datetime.fromtimestamp(room.now_s, UTC))
    return room
