"""The frames of a video, of one picture, or of a folder or zip of pictures."""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, TypeVar

import av
import cv2
import numpy as np

from apps.common.engine.arrays import Pixels
from apps.common.engine.errors import InputError
from apps.vision.engine import MAX_PIXELS, PICTURE_SUFFIXES

P = TypeVar("P", bound=PurePath)

MAX_PICTURE_BYTES = 50_000_000

# Containers that hold their own pictures. Playlists are left out: they would make FFmpeg open other files.
VIDEO_FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,h264,hevc,mjpeg,mpjpeg,dhav,ogg,gif,yuv4mpegpipe,nut"
_RUN_PIXELS = 12_000_000
_PLANAR_LUMA = frozenset({"gray", "nv12", "yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"})


@dataclass(frozen=True, slots=True)
class Frame:
    """`colour()` gives BGR. It is a call because measuring needs only `grey`, which decodes much faster."""

    grey: Pixels
    colour: Callable[[], Pixels]
    time_s: float | None = None  # from the video's first frame; pictures have no time
    name: str = ""


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Stands in for a frame that cannot be decoded, so that it spoils only its own row."""

    reason: str
    name: str = ""


_SMEARED = Unreadable("the picture is smeared: part of its data was lost")


@dataclass(frozen=True)
class Source:
    frames: Iterator[Frame | Unreadable]
    count: int | None  # a video's header may not say
    rate_hz: float | None = None

    def __iter__(self) -> Iterator[Frame | Unreadable]:
        return self.frames


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    with ExitStack() as stack:
        try:
            if path.is_dir():
                source = _pictures([file for file in path.iterdir() if file.is_file()], _read_file, str(path))
            else:
                source = stack.enter_context(open_file(stack.enter_context(path.open("rb")), str(path)))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        yield source


@contextmanager
def open_file(file: IO[bytes], name: str) -> Iterator[Source]:
    suffix = PurePath(name).suffix.lower()
    if suffix in PICTURE_SUFFIXES:
        yield Source(iter([decode_picture(file.read(MAX_PICTURE_BYTES + 1), name)]), 1)
    elif suffix == ".zip":
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise InputError(f"{name}: not a zip file, or one that was cut short") from error
        with archive:
            members = {PurePosixPath(member.filename): member for member in archive.infolist() if not member.is_dir()}
            yield _pictures(list(members), lambda member: _read_member(archive, members[member]), name)
    else:
        try:
            container = av.open(file, "r", container_options={"format_whitelist": VIDEO_FORMATS})
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{name}: not a video or a picture, or one that was cut short") from error
        with container:
            stream = video_stream(container, name)
            rate_hz = float(stream.average_rate or stream.guessed_rate or 0) or None
            count = stream.frames or round((container.duration or 0) / av.time_base * (rate_hz or 0)) or None
            yield Source(_in_runs(_video_frames(container, stream, name)), count, rate_hz)


def read_picture(path: Path) -> Frame:
    try:
        return decode_picture(_read_file(path), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def decode_picture(content: bytes, name: str) -> Frame:
    if len(content) > MAX_PICTURE_BYTES:
        raise InputError(f"{name}: larger than {MAX_PICTURE_BYTES // 1_000_000} MB")

    def decode(mode: int) -> Pixels:
        try:
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), mode) if content else None
        except cv2.error as error:
            raise InputError(f"{name}: more than {MAX_PIXELS // 1_000_000} megapixels") from error
        if pixels is None:
            raise InputError(f"{name}: not a picture, or one that was cut short")
        return np.asarray(pixels, np.uint8)

    return Frame(decode(cv2.IMREAD_GRAYSCALE), partial(decode, cv2.IMREAD_COLOR), name=name)


def from_colour(picture: Pixels) -> Frame:
    return Frame(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8), lambda: picture)


def video_stream(container: av.container.InputContainer, name: str) -> av.VideoStream:
    if not container.streams.video or container.streams.video[0].codec_context is None:
        raise InputError(f"{name}: holds no video that can be decoded")
    stream = container.streams.video[0]
    if stream.width * stream.height > MAX_PIXELS:
        raise InputError(f"{name}: more than {MAX_PIXELS // 1_000_000} megapixels")
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    # With threads the decoder reports damage late or not at all.
    stream.codec_context.thread_count = 1
    return stream


def from_video(picture: av.VideoFrame, time_s: float | None = None) -> Frame | Unreadable:
    if picture.is_corrupt:
        return _SMEARED
    if picture.format.name in _PLANAR_LUMA:
        plane = picture.planes[0]
        grey = np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
    else:
        grey = np.asarray(picture.to_ndarray(format="gray"), np.uint8)
    turns = round(picture.rotation / 90) % 4  # phones store an upright video sideways

    def upright(pixels: Pixels) -> Pixels:
        return np.ascontiguousarray(np.rot90(pixels, turns)) if turns else pixels

    return Frame(upright(grey), lambda: upright(np.asarray(picture.to_ndarray(format="bgr24"), np.uint8)), time_s)


def _in_runs(frames: Iterator[Frame | Unreadable]) -> Iterator[Frame | Unreadable]:
    """Decodes a few frames ahead. Taking turns frame by frame, decoder and caller evict each other from the caches."""
    run: list[Frame | Unreadable] = []
    try:
        for frame in frames:
            run.append(frame)
            if len(run) * (frame.grey.size if isinstance(frame, Frame) else _RUN_PIXELS) >= _RUN_PIXELS:
                yield from run
                run = []
    except InputError:
        yield from run
        raise
    yield from run


def _video_frames(
    container: av.container.InputContainer, stream: av.VideoStream, name: str
) -> Iterator[Frame | Unreadable]:
    index, start_s, reached_s, damaged = 0, None, 0.0, False
    end_s = 0.0
    try:
        for packet in container.demux(stream):
            if packet.pts is not None:
                end_s = max(end_s, float((packet.pts + (packet.duration or 0)) * (stream.time_base or 0)))
            try:
                pictures = packet.decode()
            except av.FFmpegError:
                index, damaged = index + 1, True
                yield Unreadable("the frame's data is damaged")
                continue
            for picture in pictures:
                assert isinstance(picture, av.VideoFrame)
                start_s = picture.time if start_s is None else start_s
                time_s = None if picture.time is None or start_s is None else picture.time - start_s
                index, reached_s = index + 1, time_s or reached_s
                # Frames are built on earlier ones, so damage lasts until the next key frame.
                damaged = picture.is_corrupt or (damaged and not picture.key_frame)
                yield _SMEARED if damaged else from_video(picture, time_s)
    except av.FFmpegError as error:
        raise InputError(f"{name}: frame {index}: the video is damaged from here on") from error
    if not index:
        raise InputError(f"{name}: holds no frames")
    promised_s = float((stream.duration or 0) * (stream.time_base or 0)) if "mp4" in container.format.name else 0.0
    cut = reached_s + 1 + 2 * promised_s / max(stream.frames, 1) < promised_s and index < stream.frames
    # Matroska counts no frames, and gives the end of its longest track, which may be the sound.
    if "matroska" in container.format.name and len(container.streams) == 1:
        promised_s = (container.duration or 0) / av.time_base
        cut = end_s + 1 + 2 * reached_s / index < promised_s
    if cut:
        raise InputError(f"{name}: frame {index}: the video is cut short, at {reached_s:.0f} s of {promised_s:.0f} s")


def _pictures(files: Sequence[P], read: Callable[[P], bytes], name: str) -> Source:
    # macOS leaves a hidden "._" twin beside every picture that it copies or zips.
    pictures = sorted(file for file in files if file.suffix.lower() in PICTURE_SUFFIXES and file.name[0] != ".")
    if not pictures:
        raise InputError(f"{name}: holds no pictures ({', '.join(sorted(PICTURE_SUFFIXES))})")

    def frames() -> Iterator[Frame | Unreadable]:
        for file in pictures:
            try:
                yield decode_picture(read(file), file.name)
            except InputError as error:
                yield Unreadable(str(error), file.name)
            except OSError as error:
                yield Unreadable(f"{file.name}: {error.strerror}", file.name)

    return Source(frames(), len(pictures))


def _read_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, MAX_PICTURE_BYTES) + 1)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(MAX_PICTURE_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{member.filename}: damaged or encrypted") from error
