from dataclasses import replace

from apps.alarms import lifecycle
from apps.alarms.models import Alarm, Event
from apps.alarms.queries import strip
from apps.common.engine.findings import (
    ASSESSMENT,
    CAMERAS_BEHIND,
    DELIVERY,
    DEVIATION,
    DISK,
    KINDS,
    NO_DATA,
    OUTPUT,
    Finding,
)
from apps.common.engine.messages import verbatim
from apps.common.times import at
from apps.flow import findings as flow_findings
from apps.inspections import findings
from apps.monitoring import faulty_sensors
from tests import plants


def act(room, action, **body):
    answer = room.api.post(f"/api/v1/alarms/{Alarm.objects.latest('id').pk}/{action}/", body)
    assert answer.status_code == 200, answer.content
    return answer.json()


def shown(room):
    return strip(at(room.now_s))["count"]


def test_a_breach_within_ten_minutes_continues_the_episode_and_a_later_one_does_not(room):
    for calm_s in (40, 40, 650):
        room.run(10, 44, every_s=5)
        room.run(calm_s, 0, every_s=10)
    assert (len(room.alarms()), room.notified()) == (1, ["raised", "cleared"])
    room.run(10, 44, every_s=5)
    assert [active for _, _, active in room.alarms()] == [False, True]


def test_acknowledging_records_who_and_leaves_the_alarm_active(room):
    room.run(7, 44)
    alarm = act(room, "acknowledge", note="Fitter called")
    assert (alarm["active"], alarm["acknowledged"], alarm["note"]) == (True, True, "Fitter called")
    assert alarm["acknowledged_by"].startswith("supervisor")
    assert act(room, "acknowledge")["acknowledged_at"] == alarm["acknowledged_at"]
    assert Event.objects.filter(type="acknowledged").count() == 1


def test_an_acknowledged_warning_that_turns_critical_asks_again(room):
    room.run(7, 44)
    act(room, "acknowledge")
    room.run(5, 70)
    alarm = Alarm.objects.get()
    assert (alarm.severity, alarm.acknowledged, room.notified()) == ("critical", False, ["raised", "changed"])
    assert alarm.message == "TB-curve: 70 mm inward, beyond the 60 mm limit."


def test_an_unanswered_alarm_is_escalated_once(room):
    room.run(590, 44, every_s=10)
    assert room.notified() == ["raised"]
    room.run(60, 44, every_s=10)
    assert room.notified() == ["raised", "escalated"]


def test_a_shelf_expires_even_while_the_workers_are_down(room):
    room.run(7, 44)
    assert act(room, "shelve", minutes=1, reason="Waiting for a stop")["silenced"] == "shelved"
    room.run(58, 44, workers=False)
    assert shown(room) == 0
    room.run(3, 44, workers=False)
    assert shown(room) == 1
    room.work()
    assert room.notified() == ["raised", "unsilenced"]


def test_a_shelved_warning_comes_back_when_it_turns_critical(room):
    room.run(7, 44)
    act(room, "shelve", minutes=60, reason="Known")
    room.run(5, 70)
    assert (shown(room), room.notified()) == (1, ["raised", "changed"])


def test_a_conveyor_out_of_service_records_alarms_and_calls_nobody_until_it_returns(room):
    silence = room.api.post("/api/v1/silences/", {"subject_type": "conveyor", "subject": "TB", "reason": "Splicing"})
    room.run(7, 70)
    assert (len(room.alarms()), shown(room), room.notified()) == (1, 0, [])
    assert room.api.delete(f"/api/v1/silences/{silence.json()['id']}/").status_code == 204
    assert (shown(room), room.notified()) == (1, ["unsilenced"])


