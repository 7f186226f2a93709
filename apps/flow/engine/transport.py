"""The exact transport-delay model.

Material does not move on a belt, so each piece is filed under its *mark*: how far the belt had travelled when the
piece passed the tail. What lies at a position now is whatever has the mark `travel - position`. The papers' delay
equation thus becomes one interpolation, which a stopped belt does not upset. NaN means unknown throughout.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from apps.common.engine.arrays import Floats
from apps.flow.engine.network import Network

TPH_PER_KG_S = 3.6
STANDING_MPS = 1e-6
_HAIR_M = 1e-6


@dataclass(frozen=True)
class Signals:
    """Speeds and feeds by conveyor code, with a value for each time."""

    time_s: Floats
    speed_mps: Mapping[str, Floats]
    feed_tph: Mapping[str, Floats]


@dataclass(frozen=True)
class Load:
    """Material along a belt, from the head to the tail. Several entries at one mark are a step, or a heap."""

    mark_m: Floats
    tonnes: Floats  # all that lies ahead of the mark; an unknown stretch adds none
    kg_m: Floats

    @classmethod
    def even(cls, length_m: float, kg_m: float) -> "Load":
        return cls.along(np.array([0.0, length_m]), np.full(2, float(kg_m)))

    @classmethod
    def along(cls, position_m: Floats, kg_m: Floats) -> "Load":
        """From a profile whose positions run from the tail, 0, to the head."""
        mark_m, kg_m = -position_m[::-1], kg_m[::-1]
        return cls(mark_m, integrate(np.nan_to_num(kg_m), np.diff(mark_m) / 2000), kg_m)


@dataclass(frozen=True)
class Belt:
    """One conveyor through a run. Series have a value for each time; tonnes count from the run's start."""

    code: str
    length_m: float
    time_s: Floats
    speed_mps: Floats
    travel_m: Floats
    inflow_tph: Floats
    load: Load  # the initial load, then one entry for each time
    lost_m: Floats | None  # marks below this were on the belt while its speed was unknown

    @cached_property
    def head_m(self) -> Floats:
        """The mark that is at the head."""
        return self.travel_m - self.length_m

    @cached_property
    def delivered_t(self) -> Floats:
        return self._known(self.head_m, np.interp(self.head_m, self.load.mark_m, self.load.tonnes))

    @cached_property
    def outflow_tph(self) -> Floats:
        outflow = self.load_of(self.head_m)
        outflow *= self.speed_mps
        outflow *= TPH_PER_KG_S
        outflow[self.speed_mps == 0] = 0
        return outflow

    @property
    def loaded_t(self) -> Floats:
        """The initial load and all that has been put on since."""
        return self.load.tonnes[-len(self.time_s) :]

    @property
    def carried_t(self) -> Floats:
        return self.loaded_t - np.interp(self.head_m, self.load.mark_m, self.load.tonnes)

    @property
    def delay_s(self) -> Floats:
        """How long the material at the head has been on the belt. Unknown for the initial load."""
        delay = self.time_s - np.interp(self.head_m, self.travel_m, self.time_s, left=np.nan)
        return delay if self.lost_m is None else np.where(self.head_m < self.lost_m, np.nan, delay)

    def load_of(self, mark_m: Floats, when: int | slice | np.ndarray = slice(None)) -> Floats:
        """The load in kg/m at these marks, as far as it is known at the times with the indices `when`."""
        kg_m = np.interp(mark_m, self.load.mark_m, self.load.kg_m)
        if self.lost_m is not None:
            kg_m[mark_m < self.lost_m[when]] = np.nan
        return kg_m

    def passed_t(self, position_m: float) -> Floats:
        """The tonnes that lie ahead of a position or have been delivered."""
        if position_m in (0, self.length_m):
            return self.delivered_t if position_m else self.loaded_t
        mark_m = self.travel_m - position_m
        return self._known(mark_m, np.interp(mark_m, self.load.mark_m, self.load.tonnes))

    def carry(self, loaded_t: Floats, position_m: float) -> Floats:
        """Of a part of the material, given as tonnes put on since the start, the tonnes that have passed a position."""
        mark_m = self.travel_m - position_m
        return self._known(mark_m, np.interp(mark_m, self.travel_m, loaded_t, left=0)) if position_m else loaded_t

    def arrival_s(self, loaded_s: float) -> float:
        """When what passes the tail at this time reaches the head; infinite if not within the run."""
        goal_m = np.interp(loaded_s, self.time_s, self.travel_m) + self.length_m
        after = int(np.searchsorted(self.travel_m, goal_m))
        if after == len(self.time_s):
            return np.inf
        return float(np.interp(goal_m, self.travel_m[after - 1 : after + 1], self.time_s[after - 1 : after + 1]))

    def on_belt(self, index: int) -> slice:
        """The entries of `load` that span the belt at this time."""
        first = int(self.load.mark_m.searchsorted(self.head_m[index], "right")) - 1
        return slice(first, len(self.load.mark_m) - len(self.time_s) + index % len(self.time_s) + 1)

    def load_then(self, index: int) -> Load:
        """What lies on the belt at this time, from which another run can go on."""
        span = self.on_belt(index)
        mark_m, tonnes, kg_m = self.load.mark_m[span], self.load.tonnes[span], self.load.kg_m[span]
        if self.lost_m is not None:
            lost = mark_m < self.lost_m[index]
            kg_m, tonnes = np.where(lost, np.nan, kg_m), np.maximum(tonnes, tonnes[lost].max(initial=-np.inf))
        return Load(mark_m - self.travel_m[index], tonnes - np.interp(self.head_m[index], mark_m, tonnes), kg_m)

    def counted_from(self, odometer_m: float) -> "Belt":
        """The same belt, had it travelled this far before the run."""
        load = replace(self.load, mark_m=self.load.mark_m + odometer_m)
        lost_m = None if self.lost_m is None else self.lost_m + odometer_m
        return replace(self, travel_m=self.travel_m + odometer_m, load=load, lost_m=lost_m)

    def _known(self, mark_m: Floats, passed_t: Floats) -> Floats:
        """Tonnes count only what is known, so that where a flow is unknown they still give a lower bound."""
        if self.lost_m is None:
            return passed_t
        return np.where(mark_m < self.lost_m, 0, np.diff(passed_t, prepend=0)).cumsum()


