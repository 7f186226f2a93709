import itertools
import struct
import time
from contextlib import closing
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.common.engine.errors import InputError
from apps.common.engine.network import client_context
from apps.imaging.engine import rtp, sampling, stream_faults, streams
from apps.imaging.engine import rtsp as rtsp_client
from apps.imaging.engine.http_cameras import jpegs
from apps.imaging.engine.links import CameraAddress, check_address, split_login
from apps.imaging.engine.sources import open_source
from beltsite.datadir import free_port
from tests.cameras import belts
from tests.cameras.stand_ins import (
    DIGEST_PASSWORD,
    PASSWORD,
    USER,
    http_camera,
    publishing,
    rtsp_server,
    scripted_rtsp,
    write_certificate,
)


@pytest.fixture(scope="module")
def http():
    with http_camera([belts.jpeg(25, seed) for seed in range(3)]) as address:
        yield address


@pytest.fixture(scope="module")
def rtsp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rtsp")
    with (
        rtsp_server(folder) as address,
        publishing(belts.write_video(folder / "a.mp4", [25] * 5), f"{address}/a") as on,
    ):
        yield address, on


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("certificate") / "camera.pem")


@pytest.fixture(scope="module", params=["https", "rtsps"])
def secure(request, certificate):
    """The address and password of a camera that wants TLS and a digest login."""
    if request.param == "https":
        with http_camera([belts.jpeg(25)], certificate, digest="MD5") as address:
            yield f"{address}/mjpeg", PASSWORD
    else:
        video = belts.write_video(certificate.parent / "a.mp4", [25] * 2)
        with rtsp_server(certificate.parent, certificate) as address, publishing(video, f"{address}/a"):
            yield f"{address}/a", DIGEST_PASSWORD


def arrivals(address, password=PASSWORD, **options):
    return closing(streams.live_frames(CameraAddress(address, USER, password, **options), 30))


def first_frames(address, count=2, **options):
    with arrivals(address, **options) as stream:
        return [arrival.frame for arrival in itertools.islice(filter(None, stream), count)]


def test_every_kind_of_stream_is_read_with_a_password_full_of_punctuation(http, rtsp):
    meter = belts.meter()
    for address in (f"{rtsp[0]}/a", f"{http}/snapshot", f"{http}/mjpeg"):
        read = [meter.read(frame, stopped=True).deviation_mm for frame in first_frames(address)]
        assert read == pytest.approx([25, 25], abs=1), address


@pytest.mark.parametrize(
    ("address", "password", "cause"),
    [
        ("{rtsp}/a", "wr@ng", "refused the user name or the password"),
        ("{http}/snapshot", "wr@ng", "refused the user name or the password"),
        ("{rtsp}/other", PASSWORD, "no stream at this address"),
        ("{http}/other", PASSWORD, "no stream at this address"),
        ("{http}/page", PASSWORD, "not a video stream"),
        ("{http}/moved", PASSWORD, "redirect"),
        ("rtsp://127.0.0.1:{free}/a", PASSWORD, "nothing answers"),
        ("http://127.0.0.1:{free}/a", PASSWORD, "nothing answers"),
    ],
)
def test_a_failure_is_explained_without_the_password(http, rtsp, address, password, cause):
    with pytest.raises(InputError, match=cause) as caught:
        first_frames(address.format(http=http, rtsp=rtsp[0], free=free_port()), password=password)
    assert caught.value.__cause__ is None


def read_mm(address, **options):
    return belts.meter().read(first_frames(address, 1, **options)[0]).deviation_mm


def test_a_camera_that_signed_its_own_certificate_is_read_only_with_the_check_off(secure):
    address, password = secure
    with pytest.raises(InputError, match="certificate is not trusted"):
        first_frames(address, password=password)
    assert read_mm(address, password=password, verify_certificate=False) == pytest.approx(25, abs=1)


def test_a_certificate_that_the_machine_trusts_holds_for_its_own_name_only(secure, certificate, monkeypatch):
    address, password = secure
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    for module in (streams, rtsp_client):  # a context is made once for each process
        monkeypatch.setattr(module, "client_context", client_context.__wrapped__)
    assert read_mm(address, password=password) == pytest.approx(25, abs=1)
    with pytest.raises(InputError, match="certificate is not trusted"):
        first_frames(address.replace("127.0.0.1", "localhost"), password=password)


def test_a_wrong_password_is_refused_by_a_digest_login(secure):
    with pytest.raises(stream_faults.LoginRefused):
        first_frames(secure[0], password="wr@ng", verify_certificate=False)


def test_snapshots_are_fetched_again_and_again_under_a_sha_256_digest():
    with http_camera([belts.jpeg(25)], digest="SHA-256") as address:
        assert [frame.grey.shape for frame in first_frames(f"{address}/snapshot", 3)] == [(540, 960)] * 3


def test_an_unknown_digest_is_named():
    with http_camera([], digest="SHA-512-256") as address, pytest.raises(InputError, match="unknown kind of digest"):
        first_frames(f"{address}/snapshot")


