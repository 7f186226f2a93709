import pytest

from apps.advice import advising
from apps.alarms import lifecycle
from apps.alarms.models import Alarm
from apps.forecasting import live
from apps.monitoring import cycle
from tests import plants

BOTH = {"TB_deviation": 70, "BAD_deviation": 70}


@pytest.mark.parametrize(
    ("module", "name", "step", "state"),
    [
        (cycle, "_new_readings", "rules", "unknown"),
        (cycle, "assess", "rules", "unknown"),
        (live, "_tracker", "forecast", "critical"),
        (advising, "advise_curve", "advice", "critical"),
        (lifecycle, "_raise", "alarm", "critical"),
    ],
)
def test_a_fault_in_one_section_stays_there_and_is_shown(room, monkeypatch, module, name, step, state):
    plants.load(plants.curve_plant("BAD"))
    real = getattr(module, name)

    def failing(*arguments, **options):
        if any(
            "BAD-curve" in repr(given) and "TB-curve" not in repr(given) and "'site'" not in repr(given)
            for given in arguments
        ):
            raise ZeroDivisionError
        return real(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(module, name, failing)
        room.run(9, **BOTH)
        good = room.status()
        assert (good["state"], len(good["forecast"]), bool(good["advice"])) == ("critical", 30, True)
        assert room.status("BAD-curve")["state"] == state
        alarmed = set(Alarm.objects.filter(kind="deviation").values_list("subject", flat=True))
        assert alarmed == {"TB-curve"} | ({"BAD-curve"} if step in ("forecast", "advice") else set())
        assert Alarm.objects.get(kind="assessment").message_data["code"] == f"assessment.{step}"
        assert "BAD-curve" in room.api.get("/healthz").json()["faults"]["sections"]
    room.run(70, every_s=5, **BOTH)
    assert set(Alarm.objects.filter(active=True).values_list("subject", flat=True)) == {"TB-curve", "BAD-curve"}


def test_a_measured_alarm_is_committed_before_any_forecast_is_made(room, monkeypatch):
    room.run(3, 70)

    def killed(*arguments):
        raise SystemExit

    monkeypatch.setattr(cycle, "live_forecasts", killed)
    with pytest.raises(SystemExit):
        room.run(1, 70)
    assert room.alarms() == [("deviation", "critical", True)]
