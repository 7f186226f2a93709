"""The tables that `beltsite flow` prints, and the options that shape them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from apps.common.engine.errors import InputError
from apps.flow.engine import report
from apps.flow.engine.network import Network
from apps.flow.engine.outlook import Changes, Outlook, look_ahead
from apps.flow.engine.rows import Result
from apps.flow.engine.state import State
from apps.flow.engine.transport import Load, Signals
from apps.plant.engine.description import Plant

MAX_KG_M = 100_000
PROFILE_POINTS = 101

SUMMARY = ("conveyor", "peak_tph", "capacity_tph", "delivered_t", "carried_t", "delay_s", "transition_s")
PROFILE = ("conveyor", "position_m", "load_kg_m")
AHEAD = ("conveyor", "in_s", "inflow_tph", "certain_inflow_tph", "outflow_tph", "certain_outflow_tph")
WHAT_IF = ("place", "kind", *(f"{side}_{name}" for side in ("before", "after") for name in report.PEAK_FIELDS))


def initial_loads(network: Network, texts: Iterable[str]) -> dict[str, Load]:
    """Each text is `[CODE=]KG_M[,KG_M...]`: loads evenly spaced from the tail to the head, of one belt or of all."""
    loads = {}
    for text in sorted(texts, key=lambda text: "=" in text):
        code, _, listed = text.rpartition("=")
        if code and code not in network.conveyors:
            raise InputError(f"--initial-load: there is no conveyor {code[:64]!r}")
        kg_m = np.array([_number(part, "--initial-load") for part in listed.split(",")])
        if not 0 <= kg_m.min() <= kg_m.max() <= MAX_KG_M:
            raise InputError(f"--initial-load: a load must be from 0 to {MAX_KG_M:,} kg/m")
        kg_m = np.resize(kg_m, max(len(kg_m), 2))
        for each in [code] if code else network.conveyors:
            loads[each] = Load.along(np.linspace(0, network.conveyors[each].length_m, len(kg_m)), kg_m)
    return loads


def changes(plant: Plant, texts: Iterable[str]) -> Changes:
    """Each text is `SENSOR=VALUE`, for a speed or a feed sensor."""
    values: dict[str, dict[str, float]] = {"speed": {}, "feed": {}}
    for text in texts:
        code, _, value = text.partition("=")
        sensor = plant.sensor_by_code.get(code)
        if sensor is None or sensor.kind not in values or sensor.conveyor is None:
            raise InputError(f"what-if: {code[:64]!r} is not a speed or a feed sensor")
        values[sensor.kind][sensor.conveyor] = _number(value, f"what-if for {code}")
    return Changes(values["speed"], values["feed"])


def summary(network: Network, results: Iterable[Result]) -> Iterator[Sequence[Any]]:
    for result in results:
        belt, known = result.belt, not np.isnan(result.outflow_tph).any()
        peak_tph, delivered_t = (result.outflow_tph.max(), belt.delivered_t[-1]) if known else (np.nan, np.nan)
        carried_t = belt.carried_t[-1] + 0 * belt.load_then(-1).kg_m.sum()
        figures = (peak_tph, network.conveyors[belt.code].capacity_tph, delivered_t, carried_t, belt.delay_s[-1])
        yield belt.code, *(report.number(figure, 6) for figure in (*figures, result.transition_s))


def profiles(results: Iterable[Result]) -> Iterator[Sequence[Any]]:
    for result in results:
        belt = result.belt
        position_m = np.linspace(0, belt.length_m, PROFILE_POINTS)
        kg_m = belt.load_of(belt.travel_m[-1] - position_m, -1)
        yield from (
            (belt.code, *pair) for pair in zip(*(report.numbers(a, 3) for a in (position_m, kg_m)), strict=True)
        )


def outlooks(
    network: Network, signals: Signals, results: Iterable[Result], horizon_s: int, change: Changes
) -> tuple[Outlook, Outlook]:
    """The look-ahead from the last row, as it is and with a change."""
    change.check(network)
    state = State.of(0, {result.belt.code: result.belt.load_then(-1) for result in results})
    last = ({code: series[-1:] for code, series in each.items()} for each in (signals.speed_mps, signals.feed_tph))
    seen = Signals(np.zeros(1), *last)
    return look_ahead(network, state, seen, horizon_s), look_ahead(network, state, seen, horizon_s, change)


def ahead(outlook: Outlook) -> Iterator[Sequence[Any]]:
    for code in outlook.network.into:
        series = report.ahead(outlook, code)
        yield from ((code, *row) for row in zip(*(series[name] for name in AHEAD[1:]), strict=True))


def what_if(rows: Iterable[dict[str, Any]]) -> Iterator[Sequence[Any]]:
    for row in rows:
        yield (
            row["place"],
            row["kind"],
            *(row[side][name] for side in ("before", "after") for name in report.PEAK_FIELDS),
        )


def _number(text: str, option: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{option}: {text[:40]!r} is not a number")
    return value
