"""What the record says after renames, silences and later events."""

import csv
from dataclasses import replace

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from apps.alarms import lifecycle
from apps.alarms.models import Action, Alarm, Event
from apps.common.engine.findings import Finding
from apps.common.engine.messages import define
from apps.common.times import at
from apps.plant.current import current_plant
from apps.plant.models import Conveyor, Section, Sensor
from tests import plants
from tests.alarms.test_lifecycle import act, shown

OUT = define("test.out", "{section} is {size_mm} mm out.")
SET = define("test.set", "Set {elevation_deg}°.")


def rename(model, old, new):
    row = model.objects.get(code=old)
    row.code = new
    row.save()


def rest(room, subject_type, subject, reason="Splicing"):
    return room.api.post("/api/v1/silences/", {"subject_type": subject_type, "subject": subject, "reason": reason})


def report(room, start_s, end_s):
    return room.api.get("/api/v1/report/", {"start": at(start_s).isoformat(), "end": at(end_s).isoformat()}).json()


def breach(size_mm, advised_deg, frame_deg=3, section="TB-curve", **fields):
    details = {
        "deviation_mm": size_mm,
        "frame": {"elevation_deg": frame_deg},
        "advised": {"elevation_deg": advised_deg, "trough_deg": 35},
    }
    words = OUT(section=section, size_mm=size_mm), SET(elevation_deg=advised_deg)
    severity = "critical" if abs(size_mm) > 60 else "warning"
    return Finding("deviation", "section", section, severity, *words, sections=(section,), details=details, **fields)


def test_a_rename_keeps_the_episode_and_all_that_was_done_to_it(room, client_as):
    room.run(5, 70)
    act(room, "work-order", work_order="WO-1")
    before = act(room, "acknowledge")
    rename(Section, "TB-curve", "North")
    room.run(40, 70, every_s=4)
    rest(room, "section", "North")
    rename(Section, "North", "Süd")
    room.run(4, 70)
    (after,) = room.api.get("/api/v1/alarms/").json()["results"]
    assert [after[name] for name in ("uid", "acknowledged_at", "work_order")] == [
        before[name] for name in ("uid", "acknowledged_at", "work_order")
    ]
    assert (after["subject"], after["active"], after["silenced"]) == ("Süd", True, "out_of_service")
    assert after["message_data"]["figures"]["section"] == "Süd"
    assert room.notified() == ["raised"]
    assert room.api.get("/api/v1/silences/").json()["results"][0]["subject"] == "Süd"
    moved = client_as("viewer").get("/sections/TB-curve/adjustments/?page=1")
    assert (moved.status_code, moved.url) == (307, "/sections/S%C3%BCd/adjustments/?page=1")
    assert client_as("viewer").get("/sections/nowhere/").status_code == 404


def test_a_peak_from_before_a_rename_is_told_under_the_new_code(room):
    room.run(5, 70)
    room.run(40, 50, every_s=4)
    room.run(1, 55)
    rename(Section, "TB-curve", "North")
    room.run(12, 50, every_s=3)
    assert Alarm.objects.get().message.startswith("North: 55 mm")


def test_a_swap_of_codes_that_commits_during_a_cycle_confuses_no_alarm(room):
    seen = plants.load(plants.curve_plant("B"))
    lifecycle.apply_findings([breach(70, 6), breach(50, 4, section="B-curve")], [], at(room.now_s))
    for old, new in (("TB-curve", "x"), ("B-curve", "TB-curve"), ("x", "B-curve")):
        rename(Section, old, new)
    lifecycle.apply_findings([breach(72, 6)], [("deviation", "B-curve")], at(room.now_s + 1), seen)
    room.work()
    (alarm,) = Alarm.objects.filter(active=True)
    assert (alarm.section_id, alarm.subject, Alarm.objects.count()) == (seen.section_ids["TB-curve"], "B-curve", 2)
    assert alarm.message_data == {"code": "test.out", "figures": {"section": "B-curve", "size_mm": 72}}


def test_an_outage_keeps_its_alarm_when_its_sensors_are_renamed(room):
    room.run(20, 0, every_s=4, TB_speed=5)
    room.run(20, every_s=2)
    rename(Sensor, "TB-deviation", "gauge")
    rename(Sensor, "TB-speed", "tacho")
    room.run(50, every_s=5)
    alarm = Alarm.objects.get()
    assert (alarm.active, alarm.details["sensors"], room.notified()) == (True, ["gauge", "tacho"], ["raised"])


def test_an_alarm_keeps_its_worst_moment_and_the_advice_that_was_given(room):
    for second, finding in enumerate([breach(52, 4), breach(72, 6), breach(65, 6), breach(52, 5), breach(52, 6, 6)]):
        lifecycle.apply_findings([finding], [], at(room.now_s + 10 * second))
    active = room.api.get("/api/v1/alarms/").json()["results"][0]
    assert (active["message_data"]["figures"]["size_mm"], active["worst_message"]) == (52, "TB-curve is 72 mm out.")
    lifecycle.apply_findings([], [("deviation", "TB-curve")], at(room.now_s + 60))
    alarm = Alarm.objects.get()
    assert (alarm.details["deviation_mm"], alarm.advice, alarm.details["frame"]) == (
        72,
        "Set 6°.",
        {"elevation_deg": 3},
    )
    assert alarm.worst_at == at(room.now_s + 10)


def test_the_cycle_leaves_the_worst_and_the_advice_after_an_adjustment(room):
    room.run(12, 52, every_s=3)
    room.run(12, 72, every_s=3)
    advised = Alarm.objects.get().details["advised"]["elevation_deg"]
    room.run(40, 52, every_s=5)
    room.api.post("/api/v1/sections/TB-curve/adjustments/", {"elevation_deg": 6})
    room.run(60, 10, every_s=5)
    alarm = Alarm.objects.get()
    assert (alarm.active, alarm.details["deviation_mm"]) == (False, 72)
    assert alarm.details["advised"]["elevation_deg"] == advised > 3
    assert f"{advised:g}°" in alarm.advice


