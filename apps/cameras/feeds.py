"""The one way from a camera's frames to readings, whether they are streamed, posted, replayed or drawn.

It loads OpenCV, so only workers import it.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial

from django.db import Error, connection

from apps.cameras import full_rate
from apps.cameras.calibrations import parse_camera, reference_of
from apps.cameras.engine.attention import CLOSE_FRAMES_S, Attention
from apps.cameras.engine.meter import Meter
from apps.cameras.engine.overlay import annotate
from apps.cameras.engine.reading import GaugeReading, GaugeStatus
from apps.cameras.latest_frame import LatestFrame, wanted_cameras
from apps.cameras.models import Calibration, Camera, CameraFault
from apps.cameras.surface_log import SurfaceLog, take_rows
from apps.common.engine.errors import InputError
from apps.common.engine.messages import words
from apps.imaging.engine.decoding import decode_picture
from apps.imaging.engine.encoding import to_jpeg
from apps.imaging.engine.frames import Unreadable, VideoFrame
from apps.imaging.engine.sampling import Need
from apps.plant.current import StoredPlant, current_plant
from apps.plant.engine.description import STOPPED_SHARE
from apps.plant.engine.levels import Levels, levels
from apps.readings.drills import store_drill
from apps.readings.engine.samples import CLOCK_TOLERANCE_S
from apps.readings.queries import newest
from apps.readings.store import store_readings

logger = logging.getLogger(__name__)

STORE_EVERY_S = 0.5  # a reading waits at most this long for others to share its statement
REFRESH_EVERY_S = 3.0  # how soon a new setting or calibration takes effect
PICTURE_EVERY_S, IDLE_PICTURE_EVERY_S = 1.0, 8.0  # while a page asks or the belt is near a level, and otherwise
MOST_WAITING = 100_000  # readings that are held while the database is away

Rows = list[tuple[int, float, float]]  # a sensor's id, epoch seconds and a value


class ReadingBuffer:
    """Readings of all the cameras in this process, stored together: one statement costs as much as five frames."""

    def __init__(self, store: Callable[[Rows], object]) -> None:
        self._store = store
        self._rows: Rows = []
        self._lock = threading.Lock()
        self._due_s = 0.0

    def add(self, rows: Rows) -> None:
        with self._lock:
            self._rows += rows

    def store(self, *, now: bool) -> None:
        with self._lock:
            if not self._rows or (time.monotonic() < self._due_s and not now):
                return
            rows, self._rows, self._due_s = self._rows, [], time.monotonic() + STORE_EVERY_S
        try:
            self._store(rows)
        except Error:
            with self._lock:
                self._rows = (rows + self._rows)[-MOST_WAITING:]
            raise


buffer = ReadingBuffer(lambda rows: store_readings(*zip(*rows, strict=True)))


def load_meter(calibration: Calibration) -> Meter:
    reference = decode_picture(reference_of(calibration), words("the reference frame"))
    return Meter(parse_camera(calibration.document), reference)


def show(latest_frame: LatestFrame, frame: VideoFrame, reading: GaugeReading, time_s: float, caption: str = "") -> None:
    picture = to_jpeg(annotate(frame, reading, caption))
    facts = {"status": reading.status, "deviation_mm": reading.deviation_mm, **asdict(reading.surface)}
    latest_frame.show(picture, time_s=time_s, shown_s=time.time(), **facts)


def refresh(feeds: Sequence["Feed"]) -> None:
    """Brings these up to date with their cameras' settings and belts, in a few queries however many they are."""
    cameras = Camera.objects.with_version().select_related("section").in_bulk([feed.camera_id for feed in feeds])
    stored = current_plant()
    sections = [camera.section_id for camera in cameras.values()]
    stopped, windows, wanted = _stopped(stored, sections), full_rate.windows(sections), wanted_cameras(cameras)
    for feed in feeds:
        feed.follow(camera := cameras.get(feed.camera_id), stored)
        if camera:
            feed.stopped, feed.wanted = camera.section_id in stopped, camera.pk in wanted
            feed.windows = windows.get(camera.section_id, [])


