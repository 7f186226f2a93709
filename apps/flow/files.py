"""The model's inputs from a table whose columns are named after the plant's sensors."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from apps.common.engine.arrays import Floats
from apps.common.engine.errors import InputError
from apps.flow.engine.arrivals import Arrivals
from apps.flow.engine.network import Network
from apps.flow.engine.sensor_values import bridged, is_signed, rated_value, to_signals
from apps.flow.engine.transport import Signals
from apps.imports.engine.choices import reader_choices
from apps.imports.engine.column_names import NameIndex
from apps.imports.engine.in_memory import WholeTable, read_table
from apps.plant.engine import totalisers
from apps.plant.engine.description import PlantSpec, SensorSpec, read_plant
from apps.plant.engine.sensor_kinds import SENSOR_KINDS

NOISE_SHARE = 0.01  # of the rated value: how far below zero an idle sensor may read
ABSURD_SHARE = 1000
# The model can do without these, so their columns may be left out.
OPTIONAL_KINDS = ("outflow", "level", "power")

Note = Callable[[str], None]


def read_network(path: Path) -> Network:
    plant = read_plant(path)
    if not plant.conveyors:
        raise InputError(f"{path}: the plant has no conveyors")
    return Network.of(plant)


def read_signals(path: Path, network: Network, options: Mapping[str, Any], note: Note) -> tuple[WholeTable, Signals]:
    plant, table = network.plant, read_table(path, timed=True, **reader_choices(options))
    time_s = table.seconds
    if len(back := np.flatnonzero(np.diff(time_s) < 0)):
        raise InputError(f"{table.source}: line {table.lines[back[0] + 1]}: the time goes back; sort the rows by time")
    series = {
        code: _series(table, plant, sensor, note)
        for code, sensor in network.sensors.items()
        if sensor.kind not in OPTIONAL_KINDS or table.has_numbers(code)
    }
    signals = to_signals(network, time_s, series)
    unmeasured = {
        code: np.broadcast_to(float(conveyor.speed_mps), len(table))
        for code, conveyor in network.drives.items()
        if code not in signals.speed_mps
    }
    unfed = [code for code in network.conveyors if network.is_fed_unseen(code) and not network.into[code]]
    unfed = [code for code in unfed if series.keys().isdisjoint(network.scales_of[code])]
    levels = {sensor.bin for code, sensor in network.sensors.items() if code in series}
    unfed += [code for code in network.bins if not network.into[code] and code not in levels]
    sensors = NameIndex(sensor.code for sensor in plant.sensors)
    for names, message in (
        (list(unmeasured), "No speed sensor, so taken to run at rated speed"),
        (unfed, "No feed sensor, scale or transfer, so unknown, like all downstream"),
        ([name for name in table.names if not sensors.matches(name)], "Columns that name no sensor, and are not used"),
    ):
        if names:
            note(f"{message}: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}")
    return table, replace(signals, speed_mps={**signals.speed_mps, **unmeasured})


def arrivals_of(network: Network, signals: Signals, step_s: float = 1) -> Arrivals:
    """From evenly spaced columns. A belt whose speed has no column is taken to run at its rated speed."""
    rows = len(signals.time_s)
    speeds = {code: np.full(rows, belt.speed_mps) for code, belt in network.drives.items()} | dict(signals.speed_mps)
    return Arrivals.of(network, speeds, signals.feed_tph, signals.readings, rows=rows, step_s=step_s)


def in_stored_unit(
    plant: PlantSpec, sensor: SensorSpec, time_s: Floats, values: Floats, *, causal: bool = False
) -> Floats:
    """A column in its sensor's own unit, converted. If `causal`, no row depends on a later one."""
    unit = plant.sender_unit(sensor)
    if not unit.is_total:
        return values if unit.factor == 1 else unit.factor * (np.sign(values) if unit.is_running else values)
    if causal:
        take, flow_tph = totalisers.Totaliser().take, np.full(len(values), np.nan)
        for row in np.flatnonzero(np.isfinite(values)):
            flow_tph[row] = take(time_s[row], values[row], unit.factor, rated_value(plant, sensor))
        return flow_tph
    read_s, first = np.unique(time_s[np.isfinite(values)], return_index=True)
    if len(read_s) < 2:
        return np.full(len(values), np.nan)
    flow_tph = totalisers.flows_tph(read_s, values[np.isfinite(values)][first], unit.factor, rated_value(plant, sensor))
    flow_tph[flow_tph > totalisers.RESTART_SHARE * rated_value(plant, sensor)] = np.nan
    # Each row takes the mean of the intervals on either side by their lengths, which keeps the tonnes.
    hours = np.pad(np.diff(read_s), 1)
    tonnes = np.pad(flow_tph, 1) * hours
    at_rows_tph = (tonnes[:-1] + tonnes[1:]) / (hours[:-1] + hours[1:])
    return np.interp(time_s, read_s, at_rows_tph, left=np.nan, right=np.nan)


def _series(table: WholeTable, plant: PlantSpec, sensor: SensorSpec, note: Note) -> Floats:
    time_s, rated = table.seconds, rated_value(plant, sensor)
    values = in_stored_unit(plant, sensor, time_s, table.column(sensor.code))

    def refuse(wrong: Any, reason: str) -> None:
        if len(rows := np.flatnonzero(wrong)):
            shown = f"{values[rows[0]]:g} {SENSOR_KINDS[sensor.kind].unit}".strip()
            raise InputError(f"{table.source}: line {table.lines[rows[0]]}: {sensor.code} is {shown}, and {reason}")

    if sensor.kind == "state":
        refuse(np.isfinite(values) & (values != np.round(values)), "a state is a whole number")
        values = values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]
    elif rated:
        refuse(
            np.abs(values) > ABSURD_SHARE * rated, f"a {sensor.kind} cannot be so high; leave the cell blank if unknown"
        )
        if is_signed(plant, sensor):
            values = values if sensor.kind == "speed" else np.abs(values)
        elif sensor.kind in OPTIONAL_KINDS:
            values = np.maximum(values, 0)
        else:
            hint = "mark the conveyor reversible, or " if sensor.kind == "speed" else ""
            reason = f"a {sensor.kind} cannot be negative; {hint}leave the cell blank if unknown"
            refuse(values < -NOISE_SHARE * rated, reason)
            if len(below := np.flatnonzero(values < 0)):
                line = table.lines[below[0]]
                note(f"{table.source}: line {line}: {sensor.code} is just below zero, and is taken as zero")
                values = np.maximum(values, 0)
    if sensor.kind != "state":
        values = bridged(time_s, values, sensor.stale_s)
    if sensor.kind not in OPTIONAL_KINDS and len(blank := np.flatnonzero(np.isnan(values))):
        note(f"{table.source}: line {table.lines[blank[0]]}: no {sensor.code}, so what depends on it is left blank")
    return values
