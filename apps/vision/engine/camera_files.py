"""Camera files of either kind. This module loads no imaging library."""

from pathlib import Path
from typing import Annotated

from pydantic import Discriminator, TypeAdapter

from apps.common.engine.documents import read_document
from apps.vision.engine.gauge.camera import FixedCamera
from apps.vision.engine.robot.camera import RobotCamera

_BY_KIND = Discriminator("kind", custom_error_type="kind", custom_error_message='kind: must be "fixed" or "robot"')
_EITHER: TypeAdapter[FixedCamera | RobotCamera] = TypeAdapter(Annotated[FixedCamera | RobotCamera, _BY_KIND])


def read_camera(path: Path) -> FixedCamera | RobotCamera:
    return read_document(path, _EITHER)