def run(
    network: Network,
    time_s: Floats,
    speed_mps: Mapping[str, Floats],
    feed_tph: Mapping[str, Floats],
    initial: Mapping[str, Load] | None = None,
) -> Iterator[Belt]:
    """Yield each conveyor after those that feed it, holding on to no more than the transfers in between.

    Times rise, and speeds and feeds are not negative and are linear between them. A speed that is missing, or
    the feed of a feeder, is unknown. A belt with no initial load starts empty.
    """
    half_step_s = np.diff(time_s) / 2
    half_step_h = half_step_s / 3600
    unknown = np.full(len(time_s), np.nan)
    feeders = set(network.feeders)
    arriving: dict[str, tuple[Floats, Floats]] = {}
    for code, conveyor in network.conveyors.items():
        if code in feeders:
            feed = feed_tph.get(code, unknown)
            _add(arriving, code, feed, integrate(np.fmax(feed, 0), half_step_h))
        inflow_tph, inflow_t = arriving.pop(code)
        speed = speed_mps.get(code, unknown)
        travel_m, lost_m = _travel(speed, conveyor.speed_mps, half_step_s)
        start = initial[code] if initial and code in initial else Load.even(conveyor.length_m, 0)
        load = Load(
            np.concatenate((start.mark_m, travel_m)),
            np.concatenate((start.tonnes, inflow_t + start.tonnes[-1])),
            np.concatenate((start.kg_m, spread(inflow_tph, speed))),
        )
        belt = Belt(code, conveyor.length_m, time_s, speed, travel_m, inflow_tph, load, lost_m)
        for link in network.out_of[code]:
            flow_tph, tonnes = belt.outflow_tph, belt.delivered_t
            if link.share < 1:
                flow_tph, tonnes = flow_tph * link.share, tonnes * link.share
            _add(arriving, link.target, flow_tph, tonnes)
        yield belt


def transition_s(network: Network, belt: Belt, earlier: Mapping[str, float]) -> float:
    """The time from which a belt's outflow owes nothing to any initial load, given that of the belts before it."""
    start_s = max((earlier[link.source] for link in network.into[belt.code]), default=float(belt.time_s[0]))
    return belt.arrival_s(start_s)


def integrate(rate: Floats, half_step: Floats) -> Floats:
    """The running integral of a rate that is linear between its samples."""
    total = np.empty(len(rate))
    total[0] = 0
    np.add(rate[:-1], rate[1:], out=total[1:])
    total[1:] *= half_step
    return total.cumsum(out=total)


def spread(flow_tph: Floats, speed_mps: Floats) -> Floats:
    """The kg/m that a flow lays on a belt."""
    standing = (speed_mps < STANDING_MPS).nonzero()[0]
    if not len(standing):
        return flow_tph / (TPH_PER_KG_S * speed_mps)
    kg_m = flow_tph / (TPH_PER_KG_S * np.maximum(speed_mps, STANDING_MPS))
    # The ratio means nothing at a standstill, so take it over the step in which the belt stopped or started.
    before, after = np.maximum(standing - 1, 0), np.minimum(standing + 1, len(speed_mps) - 1)
    beside = np.where(speed_mps[before] >= STANDING_MPS, before, after)
    pace = np.where(speed_mps[beside] < STANDING_MPS, np.inf, speed_mps[beside])
    kg_m[standing] = (flow_tph[standing] + flow_tph[beside]) / (TPH_PER_KG_S * pace)
    return kg_m


def _travel(speed_mps: Floats, rated_mps: float, half_step_s: Floats) -> tuple[Floats, Floats | None]:
    travel_m = integrate(speed_mps, half_step_s)
    if not np.isnan(travel_m[-1] + speed_mps[0]):
        return travel_m, None
    blind = np.isnan(speed_mps)
    travel_m = integrate(np.where(blind, rated_mps, speed_mps), half_step_s)
    blind[1:] |= blind[:-1].copy()
    return travel_m, np.maximum.accumulate(np.where(blind, travel_m + _HAIR_M, -np.inf))


def _add(arriving: dict[str, tuple[Floats, Floats]], code: str, flow_tph: Floats, tonnes: Floats) -> None:
    if code in arriving:
        flow_tph, tonnes = flow_tph + arriving[code][0], tonnes + arriving[code][1]
    arriving[code] = flow_tph, tonnes
