"""Giving a section its sensor, and noting that a sensor counts differently from now on."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from apps.jobs.locks import lock_until_commit
from apps.jobs.routines import wake
from apps.plant.models import Section, Sensor


def give_sensor(section: Section) -> None:
    if not Sensor.objects.filter(section=section, kind="deviation").exists():
        Sensor.objects.create(code=_free_code(section, "deviation"), section=section)


@transaction.atomic
def give_camera_sensors(wanted: Iterable[tuple[int, str]]) -> None:
    """A sensor of each kind for each section's id, unless it has one, even a retired one.

    It reports as often as the camera does, up to once a second.
    """
    lock_until_commit("plant")
    for section_id, kind in wanted:
        section = Section.objects.filter(pk=section_id).first()
        if section and not section.sensors.filter(kind=kind).exists():
            period_s = max(section.sensor.period_s if section.sensor else 1, 1)
            Sensor.objects.create(code=_free_code(section, kind), kind=kind, section=section, period_s=period_s)


def _free_code(section: Section, kind: str) -> str:
    code = f"{section.code[:45]}-{kind.replace('_', '-')}"
    return f"{code}-{section.pk}" if Sensor.objects.filter(code__iexact=code).exists() else code


def note_calibration(sensor_id: int) -> None:
    """Its sign, scale, unit or zero has changed, so its earlier readings no longer guide advice or diagnosis."""
    Sensor.objects.filter(pk=sensor_id).update(calibrated_at=timezone.now())
    wake("monitoring.cycle", "live")
