"""Joins RTP packets (RFC 3550) into coded frames: H.264 (RFC 6184), H.265 (7798), JPEG (2435) and MPEG-4 (6416).

Most frames are never decoded, so their packets are only sorted and counted, and are joined when someone asks.
"""

import base64
import struct
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from apps.common.engine.errors import InputError
from apps.imaging.engine import MAX_PICTURE_BYTES
from apps.imaging.engine.stream_faults import TOO_FAST

CLOCK_HZ = 90_000  # of every video format
_HEADER = struct.Struct(">BBHI")
_START = b"\0\0\0\1"

Payloads = list[bytes]


class Codec(NamedTuple):
    decoder: str  # FFmpeg's name
    join: Callable[[Payloads], bytes]
    # Whether it is a key frame. None while the packets hold no picture, but only such things as parameter sets.
    is_key: Callable[[Payloads], bool | None]


class RtpFrame(NamedTuple):
    stream_s: float
    is_key: bool
    is_whole: bool
    size: int
    content: Callable[[], bytes]


class FrameAssembler:
    def __init__(self, codec: Codec, payload_type: int) -> None:
        self._codec, self._payload_type = codec, payload_type
        self._payloads: Payloads = []
        self._next_number: int | None = None
        self._stamp = self._ticks = self._size = 0
        self._is_whole = False  # a stream may be joined in the middle of a frame
        self.frames: list[RtpFrame] = []  # those that are complete, for the caller to take

    def add(self, data: bytes, start: int, end: int) -> None:
        """The packet lies in `data` from `start` to `end`, so that its payload is copied only once."""
        if end - start <= 12:
            return
        flags, kind, number, stamp = _HEADER.unpack_from(data, start)
        if kind & 0x7F != self._payload_type:
            self._next_number = (number + 1) & 0xFFFF if number == self._next_number else self._next_number
            return
        in_order = self._next_number in (number, None)
        if stamp != self._stamp or self._next_number is None:
            self._is_whole = in_order and (self._is_whole or not self._payloads)
            self._end_frame()  # for a camera that does not mark a frame's last packet
            self._ticks += (stamp - self._stamp + 2**31) % 2**32 - 2**31
            self._stamp = stamp
        self._is_whole &= in_order
        self._next_number = (number + 1) & 0xFFFF
        if payload := data[start + 12 : end] if flags == 0x80 else _payload(data[start:end]):
            self._payloads.append(payload)
            self._size += len(payload)
        if self._size > MAX_PICTURE_BYTES:
            raise InputError(TOO_FAST)
        if kind & 0x80:
            self._end_frame()

    def _end_frame(self) -> None:
        is_key = self._codec.is_key(self._payloads) if self._payloads else None
        if is_key is None and self._is_whole:
            return
        if self._payloads:
            content = partial(self._codec.join, self._payloads)
            self.frames.append(RtpFrame(self._ticks / CLOCK_HZ, bool(is_key), self._is_whole, self._size, content))
        self._payloads, self._size, self._is_whole = [], 0, True


def _payload(packet: bytes) -> bytes:
    """Without the list of sources, the header extension and the padding."""
    start = 12 + 4 * (packet[0] & 0x0F)
    if packet[0] & 0x10:
        start += 4 + 4 * int.from_bytes(packet[start + 2 : start + 4])
    return packet[start : max(len(packet) - (packet[-1] if packet[0] & 0x20 else 0), 0)]


def parameter_sets(parameters: Mapping[str, str]) -> bytes:
    """What the decoder needs first, from the SDP's format parameters. Most cameras also send it with each key frame."""
    names = ("sprop-vps", "sprop-sps", "sprop-pps", "sprop-parameter-sets")
    try:
        units = [base64.b64decode(f"{text}==") for name in names for text in parameters.get(name, "").split(",")]
        return b"".join(_START + unit for unit in units if unit) or bytes.fromhex(parameters.get("config", ""))
    except ValueError:
        return b""


def _aggregated(payload: bytes, at: int) -> Iterator[bytes]:
    while (size := int.from_bytes(payload[at : at + 2])) and at + 2 + size <= len(payload):
        yield payload[at + 2 : at + 2 + size]
        at += 2 + size