def test_the_journal_finds_an_alarm_by_its_work_order_and_exports_notes_as_text(room, client_as):
    room.run(7, 44)
    act(room, "work-order", work_order="WO-4711")
    act(room, "acknowledge", note="=1+1")
    assert [len(room.api.get("/api/v1/alarms/", {"q": q}).json()["results"]) for q in ("wo-4711 inward", "x")] == [1, 0]
    exported = b"".join(client_as("viewer").get("/alarms/export/?q=4711").streaming_content).decode()
    assert ",'=1+1,WO-4711,alarm," in exported


def test_a_finding_waits_out_both_delays_and_is_not_cleared_while_unknown(test_bed):
    def active_after(second, severity):
        found = (
            [Finding("overload", "conveyor", "TB", severity, verbatim(text="Too much"), on_delay_s=4)]
            if severity
            else []
        )
        lifecycle.reconcile(["overload"], found, at(1e9 + second))
        return Alarm.objects.filter(active=True).exists()

    steps = [(0, "warning"), (2, None), (4, "warning"), (8, "warning"), (10, None), (99, "unknown"), (100, None)]
    assert [active_after(*step) for step in steps] == [False, False, False, True, True, True, True]
    assert not active_after(130, None)


def test_a_lasting_warning_that_turns_critical_again_calls_again_only_after_ten_minutes(room):
    room.run(5, 70)
    for warning_s, notified in ((60, ["raised"]), (650, ["raised", "changed"])):
        act(room, "acknowledge")
        room.run(warning_s, 44, every_s=10)
        room.run(5, 70)
        assert room.notified() == notified
    assert not Alarm.objects.get().acknowledged


def test_shelving_a_warning_that_was_once_critical_does_not_hide_the_next_critical(room):
    room.run(5, 70)
    room.run(40, 44, every_s=10)
    act(room, "shelve", minutes=60, reason="Known")
    room.run(5, 70)
    assert (shown(room), room.notified()) == (1, ["raised", "changed"])


def test_an_episode_that_began_out_of_service_is_announced_when_it_resumes_in_service(room):
    silence = room.api.post("/api/v1/silences/", {"subject_type": "section", "subject": "TB-curve", "reason": "Work"})
    room.run(7, 44)
    room.run(40, 0, every_s=10)
    room.api.delete(f"/api/v1/silences/{silence.json()['id']}/")
    room.run(7, 44)
    assert room.notified() == ["resumed"]


def test_the_strip_and_the_alarms_page_withdraw_advice_when_the_sensor_dies(room, client_as):
    room.run(16, 44, every_s=4)
    assert strip(at(room.now_s))["first"]["advice"].startswith("Raise the frame to 4°.")
    room.run(16, every_s=4)
    first = strip(at(room.now_s))["first"]
    assert (first["kind"], first["advice"]) == ("deviation", "")
    assert "there is no advice" in client_as("viewer").get(f"/alarms/{first['id']}/").text


def test_people_can_choose_every_kind_that_is_raised_and_no_other():
    reported = (*faulty_sensors.KINDS, *flow_findings.KINDS, *findings.KINDS)
    assert set(KINDS) == {DEVIATION, NO_DATA, DELIVERY, DISK, OUTPUT, ASSESSMENT, CAMERAS_BEHIND, *reported}


def test_a_conveyor_out_of_service_does_not_hide_a_surge_that_spreads_to_another(room):
    plants.load(plants.curve_plant("NEXT"))
    room.api.post("/api/v1/silences/", {"subject_type": "conveyor", "subject": "TB", "reason": "Its scale is faulty"})
    surge = Finding("overload", "conveyor", "TB", "warning", verbatim(text="Overload."), conveyor="TB")
    lifecycle.apply_findings([surge], [], at(room.now_s))
    assert (shown(room), room.notified()) == (0, [])
    lifecycle.apply_findings([replace(surge, further_conveyors=("NEXT",))], [], at(room.now_s + 1))
    assert (shown(room), room.notified()) == (1, ["changed"])
    assert len(room.api.get("/api/v1/alarms/?conveyor=NEXT").json()["results"]) == 1
