"""Which parts are named as stopped."""

import time
from types import SimpleNamespace

import pytest

from apps.monitoring import health


@pytest.mark.parametrize("step_s", [-3600, 7200])
def test_after_a_clock_step_only_parts_that_really_stopped_are_named(db, monkeypatch, step_s):
    clock = SimpleNamespace(passed_s=0, step_s=0, start_s=time.time())
    clock.monotonic, clock.time = lambda: clock.passed_s, lambda: clock.start_s + clock.passed_s + clock.step_s
    monkeypatch.setattr(health, "time", clock)
    monkeypatch.setattr(health, "_clock", health._SteppingClock())
    for part in health.PART_FAULTS:
        health.beat(part, clock.time() - 60 * (part == "jobs"))
    clock.passed_s, clock.step_s = 2, step_s
    assert list(health.faults()) == ["jobs"]
    clock.passed_s += health.SILENT_AFTER_S
    for part in set(health.PART_FAULTS) - {"live"}:
        health.beat(part, clock.time())
    assert list(health.faults()) == ["live"]
