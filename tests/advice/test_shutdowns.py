"""Job cards on the bad days: long stops, dead and reversed sensors, and neighbours that lag behind."""

import json

import numpy as np
import pytest

from apps.advice import judging, past_maps
from apps.advice.engine import remedies
from apps.advice.models import JobCard
from apps.common.times import at
from apps.inspections.models import Robot
from apps.monitoring.tasks import diagnose
from apps.notifications.models import Receiver
from apps.plant import sensors
from apps.plant.current import current_plant
from apps.readings.store import store_readings
from tests import plants
from tests.advice.straights import straight_plant
from tests.advice.test_job_cards import NOISE, run, work
from tests.notifications.conftest import deliver, receiver
from tests.receivers import Hooks

DAY_S = 86_400


@pytest.fixture
def test_bed(db):
    return plants.load(straight_plant({}, {"position_m": 80}))


def cards():
    return {card.section.code: card for card in JobCard.objects.filter(closed_at=None)}


def mark_done(room, code="S0"):
    assert room.api.post(f"/api/v1/job-cards/{cards()[code].pk}/done/").status_code == 200


def stand(room, seconds):
    room.now_s += seconds
    room.run(5, every_s=5, TB_speed=0, S0_deviation=lambda t: 60 + t / 10)
    judging.refresh_verdicts(60)
    diagnose()


def test_work_in_a_shutdown_of_days_is_judged_as_soon_as_the_belt_has_run(room):
    run(room, 300, S0=70)
    stand(room, 2 * DAY_S)
    mark_done(room)
    stand(room, 3 * DAY_S)
    assert (cards(), work(room)[0]["final"]) == ({}, False)
    run(room, 240, S0=58)
    assert (work(room)[0]["verdict"], round(work(room)[0]["shift_mm"])) == ("better", -12)
    assert room.status("S0")["remedy"]["move_mm"] == pytest.approx(58 / 12 * 5, abs=2)


def test_a_section_downstream_gets_no_card_for_the_drift_that_the_work_has_ended(room):
    run(room, 600, S0=70, S1=62)
    mark_done(room)
    run(room, 200, S0=30, S1=lambda t: 62 if t < 40 else 28)
    assert (work(room)[0]["verdict"], JobCard.objects.count(), cards()) == ("better", 1, {})


def test_a_calm_section_upstream_is_asked_before_a_card_is_placed(room):
    run(room, 200, S0=0, S1=0)
    run(room, 200, S0=40, S1=55)
    assert [(code, card.remedy.figures["to_m"]) for code, card in cards().items()] == [("S1", 50)]


def test_work_at_a_sensor_that_has_died_holds_up_no_other_section(room):
    run(room, 200, S0=0, S1=0)
    room.api.post("/api/v1/sections/S0/work/", {"kind": "clean"}, format="json")
    room.now_s += DAY_S
    run(room, 200, S1=60)
    assert room.status("S1")["remedy"]["code"] == "skew_idlers"


def test_a_shift_that_was_measured_with_the_other_sign_sizes_no_step(room):
    run(room, 200, S0=-70)
    mark_done(room)
    run(room, 200, S0=-68)
    sensors.note_calibration(current_plant().sensor_ids["S0-deviation"])
    run(room, 200, S0=68)
    assert [room.status("S0")["remedy"][name] for name in ("side", "move_mm")] == ["right", 5]


def test_a_splice_is_one_job_and_keeps_its_card_beside_another_like_it(room):
    def kicks(first_mm, second_mm):
        start = int(room.now_s)
        return lambda t: {10: first_mm, 11: first_mm, 30: second_mm, 31: second_mm}.get((start + t) % 42, 0)

    for seconds, *sizes_mm in ((200, 100, 90), (400, 90, 100)):
        run(room, seconds, S0=kicks(*sizes_mm), S1=kicks(*sizes_mm))
    assert (set(cards()), JobCard.objects.count()) == ({"S0", "S1"}, 2)
    mark_done(room)
    diagnose()
    assert cards() == {}


def test_a_conveyor_that_cannot_be_planned_keeps_its_cards(room, monkeypatch, caplog):
    run(room, 200, S0=70)
    monkeypatch.setattr(remedies, "plan", None)
    run(room, 40, S0=72)
    assert (list(cards()), "TB" in caplog.text) == (["S0"], True)


def test_imported_days_are_mapped_and_show_a_splice_that_is_getting_worse(room):
    seconds, today_s = np.arange(300.0), room.now_s // DAY_S * DAY_S
    for day in range(5):
        phase_s = (seconds + 13 * day) % 42
        mm = (15 + 4 * day) * np.exp(-(((phase_s - 10) / 1.5) ** 2)) + NOISE[:300] / 2
        store_readings(
            current_plant().sensor_ids["S0-deviation"], today_s + (day - 5) * DAY_S + seconds, mm, live=False
        )
    diagnose()
    past_maps.fill(60)
    room.now_s += 400
    diagnose()
    (piece,) = room.api.get("/api/v1/conveyors/TB/belt-map/").json()["pieces"]
    assert (piece["growth_mm_a_day"], cards()["S0"].remedy.figures["growing"]) == (pytest.approx(4, abs=1), True)


def test_the_work_list_has_what_a_robot_found_away_from_any_card(room, client_as):
    run(room, 200, S0=70)
    robot = Robot.objects.create(code="R", conveyor_id=current_plant().conveyor_ids["TB"])
    times = dict.fromkeys(("started_at", "received_at"), at(room.now_s))
    inspection = robot.inspections.create(conveyor=robot.conveyor, calibration={}, limits={}, **times)
    for start_m in (3, 45):
        places = dict.fromkeys(("onset_m", "start_m", "worst_m"), start_m)
        inspection.stretches.create(
            subject=f"TB {start_m}", side="right", end_m=start_m + 8, worst_mm=77, limit_mm=60, **places
        )
    viewer = client_as("viewer")
    rows = b"".join(viewer.get("/work/list.csv").streaming_content).decode().splitlines()
    assert (len(rows), "11 m" in rows[-1], viewer.get("/work/").text.count("77.0 mm")) == (3, True, 1)


def test_a_template_is_filled_with_the_cards_remedy(room):
    template = '["{{ alarm.remedy.code }}", {{ alarm.remedy.idlers_m }}, {{ alarm.remedy.job_card }}, "{{ advice }}"]'
    with Hooks() as hooks:
        receiver(hooks.url, body_template=template)
        for seconds in (200, 40):
            run(room, seconds, S0=70)
        deliver()
    card = cards()["S0"]
    assert json.loads(hooks.requests[-1].body) == ["skew_idlers", [48.8, 47.6, 46.4], card.pk, card.text]


def test_the_work_order_for_a_sudden_step_holds_its_remedy(room):
    run(room, 600, S0=0)
    with Hooks() as hooks:
        template = '["{{ alarm.remedy.code }}"]'
        Receiver.objects.create(name="CMMS", channel="work_order", address=hooks.url, body_template=template)
        for _ in range(7):
            run(room, 20, S0=70)
            deliver()
    assert [json.loads(request.body) for request in hooks.requests] == [["inspect_idlers"]]
