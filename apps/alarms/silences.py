"""Shelving, and taking things out of service."""

from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from apps.alarms import journal
from apps.alarms.models.alarms import Alarm, Event, Severity, Silence
from apps.alarms.serializers import RELATED
from apps.common.engine.errors import InputError
from apps.plant.current import current_plant

LONGEST_SHELF_MIN = 24 * 60


def in_force(now: datetime) -> list[Silence]:
    return list(Silence.objects.filter(until__gt=now).order_by("-until"))


def covering(alarm: Alarm, candidates: list[Silence]) -> Silence | None:
    return next((silence for silence in candidates if _covers(silence, alarm)), None)


def out_of_service(now: datetime) -> set[tuple[str, str]]:
    """The type and code of each thing that is."""
    rows = Silence.objects.filter(until__gt=now, mode=Silence.Mode.OUT_OF_SERVICE)
    return set(rows.values_list("subject_type", "subject"))


def shelve(alarm: Alarm, minutes: float, reason: str, *, by: str) -> Silence:
    now = timezone.now()
    shelf = Silence(mode=Silence.Mode.SHELVED, kind=alarm.kind, subject_type=alarm.subject_type, subject=alarm.subject)
    shelf.up_to, shelf.until = alarm.severity, now + timedelta(minutes=minutes)
    return _start(shelf, reason, by, now)


def take_out_of_service(subject_type: str, code: str, reason: str, *, by: str) -> Silence:
    stored = current_plant()
    known = {"conveyor": stored.conveyor_ids, "section": stored.section_ids, "sensor": stored.sensor_ids}
    if code not in known[subject_type]:
        raise InputError(f"There is no {subject_type} {code}.")
    silence = Silence(mode=Silence.Mode.OUT_OF_SERVICE, subject_type=subject_type, subject=code)
    return _start(silence, reason, by, timezone.now())


def end(silence: Silence, *, by: str) -> None:
    now = timezone.now()
    with journal.writing(now) as book:
        Silence.objects.filter(pk=silence.pk, until__gt=now).update(until=now, ended_by=by)
        _apply(book, by)


def expire(now: datetime) -> None:
    if Alarm.objects.filter(active=True, silence__until__lte=now).exists():
        with journal.writing(now) as book:
            _apply(book, "")


def _start(silence: Silence, reason: str, by: str, now: datetime) -> Silence:
    with journal.writing(now) as book:
        same = Q(mode=silence.mode, kind=silence.kind, subject_type=silence.subject_type, subject=silence.subject)
        Silence.objects.filter(same, until__gt=now).update(until=now, ended_by=by)
        silence.reason, silence.started_by, silence.started_at = reason, by, now
        silence.save()
        _apply(book, by)
    return silence


def _apply(book: journal.Journal, by: str) -> None:
    candidates = in_force(book.now)
    for alarm in Alarm.objects.filter(active=True).select_related(*RELATED):
        silence = covering(alarm, candidates)
        if silence == alarm.silence:
            continue
        alarm.silence = silence
        if silence:
            book.record(alarm, Event.Type.SILENCED, by=by, note=f"{silence.get_mode_display()}: {silence.reason}")
        else:
            alarm.ask_again(book.now)
            book.record(alarm, Event.Type.UNSILENCED, notify=True, by=by)


def _covers(silence: Silence, alarm: Alarm) -> bool:
    if silence.mode == Silence.Mode.SHELVED:
        return (silence.kind, silence.subject) == alarm.key and silence.up_to in (alarm.severity, Severity.CRITICAL)
    if len(alarm.conveyor_ids) > 1:
        return False  # what is out of service must not hide the others
    places = {
        "conveyor": alarm.conveyor and alarm.conveyor.code,
        "section": alarm.section and alarm.section.code,
        alarm.subject_type: alarm.subject,
    }
    return places.get(silence.subject_type) == silence.subject
