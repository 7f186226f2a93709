"""Live frames from a camera: RTSP, an HTTP video stream, or an HTTP snapshot that is fetched again and again."""

import math
import ssl
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import av
import httpx

from apps.common.engine.errors import InputError
from apps.common.engine.messages import words
from apps.common.engine.network import client_context, resolve_allowed
from apps.imaging.engine import decoding, http_cameras
from apps.imaging.engine import stream_faults as faults
from apps.imaging.engine.frames import Unreadable
from apps.imaging.engine.links import CameraAddress, check_address
from apps.imaging.engine.packets import KeyframeGate
from apps.imaging.engine.rtsp import RtspSession
from apps.imaging.engine.sampling import Arrival, CodedFrame, Pace, Sampler

# RTSP is read in batches, since waking for each frame costs more than reading it. The second is while it is calm.
READ_EVERY_S, CALM_READ_EVERY_S = 0.08, 0.2
CALM_SNAPSHOTS_HZ = 2  # there is no looking back, so a swing of 2 s must be noticed before its peak
JITTER_S = 0.25  # how late a frame may seem through the network and those batches alone
CLOCK_DRIFT = 0.005

Arrivals = Generator[Arrival | None, None, None]  # None where there is no frame, so that the caller keeps control


def live_frames(link: CameraAddress, rate_hz: float, pace: Pace | None = None) -> Arrivals:
    """At most `rate_hz` frames a second, or fewer as `pace` allows, and only fresh ones.

    It ends only by raising InputError, in plain words.
    """
    host, _ = check_address(link.address)
    try:
        addresses = resolve_allowed(host)
    except OSError:
        raise InputError(words("the host name {host} is not known", host=host)) from None
    try:
        if link.address.startswith("rtsp"):
            yield from _rtsp(link, addresses, rate_hz, pace or Pace())
        else:
            yield from _http(link, rate_hz, pace or Pace())
    except (TimeoutError, httpx.ReadTimeout):
        raise InputError(faults.SILENT) from None
    except (av.EOFError, ConnectionError, ssl.SSLEOFError, httpx.ReadError, httpx.RemoteProtocolError):
        raise InputError(faults.ENDED) from None
    except (OSError, httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise InputError(faults.UNTRUSTED if "CERTIFICATE_VERIFY_FAILED" in str(error) else faults.NO_ANSWER) from None
    except (av.FFmpegError, httpx.HTTPError, httpx.InvalidURL):
        raise InputError(faults.NOT_VIDEO) from None
    raise InputError(faults.ENDED)


class StreamClock:
    """Turns a stream's own times into the monotonic clock's, so that a backlog is not taken for new frames."""

    def __init__(self) -> None:
        self._origin_s, self._last_s = math.inf, -math.inf

    def origin_s(self, stream_s: float, now_s: float, waited_s: float) -> float:
        """When the stream's time was 0, given its newest frame and how long the reader was idle before that came."""
        if stream_s < self._last_s - 1:  # the camera has set its clock back
            self._origin_s = math.inf
        # Having to wait means that nothing was queued: the camera was late, or its clock is slow.
        excess_s = now_s - stream_s - self._origin_s - JITTER_S
        allowed_s = min(waited_s, max(excess_s, CLOCK_DRIFT * waited_s))
        self._origin_s, self._last_s = min(self._origin_s + allowed_s, now_s - stream_s), stream_s
        return self._origin_s


def _sampled(
    batches: Iterator[list[CodedFrame]], decoder: av.VideoCodecContext, rate_hz: float, pace: Pace
) -> Arrivals:
    sampler, pictured_s = Sampler(decoder, rate_hz, pace), time.monotonic()
    for batch in batches:
        for arrival in sampler.take(batch):
            pictured_s = time.monotonic()
            yield arrival
        if time.monotonic() - pictured_s > 3 * faults.TIMEOUT_S + 1 / rate_hz:
            raise InputError(faults.UNDECODABLE)
        yield None


def _rtsp(link: CameraAddress, addresses: list[str], rate_hz: float, pace: Pace) -> Arrivals:
    with closing(RtspSession(link, addresses)) as session:
        track = session.play()
        decoder = decoding.new_decoder(track.codec.decoder, track.parameter_sets)
        yield from _sampled(_rtsp_batches(session, pace), decoder, rate_hz, pace)


def _rtsp_batches(session: RtspSession, pace: Pace) -> Iterator[list[CodedFrame]]:
    clock, waited_s = StreamClock(), 0.0
    read_s = heard_s = time.monotonic()
    while True:
        pause_s = max(read_s + (READ_EVERY_S if pace.need else CALM_READ_EVERY_S) - time.monotonic(), 0)
        time.sleep(pause_s)
        frames, read_s, waited_s = session.take_frames(), time.monotonic(), waited_s + pause_s
        if frames:
            origin_s = clock.origin_s(max(frame.stream_s for frame in frames), read_s, waited_s)
            heard_s, waited_s = read_s, 0
        elif read_s - heard_s > faults.TIMEOUT_S:
            raise TimeoutError
        yield [CodedFrame(origin_s + frame.stream_s, *frame[1:]) for frame in frames]


def _http(link: CameraAddress, rate_hz: float, pace: Pace) -> Arrivals:
    # The machine's own authorities, unlike those that httpx ships, can include the plant's.
    verify = link.verify_certificate and client_context()
    uncompressed = {"Accept-Encoding": "identity"}
    with httpx.Client(timeout=faults.TIMEOUT_S, trust_env=False, verify=verify, headers=uncompressed) as client:
        while True:
            asked_s = time.monotonic()
            with closing(http_cameras.get(client, link)) as response:
                content = http_cameras.Content(response)
                if content.picture is None:
                    with closing(http_cameras.Inflow(response, content.chunks)) as inflow:
                        yield from (_mjpeg if content.is_mjpeg else _http_video)(inflow, rate_hz, pace)
                    return
            try:
                frame = decoding.decode_picture(content.picture, words("the snapshot"))
                pace.received, pace.newest_s, pace.height_px = pace.received + 1, asked_s, len(frame.grey)
                yield Arrival(time.monotonic() - asked_s, replace(frame, time_s=asked_s))
            except InputError as error:
                yield Arrival(0.0, Unreadable(str(error)))
            while (wait_s := asked_s + 1 / _snapshots_hz(rate_hz, pace) - time.monotonic()) > 0:
                time.sleep(min(wait_s, 0.25))
                yield None


def _snapshots_hz(rate_hz: float, pace: Pace) -> float:
    return rate_hz if pace.need else min(rate_hz, CALM_SNAPSHOTS_HZ)


def _mjpeg(inflow: http_cameras.Inflow, rate_hz: float, pace: Pace) -> Arrivals:
    body = http_cameras.Body(inflow.chunks())

    def batches() -> Iterator[list[CodedFrame]]:
        for jpeg in http_cameras.jpegs(iter(body.take, b"")):
            yield [CodedFrame(inflow.arrived_s, True, jpeg.endswith(b"\xff\xd9"), len(jpeg), partial(bytes, jpeg))]
            body.renew()

    yield from _sampled(batches(), decoding.new_decoder("mjpeg"), rate_hz, pace)


def _http_video(inflow: http_cameras.Inflow, rate_hz: float, pace: Pace) -> Arrivals:
    body: Any = http_cameras.Body(inflow.chunks())
    options = {"format_whitelist": decoding.VIDEO_FORMATS, "analyzeduration": "1", "probesize": "200000"}

    def batches() -> Iterator[list[CodedFrame]]:
        clock, gate, tick_s = StreamClock(), KeyframeGate(), float(stream.time_base or 0)
        asked_s = time.monotonic()
        for packet in video.demux(stream):
            time_s = inflow.arrived_s
            if packet.pts is not None and decoding.has_own_times(video):
                stream_s = packet.pts * tick_s
                time_s = stream_s + clock.origin_s(stream_s, time_s, max(time_s - asked_s, 0))
            if packet.size:
                yield [CodedFrame(time_s, packet.is_keyframe, gate.admits(packet), packet.size, partial(bytes, packet))]
            body.renew()
            asked_s = time.monotonic()

    try:
        with av.open(body, "r", container_options=options) as video:
            stream = decoding.video_stream(video, words("the stream"))
            yield from _sampled(batches(), stream.codec_context, rate_hz, pace)
    except av.FFmpegError:
        if not body.fault:
            raise
    if body.fault:
        raise body.fault
