"""The site's settings, cameras, robots and PLC connections, as parts of a plant file."""

from typing import Annotated, Any

from django.db.models import Model, Prefetch
from django.forms import modelform_factory
from pydantic import ConfigDict, Field, TypeAdapter

from apps.cameras.forms import CameraForm, camera_saved
from apps.cameras.models import Camera
from apps.commissioning.entries import Codes, Entry, Form, entry_of, save_entry, spelt_as
from apps.common.engine.documents import Document
from apps.common.engine.errors import InputError
from apps.inspections.models import Robot
from apps.plant.current import current_plant
from apps.plant.engine.checks import refuse_repeats
from apps.plant.forms import CodeForm, SiteForm
from apps.plant.models import Site
from apps.plc import forms as plc
from apps.plc.models import Connection, Tag

SITE = modelform_factory(Site, SiteForm, exclude=["simulated"])
CAMERA = modelform_factory(Camera, CameraForm, fields="__all__")
ROBOT = modelform_factory(Robot, CodeForm, fields=["code", "name", "conveyor", "calibration", "runs_with_pictures"])
CERTIFICATES = ["trusted_certificate", "client_certificate", "client_key"]
CONNECTIONS = {
    protocol: modelform_factory(
        Connection,
        type("Form", (plc.ConnectionForm,), {"protocol": protocol}),
        fields=["name", "enabled", "host", "port", *forms.connection_fields, *CERTIFICATES],
    )
    for protocol, forms in plc.PROTOCOLS.items()
}


class ConnectionEntry(Document):
    model_config = ConfigDict(extra="allow")

    name: str
    protocol: str = ""
    tags: Annotated[list[Entry], Field(max_length=plc.MAX_TAGS)] | None = None


class Equipment(Document):
    model_config = ConfigDict(extra="ignore")

    site: Entry | None = None
    cameras: list[Entry] = []
    robots: list[Entry] = []
    connections: list[ConnectionEntry] = []


EQUIPMENT = TypeAdapter(Equipment)


def dump_equipment() -> dict[str, Any]:
    """Without passwords and keys, and so without the certificates that go with those keys. Nothing retired is in it."""
    tags = Tag.objects.filter(sensor__retired_at=None).select_related("sensor")
    connections = Connection.objects.prefetch_related(Prefetch("tags", tags))
    cameras, robots = Camera.objects.filter(section__retired_at=None), Robot.objects.filter(conveyor__retired_at=None)
    parts = {
        "site": entry_of(Site.current(), SITE),
        "cameras": [entry_of(row, CAMERA) for row in cameras.select_related("section")],
        "robots": [entry_of(row, ROBOT) for row in robots.select_related("conveyor")],
        "connections": [_connection_entry(row) for row in connections],
    }
    return {key: part for key, part in parts.items() if part}


def load_equipment(equipment: Equipment, *, by: str) -> None:
    """Call it in the transaction that loaded the plant."""
    stored = current_plant()
    codes = {"section": stored.section_ids, "conveyor": stored.conveyor_ids, "sensor": stored.sensor_ids}
    if equipment.site:
        save_entry(Site.current(), SITE, equipment.site, codes, place="site", by=by)
    for camera, changed in _load_all(CAMERA, equipment.cameras, codes, "cameras", by):
        camera_saved(camera, changed)
    _load_all(ROBOT, equipment.robots, codes, "robots", by)
    refuse_repeats("connection", (entry.name for entry in equipment.connections))
    tags = [tag for entry in equipment.connections for tag in entry.tags or ()]
    refuse_repeats(
        "tag for", (spelt_as(str(tag["sensor"]), list(stored.sensor_ids)) for tag in tags if "sensor" in tag)
    )
    for entry in equipment.connections:
        _load_connection(entry, codes, by)


def _load_all(form: Form, entries: list[Entry], codes: Codes, place: str, by: str) -> list[tuple[Any, Any]]:
    """Each row, and its fields that changed."""
    model: type[Model] = form._meta.model
    refuse_repeats(str(model._meta.verbose_name), (str(entry["code"]) for entry in entries if "code" in entry))
    rows, saved = model._default_manager.in_bulk(field_name="code"), []
    for index, entry in enumerate(entries):
        code = str(entry.get("code", "")).strip()
        row = rows.get(code) or model()
        saved.append((row, save_entry(row, form, entry, codes, place=f"{place}[{code or index}]", by=by)))
    return saved


def _load_connection(entry: ConnectionEntry, codes: Codes, by: str) -> None:
    place, row = f"connections[{entry.name}]", Connection.objects.filter(name=entry.name).first() or Connection()
    protocol = entry.protocol.lower() or row.protocol
    if protocol not in CONNECTIONS:
        raise InputError(f"{place}.protocol: must be one of {', '.join(Connection.Protocol.values)}")
    if row.pk and protocol != row.protocol:
        raise InputError(f"{place}.protocol: it is stored as {row.protocol}; delete that one in the admin site first")
    save_entry(row, CONNECTIONS[protocol], entry.model_dump(exclude={"protocol", "tags"}), codes, place=place, by=by)
    if entry.tags is not None:
        _load_tags(row, entry.tags, codes, f"{place}.tags", by)


def _load_tags(connection: Connection, entries: list[Entry], codes: Codes, place: str, by: str) -> None:
    """The list replaces the connection's tags. A sensor that another connection had moves to this one."""
    old_tags = {
        tag.sensor.code: tag for tag in connection.tags.filter(sensor__retired_at=None).select_related("sensor")
    }
    for index, entry in enumerate(entries):
        code = spelt_as(str(entry.get("sensor", "")), list(codes["sensor"]))
        if code not in old_tags:
            Tag.objects.filter(sensor__code=code).delete()
        tag = old_tags.pop(code, None) or Tag(connection=connection)
        save_entry(
            tag, plc.PROTOCOLS[connection.protocol].tag_form, entry, codes, place=f"{place}[{code or index}]", by=by
        )
    for unwanted in old_tags.values():
        unwanted.delete()


def _connection_entry(row: Connection) -> Entry:
    entry = entry_of(row, CONNECTIONS[row.protocol])
    entry.pop("client_certificate", None)
    tags = [entry_of(tag, plc.PROTOCOLS[row.protocol].tag_form) for tag in row.tags.all()]
    return {"name": row.name, "protocol": row.protocol, **entry, "tags": tags}
