"""Turns a picture file, or a decoded picture of a video, into a frame."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer

from apps.common.engine.arrays import Pixels
from apps.common.engine.errors import InputError
from apps.common.engine.messages import say, words
from apps.imaging.engine import MAX_PICTURE_BYTES, MAX_PIXELS
from apps.imaging.engine.frames import SMEARED, Unreadable, VideoFrame

# Containers that hold their own pictures. Playlists are left out: they would make FFmpeg open other files.
VIDEO_FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,h264,hevc,mjpeg,jpeg_pipe,mpjpeg,dhav,ogg,gif,yuv4mpegpipe,nut"

# FFmpeg decodes these two. OpenCV would fill in what is missing from a JPEG, and print its libraries' warnings.
_SIGNATURES = {"mjpeg": b"\xff\xd8\xff", "png": b"\x89PNG"}
_PLANAR_LUMA = frozenset({"gray", "nv12", "yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"})
_NO_TIMESTAMPS: int = av.format.Flags.no_timestamps.value  # type: ignore[assignment]
_TOO_LARGE = say("more than {most} megapixels", most=MAX_PIXELS // 1_000_000)
_NO_PICTURE = say("not a picture, or one that is damaged, cut short or of {too_large}", too_large=_TOO_LARGE)


def decode_picture(content: bytes, name: str) -> VideoFrame:
    """A picture file's bytes as a frame. Raises InputError, with `name`, if it is damaged or too large."""
    if len(content) > MAX_PICTURE_BYTES:
        raise InputError(words("{name}: larger than {most} MB", name=name, most=MAX_PICTURE_BYTES // 1_000_000))
    codec = next((codec for codec, signature in _SIGNATURES.items() if content.startswith(signature)), None)
    try:
        frame = _with_ffmpeg(content, codec) if codec else _with_opencv(content)
    except (av.ArgumentError, cv2.error) as error:
        raise InputError(words("{name}: {reason}", name=name, reason=_TOO_LARGE)) from error
    except av.FFmpegError as error:
        raise InputError(words("{name}: {reason}", name=name, reason=_NO_PICTURE)) from error
    if not isinstance(frame, VideoFrame):
        raise InputError(words("{name}: {reason}", name=name, reason=_NO_PICTURE))
    return replace(frame, name=name)


def _with_ffmpeg(content: bytes, codec: str) -> VideoFrame | Unreadable | None:
    pictures = new_decoder(codec).decode(av.Packet(content))
    return from_video(pictures[0]) if pictures else None


def _with_opencv(content: bytes) -> VideoFrame | None:
    picture = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    return None if picture is None else from_colour(np.asarray(picture, np.uint8))


def from_colour(picture: Pixels) -> VideoFrame:
    """A BGR picture as a frame. Its grey is OpenCV's luma (ITU-R BT.601), from 0 to 255."""
    grey = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
    return VideoFrame(grey, lambda: picture, chroma=cache(lambda: _chroma_of(picture)))


def _chroma_of(picture: Pixels) -> tuple[Pixels, Pixels]:
    _, v, u = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb))
    return np.asarray(u, np.uint8), np.asarray(v, np.uint8)


def _plane(picture: av.VideoFrame, index: int) -> Pixels:
    plane = picture.planes[index]
    return np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))


def from_video(picture: av.VideoFrame, time_s: float | None = None) -> VideoFrame | Unreadable:
    """A picture that FFmpeg decoded, turned upright. `time_s` is in seconds from the video's first frame."""
    if picture.is_corrupt:
        return SMEARED
    upright = _upright(picture)
    is_planar = picture.format.name in _PLANAR_LUMA
    grey = _plane(picture, 0) if is_planar else picture.to_ndarray(format="gray", threads=1)

    def colour() -> Pixels:
        return upright(picture.to_ndarray(format="bgr24", threads=1))

    def shrunk(scale: float) -> Pixels:
        width, height = (max(round(scale * side), 1) for side in (picture.width, picture.height))
        small = picture.reformat(width, height, "bgr24", interpolation="FAST_BILINEAR", threads=1)
        return upright(small.to_ndarray())

    def chroma() -> tuple[Pixels, Pixels]:
        if is_planar and len(picture.planes) == 3:
            return upright(_plane(picture, 1)), upright(_plane(picture, 2))
        return _chroma_of(colour())

    return VideoFrame(upright(grey), colour, time_s, shrunk=shrunk, chroma=cache(chroma))


def _upright(picture: av.VideoFrame) -> Callable[[np.ndarray], Pixels]:
    """Phones store a picture sideways or mirrored, with a matrix that says how to show it."""
    # `picture.side_data` makes a reference cycle, which would keep every picture in memory until it is collected.
    matrix = SideDataContainer(picture).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return lambda pixels: pixels
    x_to_x, x_to_y, _, y_to_x, y_to_y = np.frombuffer(matrix, np.int32)[:5].tolist()
    sideways = abs(x_to_y) > abs(x_to_x)
    down, right = (-1 if entry < 0 else 1 for entry in ((x_to_y, y_to_x) if sideways else (y_to_y, x_to_x)))
    return lambda pixels: np.ascontiguousarray((pixels.swapaxes(0, 1) if sideways else pixels)[::down, ::right])


def video_stream(container: av.container.InputContainer, name: str) -> av.VideoStream:
    """The first video stream, ready to decode. Raises InputError if there is none, or if it is too large."""
    if not container.streams.video or container.streams.video[0].codec_context is None:
        raise InputError(words("{name}: holds no video that can be decoded", name=name))
    stream = container.streams.video[0]
    if stream.width * stream.height > MAX_PIXELS:
        raise InputError(words("{name}: {reason}", name=name, reason=_TOO_LARGE))
    _prepare(stream.codec_context)
    return stream


def has_own_times(container: av.container.InputContainer) -> bool:
    """Raw H.264, H.265 and MJPEG do not. FFmpeg then makes times up, at 25 frames a second."""
    # jpeg_pipe is JPEG files joined end to end, which FFmpeg does not flag.
    flagged = container.format.flags & _NO_TIMESTAMPS
    return not flagged and container.format.name != "jpeg_pipe"


def stated_rate_hz(container: av.container.InputContainer, stream: av.VideoStream) -> float | None:
    """Frames a second. Raw H.264 and H.265 may state it in their parameter sets (VUI timing); MJPEG never does."""
    rate = (stream.average_rate or stream.guessed_rate) if has_own_times(container) else stream.codec_context.framerate
    return float(rate) if rate else None


def new_decoder(codec: str, parameter_sets: bytes = b"") -> av.VideoCodecContext:
    """For coded frames that come in no container. `codec` is FFmpeg's name."""
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.extradata = parameter_sets or None
    _prepare(decoder)
    return decoder


def renewed_decoder(old: av.VideoCodecContext, key_frame: bytes, *, deblocking: bool) -> av.VideoCodecContext:
    """Another for the same stream. It learns any parameter sets that were sent only once from `key_frame`."""
    decoder = new_decoder(old.name, old.extradata or b"")
    if not deblocking:
        decoder.options["skip_loop_filter"] = "all"
    with suppress(av.FFmpegError):
        decoder.decode(av.Packet(key_frame))
    decoder.flush_buffers()
    return decoder


def _prepare(decoder: av.VideoCodecContext) -> None:
    decoder.thread_count = 1  # with threads it reports damage late or not at all
    decoder.options = {"max_pixels": str(MAX_PIXELS)}
    if decoder.name in _SIGNATURES:  # these mark no picture as corrupt, so they must fail instead
        decoder.options["err_detect"] = "explode"
