from collections.abc import Collection

from apps.common.engine.findings import Finding

KINDS = ("overload", "stopped_under_running")


def findings(active: Collection[tuple[str, str]], now_s: float) -> list[Finding]:
    return []
