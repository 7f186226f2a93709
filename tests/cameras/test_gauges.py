import copy
import csv
import itertools
import math

import av
import cv2
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from apps.cameras.engine.camera import FixedCamera, Gauge
from apps.cameras.engine.lines import Lens, as_map
from apps.cameras.engine.meter import Meter
from apps.commissioning.management.commands.measure import read_camera
from apps.common.engine.errors import InputError
from apps.demo.engine import frames
from apps.imaging.engine import decoding
from apps.imaging.engine.decoding import decode_picture
from apps.imaging.engine.encoding import to_jpeg
from apps.imaging.engine.sources import open_source, read_picture
from benchmarks.rig import mishaps
from benchmarks.rig.camera_sites import draw_site
from tests.cameras import belts
from tests.cameras.belts import frame, grey
from tests.shared_data import DATA, needs_data

NOISE = np.random.default_rng(0).standard_normal((540, 960))


@pytest.fixture(scope="module")
def calibrated():
    return belts.meter()


@pytest.fixture
def meter(calibrated):
    return copy.deepcopy(calibrated)


def shifted(pixels, right_px, down_px):
    move = np.array([[1, 0, right_px], [0, 1, down_px]], float)
    return cv2.warpAffine(pixels, move, pixels.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


@settings(max_examples=25)
@given(deviation_mm=st.floats(-80, 80), right_px=st.floats(-20, 20), down_px=st.floats(-20, 20))
def test_a_shaken_or_knocked_camera_still_reads_to_a_millimetre(calibrated, deviation_mm, right_px, down_px):
    reading = calibrated.read(frame(shifted(grey(deviation_mm), right_px, down_px)), stopped=True)
    assert reading.deviation_mm == pytest.approx(deviation_mm, abs=1.2)


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), sides=st.sampled_from([("left", "right"), ("right",)]))
def test_a_camera_that_is_shifted_zoomed_or_turned_gives_the_right_number_or_says_so(seed, sides):
    pixels = mishaps.moved_at_random(grey(25), np.random.default_rng(seed))
    reading = belts.shared_meter(sides).read(frame(pixels), stopped=True)
    assert reading.status == "moved" or reading.deviation_mm == pytest.approx(25, abs=2)


@pytest.mark.parametrize(("zoom", "turn_deg"), [(1.04, 0), (0.96, 0), (1, 3), (1.02, -2)])
def test_a_slight_zoom_or_turn_is_allowed_for(meter, zoom, turn_deg):
    pixels = mishaps.moved(grey(25), 4, -3, zoom, turn_deg)
    assert meter.read(frame(pixels)).deviation_mm == pytest.approx(25, abs=1)


def test_a_video_is_followed_through_shake_between_two_searches(meter):
    rng = np.random.default_rng(1)
    for tenth in range(9):
        pixels = mishaps.moved(grey(2 * tenth, tenth), *rng.normal(0, 2, 2))
        assert meter.read(frame(pixels, tenth / 10)).deviation_mm == pytest.approx(2 * tenth, abs=1)
    assert meter.searched_s == 0


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), sides=st.sampled_from([("left", "right"), ("right",)]))
def test_a_torn_picture_gives_the_right_number_or_none(seed, sides):
    pixels = mishaps.torn(grey(25), np.random.default_rng(seed))
    assert belts.shared_meter(sides).read(frame(pixels), stopped=True).deviation_mm in (None, pytest.approx(25, abs=2))


def test_barrel_distortion_is_found_from_the_belts_own_lines():
    lens, camera = Lens(complex(479.5, 269.5), 0.2), frames.camera_file()
    for gauge in camera["gauges"]:
        for name in ("mark", "edge"):
            seen = lens.to_seen(complex(*gauge[name]))
            gauge[name] = [seen.real, seen.imag]
    places = as_map(lens.to_ideal(np.arange(960) + 1j * np.arange(540)[:, None]))
    bent = [frame(cv2.remap(grey(mm), places, None, cv2.INTER_LINEAR)) for mm in (0, -60, 60)]
    meter = Meter(FixedCamera(**camera), bent[0])
    assert meter.probes[0].axes.lens.barrel == pytest.approx(0.2, abs=0.04)
    assert [meter.read(picture).deviation_mm for picture in bent] == pytest.approx([0, -60, 60], abs=1)


