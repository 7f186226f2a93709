import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.plant.engine import advice
from apps.plant.engine.description import Frame, read_plant
from apps.plant.engine.levels import Levels, levels
from apps.plant.engine.whatif import Extreme, what_ifs
from benchmarks.advice import follow_advice
from benchmarks.rig.belts import curved_conveyor
from tests.shared_data import DATA, needs_data


def frame(elevation, trough=35):
    return Frame(elevation_deg=elevation, trough_deg=trough, tilt_deg=0.5)


def advise(left_mm, right_mm, load=None, gain=1.0, **changes):
    conveyor, section = curved_conveyor(**changes)
    return advice.advise(conveyor, section, [Extreme(section.frame, load, left_mm, right_mm)], gain)


def test_the_inward_warning_is_the_range_but_never_under_half_the_limit():
    conveyor, section = curved_conveyor()
    inward = [levels(conveyor, section, frame(elevation)).warning_right_mm for elevation in (1, 3, 8)]
    assert inward == pytest.approx([30, 32.4, 48], abs=0.1)
    assert levels(conveyor, section).warning_left_mm == 48


def test_limits_are_per_side_and_a_sections_own_range_wins():
    own = [{"trough_deg": 35, "elevation_deg": 3, "range_mm": 38}]
    assert levels(*curved_conveyor(turns="left", limit_right_mm=40, ranges=own)) == Levels(60, 40, 38, 32, 38)


@pytest.mark.parametrize("changes", [{"turns": "straight", "radius_m": None}, {"tension_kn": 500}])
def test_without_a_range_the_warning_is_four_fifths_of_the_limit(changes):
    assert levels(*curved_conveyor(**changes)) == Levels(60, 60, 48, 48, None)


@needs_data
@pytest.mark.parametrize("turns", ["right", "left"])
@pytest.mark.parametrize(
    ("inward_mm", "sentence"),
    [
        ((44, 44), "Raise the frame to 4°."),
        ((-54, -54), "Lower the frame to 2°."),
        ((-14.1, 44.6), "Raise the frame to 4°."),
    ],
)
def test_the_test_beds_cases_and_their_mirror_images(turns, inward_mm, sentence):
    conveyor, section = read_plant(DATA / "plants" / "test-bed.json").section_by_code["TB-curve"]
    section = section.model_copy(update={"turns": turns})
    ends_mm = sorted(end * section.inward_sign for end in inward_mm)
    given = advice.advise(conveyor, section, [Extreme(section.frame, None, *ends_mm)])
    assert (given.text, given.clears) == (sentence, True)


def test_unknown_load_moves_the_inward_end_as_empty_and_the_outward_end_as_loaded():
    at_four = next(option for option in advise(-14, 44).what_ifs if option.frame == frame(4))
    assert (at_four.left_mm, at_four.right_mm) == pytest.approx((-29.0, 33.2), abs=0.1)


def test_readings_are_moved_from_the_setting_at_which_they_were_taken():
    conveyor, section = curved_conveyor(frame=frame(4))
    given = advice.advise(conveyor, section, [Extreme(frame(3), 0, 44, 44), Extreme(frame(4), 0, 33, 33)])
    assert (given.frame, given.clears) == (None, True)
    assert given.sentence.startswith("No adjustment needed")


def test_readings_from_a_setting_that_the_frame_no_longer_has_still_count():
    conveyor, section = curved_conveyor()
    present = next(o for o in what_ifs(conveyor, section, [Extreme(frame(0), 0, 50, 50)]) if o.frame == frame(3))
    assert present.right_mm == pytest.approx(50 - 32.4, abs=0.1)


def test_a_steeper_trough_is_tried_only_when_no_elevation_will_do():
    given = advise(-70, -70, load=160, frame=frame(8), elevations_deg=(8,), gain=2.5)
    assert (given.frame, given.sentence) == (frame(8, 45), "Set the trough to 45°.")
    assert advise(-70, -70, load=160, frame=frame(8), gain=2.5).frame == frame(7)


def test_a_flatter_trough_is_never_advised():
    assert advise(50, 50, load=0, frame=frame(8, 50), elevations_deg=(8,)).frame is None


def test_beyond_the_limit_a_partial_cure_is_advised_as_such():
    given = advise(-30, 90)
    assert (given.frame, given.clears) == (frame(5), False)
    assert "will not clear the warning" in given.sentence


@pytest.mark.parametrize("ends_mm", [(-70, 70), (-50, 58)])
def test_a_swing_that_no_setting_helps_says_what_to_check(ends_mm):
    assert advise(*ends_mm).text == f"{advice.NO_FIX} {advice.CHECK_SWING}"


def test_a_straight_section_and_an_unsolvable_curve_get_no_angle():
    assert advise(55, 55, turns="straight", radius_m=None).check == advice.CHECK_STRAIGHT
    assert advise(55, 55, tension_kn=900).text == f"{advice.NO_FIX} {advice.CHECK_MODEL}"


def test_a_measured_gain_changes_how_far_to_go():
    assert [advise(62, 62, gain=gain).frame for gain in (2, 1, 0.5)] == [frame(4), frame(5), frame(6)]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(-150, 150), st.floats(0, 30), st.integers(1, 8), st.sampled_from(["left", "right"]))
def test_an_elevation_is_never_advised_the_wrong_way(inward_mm, width_mm, elevation, turns):
    centre_mm = inward_mm if turns == "right" else -inward_mm
    given = advise(centre_mm - width_mm / 2, centre_mm + width_mm / 2, frame=frame(elevation), turns=turns)
    if given.frame and given.frame.trough_deg == 35:
        assert (given.frame.elevation_deg - elevation) * inward_mm > 0


@pytest.mark.parametrize("load_known", [True, False])
def test_following_the_advice_settles_whatever_the_true_tension(load_known):
    days = [follow_advice(seed, load_known=load_known) for seed in range(40)]
    assert all(day.returns == 0 for day in days)
    assert sum(day.worst_last_mm for day in days) < 0.7 * sum(day.worst_first_mm for day in days)
