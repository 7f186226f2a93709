"""Decodes as few of a live stream's frames as its reader needs, and keeps the rest for a second look.

A key frame can be decoded alone. Any other frame needs all those since the key frame before it.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import av

from apps.imaging.engine import decoding
from apps.imaging.engine.frames import Unreadable, VideoFrame
from apps.imaging.engine.turns import Turns

CALM_EVERY_S = 1.0
STRETCH = 1.25  # a calm reader waits this much longer for a key frame: cameras often send one every 30 frames of 25
LONGEST_CALM_KEY_S = 4.5  # with key frames further apart nearly every frame must be decoded, so all are used
STALE_S = 0.6  # past this a frame is passed over, which leaves the processor to the next key frame
# Several kicks at once bring a burst of work. A late reading is then better than none, and is still live.
STALE_URGENT_S, STALE_KEY_S = 3.5, 4.0
MOST_HELD_BYTES = 32_000_000
# Deblocking takes a fifth of a key frame's decoding and does not change a reading. Only the frames after it need it.
DEBLOCKED = ("h264", "hevc")


class Need(IntEnum):
    CALM = 0  # a frame every second or so
    WATCHED = 1  # the reader's full rate, if there is time for it
    FULL = 2
    URGENT = 3  # the same, without waiting behind readers of the other two


# Frames take their turns in the order of their times, plus this. A key frame costs a tenth as much as all those up to
# the next, so it gives way to none, and it is the last to go stale.
_GIVES_WAY_S = {Need.CALM: 0.0, Need.URGENT: 0.0, Need.FULL: 2.0, Need.WATCHED: 4.0}

turns = Turns()  # of this process


@dataclass
class Pace:
    """The reader sets `need` between frames. The rest is what the stream reports back."""

    need: Need = Need.FULL
    key_every_s: float = 0
    received: int = 0  # frames
    newest_s: float = math.nan  # when the last of those was taken, by the monotonic clock
    height_px: int = 0
    missed_s: float = -math.inf  # when a frame that was needed was last passed over, by the monotonic clock


class CodedFrame(NamedTuple):
    time_s: float  # when it was taken, by the monotonic clock
    is_key: bool
    is_whole: bool
    size: int
    content: Callable[[], bytes]


class Arrival(NamedTuple):
    age_s: float
    frame: VideoFrame | Unreadable
    # Decodes the frames that were passed over since the last arrival. It is valid until the next one is asked for.
    look_back: Callable[[], Iterator[VideoFrame]] = lambda: iter(())


class Sampler:
    """Frames carry their time by the monotonic clock. No more than `rate_hz` a second are given."""

    def __init__(self, decoder: av.VideoCodecContext, rate_hz: float, pace: Pace) -> None:
        self._decoder, self._step_s, self._pace = decoder, 1 / rate_hz, pace
        # An unbroken run of frames from a key frame, and how many of those the decoder has had or skipped.
        self._held: list[CodedFrame] = []
        self._held_bytes = self._fed = 0
        self._in_step = False  # the decoder can go on with the frame at `_fed`
        # None at first: the caller's decoder is only copied, or it would hold its pictures for as long as the stream.
        self._deblocks: bool | None = None
        self._first_key = b""
        self._key_s = math.nan
        self._given_s = self._due_s = -math.inf

    def take(self, frames: Sequence[CodedFrame]) -> Iterator[Arrival]:
        """`frames` are those that have just arrived, in their order of decoding."""
        for frame in frames:
            self._pace.received, self._pace.newest_s = self._pace.received + 1, frame.time_s
            if self._hold(frame) and self._is_wanted(frame):
                yield from self._give(frame)

    def _give(self, frame: CodedFrame) -> Iterator[Arrival]:
        """The turn lasts while the reader measures the frame."""
        need, last_s = self._pace.need, self._given_s
        stale_s = STALE_URGENT_S if need == Need.URGENT else STALE_S
        if frame.is_key:
            need, stale_s = Need.CALM, max(stale_s, STALE_KEY_S * min(self._pace.key_every_s, 1))
        elif self._key_gap_s(frame) > STRETCH * CALM_EVERY_S and self._is_due_while_calm(frame):
            # Between key frames that are far apart, one frame a second shows a kick, whatever else is passed over.
            need, stale_s = Need.CALM, STALE_URGENT_S
        # A reader that has lost a key frame goes first with the next, so that an overload is shared by all.
        overdue_s = 0 if need else min(max(frame.time_s - last_s - CALM_EVERY_S, 0), STALE_KEY_S)
        deadline_s = frame.time_s + stale_s
        with turns.take(frame.time_s - overdue_s + _GIVES_WAY_S[need], deadline_s) as in_time:
            if not in_time:
                self._note_miss(need)
                return
            pictures = list(self._decode(len(self._held) - 1, deadline_s, need, drain=frame.is_key))
            if pictures and (time_s := _time_s(pictures[-1])) > last_s:
                self._given_s, self._pace.height_px = time_s, pictures[-1].height
                self._due_s = max(self._due_s + self._step_s, frame.time_s + self._step_s / 2)
                seen = decoding.from_video(pictures.pop(), time_s)
                yield Arrival(max(time.monotonic() - time_s, 0), seen, partial(self._look_back, last_s, time_s))

    def _hold(self, frame: CodedFrame) -> bool:
        if frame.is_key:
            self._pace.key_every_s = max(frame.time_s - self._key_s, 0) if math.isfinite(self._key_s) else 0
            self._key_s = frame.time_s
            if frame.is_whole and not self._first_key:
                self._first_key = frame.content()
            # A look back starts at the last frame given, and after a stall no further back than is of use.
            self._drop_before(self._key_before(max(self._given_s, frame.time_s - 2 * CALM_EVERY_S) + 1e-3))
        if not frame.is_whole or self._held_bytes > MOST_HELD_BYTES:
            can_go_on = frame.is_whole and self._in_step and self._fed == len(self._held)
            self._drop_before(len(self._held))
            self._in_step = can_go_on
        if frame.is_whole and (self._held or frame.is_key or self._in_step):
            self._held.append(frame)
            self._held_bytes += frame.size
        return bool(self._held)

    def _drop_before(self, index: int) -> None:
        self._held_bytes -= sum(frame.size for frame in self._held[:index])
        del self._held[:index]
        self._in_step, self._fed = self._in_step and self._fed >= index, max(self._fed - index, 0)

    def _key_before(self, time_s: float) -> int:
        return max((at for at, frame in enumerate(self._held) if frame.is_key and frame.time_s <= time_s), default=0)

    def _is_wanted(self, frame: CodedFrame) -> bool:
        if self._step_s < CALM_EVERY_S and (self._pace.need or self._key_gap_s(frame) > LONGEST_CALM_KEY_S):
            return frame.time_s >= self._due_s or (frame.is_key and frame.time_s - self._given_s > 2 * self._step_s)
        return self._is_due_while_calm(frame)

    def _key_gap_s(self, frame: CodedFrame) -> float:
        return max(self._pace.key_every_s, frame.time_s - self._key_s)

    def _is_due_while_calm(self, frame: CodedFrame) -> bool:
        every_s, waited_s = max(CALM_EVERY_S, self._step_s), frame.time_s - self._given_s
        if frame.is_key:
            return waited_s >= 0.98 * every_s or waited_s + self._key_gap_s(frame) > STRETCH * every_s
        # Evenly between two key frames that are too far apart; or at last, if the next one is overdue.
        parts = math.ceil(self._pace.key_every_s / (STRETCH * every_s))
        part_s = self._pace.key_every_s / max(parts, 1)
        to_key_s = self._key_s + self._pace.key_every_s - frame.time_s
        return waited_s >= part_s if parts > 1 and to_key_s > part_s / 2 else waited_s > STRETCH * every_s

    def _note_miss(self, need: Need) -> None:
        if need != Need.WATCHED:
            self._pace.missed_s = time.monotonic()

    def _decode(self, first: int, deadline_s: float, need: Need, *, drain: bool = False) -> Iterator[av.VideoFrame]:
        """The pictures that come out from held frame number `first` to the newest."""
        key = max((at for at in range(first + 1) if self._held[at].is_key), default=0)
        if self._held[key].is_key:
            self._deblock(not (drain and self._needs_only_keys()))
        goes_on = self._in_step and key <= self._fed <= first
        if not goes_on:
            # Pictures held back for ordering would otherwise come out after the key frame, as if they were new.
            self._decoder.flush_buffers()
            self._fed, self._in_step = key, self._held[key].is_key
        while self._in_step and self._fed < len(self._held):
            if time.monotonic() > deadline_s:
                self._note_miss(need)
                return
            frame, self._fed = self._held[self._fed], self._fed + 1
            packet = av.Packet(frame.content())
            packet.pts = round(frame.time_s * 1e6)
            try:
                pictures = self._decoder.decode(packet)
                if drain and not (pictures or goes_on):  # with B-frames, the decoder waits for more
                    pictures, self._in_step = self._decoder.decode(None), False
                is_damaged = any(picture.is_corrupt or picture.pts is None for picture in pictures)
            except av.FFmpegError:
                is_damaged = True
            if is_damaged:
                later_keys = (at for at in range(self._fed, len(self._held)) if self._held[at].is_key)
                self._drop_before(next(later_keys, len(self._held)))
                self._in_step = False
            elif self._fed > first:
                yield from pictures

    def _needs_only_keys(self) -> bool:
        return not self._pace.need and self._pace.key_every_s <= STRETCH * max(CALM_EVERY_S, self._step_s)

    def _deblock(self, wanted: bool) -> None:
        if wanted != self._deblocks and self._decoder.name in DEBLOCKED:
            self._decoder = decoding.renewed_decoder(self._decoder, self._first_key, deblocking=wanted)
            self._deblocks, self._in_step = wanted, False

    def _look_back(self, after_s: float, before_s: float) -> Iterator[VideoFrame]:
        after_s = max(after_s, before_s - 2 * CALM_EVERY_S)
        due_s, until_s = after_s + 0.75 * self._step_s, before_s - self._step_s / 2
        if not any(due_s <= frame.time_s < until_s for frame in self._held) or before_s - after_s < 2 * self._step_s:
            return
        for picture in self._decode(self._key_before(due_s), before_s + STALE_URGENT_S, Need.URGENT):
            if due_s <= (time_s := _time_s(picture)) < until_s:
                due_s = max(due_s + self._step_s, time_s + self._step_s / 2)
                if isinstance(frame := decoding.from_video(picture, time_s), VideoFrame):
                    yield frame


def _time_s(picture: av.VideoFrame) -> float:
    return (picture.pts or 0) / 1e6
