from collections.abc import Collection

from apps.common.engine.findings import Finding

KINDS = ("inspection",)


def findings(active: Collection[tuple[str, str]], now_s: float) -> list[Finding]:
    return []
