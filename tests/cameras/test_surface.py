"""Running or stopped, and the load, from the picture to those who use them."""

import copy
import time

import cv2
import numpy as np
import pytest

from apps.alarms.engine import rules
from apps.cameras.engine.load import find_load
from apps.cameras.engine.motion import Look, MotionTracker
from apps.cameras.feeds import Feed
from apps.demo.engine import frames
from apps.flow import arrivals
from apps.imaging.engine.decoding import from_colour
from apps.plant.current import current_plant
from apps.plant.engine.levels import Levels
from apps.plant.models import Sensor
from apps.plant.retiring import retire
from apps.readings.queries import between
from apps.readings.store import store_readings
from tests import plants
from tests.cameras import belts
from tests.cameras.test_cameras import API, calibrated_camera


def filmed(second, load=0.6, speed_mps=2.3):
    """With a flickering lamp, a clock across the belt and a detector's box that jitters."""
    picture = frames.draw_frame(0, load, speed_mps * second, seed=round(100 * second))
    picture = cv2.convertScaleAbs(picture, alpha=1 + 0.06 * np.sin(2 * second))
    cv2.rectangle(picture, (330 + round(second) % 3, 40), (620 - round(second) % 2, 500), (0, 255, 0), 1)
    return cv2.putText(picture, f"06:00:{17 * round(second):02}", (380, 300), 0, 1, (255, 255, 255), 2)


def surfaces(pictures, rate_hz=1, sides=("left", "right")):
    meter = copy.deepcopy(belts.shared_meter(sides))
    frames_ = (belts.frame(from_colour(picture).grey, at / rate_hz) for at, picture in enumerate(pictures))
    return [meter.read(frame).surface for frame in frames_]


@pytest.mark.parametrize(("rate_hz", "sides"), [(1, ("left", "right")), (5, ("left", "right")), (1, ("right",))])
def test_a_stop_is_seen_within_seconds_and_never_guessed(rate_hz, sides):
    seconds = np.arange(8 * rate_hz) / rate_hz
    pictures = [filmed(second, speed_mps=2.3 * min(3 / max(second, 1), 1)) for second in seconds]
    said = [surface.motion for surface in surfaces(pictures, rate_hz, sides)[::rate_hz]]
    assert said == ["unknown"] * 2 + ["running"] * 4 + ["stopped"] * 2


def test_an_empty_belt_is_seen_to_run():
    assert surfaces(filmed(second, load=0) for second in range(4))[-1].motion == "running"


def test_a_frozen_picture_is_no_stop():
    assert {surface.motion for surface in surfaces([filmed(0)] * 8)} == {"unknown"}


@pytest.mark.parametrize(("wander_px", "motion"), [(0, "stopped"), (2, "unknown")])
def test_marks_that_stay_while_the_edges_move_prove_no_stop(wander_px, motion):
    tracker, everywhere = MotionTracker(cell_px=6), np.ones(144, bool)
    marks = np.random.default_rng(1).normal(100, 5, (48, 144)).astype(np.float32)
    looks = (Look(second, marks, 0, wander_px * (second > 0)) for second in range(9))
    assert [tracker.update(look, everywhere, everywhere) for look in looks][-1] == motion


def behind_a_dirty_lens(deviations_mm):
    """What is said of a belt whose only marks stay put, at 2 mm a pixel."""
    tracker, everywhere = MotionTracker(cell_px=6), np.ones(144, bool)
    marks = np.random.default_rng(1).normal(100, 5, (48, 144)).astype(np.float32)
    return [tracker.update(Look(at, marks, 0, mm / 2), everywhere, everywhere) for at, mm in enumerate(deviations_mm)]


def test_a_belt_that_drifts_slowly_out_behind_a_dirty_lens_is_alarmed():
    deviations_mm = 42 + np.arange(300) / 30
    said = behind_a_dirty_lens(deviations_mm)
    samples = map(rules.RuleSample, range(300), deviations_mm, [motion != "stopped" for motion in said])
    _, changes = rules.step(rules.AlarmRuleState(), samples, rules.AlarmRules(Levels(60, 60, 48, 48), stale_s=10))
    assert said[10] == "stopped" and "stopped" not in said[135:]
    assert [change.alarmed for change in changes] == [rules.Level.WARNING]
    assert changes[0].sample.deviation_mm < 48.5


def test_a_belt_that_stays_where_it_ran_to_behind_a_dirty_lens_never_counts_as_stopped():
    assert "stopped" not in behind_a_dirty_lens([0] * 5 + [50] * 150)[5:]


