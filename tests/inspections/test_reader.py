from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from apps.common.engine.errors import InputError
from apps.imaging.engine.frames import Unreadable
from apps.inspections.engine import MAX_WEIGHTS_BYTES
from apps.inspections.engine.camera import parse_camera
from apps.inspections.engine.drawing.pictures import develop, drive, obstruction
from apps.inspections.engine.drawing.sites import random_site
from apps.inspections.engine.geometry import Side
from apps.inspections.engine.reader import RobotReader
from apps.inspections.engine.weights import SHIPPED
from benchmarks.rig.paper_reader import PaperReader
from benchmarks.robot import shared_run
from tests.inspections.scenes import CAMERA, RIG, SITE, shot, with_trough
from tests.shared_data import needs_data


@pytest.fixture(scope="module")
def reader():
    return RobotReader(CAMERA)


def covered(deviation_mm, *sides, bank_deg=0):
    drawn = next(drive(SITE, [deviation_mm], 1, bank_deg)) if bank_deg else shot(deviation_mm)
    pixels = drawn.pixels.copy()
    for side in sides:
        left, top, right, bottom = drawn.scene.wings[2 + side].box(drawn.pinhole).astype(int)
        pixels[max(top - 25, 0) : bottom + 25, left - 40 : right + 40] = 90
    return pixels


@pytest.mark.parametrize("deviation_mm", [-70, 5, 40, 75])
def test_it_reads_the_deviation_from_both_idlers(reader, deviation_mm):
    reading = reader.measure(shot(deviation_mm).pixels)
    assert (reading.status, len(reading.idlers)) == ("ok", 2)
    assert reading.deviation_mm == pytest.approx(deviation_mm, abs=2.5)


@pytest.mark.parametrize("hidden", Side)
def test_one_idler_is_enough(reader, hidden):
    reading = reader.measure(covered(5, hidden))
    assert reading.exposed_mm(hidden) is None
    assert reading.deviation_mm == pytest.approx(5, abs=4)


@pytest.mark.parametrize("deviation_mm", [-125, 125])
def test_a_belt_that_has_run_over_one_tip_is_measured_from_the_other(reader, deviation_mm):
    assert reader.measure(shot(deviation_mm).pixels).deviation_mm == pytest.approx(deviation_mm, abs=5)


def test_a_neighbouring_set_does_not_stand_in_for_a_hidden_one(reader):
    assert reader.measure(covered(5, *Side)).deviation_mm is None


def test_blocked_views_give_no_reading(reader):
    rng = np.random.default_rng(5)
    pictures = [develop(obstruction(rng, (800, 600)), rng) for _ in range(12)]
    pictures += [np.full((600, 800, 3), level, np.uint8) for level in (0, 255)]
    pictures += [rng.integers(256, size=(600, 800, 3), dtype=np.uint8), cv2.blur(shot(5).pixels, (61, 61))]
    assert {reader.measure(picture).deviation_mm for picture in pictures} == {None}


def test_a_picture_of_another_size_or_a_damaged_one_is_named(reader):
    assert reader.measure(cv2.resize(shot(5).pixels, (640, 480))).status == "wrong_size"
    assert reader.read(Unreadable("cut short")).status == "unreadable"


def test_idlers_that_do_not_fit_the_camera_file_give_no_reading():
    reading = RobotReader(CAMERA.model_copy(update={"belt_width_mm": 1000})).measure(shot(5).pixels)
    assert (reading.status, reading.deviation_mm) == ("inconsistent", None)


def test_a_worn_belt_is_measured_as_it_is(reader):
    worn = next(drive(replace(SITE, rig=replace(RIG, belt_width_mm=1176)), [20], seed=1))
    assert reader.measure(worn.pixels).deviation_mm == pytest.approx(20, abs=2.5)


@pytest.mark.parametrize("error_mm", [-12, -8, 8, 12])
def test_a_mistake_in_the_wing_rolls_length_cancels_between_the_two_idlers(error_mm):
    reader = RobotReader(CAMERA.model_copy(update={"wing_roll_mm": CAMERA.wing_roll_mm + error_mm}))
    found = [reader.measure(shot(deviation_mm).pixels).deviation_mm for deviation_mm in (-70, -30)]
    assert found == pytest.approx([-70, -30], abs=2.5)


def test_a_faint_rim_that_the_belts_width_does_not_bear_out_gives_no_reading():
    rng = np.random.default_rng(2024)
    *_, (site, share) = [(random_site(rng), rng.uniform(-0.05, 0.05)) for _ in range(44)]
    drawn = next(drive(site, [share * site.rig.belt_width_mm], seed=43))
    reading = RobotReader(site.camera_file()).measure(drawn.pixels)
    assert (reading.status, reading.deviation_mm) == ("unclear", None)
    assert abs(reading.exposed_mm(Side.NEAR) - drawn.scene.wings[2].exposed_mm) > 12


