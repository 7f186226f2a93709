"""Reads a group of live cameras. It loads OpenCV, so only workers import it.

Each camera has a thread, which never touches the database. One more thread stores all their readings, and one follows
their settings.
"""

import contextlib
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing

from django.db import Error, connection
from django.utils import timezone
from django.utils.translation import gettext_noop

from apps.cameras import feeds, groups
from apps.cameras.models import CameraWorkload
from apps.common.engine.errors import InputError
from apps.imaging.engine.links import CameraAddress
from apps.imaging.engine.sampling import Need, Pace, turns
from apps.imaging.engine.stream_faults import LoginRefused
from apps.imaging.engine.streams import live_frames

logger = logging.getLogger(__name__)

RETRY_S = (0.5, 1, 2, 4, 8)  # the pause after each failure in a row; the last one repeats
LOGIN_RETRY_S = 60  # many cameras lock an account that keeps sending a wrong password
UPKEEP_EVERY_S = 1.0
WORKLOAD_EVERY_S = 10
STOP_WITHIN_S = 0.5
LOADING_GIVES_WAY_S = 10  # to the frames of cameras that are being read
GATHERED = 8  # values of a belt's surface before its section is given their sensors: by then each kind has come
MOST_AT_ONCE = 4  # a quarter of the work holds the GIL

_INTERNAL = gettext_noop("an internal fault stopped its reading: the cause is in the server's log")


