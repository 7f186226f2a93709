"""Measures uploaded recordings.

It loads OpenCV, so only workers import it.
"""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db import transaction

from apps.cameras import feeds
from apps.cameras.engine.reading import NAMES, GaugeReading, GaugeStatus
from apps.cameras.latest_frame import LatestFrame
from apps.cameras.models import Recording
from apps.cameras.surface_log import SurfaceLog, take_rows
from apps.common.engine.errors import InputError
from apps.common.engine.messages import gettext_noop, translated, words
from apps.imaging.engine.frames import Unreadable, VideoFrame
from apps.imaging.engine.sources import FrameSource, open_file
from apps.imports import steps
from apps.jobs.running import Progress, Stopped
from apps.readings import drills
from apps.readings.models.imports import Import
from apps.readings.store import store_readings
from apps.readings.withdrawal import finish_import

STORE_EVERY = 2000  # readings in one statement
_NO_RATE = gettext_noop("it does not say how many frames a second it has. Upload it again, and give its frame rate")
_FUTURE = gettext_noop("from this start it would end in the future: check the start, and its time zone")


def measure_recording(progress: Progress, recording_id: int, rate_hz: float | None = None) -> dict[str, Any]:
    recording = Recording.objects.filter(pk=recording_id).select_related("camera").first()
    if recording is None or not recording.file:
        raise InputError(words("the recording has been deleted"))
    statuses: Counter[str] = Counter()
    try:
        with recording.file.open() as file, open_file(file, recording.name, rate_hz) as source:
            if source.is_video and not source.rate_hz:
                raise InputError(words("{name}: {reason}", name=recording.name, reason=words(_NO_RATE)))
            play = _replay if recording.start is None else _as_history
            for done, reading in enumerate(play(recording, source, progress), 1):
                statuses[reading.status] += 1
                if reading.status == GaugeStatus.RESIZED and done == 1 and source.is_video:
                    raise InputError(words("{name}: {reason}", name=recording.name, reason=translated(reading.reason)))
                progress(done / (source.count or 2 * done), words("{done:,} frames measured", done=done))
        if not statuses[GaugeStatus.OK]:
            raise InputError(
                words(
                    "{name}: no frame gave a reading. In the last, {reason}",
                    name=recording.name,
                    reason=translated(reading.reason),
                )
            )
    except InputError:
        recording.file.delete(save=False)
        recording.save(update_fields=["file"])
        raise
    recording.file.delete(save=False)
    recording.save(update_fields=["file"])
    return {"frames": dict(statuses), "message": _summary(statuses)}


def _summary(statuses: Counter[str]) -> str:
    read = words(
        "{statuses:,} of {total:,} frames gave a reading", statuses=statuses[GaugeStatus.OK], total=statuses.total()
    )
    unread = [
        words("{count:,} {status}", count=count, status=words(NAMES[GaugeStatus(status)]))
        for status, count in statuses.items()
        if status != GaugeStatus.OK
    ]
    return words("{read} ({unread})", read=read, unread=unread) if unread else read


def _timed(source: FrameSource, interval_s: float) -> Iterator[tuple[float, VideoFrame | Unreadable]]:
    """Seconds from the first frame. They always grow, even where a recorder has joined clips that each start at 0."""
    step_s = 1 / source.rate_hz if source.rate_hz else interval_s
    offset_s, previous_s = -step_s, None
    for frame in source:
        time_s = frame.time_s if isinstance(frame, VideoFrame) else None
        if time_s is not None and previous_s is not None and time_s > previous_s:
            offset_s += time_s - previous_s
        else:
            offset_s += step_s
        previous_s = time_s
        yield offset_s, frame


def _replay(recording: Recording, source: FrameSource, progress: Progress) -> Iterator[GaugeReading]:
    """As a drill, which raises alarms that are marked as such and leaves the sensor's own readings alone."""
    drill = recording.readings = recording.readings or drills.begin(recording.name, recording.uploaded_by)
    recording.save(update_fields=["readings"])
    try:
        yield from _in_real_time(
            feeds.Feed(recording.camera_id, drill.pk), _timed(source, recording.interval_s), source.count, progress
        )
    finally:
        Import.objects.filter(pk=drill.pk, spans={}, undone_by="").delete()


