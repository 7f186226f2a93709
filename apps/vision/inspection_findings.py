"""The stretches that robots have found, for `monitoring` to raise as alarms."""

from collections.abc import Collection

from apps.common.engine.findings import Finding
from apps.vision.models.inspections import Stretch

KINDS = ("inspection",)


def findings(active: Collection[tuple[str, str]], now_s: float) -> list[Finding]:
    standing = Stretch.objects.filter(standing=True).select_related("inspection__conveyor", "picture")
    newest_last = standing.order_by("inspection__started_at", "id")
    return list({stretch.subject: _finding(stretch) for stretch in newest_last}.values())


def _finding(stretch: Stretch) -> Finding:
    run, start, end = stretch.inspection, f"{stretch.start_m:,.0f}", f"{stretch.end_m:,.0f}"
    place = f"at {start} m" if start == end else f"from {start} to {end} m"
    return Finding(
        kind=KINDS[0],
        subject_type="conveyor",
        subject=stretch.subject,
        # A robot sees each place for a moment, so this is work for maintenance and no proof of a lasting breach.
        severity="warning",
        message=(
            f"{run.conveyor}: the robot found the belt up to {abs(stretch.worst_mm):.0f} mm {stretch.side} {place}, "
            f"beyond the limit of {stretch.limit_mm:g} mm."
        ),
        advice=f"Check the idlers just before {stretch.onset_m:,.0f} m, where the belt leaves the centre.",
        conveyor=run.conveyor.code,
        details={"url": run.get_absolute_url(), "start_m": stretch.start_m, "end_m": stretch.end_m},
        picture=stretch.picture.annotated if stretch.picture else "",
        off_delay_s=0,
    )
