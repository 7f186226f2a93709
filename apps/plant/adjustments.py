"""Recording that an idler frame was adjusted."""

from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone

from apps.common.engine.errors import InputError
from apps.jobs.locks import lock_until_commit
from apps.jobs.routines import wake
from apps.plant.current import current_plant
from apps.plant.models import FrameSetting, Section

EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)


@transaction.atomic
def record_adjustment(
    section: Section,
    *,
    elevation_deg: float,
    trough_deg: float | None = None,
    tilt_deg: float | None = None,
    set_at: datetime | None = None,
    note: str = "",
    by: str,
) -> FrameSetting:
    """Angles that are not given stay as they are."""
    lock_until_commit("plant")
    stored = current_plant()
    present = stored.plant.section_by_code[section.code][1].frame
    setting = FrameSetting(
        section=section,
        elevation_deg=elevation_deg,
        trough_deg=present.trough_deg if trough_deg is None else trough_deg,
        tilt_deg=present.tilt_deg if tilt_deg is None else tilt_deg,
        set_at=set_at or timezone.now(),
        set_by=by,
        note=note,
    )
    _check_offered("elevation", setting.elevation_deg, present.elevation_deg, section.elevations_deg)
    _check_offered("trough", setting.trough_deg, present.trough_deg, section.troughs_deg)
    if all(getattr(setting, name) == angle for name, angle in present):
        raise InputError(f"The frame of {section.code} is already at {setting}.")
    last = stored.frame_settings.get(section.code)
    if set_at and last and EARLIEST < set_at <= last.set_at and section.code not in stored.adjusted_s:
        # The first setting stands for all earlier time, so its own time may give way.
        last = section.frame_settings.get()
        last.set_at = set_at - timedelta(seconds=1)
        last.save()
    if set_at and (set_at > timezone.now() or (last and set_at <= last.set_at)):
        raise InputError("The time of an adjustment must lie between the previous one and now.")
    if last and setting.set_at < last.set_at:
        setting.set_at = last.set_at  # the clock was set back, and the newest setting must still sort last
    setting.save()
    wake("monitoring.cycle", "live")
    return setting


def _check_offered(name: str, wanted_deg: float, present_deg: float, offered_deg: list[float]) -> None:
    if offered_deg and wanted_deg not in (present_deg, *offered_deg):
        choices = ", ".join(f"{angle:g}°" for angle in offered_deg)
        raise InputError(f"This frame has no {name} of {wanted_deg:g}°. It has {choices}.")