def test_a_stream_that_falls_silent_times_out(http, rtsp, monkeypatch):
    with arrivals(f"{rtsp[0]}/a") as stream:
        monkeypatch.setattr(stream_faults, "TIMEOUT_S", 1.0)
        next(filter(None, stream))
        rtsp[1].clear()
        try:
            with pytest.raises(InputError, match="no picture"):
                list(stream)
        finally:
            rtsp[1].set()
    with pytest.raises(InputError, match="no picture"):
        first_frames(f"{http}/silent")


def test_a_slow_reader_skips_to_a_fresh_frame(rtsp):
    with arrivals(f"{rtsp[0]}/a") as stream:
        frames = (arrival.frame for arrival in filter(None, stream))
        before = next(frames)
        time.sleep(2.5)
        assert next(frames).time_s - before.time_s > 2.5 - sampling.STALE_KEY_S - 0.1


def test_mjpeg_is_timed_by_when_each_picture_arrived_however_late_it_is_read():
    sent_s = {}

    def camera_sends(number):
        sent_s[number % 50] = time.monotonic()
        return cv2.imencode(".jpg", np.full((64, 64), 5 * (number % 50), np.uint8))[1].tobytes()

    with http_camera(map(camera_sends, itertools.count()), every_s=0.2) as http, arrivals(f"{http}/mjpeg") as stream:
        frames = (arrival.frame for arrival in filter(None, stream))
        before = [next(frames) for _ in range(3)][-1]
        time.sleep(2)
        after = [next(frames) for _ in range(3)]
    for frame in after:
        # At FFmpeg's made-up rate, the pictures that queued meanwhile would be out by a second or more.
        assert frame.time_s == pytest.approx(sent_s[round(frame.grey.mean() / 5)], abs=0.5)
    # A picture goes stale after STALE_KEY_S times the interval between pictures, which a busy machine may stretch.
    assert after[0].time_s - before.time_s > 2 - sampling.STALE_KEY_S * max(np.diff(sorted(sent_s.values()))) - 0.1


def test_a_camera_with_a_slow_clock_is_not_taken_for_a_backlog():
    clock = streams.StreamClock()
    ages_s = [0.16 * count - clock.origin_s(0.04 * count, 0.2 * count, waited_s=0.19) for count in range(500)]
    assert max(ages_s) < streams.JITTER_S + 0.01


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("libx264", {"g": "5", "bf": "2", "slices": "3"}),
        ("libx265", {"x265-params": "keyint=5:log-level=none:pools=none:frame-threads=1", "preset": "ultrafast"}),
        ("mpeg4", {"g": "5", "b": "4M"}),
        ("mjpeg", {"huffman": "default", "force_duplicated_matrix": "1", "b": "20M"}),
    ],
)
def test_each_codec_comes_over_rtsp_as_its_file_decodes(rtsp, tmp_path, codec, options):
    noise = np.random.default_rng(0).integers(0, 255, (10, 96, 128), np.uint8)
    with av.open(tmp_path / "a.mp4", "w") as file:
        pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream = file.add_stream(codec, 25, options, width=128, height=96, pix_fmt=pixels)
        stream.thread_count = 1  # threads add restart markers to a JPEG, which the sender does not declare
        for picture in [*(av.VideoFrame.from_ndarray(grey, "gray") for grey in noise), None]:
            file.mux(stream.encode(picture))
    with open_source(tmp_path / "a.mp4") as source:
        known = {frame.grey.tobytes() for frame in source}
    with publishing(tmp_path / "a.mp4", f"{rtsp[0]}/{codec}", 25):
        seen = {frame.grey.tobytes() for frame in first_frames(f"{rtsp[0]}/{codec}", 7)}
    assert len(seen) > 2 and seen <= known


@pytest.mark.parametrize("algorithms", [["SHA-256"], ["MD5", "SHA-256"]])
def test_rtsp_logs_in_with_a_sha_256_digest(algorithms):
    with scripted_rtsp(algorithms) as (address, requests), pytest.raises(InputError, match="offers no video"):
        first_frames(f"{address}/a")
    assert "SHA-256" in requests[-1]


def test_an_rtsp_redirect_is_not_followed():
    with (
        scripted_rtsp() as (target, requests),
        scripted_rtsp(moved_to=f"{target}/a") as (address, _),
        pytest.raises(InputError, match="redirect"),
    ):
        first_frames(f"{address}/a")
    assert not requests


@pytest.mark.parametrize("label", ["image/jpg", "image/jpeg; charset=UTF-8", "application/octet-stream", ""])
def test_pictures_are_read_whatever_the_camera_calls_them(label):
    with http_camera([cv2.imencode(".jpg", np.zeros((64, 80), np.uint8))[1].tobytes()], label=label) as address:
        for path in ("snapshot", "mjpeg", "joined"):
            assert [frame.grey.shape for frame in first_frames(f"{address}/{path}")] == [(64, 80)] * 2


