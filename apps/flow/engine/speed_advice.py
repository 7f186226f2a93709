"""The lowest speed that carries what is coming, for a conveyor with a variable-speed drive. It is advice only.

A belt at speed v holds a flow q as q/v per metre. So it needs v ≥ q / (the most that it may hold), and must start up
its ramp early enough for each q that the look-ahead brings.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from apps.common.engine.arrays import Floats, Ints
from apps.flow.engine import energy
from apps.flow.engine.belts import Belt
from apps.flow.engine.network import Network
from apps.flow.engine.network_state import highest_tph
from apps.flow.engine.projection import FlowProjection, mean_tph
from apps.flow.engine.spans import TPH, TPH_PER_KG_S
from apps.plant.engine import mechanics
from apps.plant.engine.description import ConveyorSpec
from apps.plant.engine.levels import levels

# The margins of the advice. benchmarks/flow_speed.py shows what they cost, and that they are enough.
FILL_SHARE = 0.98  # of the most that the belt may hold
REACTION_S = 4  # from a reading to the drive's answer
PEAK_MARGIN = 1.1  # a flow that comes without warning is taken to reach this many times its recent peak
SPEED_STEP_MPS = 0.05
_CURVE_LOADS = np.linspace(0, 1, 51)  # of a full load


class LoadLimit(NamedTuple):
    kg_m: float
    curve: str | None  # the curve that would leave its levels first, if one does before the belt is full


@dataclass(frozen=True)
class DrivePower:
    """A value for each of some rows. NaN means unknown or, for the last two, that there is no advice."""

    power_kw: Floats
    measured: Floats  # 1 where the power is a sensor's, and 0 where it is an estimate
    load_kg_m: Floats
    advised_mps: Floats
    saving_kw: Floats


def drive_power(projection: FlowProjection, code: str, rows: Ints) -> DrivePower:
    """What a conveyor's drive takes at these rows, and what the advised speed would save."""
    belt = projection.belts[code]
    conveyor, speed_mps, load_kg_m = belt.conveyor, belt.speed_mps[rows], energy.mean_load_kg_m(belt, rows)
    friction = energy.friction_factor(conveyor, projection.start.friction_sums.get(code))
    power_kw, measured = energy.power_kw(conveyor, speed_mps, load_kg_m, friction), np.zeros(len(rows))
    if sensor := projection.network.plant.sensor("power", code):
        read_kw = projection.signals.readings[sensor.code][rows]
        power_kw, measured = np.where(np.isnan(read_kw), power_kw, read_kw), np.isfinite(read_kw) * 1.0
    advised_mps = saving_kw = np.full(len(rows), np.nan)
    if gets_advice(projection.network, code):
        advised_mps = np.where(speed_mps == 0, np.nan, np.sign(speed_mps) * advised_speeds_mps(projection, code)[rows])
        saving_kw = energy.saving_kw(conveyor, speed_mps, advised_mps, load_kg_m, friction)
    return DrivePower(power_kw, measured, load_kg_m, advised_mps, saving_kw)


def gets_advice(network: Network, code: str) -> bool:
    """The speed of a belt that draws from a bin sets the flow, and so is no matter of energy."""
    return bool(network.conveyors[code].min_speed_mps) and not any(chute.draw_tph for chute in network.into[code])


def advised_speeds_mps(projection: FlowProjection, code: str) -> Floats:
    """For each row of the run, in m/s and without a sign. NaN where what is coming is unknown."""
    belt = projection.belts[code]
    conveyor, most_kg_m = belt.conveyor, FILL_SHARE * load_limit(belt.conveyor).kg_m
    needed_mps = _needed_mps(projection, belt, most_kg_m)
    # What cannot be seen coming may be as much as a full belt, so there is no advice that near to it.
    unknown = np.isnan(needed_mps)
    needed_mps = np.where(unknown, conveyor.speed_mps, np.minimum(needed_mps, conveyor.speed_mps))
    needed_mps = sliding_window_view(np.pad(needed_mps, (0, REACTION_S), mode="edge"), REACTION_S + 1).max(axis=1)
    lowest_mps = max(reserve_mps(projection, code), conveyor.min_speed_mps or 0)
    speed_mps = np.maximum(within_ramp(needed_mps, conveyor.ramp_mps2), lowest_mps)
    speed_mps = np.minimum(np.ceil(speed_mps / SPEED_STEP_MPS - 1e-9) * SPEED_STEP_MPS, conveyor.speed_mps)
    return np.where(unknown, np.nan, speed_mps)


def reserve_mps(projection: FlowProjection, code: str) -> float:
    """The speed from which the belt can still ramp up in time for a flow that the look-ahead does not show."""
    conveyor = projection.network.conveyors[code]
    most_kg_m = FILL_SHARE * load_limit(conveyor).kg_m
    warning_s = max(warning_time_s(projection.network, code) - REACTION_S, 0)
    return sudden_tph(projection, code) / (TPH_PER_KG_S * most_kg_m) - conveyor.ramp_mps2 * warning_s


