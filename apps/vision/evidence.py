"""What cameras add to a section's page and alarms."""

from collections.abc import Collection
from typing import Any


def latest_picture(section_id: int) -> dict[str, Any] | None:
    return None


def keep_pictures(section_ids: Collection[int]) -> dict[int, str]:
    return {}


def camera_faults() -> dict[int, str]:
    return {}