def record(feeds: Sequence["Feed"], *, now: bool, gather: int = 0) -> None:
    """Stores the changes of their faults, and hands what they saw of the belts' surfaces to the buffer."""
    if logs := [(feed.surfaces, feed.camera.section_id) for feed in feeds if feed.camera and feed.surfaces]:
        buffer.add(take_rows(logs, gather))
    for feed in feeds:
        feed.record_fault(now=now)


def _stopped(stored: StoredPlant, section_ids: list[int]) -> set[int]:
    """Only a fresh speed reading can say so. The camera's own word would excuse its frozen picture."""
    speeds = {}
    for section_id in set(section_ids) & set(codes := stored.codes("section")):
        conveyor, _ = stored.plant.section_by_code[codes[section_id]]
        speed = stored.plant.sensor("speed", conveyor.code)
        if speed and stored.plant.sensor_by_code[speed.code].kind == "speed":
            speeds[section_id] = stored.sensor_ids[speed.code], speed.stale_s, STOPPED_SHARE * conveyor.speed_mps
    latest = newest({sensor_id for sensor_id, _, _ in speeds.values()}) if speeds else {}
    return {
        section_id
        for section_id, (sensor_id, stale_s, least_mps) in speeds.items()
        if (last := latest.get(sensor_id)) and last.is_fresh(time.time(), stale_s) and abs(last.value) < least_mps
    }


