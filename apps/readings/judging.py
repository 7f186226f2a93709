"""Judging readings as they are stored, with what is remembered of each sensor's earlier ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import orjson

from apps.common.engine.arrays import Bools, Floats, Ints, array_literal, to_json
from apps.common.languages import for_programs
from apps.jobs.routines import wake
from apps.plant.current import StoredPlant, current_plant
from apps.plant.engine.description import SensorSpec
from apps.plant.engine.levels import levels
from apps.plant.engine.sensor_kinds import SenderUnit
from apps.plant.engine.totalisers import Totaliser, flows_tph
from apps.readings import queries
from apps.readings.engine import messages, plausibility
from apps.readings.engine.plausibility import Fault, FaultSpan, Rating, SensorState
from apps.readings.engine.samples import SET_BACK_S, Samples
from apps.readings.models.readings import LatestReading, SensorFault
from apps.readings.prepared import Prepared

WITHDRAW = "readings.withdraw"

_STATES = Prepared(
    "SELECT sensor_id, judged, fault FROM readings_latestreading WHERE sensor_id = ANY(%(ids)s)",
    without=("seqscan",),
    ids="int[]",
)
_STORED_UNIT = SenderUnit()

_as_list = attrgetter(*(each.name for each in fields(SensorState)))


class RatedSensor(NamedTuple):
    sensor: SensorSpec
    rating: Rating
    unit: SenderUnit
    speed_id: int | None


@dataclass
class JudgedBatch:
    """`refused` is by row, and the rest by sensor id. `faults` holds only those that have begun or ended."""

    refused: dict[int, str] = field(default_factory=dict)
    judged: dict[int, str] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    late_s: dict[int, float] = field(default_factory=dict)
    # Rows of totalisers that give no flow, since no other count is beside them. Nothing is wrong with them.
    first_counts: list[int] = field(default_factory=list)


@lru_cache(maxsize=1)
def rated_sensors(stored: StoredPlant) -> dict[int, RatedSensor]:
    found = {}
    for sensor in stored.plant.sensors:
        conveyor = stored.plant.conveyor_of(sensor)
        rating = plausibility.rating_of(sensor.kind, stored.plant.bin_by_code.get(sensor.bin or "") or conveyor)
        speed_id = stored.sensor_id("speed", conveyor.code) if conveyor else None
        found[stored.sensor_ids[sensor.code]] = RatedSensor(sensor, rating, stored.plant.sender_unit(sensor), speed_id)
    return found


def state_from_json(text: str) -> SensorState:
    return SensorState(*orjson.loads(text))


def state_to_json(state: SensorState) -> str:
    return to_json(_as_list(state)).decode()


def sensor_states(sensor_ids: Collection[int]) -> dict[int, tuple[SensorState, str]]:
    """The state and the present fault of each sensor that has ever sent a reading."""
    rows = _STATES.rows({"ids": array_literal(list(sensor_ids))})
    return {pk: (state_from_json(text), fault) for pk, text, fault in rows}


def faulty_states() -> dict[int, tuple[SensorState, str]]:
    """The same of every sensor that has a fault."""
    rows = LatestReading.objects.exclude(fault="").values_list("pk", "judged", "fault")
    return {pk: (state_from_json(text), fault) for pk, text, fault in rows}


def judge_batch(
    rows: Ints,
    ids: Ints,
    time_s: Floats,
    values: Floats,
    marked: Mapping[int, Fault],
    as_sent: Bools,
    now_s: float,
    *,
    live: bool,
) -> JudgedBatch:
    """`rows` picks from the arrays, by sensor and then time. Call it with those sensors' latest readings locked.

    The `values` that are `as_sent` are converted in place.
    History that is not `live` is only held to its range here. `withdrawal.judge_history` judges it as a whole.
    """
    stored, batch = current_plant(), JudgedBatch()
    rated = rated_sensors(stored)
    sensor_ids, firsts = (array.tolist() for array in np.unique(ids[rows], return_index=True))
    parts = {pk: slice(*ends) for pk, *ends in zip(sensor_ids, firsts, [*firsts[1:], len(rows)], strict=True)}
    parts = {pk: part for pk, part in parts.items() if pk in rated}
    states = sensor_states(parts) if live else {}
    for pk in (pk for pk in parts if rated[pk].unit != _STORED_UNIT):
        sent = rows[parts[pk]]
        sent = sent[as_sent[sent] & ~np.isin(sent, [row for row, fault in marked.items() if fault != Fault.CLAMPED])]
        if pk in states and states[pk][0].arrived_s > now_s + SET_BACK_S:
            states[pk][0].totaliser = []
        values[sent] = _converted(rated[pk], states[pk][0] if pk in states else None, time_s[sent], values[sent])
        batch.first_counts += sent[np.isnan(values[sent])].tolist()
    if not live:
        for pk, part in parts.items():
            rating, past = rated[pk].rating, rows[part]
            # One reason for all, without the value, so that an import can count its rows by reason.
            if outside := past[~rating.allows(values[past]) & ~np.isnan(values[past])].tolist():
                reason = messages.OUT_OF_RANGE(least=rating.least, most=rating.most)
                batch.refused |= dict.fromkeys(outside, str(reason))
        return batch

    @cache
    def speeds(speed_id: int, start_s: float) -> Samples:
        """Those stored, and those of this batch, which are judged first."""
        own = [row for row in rows[parts.get(speed_id, slice(0))].tolist() if row not in batch.refused]
        past = queries.between([speed_id], start_s - rated[speed_id].sensor.stale_s, now_s, imported=False)[speed_id]
        both = past.followed_by(Samples(time_s[own], values[own], np.ones(len(own), bool)))
        return both[both.time_s.argsort(kind="stable")]

    def stopped_until(speed_id: int | None, first_s: float, start_s: float, end_s: float) -> float:
        if speed_id is None:
            return start_s
        speed, samples = rated[speed_id], speeds(speed_id, min(first_s, start_s))
        return plausibility.last_stopped_s(samples, speed.rating.rated, speed.sensor.stale_s, start_s, end_s)

    new_faults, first_counts = [], set(batch.first_counts)
    all_rows, all_times, all_values = rows.tolist(), time_s[rows].tolist(), values[rows].tolist()
    for pk in sorted(states, key=lambda pk: rated[pk].rating.kind != "speed"):
        (state, fault), sensor, part = states[pk], rated[pk], parts[pk]
        own, times, numbers = all_rows[part], all_times[part], all_values[part]
        if first_counts.intersection(own):
            batch.judged[pk] = state_to_json(state)
            if not (own := [row for row in own if row not in first_counts]):
                continue
            times, numbers = time_s[own].tolist(), values[own].tolist()
        marks = _marks(stored, sensor, state, own, numbers, marked) if marked or state.at_least else {}
        if state.arrived_s > now_s + SET_BACK_S:
            state.time_s, state.late_from_s = 0, None
        judged_s = state.time_s
        faults, spans = _judge_rows(
            state, sensor.rating, times, numbers, marks, partial(stopped_until, sensor.speed_id, times[0])
        )
        for row, found in faults.items():
            batch.refused[own[row]] = _reason(found, sensor.rating.kind, numbers[row])
        new_faults += [SensorFault(sensor_id=pk, **vars(span)) for span in spans]
        if state.time_s > judged_s:
            plausibility.note_arrival(state, now_s, sensor.sensor.stale_s)
            batch.judged[pk] = state_to_json(state)
            if state.late_from_s is not None:
                batch.late_s[pk] = now_s - state.time_s
            # Only a good reading that is live ends a fault.
            if (lasting := state.lasting_fault) != fault and (lasting or not (state.fault or pk in batch.late_s)):
                batch.faults[pk] = str(lasting)
    if new_faults:
        SensorFault.objects.bulk_create(new_faults)
        wake(WITHDRAW, "upkeep")
    return batch


def _converted(rated: RatedSensor, state: SensorState | None, time_s: Floats, values: Floats) -> Floats:
    """In the unit that is stored. A totaliser's counts become flows, NaN where there is nothing to compare."""
    unit, capacity_tph = rated.unit, rated.rating.rated
    if not unit.is_total:
        return unit.factor * (np.sign(values) if unit.is_running else values)
    counter = Totaliser(*state.totaliser) if state else Totaliser(np.inf)
    flow_tph = np.full(len(values), np.nan)
    # History, and late or resent rows, are compared among themselves. Each of their flows holds until the next count.
    if (old := int(time_s.searchsorted(counter.time_s or 0, "right"))) > 1:
        flow_tph[: old - 1] = flows_tph(time_s[:old], values[:old], unit.factor, capacity_tph)
    if state:
        pairs = zip(time_s[old:].tolist(), values[old:].tolist(), strict=True)
        flow_tph[old:] = [counter.take(at_s, count, unit.factor, capacity_tph) for at_s, count in pairs]
        state.totaliser = list(vars(counter).values())
    return flow_tph