def test_a_ray_traced_site_that_the_locator_never_saw_is_read_to_a_millimetre(tmp_path):
    draw_site(tmp_path, seed=4)
    assert np.sqrt(np.mean(errors(tmp_path, "clip.mp4") ** 2)) < 1


@pytest.mark.parametrize("side", ["left", "right"])
def test_one_gauge_reads_positive_to_the_right(side):
    meter = belts.meter(sides=[side])
    assert [meter.read(frame(grey(mm))).deviation_mm for mm in (-40, 40)] == pytest.approx([-40, 40], abs=2)


def test_a_camera_that_looks_against_the_travel_keeps_the_sign():
    camera = frames.camera_file()
    for gauge in camera["gauges"]:
        gauge |= {name: [959 - gauge[name][0], 539 - gauge[name][1]] for name in ("mark", "edge")}
    meter = Meter(FixedCamera(**camera), frame(grey(0)[::-1, ::-1]))
    assert meter.read(frame(grey(35)[::-1, ::-1])).deviation_mm == pytest.approx(35, abs=1)


@pytest.mark.parametrize(
    "light",
    [
        pytest.param(lambda bgr: 255 * (bgr[..., 0] / 255) ** 1.5 + 5 * NOISE, id="infrared"),
        pytest.param(lambda bgr: 0.25 * bgr[..., 1] + 130 + NOISE, id="dust"),
        pytest.param(lambda bgr: bgr[..., 1] * np.where(np.tri(540, 960, 450), 0.5, 1.0), id="shadow"),
    ],
)
def test_other_light_hardly_moves_the_reading(meter, light):
    assert meter.read(frame(light(belts.picture(-31)))).deviation_mm == pytest.approx(-31, abs=1.5)


@pytest.mark.parametrize("deviation_mm", [-260, -130, 130, 175, 260])
def test_a_belt_over_the_idlers_tip_is_read(meter, deviation_mm):
    assert meter.read(frame(grey(deviation_mm))).deviation_mm == pytest.approx(deviation_mm, rel=0.05)


def test_a_belt_that_covers_the_only_gauges_mark_is_read():
    assert belts.meter(sides=["right"]).read(frame(grey(150))).deviation_mm == pytest.approx(150, rel=0.1)


@pytest.mark.parametrize(
    ("status", "spoil"),
    [
        ("blocked", lambda pixels: 120 + 2 * NOISE),
        ("blocked", lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 25) + NOISE),
        ("dark", lambda pixels: 8 + 3 * NOISE),
        ("dark", lambda pixels: np.where(np.arange(len(pixels))[:, None] < 20, 255, 9 + pixels / 99 + 3 * NOISE)),
        ("moved", lambda pixels: shifted(pixels, 130, 20)),
        ("resized", lambda pixels: pixels[::2, ::2]),
    ],
)
def test_an_untrustworthy_frame_gives_a_reason_and_no_number(meter, status, spoil):
    reading = meter.read(frame(spoil(grey(20))))
    assert (reading.deviation_mm, reading.status) == (None, status)
    assert reading.reason


@pytest.mark.parametrize("row", [150, 270, 310, 440])
@pytest.mark.parametrize("filler", [None, 128])
def test_a_frame_that_is_smeared_or_grey_from_some_row_down_gives_no_reading(meter, row, filler):
    pixels = grey(20)
    pixels[row:] = filler or pixels[row]
    assert meter.read(decode_picture(to_jpeg(pixels), "")).deviation_mm is None


