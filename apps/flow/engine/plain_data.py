"""A projection as plain data, for the API, the page and the command alike. Unknown values are None."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from apps.common.engine.arrays import Floats
from apps.flow.engine import energy, hazards, speed_advice
from apps.flow.engine.peaks import FlowPeak
from apps.flow.engine.projection import FlowProjection, mean_tph
from apps.flow.engine.spans import TPH, TPH_PER_KG_S
from apps.flow.engine.transport import Transport

STRETCHES = 48
PEAK_FIELDS = ("peak_tph", "peak_in_s", "capacity_tph", "overload_in_s")
BIN_FIELDS = ("level_t", "least_t", "inflow_tph", "outflow_tph", "highest_t", "full_in_s", "empty_in_s")
ADVICE_FIELDS = ("speed_mps", "carries_tph", "power_kw", "saving_kw", "measured", "limited_by", "curve")
_BELT_FIELDS = ("speed_mps", "feed_tph", "inflow_tph", "outflow_tph", "carried_t", "transit_s", "tripper_m")


def belts(projection: FlowProjection, peaks: Sequence[FlowPeak]) -> list[dict[str, Any]]:
    """Every conveyor now. `load_kg_m` is the mean over equal stretches from the tail to the head."""
    network, signals, now = projection.network, projection.signals, projection.now
    loading = sorted((peak for peak in peaks if peak.point.kind == "conveyor"), key=_urgency)
    worst = {peak.point.conveyor: peak for peak in loading}
    kg_m = np.array([belt.profile_kg_m(now, STRETCHES) for belt in projection.belts.values()]).reshape(-1, STRETCHES)
    rows = []
    for (code, belt), profile, mean_kg_m in zip(
        projection.belts.items(), numbers(kg_m), kg_m.mean(axis=1).tolist(), strict=True
    ):
        speed, feeds = belt.speed_mps.item(now), network.feeds_of[code]
        rows.append(
            {
                "code": code,
                "state": "running" if abs(speed) > 0 else "stopped" if speed == 0 else "unknown",
                "speed_mps": number(speed, 2),
                "feed_tph": number(sum(signals.feed_tph[name].item(now) for name in feeds)) if feeds else None,
                "inflow_tph": number(belt.inflow.item(TPH, now)),
                "outflow_tph": number(belt.outflow.item(TPH, now)),
                "carried_t": number(mean_kg_m * belt.length_m / 1000, 2),
                "transit_s": number(belt.length_m / abs(speed)) if abs(speed) > 0 else None,
                "tripper_m": None if belt.tripper_m is None else number(belt.tripper_m[now]),
                "load_kg_m": profile,
                "chutes": _chutes(projection, code),
                "speed_advice": advice(projection, code),
                **peak_row(worst[code]),
            }
        )
    return rows


def unknown_belt(code: str) -> dict[str, Any]:
    """A row as in `belts`, of which nothing is known."""
    figures = dict.fromkeys((*_BELT_FIELDS, *PEAK_FIELDS, "speed_advice"))
    return {"code": code, "state": "unknown", "load_kg_m": [None] * STRETCHES, **figures}


def bins(projection: FlowProjection) -> list[dict[str, Any]]:
    """Every bin now, and in the look-ahead. `least_t` is known even where the level is not."""
    now = projection.now
    return [
        {
            "code": code,
            "level_t": number(storage.level_t[now]),
            "least_t": number(storage.least_t[now] * bool(projection.network.out_of[code])),
            "inflow_tph": number(storage.inflow[TPH, now]),
            "outflow_tph": number(storage.outflow_tph[now]),
            "highest_t": number(storage.level_t[now:].max()),
            "full_in_s": hazards.full_in_s(projection, storage),
            "empty_in_s": hazards.empty_in_s(projection, storage),
            "chutes": _chutes(projection, code),
        }
        for code, storage in projection.bins.items()
    ]


def advice(projection: FlowProjection, code: str, after_s: int = 0) -> dict[str, Any] | None:
    """The advised speed of a conveyor and what it saves. None if it stands, or gets no advice, or that is unknown."""
    if not speed_advice.gets_advice(projection.network, code):
        return None
    conveyor, limit = projection.network.conveyors[code], speed_advice.load_limit(projection.network.conveyors[code])
    drive = speed_advice.drive_power(projection, code, np.array([projection.now + after_s]))
    if math.isnan(speed_mps := float(drive.advised_mps[0])):
        return None
    at_lowest = abs(speed_mps) < (conveyor.min_speed_mps or 0) + speed_advice.SPEED_STEP_MPS
    at_reserve = abs(speed_mps) < speed_advice.reserve_mps(projection, code) + speed_advice.SPEED_STEP_MPS
    return {
        "speed_mps": number(speed_mps, 2),
        "carries_tph": number(TPH_PER_KG_S * abs(speed_mps) * limit.kg_m, 0),
        "power_kw": number(drive.power_kw[0]),
        "saving_kw": number(drive.saving_kw[0]),
        "measured": bool(drive.measured[0]),
        "limited_by": "lowest_speed" if at_lowest else "curve" if limit.curve else "reserve" if at_reserve else "flow",
        "curve": limit.curve,
        "friction_factor": number(energy.friction_factor(conveyor, projection.start.friction_sums.get(code)), 4),
    }


def peak_row(peak: FlowPeak) -> dict[str, Any]:
    """Where part of the flow is unknown the peak is given only if it is an overload even so."""
    shown = peak.known or peak.overload_in_s is not None
    return {
        "peak_tph": number(peak.peak_tph) if shown else None,
        "peak_in_s": peak.peak_in_s if shown else None,
        "capacity_tph": number(peak.capacity_tph),
        "overload_in_s": peak.overload_in_s,
    }


def ahead(projection: FlowProjection, code: str, every_s: int = 1, certain: Transport | None = None) -> dict[str, Any]:
    """One conveyor's flows from now on. Of each, `certain` is the part that is on the belts already."""
    belt, rows = projection.belts[code], slice(projection.now, None, every_s)
    sure = (certain or projection.certain([code])).belts[code]
    series: dict[str, Any] = {"in_s": (projection.signals.time_s[rows] - projection.now_s).astype(int).tolist()}
    for name, flow, sure_flow in (("inflow", belt.inflow, sure.inflow), ("outflow", belt.outflow, sure.outflow)):
        unknown = 0 * flow[TPH]
        series[f"{name}_tph"] = numbers((mean_tph(flow) + unknown)[rows])
        series[f"certain_{name}_tph"] = numbers((np.minimum(mean_tph(sure_flow), mean_tph(flow)) + unknown)[rows])
    return series