def _in_real_time(
    feed: feeds.Feed, frames: Iterator[tuple[float, VideoFrame | Unreadable]], count: int | None, progress: Progress
) -> Iterator[GaugeReading]:
    start_s, fraction = time.time(), 0.0
    for done, (offset_s, frame) in enumerate(frames):
        # A worker that cannot keep up slows the replay down, rather than let its readings go stale.
        start_s = max(start_s, time.time() - offset_s - 1)
        while (wait_s := start_s + offset_s - time.time()) > 0:
            time.sleep(min(wait_s, 0.25))
            feed.tick()
            progress(fraction, words("{done:,} frames measured", done=done))
        yield feed.take(frame, start_s + offset_s)
        feed.tick()
        fraction = (done + 1) / (count or 2 * (done + 1))
    feed.flush()


def _as_history(recording: Recording, source: FrameSource, progress: Progress) -> Iterator[GaugeReading]:
    """The readings belong to an import, so that a recording with a wrong start can be undone."""
    camera, latest_frame = recording.camera, LatestFrame(recording.camera_id)
    sensor = camera.section.sensor
    if sensor is None or recording.start is None:
        raise InputError(words("the section of camera {camera} has no deviation sensor", camera=camera))
    meter, start_s = feeds.load_meter(camera.calibration_in_force()), recording.start.timestamp()
    latest_s = time.time()
    if start_s + ((source.count or 1) - 1) / (source.rate_hz or 1 / recording.interval_s) > latest_s:
        raise InputError(words("{name}: {reason}", name=recording.name, reason=words(_FUTURE)))
    rows: feeds.Rows = []
    surfaces = SurfaceLog()

    def store() -> None:
        _store(recording, rows + take_rows([(surfaces, camera.section_id)]))
        rows.clear()

    last: tuple[VideoFrame, GaugeReading, float] | None = None
    try:
        for offset_s, frame in _timed(source, recording.interval_s):
            if start_s + offset_s > latest_s:
                # Only now does a file that states no length show that all its times are wrong.
                rows, surfaces = [], SurfaceLog()
                if recording.readings:
                    steps.undo(recording.readings.pk, recording.uploaded_by)
                raise InputError(words("{name}: {reason}", name=recording.name, reason=words(_FUTURE)))
            reading = meter.read(frame)
            if reading.deviation_mm is not None and isinstance(frame, VideoFrame):
                rows.append((sensor.pk, round(start_s + offset_s, 3), round(reading.deviation_mm, 2)))
                surfaces.add(reading.surface, start_s + offset_s)
                last = frame, reading, start_s + offset_s
            if len(rows) >= STORE_EVERY:
                store()
            yield reading
    except (InputError, Stopped):
        store()
        raise
    store()
    if recording.readings:
        finish_import(recording.readings)
    if last and not camera.is_watched and last[2] > (latest_frame.facts() or {"time_s": 0})["time_s"]:
        feeds.show(latest_frame, *last)


@transaction.atomic
def _store(recording: Recording, rows: feeds.Rows) -> None:
    if not rows:
        return
    if recording.readings is None:
        stage = Import.Stage.IMPORTED
        recording.readings = Import.objects.create(name=recording.name, created_by=recording.uploaded_by, stage=stage)
        recording.save(update_fields=["readings"])
    record = Import.objects.select_for_update().get(pk=recording.readings.pk)
    if record.stage != Import.Stage.IMPORTED:
        raise InputError(words("its readings have been undone"))
    sensor_ids, times_s, values = zip(*rows, strict=True)
    added, spans = store_readings(sensor_ids, times_s, values, import_id=record.pk).added, dict(record.spans)
    for sensor_id, time_s, _ in rows:
        first_s, last_s = spans.get(str(sensor_id), (time_s, time_s))
        spans[str(sensor_id)] = [first_s, max(last_s, time_s)]
    record.set(stored=record.stored + added, spans=spans)
    recording.readings = record
