"""Whether the belts are really being watched."""

import contextlib
import shutil
import time

import redis
from django.conf import settings
from django.db import Error

from apps.jobs.routines import valkey
from apps.monitoring.models.live import Heartbeat

SILENT_AFTER_S = 12
LOW_DISK_BYTES = 100_000_000

# Without the live worker nothing is watched. Without the others, only their own work waits.
PART_FAULTS = {
    "live": "The live worker is not running, so new readings are not being assessed.",
    "errands": "The errands worker is not running, so silent sensors go unnoticed and notifications wait.",
    "streams": "The stream worker is not running, so cameras and PLCs are not being read.",
    "scheduler": "The scheduler is not running, so silent sensors, retries and cameras are not being looked after.",
    "jobs": "The job worker is not running, so imports, recordings and inspections are waiting.",
    "training": "The training worker is not running, so no new forecast models are trained.",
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


def faults() -> dict[str, str]:
    """What is wrong, by part. Never raises."""
    found = {}
    try:
        valkey().ping()
    except redis.RedisError:
        found["broker"] = "The message broker does not answer, so new readings are not being assessed."
    try:
        beats = dict(Heartbeat.objects.values_list("part", "beat_s"))
    except Error:
        return {"database": "The database does not answer, so the belts are not being watched.", **found}
    now_s = time.time()
    silent = {part: fault for part, fault in PART_FAULTS.items() if abs(now_s - beats.get(part, 0)) > SILENT_AFTER_S}
    if "scheduler" in silent:
        # These two only beat when the scheduler wakes them.
        silent = {part: fault for part, fault in silent.items() if part not in ("errands", "streams")}
    return (found or silent) | _storage_faults()


def _storage_faults() -> dict[str, str]:
    with contextlib.suppress(OSError):
        if shutil.disk_usage(settings.MEDIA_ROOT).free < LOW_DISK_BYTES:
            return {
                "storage": "The disk for pictures is almost full, so alarms may have no picture and uploads may fail."
            }
    return {}


def is_blind(found: dict[str, str]) -> bool:
    return bool(found.keys() & {"database", "broker", "live"})
