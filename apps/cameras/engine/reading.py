"""What a frame gave. This module loads no imaging library."""

from dataclasses import dataclass
from enum import StrEnum

from apps.common.engine.messages import gettext_noop
from apps.imaging.engine.frames import SMEARED

Point = tuple[float, float]

LOOK_EVERY_S = 0.9  # at the belt's surface: under a second, so that no frame is skipped at one frame a second


class GaugeStatus(StrEnum):
    OK = "ok"
    BLOCKED = "blocked"
    DARK = "dark"
    FROZEN = "frozen"
    MOVED = "moved"
    DISAGREE = "disagree"
    OBSTACLE = "obstacle"
    NO_EDGE = "no_edge"
    RESIZED = "resized"
    UNREADABLE = "unreadable"
    UNCALIBRATED = "uncalibrated"


NAMES = {
    GaugeStatus.BLOCKED: gettext_noop("blocked"),
    GaugeStatus.DARK: gettext_noop("dark"),
    GaugeStatus.FROZEN: gettext_noop("frozen"),
    GaugeStatus.MOVED: gettext_noop("moved"),
    GaugeStatus.DISAGREE: gettext_noop("disagree"),
    GaugeStatus.OBSTACLE: gettext_noop("obstacle"),
    GaugeStatus.NO_EDGE: gettext_noop("no edge"),
    GaugeStatus.RESIZED: gettext_noop("resized"),
    GaugeStatus.UNREADABLE: gettext_noop("unreadable"),
    GaugeStatus.UNCALIBRATED: gettext_noop("uncalibrated"),
}
REASONS = {
    GaugeStatus.BLOCKED: gettext_noop("the view is blocked or fogged: clear it, or clean the lens"),
    GaugeStatus.DARK: gettext_noop("the picture is too dark: check the lighting"),
    GaugeStatus.FROZEN: gettext_noop("the picture is frozen: restart the camera"),
    GaugeStatus.MOVED: gettext_noop(
        "the camera has moved, or something fills its view: put it back or calibrate it again"
    ),
    GaugeStatus.DISAGREE: gettext_noop("the gauges disagree: look for spillage or a damaged belt edge"),
    GaugeStatus.OBSTACLE: gettext_noop(
        "something lies along the belt's edge: remove it, or calibrate again if it is to stay"
    ),
    GaugeStatus.UNREADABLE: SMEARED.reason,
    GaugeStatus.NO_EDGE: gettext_noop("the belt's edge cannot be made out: look at the belt"),
}


@dataclass(frozen=True, slots=True)
class Sight:
    """Where one gauge lies in this frame, and what it saw."""

    side: str
    mark: Point
    edge: Point | None = None
    along: Point = (0.0, 0.0)  # from the edge point to the end of the stretch that was examined
    gap_mm: float | None = None
    deviation_mm: float | None = None


class Motion(StrEnum):
    RUNNING = "running"
    STOPPED = "stopped"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Surface:
    """What the belt's surface shows. A figure that cannot be told is None."""

    motion: Motion = Motion.UNKNOWN
    fill_percent: float | None = None  # of a full belt's cross-section
    load_offset_mm: float | None = None  # from the belt's middle to the load's, positive to the right
    load_side: str | None = None  # left or right, or middle where the offset is within its own error


@dataclass(frozen=True, slots=True)
class GaugeReading:
    deviation_mm: float | None
    status: GaugeStatus
    reason: str = ""
    sights: tuple[Sight, ...] = ()
    surface: Surface = Surface()