def _judge_rows(
    state: SensorState,
    rating: Rating,
    time_s: list[float],
    values: list[float],
    marked: dict[int, Fault],
    stopped_until: plausibility.StoppedUntil,
) -> tuple[dict[int, Fault], list[FaultSpan]]:
    """The faulty rows, and the faults newly found that reach back into readings which are already stored."""
    judged_s, known_s = state.time_s, state.run_from_s if state.stuck else None
    faults: dict[int, Fault] = {}
    # Late or resent rows are judged among themselves, by what has been learnt of the sensor's habits.
    if old := 0 if time_s[0] > judged_s else int(np.searchsorted(time_s, judged_s, "right")):
        apart = SensorState(changes=state.changes, longest_run=state.longest_run)
        faults = plausibility.judge(apart, rating, time_s[:old], values[:old], stopped_until, marked)[0]
        if state.stuck:
            faults |= {row: Fault(state.stuck) for row in range(old) if time_s[row] >= state.run_from_s}
        time_s, values, marked = time_s[old:], values[old:], {row - old: fault for row, fault in marked.items()}
    new, spans = plausibility.judge(state, rating, time_s, values, stopped_until, marked)
    faults |= {old + row: fault for row, fault in new.items()}
    return faults, [span for span in spans if known_s != span.start_s <= judged_s]


def _marks(
    stored: StoredPlant,
    rated: RatedSensor,
    state: SensorState,
    rows: list[int],
    values: list[float],
    marked: Mapping[int, Fault],
) -> dict[int, Fault]:
    """A clamped value means "at least". Beyond a warning level that is enough to act on; inside, it says nothing."""
    marks = {index: marked[row] for index, row in enumerate(rows) if row in marked}
    state.at_least = marks.get(len(rows) - 1) == Fault.CLAMPED
    for index in [index for index, fault in marks.items() if fault == Fault.CLAMPED]:
        if rated.sensor.kind == "deviation":
            if not levels(*stored.plant.section_by_code[rated.sensor.section or ""]).is_out(values[index]):
                continue
            # It holds one value because it can go no further, not because it is frozen.
            state.value = None
        del marks[index]
    return marks


@lru_cache(maxsize=64)
def _reason(fault: Fault, kind: str, value: float) -> str:
    return for_programs(str(messages.reason(fault, kind, value)))
