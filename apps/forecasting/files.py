"""Series from a table file, for the commands that need no site."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from apps.common.engine.arrays import Floats
from apps.common.engine.errors import InputError
from apps.flow.engine.network import Network
from apps.flow.engine.sensor_values import to_signals
from apps.flow.engine.transport import Signals
from apps.flow.files import OPTIONAL_KINDS, arrivals_of, in_stored_unit
from apps.forecasting.engine.inputs import section_series, unseen_load_cost
from apps.forecasting.engine.series import Series, hold
from apps.imports.engine.choices import reader_choices
from apps.imports.engine.column_names import NameIndex
from apps.imports.engine.in_memory import WholeTable, read_table
from apps.plant.engine.description import PlantSpec, SensorSpec

LARGEST = 1e15
SPACING_ROWS = 80  # the first rows give the spacing, so that later rows cannot change an earlier forecast


def open_table(path: Path, options: Mapping[str, Any], *, timed: bool = False) -> WholeTable:
    return read_table(path, timed=timed, **reader_choices(options))


def oldest_first(table: WholeTable, note: Callable[[str], None]) -> WholeTable:
    if not table.newest_first:
        return table
    note(f"{table.source}: the newest row comes first, so rows are read and numbered from the last one up")
    return table.upside_down()


def column(table: WholeTable, name: str) -> Floats:
    values = table.column(name)
    if len(huge := np.flatnonzero(np.abs(values) > LARGEST)):
        place = f"{table.source}: line {table.lines[huge[0]]}"
        raise InputError(f"{place}: {name} is {values[huge[0]]:g}, beyond ±{LARGEST:g}; leave it blank if unknown")
    return values


def plant_series(
    path: Path, name: str, plant: PlantSpec, options: Mapping[str, Any], note: Callable[[str], None]
) -> tuple[Series, float]:
    """The column with its belt's speed and load, and what each kg/m of an unseen load might do to it."""
    try:
        table, untimed = open_table(path, options, timed=True), None
    except InputError as error:
        table, untimed = open_table(path, options), error
    table = oldest_first(table, note)
    values = column(table, name)
    sensors = {sensor.code: sensor for sensor in plant.sensors if sensor.kind == "deviation"}
    found = NameIndex(sensors).matches(name)
    if not found:
        note(f"{name} is not a deviation sensor of this plant, so it is forecast from its own past alone")
        return Series(values), 0
    sensor = sensors[found[0]]
    conveyor, section = plant.section_by_code[sensor.section or ""]
    step_s = sensor.period_s if untimed else _spacing_s(table, sensor)
    if untimed:
        note(f"{untimed}. Rows are taken to be {step_s:g} s apart, the sensor's period")

    network = Network.of(plant).upstream([conveyor.code])
    given = _signals(table, network, np.arange(len(table)) * step_s, note)
    arrivals = arrivals_of(network, given, step_s)
    values = values * plant.sender_unit(sensor).factor
    series = section_series(conveyor, section, values, arrivals, np.arange(len(table)), step_s)
    return series, unseen_load_cost(conveyor)


def _signals(table: WholeTable, network: Network, time_s: Floats, note: Callable[[str], None]) -> Signals:
    series, absent = {}, []
    for code, sensor in network.sensors.items():
        if table.has_numbers(code):
            series[code] = in_stored_unit(network.plant, sensor, time_s, hold(column(table, code)), causal=True)
        elif code in table:
            note(f"{code} holds no numbers, so the forecast does without it")
        elif sensor.kind not in OPTIONAL_KINDS:
            absent.append(code)
    if absent:
        note(f"No column for {', '.join(absent[:20])}: a missing speed is the rated one, and a missing feed is unknown")
    return to_signals(network, time_s, series)


def _spacing_s(table: WholeTable, sensor: SensorSpec) -> float:
    """The mean of the usual steps, since timestamps rounded to the second make the median of a fast series zero."""
    steps = np.abs(np.diff(table.seconds[:SPACING_ROWS]))
    if not steps.any():
        return sensor.period_s
    return float(np.mean(steps[steps <= 1.5 * np.median(steps[steps > 0])]))
