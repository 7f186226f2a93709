"""Versions of a camera's calibration, and the drafts from which they are made."""

import io
import json
import uuid
import zipfile
from pathlib import PurePath
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Max
from pydantic import TypeAdapter

from apps.common.engine.documents import parse_document
from apps.common.engine.errors import InputError
from apps.jobs.models import Job
from apps.jobs.running import start_job
from apps.plant.models import Sensor
from apps.vision.cameras.pictures import DRAFTS
from apps.vision.engine.gauge.camera import FixedCamera
from apps.vision.models.cameras import Calibration, Camera

_FIXED = TypeAdapter(FixedCamera)
REFERENCE = "reference.jpg"


def parse_camera(content: bytes | dict[str, Any], name: str = "the calibration") -> FixedCamera:
    if not isinstance(content, bytes):
        content = json.dumps({"reference": REFERENCE} | content).encode()
    return parse_document(content, _FIXED, name)


@transaction.atomic
def save_calibration(
    camera: Camera, document: dict[str, Any], reference_jpeg: bytes, *, by: str, note: str = ""
) -> Calibration:
    Camera.objects.select_for_update().get(pk=camera.pk)
    return Calibration.objects.create(
        camera=camera,
        version=(camera.calibrations.aggregate(last=Max("version"))["last"] or 0) + 1,
        document=parse_camera(document).model_dump(mode="json", exclude_none=True) | {"reference": REFERENCE},
        reference=ContentFile(reference_jpeg, f"{uuid.uuid4().hex}.jpg"),
        note=note,
        saved_by=by,
    )


def reference_of(calibration: Calibration) -> bytes:
    try:
        with calibration.reference.open() as file:
            return file.read()
    except OSError as error:
        raise InputError(f"the reference frame of version {calibration.version} is missing: calibrate again") from error


def restore(old: Calibration, *, by: str) -> Calibration:
    return save_calibration(old.camera, old.document, reference_of(old), by=by, note=f"Back to version {old.version}")


def export(calibration: Calibration) -> bytes:
    """A zip of the camera file and its reference frame, as `measure` reads them."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("camera.json", parse_camera(calibration.document).model_dump_json(indent=2, exclude_none=True))
        archive.writestr(REFERENCE, reference_of(calibration))
    return content.getvalue()


def give_sensor(camera: Camera) -> None:
    """A section that has no deviation sensor yet gets one for the camera's readings."""
    if not Sensor.objects.filter(section=camera.section).exists():
        code = f"{camera.section.code[:45]}-deviation"
        if Sensor.objects.filter(code=code).exists():
            code += f"-{camera.pk}"
        Sensor.objects.create(code=code, name=f"Camera {camera.code}", section=camera.section)


def draft_name(frame: uuid.UUID | str) -> str:
    return f"{DRAFTS}/{frame}.jpg"


def draft_frame(frame: uuid.UUID | str) -> bytes:
    try:
        with default_storage.open(draft_name(frame)) as file:
            return file.read()
    except FileNotFoundError:
        raise InputError("the frame is no longer there: take another") from None


def start_taking_frame(camera: Camera, *, upload: File[Any] | None = None, version: int | None = None, by: str) -> Job:
    """From an uploaded picture or video, from a saved version, or else from the camera itself."""
    arguments: dict[str, Any] = {"camera_id": camera.pk}
    if upload is not None:
        name = upload.name or "upload"
        arguments |= {"name": name, "stored": default_storage.save(f"{DRAFTS}/{stored_name(name)}", upload)}
    elif version is not None:
        saved = camera.calibrations.filter(version=version).first()
        if saved is None:
            raise InputError(f"camera {camera} has no calibration version {version}")
        arguments |= {"name": REFERENCE, "stored": saved.reference.name}
    return _start("take_frame", arguments, f"Take a frame from camera {camera}", by)


def start_trial(camera: Camera, document: dict[str, Any], frame: uuid.UUID, *, by: str) -> Job:
    arguments = {
        "camera_id": camera.pk,
        "document": parse_camera(document).model_dump(mode="json", exclude_none=True),
        "frame": str(frame),
    }
    return _start("try_out", arguments, f"Try a calibration of camera {camera}", by)


def start_saving(camera: Camera, document: dict[str, Any], frame: uuid.UUID, *, note: str, by: str) -> Job:
    arguments = {
        "camera_id": camera.pk,
        "document": parse_camera(document).model_dump(mode="json", exclude_none=True),
        "frame": str(frame),
    }
    return _start("check_and_save", arguments | {"note": note, "by": by}, f"Calibrate camera {camera}", by)


def stored_name(name: str) -> str:
    """Nothing of a user's file name reaches the storage but its ending."""
    return uuid.uuid4().hex + "".join(c for c in PurePath(name).suffix[:8] if c.isascii() and (c.isalnum() or c == "."))


def _start(function: str, arguments: dict[str, Any], title: str, by: str) -> Job:
    # The streams queue has threads to spare, so a technician never waits behind an import.
    return start_job(f"apps.vision.cameras.trials.{function}", arguments, title=title, queue="streams", by=by)