def test_a_continuous_video_is_read_over_http():
    parts = []
    with av.open(SimpleNamespace(write=lambda part: parts.append(bytes(part))), "w", "mpegts") as file:
        stream = file.add_stream("libx264", 25, {"g": "5", "qp": "1", "bf": "0"}, width=64, height=64)
        for number in range(100):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((96, 64), 20 + number, np.uint8), "yuv420p")))
        file.mux(stream.encode())
    video = b"".join(parts)
    chunks = [video[at : at + len(video) // 100] for at in range(0, len(video), len(video) // 100)]
    with http_camera(chunks, every_s=0.04, label="video/mp2t") as address:
        levels = [frame.grey.mean() for frame in first_frames(f"{address}/joined", 6)]
    assert levels == sorted(set(levels))


@given(st.integers(1, 900))
def test_jpegs_are_found_however_they_arrive(size):
    plain = cv2.imencode(".jpg", np.zeros((16, 16), np.uint8))[1].tobytes()
    with_thumbnail = b"\xff\xd8\xff\xe1" + (len(plain) + 2).to_bytes(2) + plain + plain[2:]
    data = b"--a\r\n\r\n" + with_thumbnail + b"\r\n--a\r\n\r\n" + plain[:-3] + plain
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    assert list(jpegs(chunks)) == [with_thumbnail, plain[:-3], plain]


@given(st.sampled_from(list(rtp.CODECS.values())), st.lists(st.tuples(st.binary(max_size=40), st.integers(0, 255))))
def test_no_packet_upsets_the_assembler(codec, packets):
    assembler = rtp.FrameAssembler(codec, 96)
    for number, (payload, flags) in enumerate(packets):
        packet = struct.pack(">BBHII", flags, 96 | flags << 7 & 0x80, number, flags // 64, 0) + payload
        assembler.add(packet, 0, len(packet))
    assert all(isinstance(frame.content(), bytes) for frame in assembler.frames)


def test_a_lost_packet_spoils_its_frame_and_times_go_on_where_they_wrap():
    assembler = rtp.FrameAssembler(rtp.CODECS["H264"], 96)
    for number, stamp, last in [(65535, -9000, 1), (0, 0, 0), (2, 0, 1), (3, 9000, 1)]:
        assembler.add(struct.pack(">BBHII", 0x80, 96 | last << 7, number, stamp % 2**32, 0) + b"\x65\x88", 0, 14)
    assert [frame.is_whole for frame in assembler.frames] == [True, False, True]
    assert np.diff([frame.stream_s for frame in assembler.frames]) == pytest.approx(0.1)


@pytest.mark.parametrize(
    "address",
    ["/tmp/a.mp4", "file:///tmp/a.mp4", "concat:a.ts|b.ts", "rtsp:///a", "pipe:0", "http://cam:port/", "http://a b/"],
)
def test_only_a_network_stream_is_an_address(address):
    with pytest.raises(InputError):
        check_address(address)


@given(password=st.text("aZ9@#/:?&+ é", min_size=1).map(lambda text: f"S{text}t"))
def test_a_pasted_login_is_taken_out_of_the_address(password):
    assert split_login(f"rtsp://admin:{password}@cam:554/main") == CameraAddress(
        "rtsp://cam:554/main", "admin", password
    )


def test_a_password_in_the_query_becomes_a_placeholder():
    link = split_login("http://cam:81/snap?user=admin&pwd=s@cret&size=2")
    assert (link.address, link.password) == ("http://cam:81/snap?user=admin&pwd={password}&size=2", "s@cret")
    assert link.url() == "http://cam:81/snap?user=admin&pwd=s%40cret&size=2"
    assert "cret" not in repr(link)


@pytest.mark.parametrize(
    ("login", "rest", "password"),
    [
        ("", "user=admin_password=Zq_7@x_channel=1_stream=0.sdp?real_stream", "Zq_7@x"),
        ("", "user=admin&password=Zq7&channel=1&stream=0.sdp?", "Zq7"),
        ("", "user=admin_password=_channel=1_stream=0.sdp", ""),
        ("admin:Zq7@", "onvif/media?ProfileToken=Profile_1", "Zq7"),
        ("", "videostream.cgi?loginuse=admin&loginpas=Zq7", "Zq7"),
        ("admin:Zq7@", "live?token=Zq+/8==&api_key=Zq9&token=Zq0&pwd=Zq@1", "Zq7"),
        ("", "snapshot?auth=Zq46MTEK", ""),
    ],
)
def test_an_address_is_called_as_it_was_pasted_and_shows_no_secret(login, rest, password):
    link = split_login(f"rtsp://{login}cam:554/{rest}")
    assert (link.url(), link.password) == (f"rtsp://cam:554/{rest}", password)
    assert "Zq" not in repr(link)
    assert split_login(link.address, link.password, link.secrets).url() == link.url()