def test_each_worsening_and_resumption_has_its_own_timed_picture(room, client_as):
    names = [default_storage.save(f"{number}.jpg", ContentFile(bytes([number]))) for number in range(3)]
    lifecycle.apply_findings([breach(52, 4, picture=names[0])], [], at(room.now_s))
    lifecycle.apply_findings([breach(72, 6, picture=names[1])], [], at(room.now_s + 10))
    lifecycle.apply_findings([breach(52, 4)], [("deviation", "TB-curve")], at(room.now_s + 20))
    lifecycle.apply_findings([breach(-52, 2, picture=names[2])], [], at(room.now_s + 30))
    pk = Alarm.objects.get().pk
    pictures = room.api.get(f"/api/v1/alarms/{pk}/pictures/").json()["results"]
    assert [b"".join(room.api.get(picture["url"]).streaming_content) for picture in pictures] == [b"\0", b"\1", b"\2"]
    assert len({picture["at"] for picture in pictures}) == 3
    assert client_as("viewer").get(f"/alarms/{pk}/").text.count("picture/?event=") == 9


def test_a_closed_period_is_not_changed_by_what_happens_to_its_alarm_later(room):
    start_s = room.now_s
    room.run(10, 44)
    act(room, "acknowledge")
    room.run(5, 44)
    end_s = room.now_s
    closed = report(room, start_s, end_s)
    assert [closed["alarms"][name] for name in ("total", "critical", "unacknowledged")] == [1, 0, 0]
    room.run(10, 70)
    plants.load(plants.curve_plant(limit_right_mm=40, conveyor={"capacity_tph": 100}))
    plants.load(plants.curve_plant("NEW"))
    assert report(room, start_s, end_s) == closed
    assert [report(room, end_s, room.now_s)["alarms"][name] for name in ("critical", "unacknowledged")] == [1, 1]
    assert Alarm.objects.get().acknowledged_by.startswith("supervisor")


def test_a_report_counts_switch_trips_and_those_that_beltsite_missed(room, client_as):
    trip, start_s = Finding("switch", "section", "TB-curve", "critical", OUT(section="", size_mm=0)), room.now_s
    for missed in (True, False, True):
        lifecycle.apply_findings([replace(trip, details={"missed": missed})], [trip.key], at(room.now_s))
        room.now_s += 10
    figures = report(room, start_s, room.now_s)["alarms"]
    assert (figures["total"], figures["switch_trips"], figures["missed_trips"]) == (1, 3, 2)
    assert 'id="trips"' in client_as("viewer").get("/reports/?span=week").text


def test_shelves_and_service_are_in_the_journal_even_without_an_alarm(room, client_as):
    silence = rest(room, "conveyor", "TB", "New pulley").json()
    room.api.delete(f"/api/v1/silences/{silence['id']}/")
    room.run(7, 44)
    act(room, "shelve", minutes=1, reason="Waiting for a stop")
    until = at(room.now_s + 60)
    room.run(70, 44, every_s=10)
    act(room, "shelve", minutes=30, reason="Still waiting")
    room.api.delete(f"/api/v1/silences/{Alarm.objects.get().silence_id}/")
    entries = Action.objects.order_by("id")
    assert [(entry.type, bool(entry.by)) for entry in entries] == [
        *[("out_of_service", True), ("in_service", True), ("shelved", True)],
        *[("shelf_expired", False), ("shelved", True), ("unshelved", True)],
    ]
    assert entries[2].until == entries[3].at == until
    viewer = client_as("viewer")
    exported = b"".join(viewer.get("/alarms/export/?q=pulley&section=TB-curve").streaming_content).decode("utf-8-sig")
    rows = list(csv.DictReader(exported.splitlines()))
    assert [(row["entry"], row["subject"]) for row in rows] == [("in_service", "TB"), ("out_of_service", "TB")]
    assert "New pulley" in viewer.get("/alarms/?q=pulley").text
    assert [len(room.api.get(f"/api/v1/{name}/?q=stop").json()["results"]) for name in ("alarms", "actions")] == [1, 2]


def test_a_conveyor_out_of_service_covers_its_inspections_and_shows_on_its_sections(room, client_as):
    rest(room, "conveyor", "TB")
    stretch = Finding("inspection", "conveyor", "TB left at 40 m", "warning", OUT(section="", size_mm=0), conveyor="TB")
    lifecycle.apply_findings([stretch], [], at(room.now_s))
    rename(Conveyor, "TB", "C9")
    lifecycle.apply_findings([replace(stretch, subject="C9 left at 40 m", conveyor="C9")], [], at(room.now_s))
    lifecycle.escalate(at(room.now_s + 3600))
    assert (Alarm.objects.count(), shown(room), room.notified()) == (1, 0, [])
    viewer = client_as("viewer")
    assert viewer.get("/snapshot/").json()["sections"][0]["out_of_service"] == "Splicing"
    assert all("Splicing" in viewer.get(page).text for page in ("/conveyors/C9/", "/sections/TB-curve/causes/"))


def test_a_restart_journals_no_silent_sensor_that_is_out_of_service(room):
    room.run(20, 0, every_s=4)
    rest(room, "sensor", "TB-deviation")
    room.run(300, workers=False, every_s=300)
    room.run(4)
    room.run(20, 0, every_s=4)
    assert not Event.objects.exists()
    assert current_plant().sensor_ids["TB-deviation"] == Action.objects.get().subject_id
