"""Picking OPC UA tags from the server's own tree. A worker does the browsing, as it does the test."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from apps.common.engine.errors import InputError
from apps.jobs.models import Job
from apps.jobs.routines import wake
from apps.jobs.running import Progress, start_job
from apps.plant.current import current_plant
from apps.plant.engine.checks import by_folded_case
from apps.plc import forms, polling
from apps.plc.models import Connection, Tag

FUNCTION = f"{__name__}.run"
# The name and address of each node on the way down from the folder under which every server keeps its tags.
Trail = list[list[str]]
TOP: Trail = [["Objects", "i=85"]]


def start(connection: Connection, trail: Trail, containing: str, *, by: str) -> Job:
    arguments = {"connection_id": connection.pk, "trail": trail, "containing": containing}
    return start_job(FUNCTION, arguments, title=f"Tags of {connection}", queue="streams", by=by)


def run(progress: Progress, connection_id: int, trail: Trail, containing: str) -> dict[str, Any]:
    from apps.plc.engine import opcua_browsing

    row = Connection.objects.filter(pk=connection_id).first()
    if row is None:
        raise InputError("The connection has been deleted.")
    try:
        endpoint = polling.trusting_server(connection_id, polling.setup_of(row)).endpoint
        shown, count = opcua_browsing.children(endpoint, trail[-1][1], containing)
    except InputError as error:
        raise InputError(f"Not connected: {error}.") from error
    more = f"The first {len(shown)} of {count} are shown. Search to find the others."
    return {"message": more if count > len(shown) else "", "children": [child._asdict() for child in shown]}


@transaction.atomic
def add_tags(connection: Connection, codes: Mapping[str, str]) -> None:
    """`codes` gives the sensor for each address. All are added, or InputError is raised and none is."""
    ids = current_plant().sensor_ids
    if connection.tags.count() + len(codes) > forms.MAX_TAGS:
        raise InputError(f"A connection can have at most {forms.MAX_TAGS} tags.")
    for address, typed in codes.items():
        code = typed if typed in ids else by_folded_case(list(ids)).get(typed.casefold())
        if code is None:
            raise InputError(f"There is no sensor {typed}.")
        form = forms.OpcUaTagForm(
            {"sensor": ids[code], "address": address, "scale": 1, "offset": 0}, instance=Tag(connection=connection)
        )
        for causes in form.errors.values():
            raise InputError(f"{code}: {causes[0]}")
        form.save()
    wake(polling.START, "streams")
