"""What an app reports to `monitoring`, which alone turns it into alarms, and the one list of alarm kinds."""

from dataclasses import dataclass, field
from typing import Any, Literal

from apps.common.engine.messages import EMPTY, Message, gettext_noop

Subject = Literal["section", "conveyor", "transfer", "bin", "sensor", "camera", "site"]
Severity = Literal["warning", "critical", "unknown"]


@dataclass(frozen=True)
class Finding:
    """A condition that holds now. Severity `unknown` means that it cannot be judged: its alarm stays as it is."""

    kind: str
    subject_type: Subject
    # Its code, which may be followed by a space and the part of it that is meant.
    subject: str
    severity: Severity
    message: Message = EMPTY
    advice: Message = EMPTY
    conveyor: str = ""
    # Those besides `conveyor` that it also bears on.
    further_conveyors: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    picture: str = ""
    on_delay_s: float = 0
    off_delay_s: float = 30
    # The subject's id, if the plant's description does not hold it: a camera's, or a receiver's.
    subject_id: int = 0
    # The drill that it comes from, if it is no real finding. Its subject then needs a part of its own.
    drill_id: int | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.subject


DEVIATION = "deviation"
NO_DATA = "no_data"
SENSOR_FAULT = "sensor"
SWITCH = "switch"
ASSESSMENT = "assessment"
OVERLOAD = "overload"
STOPPED_UNDER_RUNNING = "stopped_under_running"
BLOCKED_ROUTE = "blocked_route"
BIN = "bin"
SCALE = "scale"
INSPECTION = "inspection"
DELIVERY = "delivery"
OUTPUT = "output"
DISK = "disk"
CAMERAS_BEHIND = "cameras_behind"

KINDS = {
    DEVIATION: gettext_noop("Belt deviation"),
    NO_DATA: gettext_noop("Silent sensor"),
    SENSOR_FAULT: gettext_noop("Faulty sensor"),
    SWITCH: gettext_noop("Drift switch tripped"),
    ASSESSMENT: gettext_noop("Section not fully assessed"),
    OVERLOAD: gettext_noop("Overload ahead"),
    STOPPED_UNDER_RUNNING: gettext_noop("Feed onto a stopped conveyor"),
    BLOCKED_ROUTE: gettext_noop("Every route closed"),
    BIN: gettext_noop("Bin full or empty"),
    SCALE: gettext_noop("Belt scale far from the model"),
    INSPECTION: gettext_noop("Robot inspection"),
    DELIVERY: gettext_noop("Messages not getting through"),
    OUTPUT: gettext_noop("Results not reaching SCADA"),
    DISK: gettext_noop("Disk filling up"),
    CAMERAS_BEHIND: gettext_noop("Cameras not keeping up"),
}
