"""An RTSP client (RFC 2326) for one video track, interleaved in TCP. UDP loses packets, which smears the picture.

FFmpeg's own client follows redirects, which cannot be turned off, and knows no SHA-256 digest. Through PyAV it also
takes the GIL three times for each RTP packet, and a hundred cameras send some 30,000 of those a second.
"""

import re
import socket
import ssl
import time
from contextlib import suppress
from email.message import Message
from email.parser import HeaderParser
from typing import NamedTuple
from urllib.parse import urlsplit

from apps.common.engine.errors import InputError
from apps.common.engine.network import client_context
from apps.imaging.engine import stream_faults as faults
from apps.imaging.engine.links import CameraAddress
from apps.imaging.engine.rtp import CODECS, Codec, FrameAssembler, RtpFrame, parameter_sets
from apps.imaging.engine.rtsp_login import Login

_PORTS = {"rtsp": 554, "rtsps": 322}
_READ_BYTES, _MOST_READS = 1 << 16, 256  # at one time, so that a flood cannot hold the caller
_LONGEST_MESSAGE = 200_000
_SESSION_S = 60  # how long a camera keeps a silent client's session, unless it says otherwise
_JPEG_TYPE = "26"  # fixed by RFC 3551, so an SDP need not name it
_NEXT_MESSAGE = re.compile(rb"\$|RTSP/")
_HEAD_END = re.compile(rb"\r?\n\r?\n")


class Answer(NamedTuple):
    status: int
    headers: Message
    body: str


class Track(NamedTuple):
    codec: Codec
    payload_type: int
    parameter_sets: bytes
    control: str


class RtspSession:
    """Connects to one of `addresses`, which the caller has checked, and to nothing else."""

    def __init__(self, link: CameraAddress, addresses: list[str]) -> None:
        self._url, self._login = link.url(), Login(link.username, link.password)
        self._socket = _connect(link, addresses)
        self._unread, self._session, self._sequence = b"", "", 0
        self._answers: list[Answer] = []
        self._assembler: FrameAssembler | None = None
        self._channel, self._keep_alive, self._keep_every_s, self._kept_s = 0, "OPTIONS", _SESSION_S / 2, 0.0

    def play(self) -> Track:
        if "GET_PARAMETER" in self._ask("OPTIONS", self._url, optional=True).headers.get("Public", ""):
            self._keep_alive = "GET_PARAMETER"
        described = self._ask("DESCRIBE", self._url, "Accept: application/sdp")
        whole, *media = re.split(r"(?m)^m=", described.body)
        base = "".join(described.headers.get("Content-Base", self._url).split())
        base = control if "://" in (control := _attribute(whole, "control:")) else base
        track = _video_track(media)
        url = track.control if "://" in track.control else f"{base.removesuffix('/')}/{track.control}"
        transport = "Transport: RTP/AVP/TCP;unicast;interleaved=0-1"
        set_up = self._ask("SETUP", base if track.control in ("", "*") else url, transport).headers
        self._session, _, terms = set_up.get("Session", "").partition(";")
        self._keep_every_s = max(_number("timeout=", terms, _SESSION_S) / 2, 1)
        self._channel = _number("interleaved=", set_up.get("Transport", ""), 0)
        self._url, self._assembler = base, FrameAssembler(track.codec, track.payload_type)
        self._ask("PLAY", self._url, "Range: npt=0.000-")
        self._socket.setblocking(False)
        self._kept_s = time.monotonic()
        return track

    def take_frames(self) -> list[RtpFrame]:
        """Those that have arrived since the last call. It does not wait."""
        assert self._assembler is not None
        with suppress(BlockingIOError, ssl.SSLWantReadError):
            for _ in range(_MOST_READS):
                self._receive()
        while self._answers:
            answer = self._answers.pop(0)
            if answer.status != 401:
                self._login.succeeded()
            elif self._login.accept(answer.headers.get_all("WWW-Authenticate", [])):
                self._kept_s = -self._keep_every_s
        if time.monotonic() - self._kept_s > self._keep_every_s:
            self._kept_s = time.monotonic()
            self._send(self._keep_alive, self._url)
        frames, self._assembler.frames = self._assembler.frames, []
        return frames

    def close(self) -> None:
        with self._socket, suppress(OSError):
            if self._session:  # a camera has room for only a few
                self._send("TEARDOWN", self._url)

    def _ask(self, method: str, url: str, *headers: str, optional: bool = False) -> Answer:
        while True:
            self._send(method, url, *headers)
            deadline_s = time.monotonic() + faults.TIMEOUT_S
            while not self._answers:
                if time.monotonic() > deadline_s:
                    raise TimeoutError
                self._receive()
            answer = self._answers.pop(0)
            if answer.status == 200 or (optional and answer.status in (405, 501)):
                self._login.succeeded()
                return answer
            if answer.status != 401 or not self._login.accept(answer.headers.get_all("WWW-Authenticate", [])):
                raise faults.refusal(answer.status)

    def _send(self, method: str, url: str, *headers: str) -> None:
        self._sequence += 1
        known = {"Session": self._session.strip(), "Authorization": self._login.authorization(method, url)}
        lines = [f"{method} {url} RTSP/1.0", f"CSeq: {self._sequence}", "User-Agent: Beltsite", *headers]
        lines += [f"{name}: {value}" for name, value in known.items() if value]
        self._socket.sendall("\r\n".join([*lines, "", ""]).encode())

    def _receive(self) -> None:
        if not (received := self._socket.recv(_READ_BYTES)):
            raise InputError(faults.ENDED)
        data, at = self._unread + received, 0
        size, channel, add = len(data), self._channel, self._assembler and self._assembler.add
        while at + 5 <= size:
            if data[at] == 0x24:  # "$", a channel and a length start each interleaved packet
                end = at + 4 + (data[at + 2] << 8 | data[at + 3])
                if end > size:
                    break
                if add and data[at + 1] == channel:
                    add(data, at + 4, end)
            elif data.startswith(b"HTTP/", at) and not add:
                raise InputError(faults.NOT_VIDEO)
            elif not data.startswith(b"RTSP/", at):
                end = found.start() if (found := _NEXT_MESSAGE.search(data, at + 1)) else size - 4
            elif not (end := self._take_answer(data, at)):
                break
            at = end
        self._unread = data[at:]
        if len(self._unread) > _LONGEST_MESSAGE:
            raise InputError(faults.NOT_VIDEO)

    def _take_answer(self, data: bytes, at: int) -> int:
        """Gives where it ends, or 0 if that has not arrived yet."""
        if not (blank := _HEAD_END.search(data, at)):
            return 0
        first, _, rest = data[at : blank.start()].decode(errors="replace").partition("\n")
        headers = HeaderParser().parsestr(rest)
        end = blank.end() + _number("", headers.get("Content-Length", ""), 0)
        if end > len(data):
            return 0
        if status := _number(" ", first, 0):  # otherwise it is the end of a request's first line
            self._answers.append(Answer(status, headers, data[blank.end() : end].decode(errors="replace")))
        return end


