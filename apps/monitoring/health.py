"""Whether the belts are really being watched."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import redis
from django.db import Error, close_old_connections, connection

from apps.common import disks
from apps.common.engine.messages import gettext_noop, words
from apps.jobs.routines import valkey
from apps.monitoring import isolation
from apps.monitoring.models import Heartbeat

SILENT_AFTER_S = 12
ANSWER_WITHIN_S = 2  # leaves a second of the three that /healthz promises

# Without the live worker nothing is watched. Without the others, only their own work waits.
PART_FAULTS = {
    "live": gettext_noop("The live worker is not running, so new readings are not being assessed."),
    "errands": gettext_noop(
        "The errands worker is not running, so silent sensors go unnoticed and notifications wait."
    ),
    "streams": gettext_noop("The stream worker is not running, so cameras and PLCs are not being read."),
    "scheduler": gettext_noop(
        "The scheduler is not running, so silent sensors, retries and cameras are not being looked after."
    ),
    "jobs": gettext_noop("The job worker is not running, so imports, recordings and inspections are waiting."),
    "training": gettext_noop("The training worker is not running, so no new forecast models are trained."),
}


def beat(part: str, now_s: float) -> float:
    """Record that a part is alive. Gives the time since which it has been."""
    heartbeat, _ = Heartbeat.objects.get_or_create(part=part, defaults={"beat_s": now_s, "awake_s": now_s})
    if abs(now_s - heartbeat.beat_s) > SILENT_AFTER_S:
        heartbeat.awake_s = now_s
    if abs(now_s - heartbeat.beat_s) >= 1:
        heartbeat.beat_s = now_s
        heartbeat.save()
    return heartbeat.awake_s


class _ServerCheck:
    """Asks a server from a thread of its own. A paused server accepts a question, and no socket timeout ends the wait.

    Callers share the question under way, so a server that hangs holds one thread however often it is asked.
    """

    def __init__(self, ask: Callable[[], Any]) -> None:
        self._ask = ask
        self._thread = ThreadPoolExecutor(1, "probe")
        self._lock = threading.Lock()
        self._answer: Future[Any] | None = None
        self._deadline_s = 0.0

    def start(self) -> Callable[[], Any]:
        """Gives a function that waits for the answer, and raises TimeoutError if it is overdue."""
        with self._lock:
            if self._answer is None or self._answer.done():
                self._answer, self._deadline_s = self._thread.submit(self._ask), time.monotonic() + ANSWER_WITHIN_S
            answer, deadline_s = self._answer, self._deadline_s
        return lambda: answer.result(max(deadline_s - time.monotonic(), 0))


class _SteppingClock:
    """Just after the clock is set, a healthy part's last beat is still by the old time."""

    def __init__(self) -> None:
        self._offset_s = self._former_s = time.time() - time.monotonic()
        self._stepped_s = -math.inf

    def readings_s(self) -> list[float]:
        """The time now, and for a while after a step also what it would have been."""
        now_s, steady_s = time.time(), time.monotonic()
        if abs(now_s - steady_s - self._offset_s) > 1:
            self._former_s, self._stepped_s = self._offset_s, steady_s
        self._offset_s = now_s - steady_s
        return [now_s, steady_s + self._former_s] if steady_s - self._stepped_s < SILENT_AFTER_S else [now_s]


def _heartbeats() -> tuple[dict[str, float], dict[str, list[str]]]:
    """Each part's last beat, and the sections that the live cycle fails on."""
    return dict(Heartbeat.objects.values_list("part", "beat_s")), isolation.failed_sections(time.time())


def _heartbeats_on_probe() -> tuple[dict[str, float], dict[str, list[str]]]:
    close_old_connections()
    return _heartbeats()


_clock = _SteppingClock()
_broker_probe = _ServerCheck(lambda: valkey().ping())
_database_probe = _ServerCheck(_heartbeats_on_probe)


def faults(*, promptly: bool = False) -> dict[str, str]:
    """What is wrong, by part. Never raises. With `promptly` it does not wait for a database that hangs."""
    # Inside a transaction the database has just answered, and another connection would not see the same rows.
    heartbeats = _database_probe.start() if promptly and not connection.in_atomic_block else _heartbeats
    found = {}
    try:
        _broker_probe.start()()
    except (redis.RedisError, TimeoutError):
        found["broker"] = words("The message broker does not answer, so new readings are not being assessed.")
    try:
        beats, failed = heartbeats()
    except (Error, TimeoutError):
        return {"database": words("The database does not answer, so the belts are not being watched."), **found}
    nows_s = _clock.readings_s()
    silent = {
        part: words(fault)
        for part, fault in PART_FAULTS.items()
        if all(abs(now_s - beats.get(part, 0)) > SILENT_AFTER_S for now_s in nows_s)
    }
    if "scheduler" in silent:
        # These two only beat when the scheduler wakes them.
        silent = {part: fault for part, fault in silent.items() if part not in ("errands", "streams")}
    return (found or silent) | _storage_faults() | ({"sections": str(isolation.described(failed))} if failed else {})


def _storage_faults() -> dict[str, str]:
    if disks.is_nearly_full():
        return {"storage": words("The disk is nearly full, so imports and uploads are refused. Live alarms go on.")}
    return {}


def is_blind(found: dict[str, str]) -> bool:
    return bool(found.keys() & {"database", "broker", "live"})
