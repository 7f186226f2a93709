"""Causes and remedies from a historian's file, for the command that needs no site."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from apps.advice.engine import belt_map, remedies
from apps.advice.engine.causes import Cause
from apps.advice.engine.diagnosis import Diagnosis, diagnose, may_be_chute, with_chute_tested
from apps.advice.engine.distribution import Seconds, tally
from apps.advice.engine.frame_advice import Advice, advise_curve
from apps.advice.engine.offsets import position
from apps.advice.engine.remedies import Case, Remedy
from apps.advice.engine.trace import HISTORY_S, HOUR_S, LOOK_BACK_S, History, Trace, running_trace
from apps.advice.engine.whatif import predict
from apps.common.engine.arrays import Floats
from apps.common.engine.errors import InputError
from apps.flow.engine.network import Network
from apps.flow.engine.sensor_values import believable, held, to_signals
from apps.flow.files import Note, arrivals_of, in_stored_unit
from apps.imports.engine.in_memory import WholeTable
from apps.imports.sifting import in_zero_runs
from apps.plant.engine import layout
from apps.plant.engine.description import STOPPED_SHARE, ConveyorSpec, PlantSpec, SectionSpec, SensorSpec
from apps.plant.engine.sensor_kinds import SENSOR_KINDS
from apps.readings.engine.plausibility import SensorState, judge, last_stopped_s, rating_of
from apps.readings.engine.samples import LONGEST_HOLD_S, Samples, usual_longest_s


@dataclass(frozen=True)
class SectionResult:
    section: SectionSpec
    diagnosis: Diagnosis
    remedy: Remedy | None
    advice: Advice | None  # for a curve
    follows: str
    # How far the belt has travelled since the piece that swings passed the section, at its last running reading.
    passed_m_ago: float | None


def results(plant: PlantSpec, table: WholeTable, note: Note) -> Iterator[SectionResult]:
    """For each section whose deviation sensor has a column, as of the file's last reading on its conveyor."""
    sensors = [sensor for sensor in plant.sensors if sensor.kind == "deviation"]
    if not any(table.has_numbers(sensor.code) for sensor in sensors):
        wanted = ", ".join(sensor.code for sensor in sensors[:10]) or "it has none"
        raise InputError(
            f"{table.source}: no column of numbers is named after a deviation sensor of the plant ({wanted})"
        )
    for conveyor in plant.conveyors:
        own = {sensor.section or "": sensor for sensor in sensors if plant.conveyor_of(sensor) is conveyor}
        if found := {
            code: _samples(plant, table, sensor) for code, sensor in own.items() if table.has_numbers(sensor.code)
        }:
            if absent := [sensor.code for code, sensor in own.items() if code not in found]:
                note(f"No column of numbers for {', '.join(absent[:20])}, so no cause is given there")
            yield from _of_conveyor(plant, conveyor, table, found, note)


def _of_conveyor(
    plant: PlantSpec, conveyor: ConveyorSpec, table: WholeTable, deviations: dict[str, Samples], note: Note
) -> Iterator[SectionResult]:
    network = Network.of(plant).upstream([conveyor.code])
    given = {
        code: _samples(plant, table, sensor) for code, sensor in network.sensors.items() if table.has_numbers(code)
    }
    if absent := [
        code for code, sensor in network.sensors.items() if code not in given and sensor.kind in ("speed", "feed")
    ]:
        note(f"No column for {', '.join(absent[:20])}, so the causes that need them cannot be told")
    speed_sensor = plant.sensor("speed", conveyor.code)
    speed = given.get(speed_sensor.code) if speed_sensor else None
    times_s = np.concatenate([samples.time_s for samples in deviations.values()] + [table.seconds[:1]])
    ran_s = speed.time_s[np.abs(speed.value) >= STOPPED_SHARE * conveyor.speed_mps] if speed else times_s
    # A belt that has stood for a day is still judged by its last running.
    end_s = int(min(times_s.max(), ran_s.max(initial=times_s.min()) + HOUR_S))
    time_s = np.arange(max(int(table.seconds.min()), end_s - LOOK_BACK_S), end_s + 1.0)
    series = {code: _each_second(network.sensors[code], samples, time_s) for code, samples in given.items()}
    table_of = np.array(list(series.values())).reshape(len(series), len(time_s))
    signals = to_signals(
        network,
        time_s,
        dict(zip(series, believable(plant, [network.sensors[code] for code in series], table_of), strict=True)),
    )
    arrivals = arrivals_of(network, signals)
    speed_mps = arrivals.belts[conveyor.code].speed_mps if speed else np.full(len(time_s), np.nan)

    sections = [section for section in conveyor.sections if section.code in deviations]
    diagnoses, predictions = {}, {}
    for section in sections:
        (sensor,) = plant.sensors_of("deviation", section.code)
        logged = _believed(plant, sensor, deviations[section.code], speed, note)
        load_kg_m = arrivals.load_kg_m(conveyor.code, section.load_position_m)
        whole = Trace(time_s, time_s, arrivals.belts[conveyor.code].moved_m, load_kg_m, speed_mps)
        trace = running_trace(conveyor, logged.held(time_s[0], end_s + 1 - 1e-6, logged.usual_step_s()), whole)
        lately = diagnose(conveyor, section, trace.latest(conveyor), _hourly(conveyor, logged, speed, end_s))
        diagnoses[section.code] = (
            with_chute_tested(conveyor, section, lately, trace) if may_be_chute(section, lately) else lately
        )
        if section.is_curve:
            record = Seconds(time_s, _each_second(sensor, logged, time_s), speed_mps, load_kg_m)
            history = tally(conveyor, record)
            taken_at = [section.frame], np.zeros(len(history), int)
            predictions[section.code] = predict(conveyor, section, history, taken_at, position(conveyor, record))

    advice, cases = {}, {}
    for section in sections:
        if section.is_curve:
            sharing = [other.code for other in layout.sections_on_curve(conveyor, section) if other.code in diagnoses]
            own, causes = [predictions[code] for code in sharing], [diagnoses[code].cause for code in sharing]
            advice[section.code] = advise_curve(conveyor, section, own, causes)
        answer = advice.get(section.code)
        cases[section.code] = Case(
            diagnoses[section.code].symptom,
            (),
            answer.frame if answer else None,
            bool(answer and answer.no_frame_helps),
        )
    plan = remedies.plan(conveyor, cases)
    for section in sections:
        code, found = section.code, diagnoses[section.code]
        yield SectionResult(
            section,
            found,
            plan.remedies.get(code),
            advice.get(code),
            plan.follows.get(code, ""),
            _passed_m_ago(conveyor, found),
        )