@settings(max_examples=15)
@given(st.lists(st.integers(-150, 150), min_size=8, max_size=8), st.sampled_from([50, 900, 10_000]))
def test_a_wrong_calibration_gives_a_status_and_never_a_crash(errors_px, across_mm):
    corners = (np.reshape(errors_px, (4, 2)) + CAMERA.board.corners).tolist()
    try:
        camera = parse_camera(
            {**CAMERA.model_dump(), "board": {"corners": corners, "along_mm": 900, "across_mm": across_mm}}
        )
    except InputError:
        reject()
    reading = RobotReader(camera).measure(shot(5).pixels)
    assert (reading.status == "ok") == (reading.deviation_mm is not None and np.isfinite(reading.deviation_mm))


def test_the_papers_hough_line_and_arcs_find_the_same_far_idler(reader):
    ours, papers = (each.measure(shot(5).pixels).exposed_mm(Side.FAR) for each in (reader, PaperReader(CAMERA)))
    assert papers == pytest.approx(ours, abs=8)


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < MAX_WEIGHTS_BYTES


@needs_data
@pytest.mark.parametrize("name", ["robot-a", "robot-b", "robot-banked"])
def test_runs_from_another_renderer_meet_the_targets(name):
    cases = shared_run(name)
    reader = RobotReader(cases[0].camera)
    found = np.array([reader.measure(case.pixels()).deviation_mm for case in cases], float)
    truth = np.array([case.deviation_mm for case in cases])
    assert np.isnan(found[np.isnan(truth)]).all()
    assert np.isfinite(found[np.isfinite(truth)]).mean() >= 0.95
    assert np.sqrt(np.nanmean((found - truth) ** 2)) <= 1.8


@pytest.mark.parametrize("zoom", [(0.8, 0.8), (0.93, 0.93), (1.07, 1.07), (1.6, 1.6), (1, 0.75), (1.5, 1.125)])
def test_a_rescaled_picture_is_refused_even_if_the_camera_file_gives_no_size(zoom):
    reader, picture = RobotReader(CAMERA.model_copy(update={"picture_size": None})), shot(40).pixels
    assert reader.measure(cv2.resize(picture, None, fx=zoom[0], fy=zoom[1])).status == "wrong_size"
    assert reader.measure(picture).deviation_mm == pytest.approx(40, abs=2.5)


def test_a_height_that_was_measured_badly_is_not_taken_for_rescaling():
    camera = CAMERA.model_copy(update={"picture_size": None, "camera_height_mm": 1.06 * CAMERA.camera_height_mm})
    assert RobotReader(camera).measure(shot(40).pixels).deviation_mm == pytest.approx(40, abs=3)


@pytest.mark.parametrize("bank_deg", [-6, 3, 6])
def test_a_banked_frame_is_read_with_the_level_camera_file(bank_deg):
    reading = RobotReader(CAMERA).measure(next(drive(SITE, [-45], 1, bank_deg)).pixels)
    assert reading.deviation_mm == pytest.approx(-45, abs=3.5)
    assert reading.bank_deg == pytest.approx(bank_deg, abs=1)


def test_a_curves_recorded_trough_is_allowed_for():
    reading = RobotReader(CAMERA).measure(next(drive(with_trough(SITE, 45), [-45], 1, 3)).pixels, trough_deg=45)
    assert (reading.deviation_mm, reading.trough_deg) == pytest.approx((-45, 45), abs=3.5)


@pytest.mark.parametrize(("hidden", "bank_deg"), [(Side.NEAR, -4), (Side.FAR, 4)])
def test_one_idler_is_not_enough_at_the_first_banked_frame(hidden, bank_deg):
    reader, picture = RobotReader(CAMERA), covered(5, hidden, bank_deg=bank_deg)
    assert reader.measure(picture).status == "unclear"
    reader.measure(shot(5).pixels)
    assert reader.measure(picture).status == "unclear"


@pytest.mark.parametrize(("deviation_mm", "bank_deg"), [(-135, 5), (135, -5)])
def test_a_belt_that_has_run_over_a_banked_frames_tip_is_measured_with_that_bank(deviation_mm, bank_deg):
    reading = RobotReader(CAMERA).measure(next(drive(SITE, [deviation_mm], 1, bank_deg)).pixels)
    assert (len(reading.idlers), reading.deviation_mm) == (1, pytest.approx(deviation_mm, abs=6))


def test_one_idler_is_not_enough_where_the_last_frame_was_banked():
    reader = RobotReader(CAMERA)
    reader.measure(next(drive(SITE, [5], 1, 5)).pixels)
    assert reader.measure(covered(5, Side.FAR)).status == "unclear"
    reader.measure(shot(5).pixels)
    assert reader.measure(covered(5, Side.FAR)).deviation_mm == pytest.approx(5, abs=4)
