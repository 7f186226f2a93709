"""Which sensor each column of a file goes to."""

from collections.abc import Iterable
from dataclasses import dataclass

from apps.common.engine.errors import InputError
from apps.plant.models import Sensor
from apps.telemetry.models.imports import Import


@dataclass(frozen=True)
class Route:
    sensor: str
    factor: float = 1.0  # converts a unit, or turns the sign
    skip_zeros: bool = False


def check_routes(routes: dict[str, Route]) -> None:
    known = set(Sensor.objects.values_list("code", flat=True))
    columns: dict[str, str] = {}
    for column, route in routes.items():
        if route.sensor not in known:
            raise InputError(f"{column}: there is no sensor {route.sensor}")
        if columns.setdefault(route.sensor, column) != column:
            raise InputError(f"{columns[route.sensor]} and {column} both go to {route.sensor}")


def remembered_routes(columns: Iterable[str]) -> dict[str, Route]:
    """Where recent imports sent columns of these names. A column that only has a number is no match."""
    earlier = Import.objects.filter(stage=Import.Stage.IMPORTED).order_by("-id").values_list("routes", flat=True)[:20]
    routes = {column: Route(**route) for each in reversed(earlier) for column, route in each.items()}
    vague = ("column ", "value")
    return {name: routes[name] for name in columns if name in routes and not name.lower().startswith(vague)}
