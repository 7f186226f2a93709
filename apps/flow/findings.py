"""What the latest update found, for `monitoring` to raise as alarms."""

from collections.abc import Collection

from apps.common.engine.findings import Finding
from apps.flow.engine.hazards import OVERLOAD, STOPPED
from apps.flow.models import Snapshot

KINDS = (OVERLOAD, STOPPED)
STALE_S = 10


def findings(active: Collection[tuple[str, str]], now_s: float) -> list[Finding]:
    """`active` holds the kind and subject of each active alarm: those that cannot be judged now must not clear."""
    time_s, stored = Snapshot.objects.values_list("time_s", "findings").first() or (0, [])
    found = [Finding(**entry) for entry in stored if isinstance(entry, dict)]
    blind = {tuple(entry) for entry in stored if isinstance(entry, list)}
    if abs(now_s - time_s) > STALE_S:
        found, blind = [], set(active)
    return found + [
        Finding(kind, "transfer" if ">" in subject else "conveyor", subject, "unknown")
        for kind, subject in active
        if kind in KINDS and (kind, subject) in blind
    ]