def _samples(plant: PlantSpec, table: WholeTable, sensor: SensorSpec) -> Samples:
    """A column in time order. A historian logs on change, so each value holds for as long as is usual for it."""
    values = table.column(sensor.code)
    time_s, rows = np.unique(table.seconds[np.isfinite(values)], return_index=True)
    values = in_stored_unit(plant, sensor, time_s, values[np.isfinite(values)][rows])
    intervals_s = np.diff(time_s).round(1)
    lengths_s, which, counts = np.unique(intervals_s, return_inverse=True, return_counts=True)
    repeats = np.bincount(which[1:][np.diff(intervals_s) == 0], minlength=len(lengths_s))
    hold_s = np.full(len(time_s), usual_longest_s(lengths_s, counts, repeats))
    return Samples(time_s, values, np.zeros(len(time_s), bool), hold_s)[np.isfinite(values)]


def _believed(plant: PlantSpec, sensor: SensorSpec, samples: Samples, speed: Samples | None, note: Note) -> Samples:
    """A deviation without its fault codes, frozen stretches and invalid zeros, as in an import."""
    conveyor = plant.section_by_code[sensor.section or ""][0]
    rating = rating_of("deviation", conveyor)
    invalid = ~rating.allows(samples.value) | in_zero_runs(samples.value)
    latest = samples.after(samples.time_s[-1] - LOOK_BACK_S)
    stopped_until = partial(last_stopped_s, speed or Samples(), conveyor.speed_mps, LONGEST_HOLD_S)
    faults, _ = judge(SensorState(), rating, latest.time_s.tolist(), latest.value.tolist(), stopped_until)
    invalid[np.array(list(faults), int) - len(latest)] = True
    if invalid.any():
        note(f"{sensor.code}: left out {invalid.sum():,} readings that are fault codes, frozen, or runs of exact zeros")
    return samples[~invalid]


def _each_second(sensor: SensorSpec, samples: Samples, time_s: Floats) -> Floats:
    if SENSOR_KINDS[sensor.kind].holds:
        return held(samples.time_s, samples.value, time_s, np.inf)
    filled = samples.held(time_s[0] - sensor.stale_s, time_s[-1])
    return held(filled.time_s, filled.value, time_s, sensor.stale_s)


def _hourly(conveyor: ConveyorSpec, logged: Samples, speed: Samples | None, end_s: float) -> History:
    samples = logged.after(end_s - HISTORY_S).until(end_s)
    if speed:
        samples = samples[held(speed.time_s, speed.value, samples.time_s, np.inf) >= STOPPED_SHARE * conveyor.speed_mps]
    hours, which = np.unique(samples.time_s // HOUR_S, return_inverse=True)
    mean_mm = np.bincount(which, samples.value) / np.bincount(which) if len(hours) else np.empty(0)
    return History((hours + 0.5) * HOUR_S, mean_mm, np.full(len(hours), np.nan))


def _passed_m_ago(conveyor: ConveyorSpec, found: Diagnosis) -> float | None:
    if found.cause is not Cause.SPLICE or not (found.profile and found.symptom):
        return None
    size_mm = found.symptom.size_mm
    swings = belt_map.swings(found.profile.deviation_mm, abs(size_mm) / 2)
    return next(
        (round((1 - swing.place) * conveyor.revolution_m) for swing in swings if swing.size_mm * size_mm > 0), None
    )
