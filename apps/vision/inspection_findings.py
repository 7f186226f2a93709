"""The stretches that robots have found, for `monitoring` to raise as alarms."""

from collections import defaultdict
from collections.abc import Collection

from apps.common.engine.findings import Finding
from apps.vision.models.inspections import Stretch

KIND = "inspection"
KINDS = (KIND,)


def findings(active: Collection[tuple[str, str]], now_s: float) -> list[Finding]:
    standing = Stretch.objects.filter(standing=True).select_related("inspection__conveyor", "picture")
    by_subject: dict[str, list[Stretch]] = defaultdict(list)
    for stretch in standing.order_by("-inspection__started_at", "-inspection", "start_m"):
        pieces = by_subject[stretch.subject]
        if not pieces or pieces[0].inspection_id == stretch.inspection_id:  # the latest run speaks for all
            pieces.append(stretch)
    return [_finding(pieces) for pieces in by_subject.values()]


def _finding(pieces: list[Stretch]) -> Finding:
    """`pieces` are of one mistracking in one run, from tail to head."""
    first, last, worst = pieces[0], pieces[-1], max(pieces, key=lambda piece: abs(piece.worst_mm))
    run, start, end = first.inspection, f"{first.start_m:,.0f}", f"{last.end_m:,.0f}"
    place = f"at {start} m" if start == end else f"from {start} to {end} m"
    return Finding(
        kind=KIND,
        subject_type="conveyor",
        subject=first.subject,
        # A robot sees each place for a moment, so this is work for maintenance and no proof of a lasting breach.
        severity="warning",
        message=(
            f"{run.conveyor}: the robot found the belt up to {abs(worst.worst_mm):.1f} mm {worst.side} {place}, "
            f"beyond the limit of {worst.limit_mm:g} mm."
        ),
        advice=f"Check the idlers just before {first.onset_m:,.0f} m, where the belt leaves the centre.",
        conveyor=run.conveyor.code,
        details={"url": run.get_absolute_url(), "start_m": first.start_m, "end_m": last.end_m},
        picture=worst.picture.annotated if worst.picture else "",
        off_delay_s=0,
    )
