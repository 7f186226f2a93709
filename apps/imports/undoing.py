"""Removes the readings that one import brought, and no others."""

from collections.abc import Callable, Iterator
from datetime import datetime

import numpy as np
from django.db import transaction
from django.db.models import F, Q

from apps.common.engine.messages import words
from apps.jobs.locks import exclusively
from apps.jobs.models import Job
from apps.readings import overlaps, removal, rollups
from apps.readings.engine.columns import US
from apps.readings.engine.series import ROLLUP_WIDTHS_S
from apps.readings.models.imports import DrillReading, HoldTime, Import, readings_removed
from apps.readings.models.readings import LatestReading, SensorFault
from apps.readings.series import summaries
from apps.readings.store import reset_latest

_WIDEST_S = ROLLUP_WIDTHS_S[-1]


def undo(progress: Callable[[float, str], None], import_id: int) -> None:
    """The job: removes an import's readings, and what was made from them."""
    record = Import.objects.get(pk=import_id)
    with exclusively(record.lock_name, wait=True):
        record.refresh_from_db()
        try:
            if record.drill:
                DrillReading.objects.filter(drill=record).delete()
            else:
                _remove_readings(record, progress)
        finally:
            # Also when it is stopped half way, since some readings are gone then.
            with transaction.atomic():
                readings_removed.send(Import, record=record)
        sensor_ids = [int(key) for key in record.spans]
        with transaction.atomic():
            HoldTime.objects.filter(import_id=record.pk).delete()
            SensorFault.objects.filter(import_id=record.pk).delete()
            record.set(stage=Import.Stage.UNDONE, spans={}, stored=0)
        for sensor_id in sensor_ids:
            _reset_imported(sensor_id)


def undone_since(moment: datetime) -> bool:
    """Whether readings may have been removed since then. Long work on history asks before it keeps its result."""
    jobs = Job.objects.filter(function=f"{__name__}.undo")
    return jobs.filter(Q(state=Job.State.RUNNING) | Q(finished_at__gt=moment)).exists()


def _remove_readings(record: Import, progress: Callable[[float, str], None]) -> None:
    for key in record.spans:
        overlaps.discard_set_aside(int(key), record.pk)
    total = record.stored or 1
    for key, (first_s, last_s) in record.spans.items():
        for start_s, end_s in _steps(int(key), first_s, last_s):
            _remove(record, int(key), start_s, end_s)
            progress(1 - record.stored / total, words("{stored:,} readings left to remove", stored=record.stored))


def _steps(sensor_id: int, first_s: float, last_s: float) -> Iterator[tuple[int, int]]:
    """Stretches of about equal work, however sparse or dense the readings are."""
    buckets = summaries([sensor_id], np.arange(first_s // _WIDEST_S, last_s // _WIDEST_S + 2) * _WIDEST_S)[sensor_id]
    start_s, readings = int(first_s // _WIDEST_S * _WIDEST_S), 0
    for bucket_s, count in zip(buckets.time_s.astype(int).tolist(), buckets.count.tolist(), strict=True):
        if readings >= removal.STEP_READINGS:
            yield start_s, bucket_s
            start_s, readings = bucket_s, 0
        readings += count
    yield start_s, int(last_s // _WIDEST_S + 1) * _WIDEST_S


@transaction.atomic
def _remove(record: Import, sensor_id: int, start_s: int, end_s: int) -> None:
    if removed := removal.remove(sensor_id, start_s * US, end_s * US - 1, record.pk):
        overlaps.uncover(sensor_id, start_s, end_s)
        rollups.rebuild(sensor_id, start_s, end_s)
        record.set(stored=max(record.stored - removed, 0))
        reset_latest(sensor_id)


@transaction.atomic
def _reset_imported(sensor_id: int) -> None:
    """From the other imports' spans, since a search of the readings could run through years of live ones."""
    head = LatestReading.objects.filter(pk=sensor_id)
    # Locked first: an import that stores meanwhile has then either written its span, or will move the head after this.
    if head.select_for_update().exclude(imported_s=None).exists():
        spans = Import.objects.filter(spans__has_key=str(sensor_id), drill=False).values_list("spans", flat=True)
        imported_s = max((span[str(sensor_id)][1] for span in spans), default=None)
        head.update(imported_s=imported_s, rewrites=F("rewrites") + 1)