def _connect(link: CameraAddress, addresses: list[str]) -> socket.socket:
    parts = urlsplit(link.address)
    for address in addresses:
        try:
            plain = socket.create_connection((address, parts.port or _PORTS[parts.scheme]), faults.TIMEOUT_S)
            break
        except OSError:
            continue
    else:
        raise InputError(faults.NO_ANSWER)
    if parts.scheme == "rtsp":
        return plain
    if link.verify_certificate:
        context = client_context(use="rtsp")
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context.wrap_socket(plain, server_hostname=parts.hostname)


def _video_track(media: list[str]) -> Track:
    """The first that can be decoded, of an SDP's media descriptions (RFC 8866)."""
    for text in media:
        for number in text.partition("\n")[0].split()[3:] if text.startswith("video") else ():
            name = _attribute(text, f"rtpmap:{number} ").partition("/")[0].upper() or "JPEG" * (number == _JPEG_TYPE)
            if name in CODECS and number.isdecimal():
                pairs = (item.strip().partition("=") for item in _attribute(text, f"fmtp:{number} ").split(";"))
                sets = parameter_sets({key.lower(): value for key, _, value in pairs})
                return Track(CODECS[name], int(number[:3]), sets, _attribute(text, "control:"))
    raise InputError(faults.UNKNOWN_CODEC)


def _attribute(text: str, start: str) -> str:
    found = re.search(rf"(?m)^a={re.escape(start)}([^\r\n]*)", text)
    return found[1].strip() if found else ""


def _number(before: str, text: str, default: int) -> int:
    found = re.search(rf"{before}([0-9]{{1,9}})", text)
    return int(found[1]) if found else default
