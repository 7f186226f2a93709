"""Which frames of a live stream are decoded. Each frame's brightness is its number, and the clock is the test's."""

import time
from fractions import Fraction
from functools import cache, partial
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from apps.cameras.engine.attention import Attention
from apps.imaging.engine import decoding, sampling, turns
from apps.imaging.engine.sampling import CodedFrame, Need, Pace, Sampler
from apps.plant.engine.levels import Levels

FRAMES, RATE_HZ = 200, 25


@cache
def coded(key_every, b_frames=0):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 32, 32, "yuv420p", Fraction(1, RATE_HZ)
    encoder.options = {"g": str(key_every), "bf": str(b_frames), "sc_threshold": "0", "qp": "1", "b_strategy": "0"}
    packets = []
    for number in range(FRAMES):
        frame = av.VideoFrame.from_ndarray(np.full((48, 32), 20 + number, np.uint8), "yuv420p")
        frame.pts = number
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    return [CodedFrame(p.pts / RATE_HZ, p.is_keyframe, True, p.size, partial(bytes, p)) for p in packets]


@pytest.fixture
def play(monkeypatch):
    """Gives the arrivals, and counts the frames that were decoded."""

    def arrivals(frames, pace, late_s=lambda index: 0):
        sampler, play.decoded = Sampler(decoding.new_decoder("h264"), 10, pace), 0

        def counted(frame):
            play.decoded += 1
            return frame.content()

        for index, frame in enumerate(frames):
            now_s = index / RATE_HZ + late_s(index)
            for module in (sampling, turns):
                monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda now_s=now_s: now_s))
            yield from sampler.take([frame._replace(content=partial(counted, frame))])

    play = arrivals
    return play


def number(frame):
    assert frame.grey.mean() - 20 == pytest.approx(frame.time_s * RATE_HZ, abs=0.6)
    return round(frame.time_s * RATE_HZ)


@pytest.mark.parametrize(
    ("key_every", "b_frames", "most_decoded"), [(25, 0, 8), (25, 2, 8), (30, 0, 7), (1, 0, 8), (12, 0, 9), (50, 0, 115)]
)
def test_a_calm_reader_gets_a_frame_every_second_or_so_for_little_decoding(play, key_every, b_frames, most_decoded):
    numbers = [number(arrival.frame) for arrival in play(coded(key_every, b_frames), Pace(Need.CALM))]
    assert np.diff([*numbers, FRAMES]).max() <= 32 and len(numbers) <= 9
    assert play.decoded - 1 <= most_decoded  # the first key frame is also kept, for its parameter sets


@pytest.mark.parametrize("b_frames", [0, 2])
def test_the_full_rate_is_the_readers_own(play, b_frames):
    numbers = [number(arrival.frame) for arrival in play(coded(25, b_frames), Pace(Need.FULL))]
    assert 60 <= len(numbers) <= 82 and min(np.diff(numbers)) > 0 and max(np.diff(numbers[1:])) <= 7


def test_after_a_loss_nothing_is_given_until_the_next_key_frame(play):
    frames = [frame._replace(is_whole=index != 30) for index, frame in enumerate(coded(25, 2))]
    numbers = [number(arrival.frame) for arrival in play(frames, Pace(Need.FULL))]
    assert not set(numbers) & set(range(32, 50)) and 50 in numbers


def test_a_reader_that_is_behind_keeps_to_key_frames_and_says_so(play):
    pace = Pace(Need.FULL)
    numbers = [number(arrival.frame) for arrival in play(coded(25), pace, lambda index: index > 40)]
    assert [n for n in numbers if n > 40] == list(range(50, FRAMES, 25)) and pace.missed_s > 7


@pytest.mark.parametrize("need", [Need.WATCHED, Need.FULL])
@pytest.mark.parametrize("key_every", [25, 50, 100])
def test_on_a_busy_server_no_reader_gets_fewer_frames_than_a_calm_one(play, need, key_every):
    numbers = [number(arrival.frame) for arrival in play(coded(key_every), Pace(need), lambda index: index > 10)]
    assert np.diff([*numbers, FRAMES]).max() <= 32


@pytest.mark.parametrize(("key_every", "b_frames"), [(25, 0), (25, 2), (30, 0), (50, 0), (100, 0), (200, 0)])
def test_no_two_second_kick_is_missed_whatever_its_phase_and_shape(play, key_every, b_frames):
    random, levels = np.random.default_rng(key_every), Levels(60, 60, 48, 48)
    for peak_s in np.arange(3.5, 5.5, 0.13):
        base_mm, peak_mm, power = random.uniform(-30, 30), random.choice([-72, 72]), random.choice([1, 2])
        away = np.minimum(np.abs(np.arange(FRAMES) / RATE_HZ - peak_s), 1)
        belt_mm = base_mm + (peak_mm - base_mm) * (1 - away if power == 1 else np.cos(away * np.pi / 2) ** 2)
        pace, attention, read = Pace(Need.CALM), Attention(), []
        for _, frame, look_back in play(coded(key_every, b_frames), pace):
            if attention.note(frame.time_s, belt_mm[number(frame)], levels):
                read += map(number, look_back())
            read.append(number(frame))
            pace.need = Need.FULL if attention.is_urgent(frame.time_s) else Need.CALM
        assert read == sorted(set(read))
        assert max(np.abs(belt_mm[read])) > 60 and sum(np.abs(belt_mm[read]) > 48) > 1, (peak_s, base_mm, peak_mm)


@pytest.mark.parametrize(("encoder_name", "codec"), [("libx264", "h264"), ("libx265", "hevc")])
def test_frames_between_key_frames_are_exact_after_key_frames_that_were_not_deblocked(encoder_name, codec):
    encoder, random = av.CodecContext.create(encoder_name, "w"), np.random.default_rng(0)
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 64, 64, "yuv420p", Fraction(1, RATE_HZ)
    settings = "keyint=25:min-keyint=25:bframes=0:scenecut=0:qp=36"
    encoder.options = (
        {"x264-params": settings} if codec == "h264" else {"x265-params": f"{settings}:open-gop=0:log-level=0"}
    )
    scene, packets = cv2.GaussianBlur(random.integers(255, size=(200, 64), dtype=np.uint8), (0, 0), 2), []
    for number in range(100):
        frame = av.VideoFrame.from_ndarray(scene[number : number + 96], "yuv420p")
        frame.pts = number
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    plain = decoding.new_decoder(codec)
    exact = [decoding.from_video(picture).grey for packet in [*packets, None] for picture in plain.decode(packet)]
    # As from a camera that sends its parameter sets only once.
    contents = [bytes(packets[0])] + [b"\0\0\1" + bytes(packet).split(b"\0\0\1")[-1] for packet in packets[1:]]

    pace, start_s, is_exact = Pace(Need.CALM), time.monotonic() + 60, {}
    sampler = Sampler(decoding.new_decoder(codec), 10, pace)
    for number, (packet, content) in enumerate(zip(packets, contents, strict=True)):
        coded_frame = CodedFrame(start_s + number / RATE_HZ, packet.is_keyframe, True, 1, partial(bytes, content))
        for _, frame, look_back in sampler.take([coded_frame]):
            for seen in [frame, *(look_back() if number == 50 else ())]:
                at = round((seen.time_s - start_s) * RATE_HZ)
                is_exact[at] = np.array_equal(seen.grey, exact[at])
    assert [at for at, same in is_exact.items() if not same] == [0, 25, 50, 75] and len(is_exact) > 10