def what_if(before: Sequence[FlowPeak], after: Sequence[FlowPeak]) -> list[dict[str, Any]]:
    """The peak at each point, without and with a change."""
    return [
        {"place": old.point.name, "kind": old.point.kind, "conveyor": old.point.conveyor}
        | {"before": peak_row(old), "after": peak_row(new)}
        for old, new in zip(before, after, strict=True)
    ]


def against_scale(model_tph: Floats, scale_tph: Floats, step_s: float) -> dict[str, Any]:
    """Totals and differences over the steps in which both are known."""
    both = np.isfinite(model_tph + scale_tph)
    model_t, scale_t = (float(series[both].sum()) * step_s / 3600 for series in (model_tph, scale_tph))
    return {
        "outflow_tph": numbers(scale_tph),
        "model_tph": numbers(model_tph),
        "compared_s": int(both.sum() * step_s),
        "model_t": number(model_t),
        "scale_t": number(scale_t),
        "difference_percent": number(100 * (model_t / scale_t - 1)) if scale_t >= 1 else None,
        "rmse_tph": number(np.sqrt(np.square(model_tph - scale_tph)[both].mean())) if both.any() else None,
    }


def number(value: float, digits: int = 1) -> float | None:
    """Rounded, or None if it is unknown."""
    scale = 10**digits
    return round(float(value) * scale) / scale if math.isfinite(value) else None


def numbers(values: Floats, digits: int = 1) -> list[Any]:
    """`number` for a whole array."""
    rounded = values.round(digits) + 0.0
    known = np.isfinite(rounded)
    return rounded.tolist() if known.all() else np.where(known, rounded, np.array(None)).tolist()


def _chutes(projection: FlowProjection, code: str) -> list[dict[str, Any]]:
    """For each chute from a conveyor or a bin, whether it is open now and what passes it."""
    rows = []
    for chute in projection.network.out_of[code]:
        is_open = projection.routing.openness(chute)[TPH, projection.now] if chute.can_close else 1
        flow_tph = number(projection.chute_flow(chute).item(TPH, projection.now))
        rows.append({"open": None if math.isnan(is_open) else bool(is_open), "flow_tph": flow_tph})
    return rows


def _urgency(peak: FlowPeak) -> tuple[float, bool, float]:
    return -math.inf if peak.overload_in_s is None else -peak.overload_in_s, not peak.known, peak.peak_tph
