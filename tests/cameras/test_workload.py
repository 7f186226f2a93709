"""How often a live camera is measured, and what the site says when it cannot keep up."""

import time
from dataclasses import replace

import numpy as np
import pytest
from django.utils import timezone

from apps.advice import splices
from apps.advice.models import BeltFix, Splice
from apps.cameras import findings
from apps.cameras.engine.attention import Attention
from apps.cameras.engine.reading import Motion, Surface
from apps.cameras.feeds import Feed
from apps.cameras.full_rate import measure_at_full_rate
from apps.cameras.models import CameraWorkload
from apps.cameras.surface_log import SurfaceLog, take_rows
from apps.imaging.engine.decoding import from_colour
from apps.imaging.engine.sampling import Need
from apps.jobs.routines import valkey
from apps.plant import current
from apps.plant.current import current_plant
from apps.plant.engine.levels import Levels
from apps.readings.store import store_readings
from tests import plants
from tests.cameras import belts
from tests.cameras.test_cameras import calibrated_camera, stored


@pytest.fixture
def camera(test_bed):
    camera = calibrated_camera(address="rtsp://127.0.0.1:9/a")
    valkey().delete(f"beltsite:camera:{camera.pk}:latest:wanted", f"beltsite:section:{camera.section_id}:full-rate")
    return camera


def frame(deviation_mm, time_s):
    return replace(from_colour(belts.picture(deviation_mm, round(10 * time_s))), time_s=time_s)


def test_a_jump_is_stored_after_the_frames_before_it_so_that_all_are_live(camera):
    feed, start_s = Feed(camera.pk), time.time() - 2
    feed.take(frame(0, 0), start_s, lambda: pytest.fail("nothing has happened"))
    assert feed.need(start_s) == Need.CALM
    feed.take(frame(30, 1), start_s + 1, lambda: [frame(66, 0.5), frame(64, 0.6)])
    feed.flush()
    assert stored(camera).value == pytest.approx([0, 66, 64, 30], abs=1.5) and stored(camera).live.all()
    assert stored(camera).time_s - start_s == pytest.approx([0, 0.5, 0.6, 1], abs=1e-3)
    assert (feed.need(start_s + 2), feed.need(start_s + 5)) == (Need.URGENT, Need.CALM)


def test_steady_readings_get_a_check_that_lasts_while_the_picture_is_frozen(camera):
    feed, start_s, still, needs = Feed(camera.pk), time.time() - 9, frame(5, 0), []
    for second in range(9):
        reading = feed.take(replace(still, time_s=second), start_s + second)
        needs.append(feed.need(start_s + second + 0.5))
    feed.flush()
    assert (needs[0], needs[-1], reading.status) == (Need.CALM, Need.WATCHED, "frozen")


def test_a_check_waits_for_its_frames_and_says_when_it_is_late():
    attention, levels, checks = Attention(), Levels(60, 60, 48, 48), {}
    for time_s in [*range(40), *np.arange(400, 450) / 10, *range(45, 50)]:
        attention.note(time_s, 5 + time_s % 2 / 4, levels)
        if time_s == 5:
            attention.note_moved(time_s)  # as when the decoder starts deblocking
        checks[time_s] = attention.is_checking, attention.is_check_late(time_s)
    assert [checks[time_s] for time_s in (2, 3, 33, 34, 43.5)] == [(0, 0), (1, 0), (1, 0), (1, 1), (1, 0)]
    assert checks[49] == (0, 0)


def test_a_check_ends_as_soon_as_the_picture_is_seen_to_change(camera):
    feed, start_s, still = Feed(camera.pk), time.time() - 9, belts.picture(5, 0)
    noise, needs = np.random.default_rng(0), []
    for time_s in [0, 1, 2, *np.arange(30, 42) / 10]:
        grainy = (still + noise.normal(0, 0.7, still.shape[:2])[..., None]).round().clip(0, 255).astype(np.uint8)
        feed.take(replace(from_colour(grainy), time_s=time_s), start_s + time_s)
        needs.append(feed.need(start_s + time_s))
    assert needs == [Need.CALM] * 3 + [Need.WATCHED] * 6 + [Need.CALM] * 6


def test_the_cameras_of_a_group_get_their_further_sensors_in_one_change_of_the_plant(db, monkeypatch):
    plants.load(plants.joined(*map(plants.curve_plant, "AB")))
    logs = [(SurfaceLog(), pk) for pk in current_plant().section_ids.values()]
    for log, _ in logs:
        log.add(Surface(Motion.RUNNING, 40, 5), time.time())
    reads, read = [], current._read
    monkeypatch.setattr(current, "_read", lambda *given: reads.append(1) or read(*given))
    assert take_rows(logs, gather=3) == []
    assert (len({sensor_id for sensor_id, _, _ in take_rows(logs)}), len(reads)) == (6, 1)


def test_a_registered_splice_is_measured_at_the_full_rate_as_it_passes(camera, test_bed):
    now_s, (conveyor, section) = time.time(), test_bed.plant.section_by_code["TB-curve"]
    store_readings(test_bed.sensor_ids["TB-speed"], [now_s - 2, now_s - 1], [conveyor.speed_mps] * 2)
    ahead_m = 20 * conveyor.speed_mps - section.position_m
    BeltFix.objects.create(pk=camera.section.conveyor_id, time_s=now_s, place=0, loop_m=conveyor.revolution_m)
    Splice.objects.create(conveyor=camera.section.conveyor, label="7", place=ahead_m / conveyor.revolution_m % 1)
    splices.announce_passes(now_s)
    assert [Feed(camera.pk).need(now_s + later_s) for later_s in (0, 20, 40)] == [Need.CALM, Need.URGENT, Need.CALM]


def test_a_viewer_or_a_splice_gets_the_full_rate_but_the_list_of_cameras_does_not(camera, api_as):
    feed, now_s, viewer = Feed(camera.pk), time.time(), api_as("viewer")
    measure_at_full_rate(camera.section_id, now_s + 60, now_s + 64)
    viewer.get("/api/v1/cameras/")
    feed.refresh()
    assert [feed.need(now_s + later_s) for later_s in (0, 62, 65)] == [Need.CALM, Need.URGENT, Need.CALM]
    viewer.get("/api/v1/cameras/K1/")
    feed.refresh()
    assert feed.need(now_s) == Need.WATCHED


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"key_every_s": 4}, "cameras.key_frames"),
        ({"full_rate_share": 1}, "cameras.frame_rate"),
        ({}, "cameras.resolution"),
    ],
)
def test_a_site_that_is_behind_says_what_to_change_on_which_camera(camera, client_as, changes, code):
    usual = {"core_share": 0.1, "full_rate_share": 0, "sent_hz": 25, "key_every_s": 1, "height_px": 1080}
    CameraWorkload.objects.create(camera=camera, measured_at=timezone.now(), behind_share=0, **usual | changes)
    assert findings.findings() == []
    CameraWorkload.objects.update(behind_share=0.5)
    (finding,) = findings.findings()
    remedy = finding.advice.figures["parts"][0]
    assert (remedy.code, remedy.figures["camera"], finding.details) == (code, "K1", {"cameras": ["K1"]})
    assert str(remedy) in client_as("viewer").get("/cameras/K1/").text