class Feed:
    """Follows the camera's settings and calibration as they change. `camera` is None once it has been deleted.

    `prepare`, `take`, `need` and `fail` use no database, and may be called on another thread than the rest.
    """

    def __init__(self, camera_id: int, drill_id: int | None = None) -> None:
        self.camera_id, self.latest_frame = camera_id, LatestFrame(camera_id)
        self._is_drill = drill_id is not None
        self._buffer = buffer if drill_id is None else ReadingBuffer(partial(store_drill, drill_id))
        self.camera: Camera | None = None
        self.stopped = self.wanted = False
        self.windows: full_rate.Windows = []
        # Each is a string where there is none, which says why.
        self._calibration: Calibration | str = words("it is not calibrated")
        self._meter: Meter | str = self._calibration
        self._prepared: Calibration | str = self._calibration
        self._version: int | None = None
        self._sensor: tuple[int, Levels] | None = None  # its id, and its section's levels
        self._stored: StoredPlant | None = None
        self.surfaces, self._attention = SurfaceLog(), Attention(camera_id)
        self._fault: tuple[str, str] | None = None
        self._recorded: tuple[str, str] | None = None
        self._shown_status = ""
        self._refreshed_s = self._shown_s = self._recorded_s = -math.inf
        self.refresh()

    @property
    def is_prepared(self) -> bool:
        return self._calibration is self._prepared

    def prepare(self) -> None:
        """Loads a new calibration, which costs as much as measuring a hundred frames."""
        if (calibration := self._calibration) is not self._prepared:
            try:
                self._meter = calibration if isinstance(calibration, str) else load_meter(calibration)
            except InputError as error:
                self._meter = str(error)
            self._prepared = calibration

    def take(
        self, frame: VideoFrame | Unreadable, time_s: float, look_back: Callable[[], Iterable[VideoFrame]] = tuple
    ) -> GaugeReading:
        """Measure a frame that was taken at `time_s`, in epoch seconds. `tick` or `flush` stores the result.

        `look_back` gives the frames that were passed over before it. They are measured if they may hold a kick.
        """
        self.prepare()
        meter, sensor, rows = self._meter, self._sensor, []
        if isinstance(meter, str) or sensor is None:
            reason = meter if isinstance(meter, str) and sensor else words("its section has no sensor")
            reading = GaugeReading(None, GaugeStatus.UNCALIBRATED, reason)
        else:
            timed = replace(frame, time_s=time_s) if isinstance(frame, VideoFrame) and frame.time_s is None else frame
            calm = not (self._attention.is_near(time_s) or self._attention.is_urgent(time_s))
            reading, (sensor_id, own_levels) = meter.read(timed, stopped=self.stopped, calm=calm), sensor
            seen = [(time_s, reading)]
            if reading.status == GaugeStatus.FROZEN:
                self._attention.note_frozen(time_s)
            elif meter.stillness.is_live:
                self._attention.note_live(time_s)
            elif meter.stillness.has_moved:
                self._attention.note_moved(time_s)
            if self._attention.note(time_s, reading.deviation_mm, own_levels) and isinstance(timed, VideoFrame):
                # Only a sensor's newest reading counts as live, so these must be stored before this one.
                shift_s = time_s - (timed.time_s or 0)
                seen[:0] = [((old.time_s or 0) + shift_s, meter.read(old, stopped=self.stopped)) for old in look_back()]
            rows = [(sensor_id, round(at_s, 3), round(mm, 2)) for at_s, r in seen if (mm := r.deviation_mm) is not None]
        # A replayed frame says nothing about the camera.
        self._fault = None if self._is_drill else (reading.status, reading.reason)
        # The picture goes first, so that it is there when the reading raises an alarm.
        if isinstance(frame, VideoFrame) and self._picture_is_due(reading, time_s):
            show(self.latest_frame, frame, reading, time_s, "DRILL" if self._is_drill else "")
            self._shown_s, self._shown_status = time_s, reading.status
        self._buffer.add(rows)
        if not self._is_drill:
            self.surfaces.add(reading.surface, time_s)
        return reading

    def need(self, now_s: float) -> Need:
        """How many of the camera's frames are worth decoding now. A belt that stands has no kicks."""
        if not self.stopped:
            if self._attention.is_urgent(now_s) or any(start_s <= now_s <= end_s for start_s, end_s in self.windows):
                return Need.URGENT
            if self._attention.is_near(now_s):
                return Need.FULL if self._attention.last_was_near else Need.WATCHED
            if self._attention.is_checking and self.camera and self.camera.rate_hz * CLOSE_FRAMES_S > 1:
                return Need.FULL if self._attention.is_check_late(now_s) else Need.WATCHED
        return Need.WATCHED if self.wanted else Need.CALM

    def fail(self, reason: str) -> None:
        self._fault = (CameraFault.OFFLINE, reason)

    def tick(self) -> None:
        """Call it often. It stores what is due, and outlasts a database that is away."""
        try:
            self._write(now=False)
            if time.monotonic() - self._refreshed_s > REFRESH_EVERY_S:
                self.refresh()
        except Error as error:
            logger.warning("camera %s cannot reach the database: %s", self.camera, str(error).splitlines()[0])
            connection.close()

    def flush(self) -> None:
        self._write(now=True)

    def refresh(self) -> None:
        self._refreshed_s = time.monotonic()
        refresh([self])

    def follow(self, camera: Camera | None, stored: StoredPlant) -> None:
        has_moved = not (camera and self.camera and camera.section_id == self.camera.section_id)
        self.camera = camera
        if camera is None or (code := stored.codes("section").get(camera.section_id)) is None:
            self._sensor = None
            return
        if has_moved or stored is not self._stored:
            self._stored, sensor_id = stored, stored.sensor_id("deviation", code)
            self._sensor = (sensor_id, levels(*stored.plant.section_by_code[code])) if sensor_id else None
        version = getattr(camera, "version", None)
        if version is None or version != self._version:
            try:
                self._calibration = camera.calibration_in_force()
            except InputError as error:
                self._calibration = str(error)
            self._version = version

    def record_fault(self, *, now: bool) -> None:
        fault = self._fault
        if fault and fault != self._recorded and self.camera and (now or time.monotonic() - self._recorded_s > 1):
            self._recorded_s = time.monotonic()
            CameraFault.record(self.camera_id, *fault)
            self._recorded = fault

    def _picture_is_due(self, reading: GaugeReading, time_s: float) -> bool:
        notable = reading.status != self._shown_status or self._attention.is_near(time_s)
        every_s = 0.95 * PICTURE_EVERY_S if self.wanted or notable else IDLE_PICTURE_EVERY_S
        clock_went_back = self._shown_s > time.time() + CLOCK_TOLERANCE_S
        return clock_went_back or time_s - self._shown_s >= every_s

    def _write(self, *, now: bool) -> None:
        record([self], now=now)
        self._buffer.store(now=now)