def within_ramp(needed_mps: Floats, ramp_mps2: float) -> Floats:
    """The lowest speeds, a second apart, that are never below those needed and change no faster than the ramp."""
    slope_mps = ramp_mps2 * np.arange(len(needed_mps))
    rising = np.maximum.accumulate((needed_mps - slope_mps)[::-1])[::-1] + slope_mps
    return np.maximum.accumulate(rising + slope_mps) - slope_mps


def warning_time_s(network: Network, code: str) -> float:
    """The least time for which a flow onto this conveyor is known before it lands, at rated speeds."""
    times_s: dict[str, float] = {}
    for own in network.upstream([code]).conveyors:
        ways_s = [0.0] * len(network.feeds_of[own])
        for chute in network.into[own]:
            source = network.conveyors.get(chute.source)
            if source is None or chute.can_close or source.reversible or network.plant.sensor("position", source.code):
                ways_s.append(0)
            elif source.code in times_s:
                # A belt that itself follows advice delivers more as soon as it speeds up.
                ways_s.append(times_s[source.code] if source.min_speed_mps else _passed_s(network, source, times_s))
        times_s[own] = min(ways_s, default=0)
    return times_s[code]


def sudden_tph(projection: FlowProjection, code: str) -> float:
    """The flow that the advice keeps room for, although the look-ahead does not show it."""
    gated = [chute.source for chute in projection.network.into[code] if chute.can_close]
    return PEAK_MARGIN * max(
        max(projection.start.peak_tph.get(own, 0), highest_tph(projection.belts[own], projection.now))
        for own in (code, *gated)
    )


@lru_cache(maxsize=1024)
def load_limit(conveyor: ConveyorSpec) -> LoadLimit:
    """The most that a belt may hold: a full load, or less if more would push a curve outward past its warning level."""
    limit, loads_kg_m = LoadLimit(conveyor.full_load_kg_m, None), _CURVE_LOADS * conveyor.full_load_kg_m
    for section in (section for section in conveyor.sections if section.is_curve and section.carries):
        (drift_mm,) = mechanics.tabulated_mm(mechanics.curve_of(conveyor, section), (section.frame,), loads_kg_m)
        outward_mm = -section.inward_sign * drift_mm
        is_out = outward_mm > levels(conveyor, section).warning_mm(-section.inward_sign)
        # Where the forces have no balance above a load that has one, the belt slides off.
        is_out |= np.isnan(drift_mm) & (np.isfinite(drift_mm).cumsum() > 0)
        if is_out.any() and (kg_m := float(loads_kg_m[max(is_out.argmax() - 1, 1)])) < limit.kg_m:
            limit = LoadLimit(kg_m, section.code)
    return limit


def _passed_s(network: Network, source: ConveyorSpec, times_s: dict[str, float]) -> float:
    """The warning at a belt's head: its own, and the journey from the last point at which its flow can change."""
    points_m = [chute.lands_at_m for chute in network.into[source.code]]
    points_m += [feed.position_m for feed in network.feeds_of[source.code].values()]
    if network.is_fed_unseen(source.code) and (scales := network.scales_of[source.code].values()):
        return (source.length_m - max(*points_m, *(scale.position_m for scale in scales))) / source.speed_mps
    return times_s[source.code] + (source.length_m - max(points_m)) / source.speed_mps


def _needed_mps(projection: FlowProjection, belt: Belt, most_kg_m: float) -> Floats:
    flow = belt.inflow
    if belt.scales and np.isnan(flow[TPH, projection.now]):
        flow = belt.flow_at(next(iter(belt.scales.values())).position_m)
    flow_tph = np.where(np.isnan(flow[TPH]), np.nan, mean_tph(flow))
    if len(belt.inflows) == 1:
        return flow_tph / (TPH_PER_KG_S * most_kg_m)
    # Layers from several loading points meet at times that depend on the speed, so all their peaks are added.
    peaks_tph = {position_m: mean_tph(own).max() for position_m, own in belt.inflows.items()}
    needed_mps = sum(peaks_tph.values()) / (TPH_PER_KG_S * most_kg_m)
    load = belt.load_then(projection.now)
    for position_m in peaks_tph:
        coming_kg_m = np.fmax.reduce(load.kg_m[-load.mark_m < position_m], initial=0)
        later_tph = sum(peak_tph for at_m, peak_tph in peaks_tph.items() if at_m >= position_m)
        needed_mps = max(needed_mps, later_tph / (TPH_PER_KG_S * max(most_kg_m - coming_kg_m, 1e-9)))
    return np.maximum(flow_tph / (TPH_PER_KG_S * most_kg_m), needed_mps)