@needs_data
@pytest.mark.parametrize("deblocking", [True, False])
def test_a_heavily_compressed_stream_is_not_taken_for_a_torn_one(deblocking):
    clip = DATA / "rendered" / "overhead-day"
    camera = read_camera(clip / "camera.json")
    meter, encoder = Meter(camera, read_picture(clip / camera.reference)), av.CodecContext.create("libx264", "w")
    with av.open(clip / "clip.mp4") as video:
        pictures = list(itertools.islice(video.decode(video=0), 6))
    encoder.width, encoder.height, encoder.pix_fmt = pictures[0].width, pictures[0].height, "yuv420p"
    encoder.options = {"g": "1", "qp": "40", "preset": "veryfast"}
    packets = [packet for picture in [*pictures, None] for packet in encoder.encode(picture)]
    decoder = decoding.renewed_decoder(decoding.new_decoder("h264"), bytes(packets[0]), deblocking=deblocking)
    read_mm = [meter.read(decoding.from_video(*decoder.decode(packet))).deviation_mm for packet in packets]
    assert read_mm == pytest.approx([meter.read(decoding.from_video(each)).deviation_mm for each in pictures], abs=1)


def test_a_black_foreground_is_no_smear(meter):
    pixels = grey(20)
    pixels[440:] = 0
    assert meter.read(frame(pixels)).deviation_mm == pytest.approx(20, abs=1)


def test_a_repeating_picture_is_frozen_unless_the_belt_is_known_to_stand(meter):
    pixels = grey(10)
    statuses = [meter.read(frame(pixels, tenth / 10)).status for tenth in range(25)]
    assert statuses == ["ok"] * 20 + ["frozen"] * 5
    assert meter.read(frame(pixels, 2.5), stopped=True).status == "ok"
    assert meter.read(frame(grey(10, seed=2), 2.6)).status == "ok"


def test_a_still_scene_with_sensor_noise_is_not_frozen(meter):
    pixels = grey(10)
    assert {meter.read(frame(pixels + np.roll(NOISE, n, 1), n / 4)).status for n in range(16)} == {"ok"}


def test_a_narrower_belt_is_read_at_its_middle(meter):
    pixels = np.hstack([grey(70)[:, :480], grey(-30)[:, 480:]])
    assert meter.read(frame(pixels)).deviation_mm == pytest.approx(20, abs=2)


def test_gauges_that_cannot_be_looking_at_one_belt_disagree(meter):
    pixels = np.hstack([grey(120)[:, :480], grey(-120)[:, 480:]])
    assert meter.read(frame(pixels)).status == "disagree"


def test_a_width_that_leaps_is_doubted_at_first_and_believed_if_it_stays(meter):
    for tenth in range(6):
        meter.read(frame(grey(0, tenth), tenth / 10))
    pixels = np.hstack([grey(25)[:, :480], grey(-55)[:, 480:]])
    assert meter.read(frame(pixels, 0.6)).status == "disagree"
    assert meter.read(frame(pixels, 6.0)).deviation_mm == pytest.approx(-15, abs=2)


def test_one_hidden_gauge_is_done_without_only_while_the_width_is_known(meter):
    pixels = grey(25)
    pixels[:, 640:] = 90
    assert meter.read(frame(pixels, 0.0)).status == "blocked"
    for tenth in range(1, 7):
        meter.read(frame(grey(20, tenth), tenth / 10))
    assert meter.read(frame(pixels, 0.7)).deviation_mm == pytest.approx(25, abs=1.5)


def test_the_idlers_diameter_gives_the_gap():
    idler = {"span": [[100, 50], [100, 156]], "diameter_mm": 159}
    assert Gauge(side="left", mark=[70, 100], edge=[130, 100], idler=idler, centred_gap_mm=95).gap_mm == 90


def test_a_click_that_misses_the_edge_is_pointed_out(calibrated):
    camera = frames.camera_file()
    camera["gauges"][0]["edge"][0] -= 25
    assert "right gauge's edge point" in " ".join(Meter(FixedCamera(**camera), frame(grey(0))).doubts())
    assert calibrated.doubts() == []


@pytest.mark.parametrize("gauge", frames.camera_file()["gauges"], ids=lambda gauge: gauge["side"])
def test_a_lone_gauge_with_its_mark_and_edge_swapped_is_refused(gauge):
    swapped = gauge | {"mark": gauge["edge"], "edge": gauge["mark"]}
    with pytest.raises(InputError, match="mark and edge swapped"):
        Meter(FixedCamera(**frames.camera_file() | {"gauges": [swapped]}), frame(grey(0)))