def watch_group(group: int, ended: threading.Event, niceness: int = 0) -> None:
    """Until `ended` is set, or the group has no camera left to watch."""
    watchers: dict[int, Watcher] = {}
    storing = threading.Thread(target=_keep_storing, args=[ended])
    storing.start()
    try:
        while not ended.is_set():
            with _outlasting_the_database():
                members = groups.members()
                if not (wanted := members.get(group)):
                    break
                turns.at_once = min(max((os.cpu_count() or 1) // len(members), 1), MOST_AT_ONCE)
                feeds.refresh([watcher.feed for watcher in watchers.values()])
                watchers = {pk: watcher for pk, watcher in watchers.items() if watcher.is_alive()}
                new = {pk: Watcher(feeds.Feed(pk), ended, niceness) for pk in wanted - set(watchers)}
                for watcher in new.values():
                    watcher.start()
                watchers |= new
                _record(list(watchers.values()))
            ended.wait(UPKEEP_EVERY_S)
    finally:
        ended.set()
        deadline_s = time.monotonic() + STOP_WITHIN_S
        for watcher in watchers.values():
            watcher.join(max(deadline_s - time.monotonic(), 0))
        storing.join()


def _keep_storing(ended: threading.Event) -> None:
    try:
        while not ended.is_set():
            # All groups store at the same moments, so that one live cycle takes in the readings of several.
            ended.wait(feeds.STORE_EVERY_S - time.monotonic() % feeds.STORE_EVERY_S)
            with _outlasting_the_database():
                feeds.buffer.store(now=True)
    finally:
        ended.set()  # after a fault, the streams worker starts the group afresh
        connection.close()


def _record(watchers: list["Watcher"]) -> None:
    feeds.record([watcher.feed for watcher in watchers if watcher.settings()], now=True, gather=GATHERED)
    if rows := [watcher.workloads.pop() for watcher in watchers if watcher.workloads and watcher.settings()]:
        names = [field.name for field in CameraWorkload._meta.fields if not field.primary_key]
        CameraWorkload.objects.bulk_create(rows, update_conflicts=True, unique_fields=["camera"], update_fields=names)


@contextlib.contextmanager
def _outlasting_the_database() -> Iterator[None]:
    try:
        yield
    except Error as error:
        logger.warning("cameras cannot reach the database: %s", str(error).partition("\n")[0])
        connection.close()


class Watcher(threading.Thread):
    """Reads one camera for as long as it is watched, and connects again whenever it fails or its settings change."""

    def __init__(self, feed: feeds.Feed, ended: threading.Event, niceness: int) -> None:
        super().__init__(daemon=True)
        self.feed, self._ended, self._niceness = feed, ended, niceness
        self.workloads: list[CameraWorkload] = []  # the latest, until it has been stored
        self._failures = 0

    def settings(self) -> tuple[CameraAddress, float] | None:
        camera = self.feed.camera
        return (camera.link, camera.rate_hz) if camera and camera.is_watched and not self._ended.is_set() else None

    def run(self) -> None:
        # Linux gives each thread its own priority. Those that store must keep theirs, since they hold row locks.
        if sys.platform == "linux":
            os.nice(self._niceness)
        while settings := self.settings():
            try:
                if not self.feed.is_prepared:
                    self._prepare()
                self._read(settings)
            except InputError as error:
                self._pause(settings, error)
            except Exception:
                if not self._failures:
                    logger.exception("camera %s failed", self.feed.camera)
                self._pause(settings, InputError(_INTERNAL))

    def _prepare(self) -> None:
        """At a start, a group loads all its calibrations before it connects, or the first cameras would fall behind."""
        with turns.take(time.monotonic() + LOADING_GIVES_WAY_S, math.inf):
            self.feed.prepare()
        with turns.take(time.monotonic() + LOADING_GIVES_WAY_S, math.inf):
            pass  # this turn comes after those of the others that were waiting to load

    def _read(self, settings: tuple[CameraAddress, float]) -> None:
        pace = Pace(Need.CALM)
        tally = _Tally(pace)
        with closing(live_frames(*settings, pace)) as arrivals:
            for arrival in arrivals:
                if arrival:
                    self._failures = 0
                    self.feed.take(arrival.frame, time.time() - arrival.age_s, arrival.look_back)
                # By the time of the frames, which on a busy server are behind the clock.
                behind_s = time.monotonic() - pace.newest_s if pace.received else 0
                pace.need = self.feed.need(time.time() - behind_s)
                if workload := tally.note(self.feed.camera_id):
                    self.workloads[:] = [workload]
                if self.settings() != settings:
                    return

    def _pause(self, settings: tuple[CameraAddress, float], error: InputError) -> None:
        self.feed.fail(str(error))
        refused_again = self._failures > 0 and isinstance(error, LoginRefused)
        pause_s = LOGIN_RETRY_S if refused_again else RETRY_S[min(self._failures, len(RETRY_S) - 1)]
        self._failures, retry_s = self._failures + 1, time.monotonic() + pause_s
        while time.monotonic() < retry_s and self.settings() == settings:
            time.sleep(0.25)


class _Tally:
    """What a camera costs its own thread, and in how many seconds it fell behind."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._start()

    def _start(self) -> None:
        self._start_s, self._used_s, self._received = time.monotonic(), time.thread_time(), self._pace.received
        self._newest_s = self._pace.newest_s
        self._full: set[int] = set()
        self._behind: set[int] = set()

    def note(self, camera_id: int) -> CameraWorkload | None:
        """Call it often. It gives a summary every WORKLOAD_EVERY_S."""
        pace, spent_s = self._pace, time.monotonic() - self._start_s
        if pace.need >= Need.FULL:
            self._full.add(int(spent_s))
        if pace.missed_s >= self._start_s:
            self._behind.add(int(pace.missed_s - self._start_s))
        if spent_s < WORKLOAD_EVERY_S:
            return None
        # By the frames' own times, since a reader that is behind takes them in bursts.
        sent_s = pace.newest_s - self._newest_s if pace.newest_s > self._newest_s else spent_s
        workload = CameraWorkload(
            camera_id=camera_id,
            measured_at=timezone.now(),
            core_share=(time.thread_time() - self._used_s) / spent_s,
            full_rate_share=min(len(self._full) / spent_s, 1),
            behind_share=min(len(self._behind) / spent_s, 1),
            sent_hz=(pace.received - self._received) / sent_s,
            key_every_s=pace.key_every_s,
            height_px=pace.height_px,
        )
        self._start()
        return workload