def test_a_belt_that_comes_to_rest_in_a_new_place_is_stopped():
    tracker, everywhere, rng = MotionTracker(cell_px=6), np.ones(144, bool), np.random.default_rng(1)
    pieces = rng.normal(100, 5, (5, 48, 144)).astype(np.float32)
    pieces[..., :60] = 100
    looks = (Look(second, pieces[min(second, 4)], 0, 5 * min(second, 4)) for second in range(9))
    assert [tracker.update(look, everywhere, everywhere) for look in looks][-1] == "stopped"


@pytest.mark.parametrize("sides", [("left", "right"), ("right",)])
@pytest.mark.parametrize("grey", [60, 130])
def test_fine_material_that_hides_the_belts_streaks_is_no_empty_belt(sides, grey):
    picture = frames.draw_frame(0, 0)
    assert surfaces([picture], sides=sides)[0].fill_percent == 0
    picture[:, 380:580] = grey + np.random.default_rng(1).integers(0, 5, (540, 200, 1))
    assert surfaces([picture], sides=sides)[0].fill_percent is None


def test_a_load_that_is_rough_enough_only_in_patches_is_not_read_as_a_small_one():
    spread = np.repeat([1, 1.5, 2, 1.5, 1], [15, 25, 20, 25, 15])
    cells = 100 + spread * np.random.default_rng(1).standard_normal((48, 100))
    assert find_load(cells, (np.arange(100) + 0.5) / 100, 1200, sees_both_edges=True) is None


def test_no_side_is_named_for_a_central_load():
    pictures = (filmed(second, load) for second, load in enumerate([0.12, 0.25, 0.5, 1] * 2))
    assert {surface.load_side for surface in surfaces(pictures)} == {"middle"}


def test_the_fill_grows_with_the_load():
    empty, *fills = (surface.fill_percent for surface in surfaces(filmed(0, load) for load in (0, 0.25, 0.5, 1)))
    # The drawn loads fill 8%, 24% and 62% of the trough. Their ragged edges and shadows count as load too.
    assert empty == 0 and fills == sorted(fills)
    assert all(0 < fill - true < 25 for fill, true in zip(fills, (8, 24, 62), strict=True))


@pytest.mark.parametrize("right_mm", [80, -80])
def test_the_side_of_the_load_is_found(right_mm):
    picture = frames.draw_frame(0, 0)
    picture[:, 330:630] = frames.draw_frame(right_mm, 0.25)[:, 330:630]
    seen = surfaces([picture])[0]
    assert seen.load_offset_mm == pytest.approx(right_mm, abs=25)
    assert seen.load_side == ("right" if right_mm > 0 else "left")


@pytest.fixture
def camera_alone(db):
    """A conveyor with a camera and no other sensor."""
    plant = plants.curve_plant()
    plants.load(plant | {"sensors": [sensor for sensor in plant["sensors"] if sensor["kind"] == "deviation"]})
    return calibrated_camera()


def test_a_camera_gives_the_speed_and_the_load_that_no_sensor_does(camera_alone, api_as):
    feed, start_s = Feed(camera_alone.pk), int(time.time()) - 8
    for second in range(5):
        feed.take(from_colour(filmed(second, load=1)), start_s + second)
    feed.flush()
    stored = current_plant()
    conveyor, section = stored.plant.section_by_code["TB-curve"]
    belt = arrivals.stored(stored, ["TB"], start_s + 2, start_s + 4)
    assert list(belt.belts["TB"].speed_mps) == [conveyor.speed_mps] * 3
    fill = between([stored.sensor_ids["TB-curve-fill"]], start_s, start_s + 4).popitem()[1].value
    assert fill == pytest.approx([75] * 5, abs=13)
    load_kg_m = belt.load_kg_m("TB", section.position_m)
    assert load_kg_m / fill[2:] == pytest.approx(load_kg_m[0] / fill[2]) and 50 < load_kg_m[0] < 400
    assert api_as("viewer").get(f"{API}/").json()["picture"]["fill_percent"] == pytest.approx(75, abs=13)

    # Its own word that the belt stands must not excuse a frozen picture.
    store_readings(stored.sensor_ids["TB-curve-motion"], time.time(), 0)
    retire([Sensor.objects.get(kind="fill")], by="test")
    feed, frame = Feed(camera_alone.pk), from_colour(filmed(9))
    assert [feed.take(frame, start_s + second) for second in range(5, 9)][-1].status == "frozen"
    feed.flush()
    assert current_plant().sensor_id("fill", "TB-curve") is None


def test_the_load_reaches_a_section_downstream_after_its_travel():
    seen = arrivals.SeenLoad(position_m=100, rated_mps=5, kg_m=np.arange(30.0))
    last = np.array([-1, -1, -1])
    assert list(seen.at(150, last, np.array([0, 4, 25]))) == [19, 23, 29]
    assert list(seen.at(20, last, 0)) == [29] * 3