def test_a_blank_reference_is_refused():
    with pytest.raises(InputError, match="no belt edge"):
        Meter(FixedCamera(**frames.camera_file()), frame(np.full((540, 960), 80)))


POINTS = st.tuples(st.integers(0, 959), st.integers(0, 539))


@settings(max_examples=12)
@given(mark=POINTS, edge=POINTS, gap_mm=st.floats(1, 2000), width_mm=st.floats(50, 10_000), rows=st.integers(1, 540))
def test_any_clicks_give_a_message_or_a_meter_that_reads_without_failing(mark, edge, gap_mm, width_mm, rows):
    assume(math.dist(mark, edge) >= 8)
    gauge = {"side": "left", "mark": mark, "edge": edge, "gap_mm": gap_mm, "centred_gap_mm": gap_mm}
    rows = max(rows, mark[1] + 1, edge[1] + 1)
    try:
        meter = Meter(FixedCamera(belt_width_mm=width_mm, reference="a", gauges=[gauge]), frame(grey(0)[:rows]))
    except InputError:
        return
    meter.doubts()
    for time_s, pixels in enumerate([grey(0), grey(90), 128 + 40 * NOISE, 0 * NOISE]):
        reading = meter.read(frame(pixels[:rows], time_s / 10))
        assert math.isfinite(reading.deviation_mm) if reading.status == "ok" else reading.deviation_mm is None


def test_a_belt_that_leaps_between_two_frames_is_found_at_once(meter):
    path_mm = [0, 3, 6, 9, 70, 71, -45, -44, -20]
    read = [meter.read(frame(grey(mm, tenth), tenth / 10)).deviation_mm for tenth, mm in enumerate(path_mm)]
    assert read == pytest.approx(path_mm, abs=1)


def errors(folder, source):
    camera = read_camera(folder / "camera.json")
    meter = Meter(camera, read_picture(folder / camera.reference))
    with open_source(folder / source) as pictures, (folder / "truth.csv").open() as truth:
        read = np.array([meter.read(picture).deviation_mm for picture in pictures], float)
        true = np.array([row["deviation_mm"] or "nan" for row in csv.DictReader(truth)], float)
    assert np.isnan(read[np.isnan(true)]).all()
    return (read - true)[~np.isnan(true)]


@needs_data
@pytest.mark.parametrize("clip", ["overhead-day", "along-night", "dust-and-shake", "one-idler-close"])
def test_rendered_clips_are_read_to_a_millimetre(clip):
    assert np.sqrt(np.mean(errors(DATA / "rendered" / clip, "clip.mp4") ** 2)) < 1


@needs_data
def test_the_survey_sites_are_read_to_a_millimetre():
    missed_mm = np.concatenate([errors(site, "clip.mp4") for site in sorted((DATA / "survey").glob("site-*"))[::3]])
    assert np.sqrt(np.nanmean(missed_mm**2)) < 1
    assert np.isfinite(missed_mm).mean() >= 0.97


@needs_data
def test_one_calibration_serves_a_real_camera_by_day_and_night():
    missed_px = np.abs(errors(DATA / "real" / "cctv", "images"))
    assert np.mean(missed_px <= 6) >= 0.95
    assert np.nanmax(missed_px) <= 24


@needs_data
def test_a_grating_that_matches_falsely_by_night_is_not_taken_for_a_knock():
    folder = DATA / "real" / "cctv"
    day, night = (read_picture(sorted((folder / "images").iterdir())[index]) for index in (51, 83))
    camera = read_camera(folder / "camera.json")
    with (folder / "truth.csv").open() as truth:
        outline = list(csv.DictReader(truth))[51]
    meter = Meter(belts.clicked_at(camera, outline), day)
    for right_px in (0, 20):
        sights = meter.read(frame(shifted(night.grey, right_px, 0))).sights
        assert [sight.mark[0] - right_px for sight in sights] == pytest.approx([1708, 143], abs=2)