def _h264_pieces(payloads: Payloads) -> Iterator[tuple[bool, bytes]]:
    """The pieces of NAL units, each with whether it starts one."""
    for payload in payloads:
        kind = payload[0] & 0x1F
        if kind == 24:  # STAP-A
            yield from ((True, unit) for unit in _aggregated(payload, 1))
        elif kind != 28:
            yield True, payload
        elif len(payload) > 2 and payload[1] & 0x80:  # the first fragment of an FU-A
            yield True, bytes([payload[0] & 0xE0 | payload[1] & 0x1F]) + payload[2:]
        else:
            yield False, payload[2:]


def _h265_pieces(payloads: Payloads) -> Iterator[tuple[bool, bytes]]:
    for payload in payloads:
        kind = payload[0] >> 1 & 0x3F
        if kind == 48:  # aggregation packet
            yield from ((True, unit) for unit in _aggregated(payload, 2))
        elif kind != 49:
            yield True, payload
        elif len(payload) > 3 and payload[2] & 0x80:  # the first fragment
            yield True, bytes([payload[0] & 0x81 | (payload[2] & 0x3F) << 1, payload[1]]) + payload[3:]
        else:
            yield False, payload[3:]


def _annex_b(pieces: Iterator[tuple[bool, bytes]]) -> bytes:
    return b"".join(_START + piece if starts else piece for starts, piece in pieces)


def _h264_is_key(payloads: Payloads) -> bool | None:
    """An IDR picture, or where a camera sends none, a recovery point or an I slice."""
    recovers = False
    for starts, unit in _h264_pieces(payloads):
        kind, first = unit[0] & 0x1F if starts else 0, int.from_bytes(unit[1:2])
        recovers |= kind == 6 and first == 6
        if kind in (1, 5):
            return kind == 5 or recovers or first == 0x88 or first >> 4 == 0xB  # macroblock 0, of slice type 7 or 2
    return None


def _h265_is_key(payloads: Payloads) -> bool | None:
    kinds = (unit[0] >> 1 & 0x3F for starts, unit in _h265_pieces(payloads) if starts)
    return next((kind >= 16 for kind in kinds if kind < 24), None)


def _mpeg4_is_key(payloads: Payloads) -> bool | None:
    _, found, picture = b"".join(payloads[:2]).partition(b"\0\0\1\xb6")
    return int.from_bytes(picture[:1]) >> 6 == 0 if found else None


def _jpeg(payloads: Payloads) -> bytes:
    """RTP leaves out a JPEG's headers. The Huffman tables are the standard ones, which the decoder knows."""
    kind, quality, width, height = payloads[0][4:8].ljust(4, b"\0")
    has_restarts, tables = kind & 64, _standard_tables(min(max(quality, 1), 99))
    start = 12 if has_restarts else 8
    first = payloads[0][start:]
    if quality >= 128:
        size = int.from_bytes(first[2:4])
        tables, first = (first[4:68], first[4 : 4 + size][-64:]), first[4 + size :]

    def segment(marker: int, body: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body

    components = bytes([3, 1, 0x22 if kind & 1 else 0x21, 0, 2, 0x11, 1, 3, 0x11, 1])
    headers = [
        segment(0xDB, b"\0" + tables[0] + b"\1" + tables[1]),
        segment(0xDD, payloads[0][8:10]) if has_restarts else b"",
        segment(0xC0, struct.pack(">BHH", 8, 8 * height, 8 * width) + components),
        segment(0xDA, bytes([3, 1, 0, 2, 0x11, 3, 0x11, 0, 63, 0])),
    ]
    return b"".join([b"\xff\xd8", *headers, first, *(payload[start:] for payload in payloads[1:]), b"\xff\xd9"])


@cache
def _standard_tables(quality: int) -> tuple[bytes, bytes]:
    """RFC 2435 scales the standard quantisation tables as libjpeg does, so libjpeg can supply them."""
    jpeg = cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    _, luma, chroma = jpeg.split(b"\xff\xdb\0\x43", 2)
    return luma[1:65], chroma[1:65]


# By the encoding's name in an SDP.
CODECS = {
    "H264": Codec("h264", lambda payloads: _annex_b(_h264_pieces(payloads)), _h264_is_key),
    "H265": Codec("hevc", lambda payloads: _annex_b(_h265_pieces(payloads)), _h265_is_key),
    "JPEG": Codec("mjpeg", _jpeg, lambda payloads: True),
    "MP4V-ES": Codec("mpeg4", b"".join, _mpeg4_is_key),
}
