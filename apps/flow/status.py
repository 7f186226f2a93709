"""The network as the API and the page give it."""

from typing import Any

import orjson

from apps.common.engine.errors import InputError
from apps.common.times import at
from apps.flow import history, live
from apps.flow.engine import report, tables
from apps.flow.engine.outlook import horizon_for
from apps.flow.engine.peaks import peaks
from apps.flow.findings import STALE_S
from apps.flow.layout import layout_of
from apps.flow.models import Snapshot
from apps.plant.current import StoredPlant

CHART_STEP_S = 2
_SEVERITIES = ("critical", "warning")


def network_status(stored: StoredPlant, now_s: float) -> dict[str, Any]:
    """A snapshot that is out of date says nothing, so then every conveyor is unknown."""
    network, snapshot = layout_of(stored).network, Snapshot.objects.first()
    current = snapshot if snapshot and abs(now_s - snapshot.time_s) <= STALE_S else None
    belts = {belt["code"]: belt for belt in orjson.loads(current.belts)} if current else {}
    found = [entry for entry in current.findings if isinstance(entry, dict)] if current else []
    found.sort(key=lambda entry: (_SEVERITIES.index(entry["severity"]), entry["details"]["time_left_s"] or 0))
    conveyors = []
    for code, links in network.out_of.items():
        conveyor, belt = network.conveyors[code], belts.get(code) or report.unknown_belt(code)
        sensors = {kind: stored.plant.sensor(kind, code) for kind in ("speed", "feed", "outflow")}
        needed = {"speed": belt["speed_mps"]} | ({"feed": belt["feed_tph"]} if code in network.feeders else {})
        conveyors.append(
            {
                **belt,
                "name": conveyor.name,
                "length_m": conveyor.length_m,
                "rated_mps": conveyor.speed_mps,
                "rated_tph": conveyor.capacity_tph,
                "full_load_kg_m": round(conveyor.full_load_kg_m, 1),
                "is_feeder": code in network.feeders,
                "sensors": {kind: sensor and sensor.code for kind, sensor in sensors.items()},
                "missing": [kind for kind, value in needed.items() if value is None and code in belts],
                "curves": [{"code": s.code, "position_m": s.position_m} for s in conveyor.sections if s.is_curve],
                "transfers": [
                    {"to": link.target, "share": link.share, "capacity_tph": link.capacity_tph} for link in links
                ],
            }
        )
    names = ("kind", "subject", "conveyor", "severity", "message", "advice", "details")
    return {
        "time": at(snapshot.time_s) if snapshot else None,
        "current": bool(current),
        "conveyors": conveyors,
        "hazards": [{name: entry[name] for name in names} for entry in found],
        "not_modelled": [code for code in stored.plant.conveyor_by_code if code not in network.conveyors],
    }


def conveyor_flows(stored: StoredPlant, code: str, now_s: int) -> dict[str, Any]:
    (outlook,) = live.outlooks(stored, layout_of(stored).network.upstream([code]), now_s)
    ahead = report.ahead(outlook, code, CHART_STEP_S)
    return {"code": code, "time": at(now_s), "past": history.past(stored, code, outlook), "ahead": ahead}


def what_if(stored: StoredPlant, now_s: int, change: list[str], horizon: int | None, conveyor: str) -> dict[str, Any]:
    """With the series of one conveyor: the one asked for, or else the one that the change leaves fullest."""
    network = layout_of(stored).network
    changes, horizon_s = tables.changes(stored.plant, change), horizon_for(network, horizon)
    changes.check(network)
    if conveyor and conveyor not in network.conveyors:
        raise InputError(f"there is no conveyor {conveyor!r}")
    before, after = live.outlooks(stored, network, now_s, horizon_s, changes)
    old, new = peaks(before), peaks(after)
    moved = [b for a, b in zip(old, new, strict=True) if (a.peak_tph, a.capacity_tph) != (b.peak_tph, b.capacity_tph)]
    fullest = max(moved, key=lambda peak: peak.peak_tph / peak.place.capacity_tph, default=None)
    code = conveyor or (fullest.place.conveyor if fullest else next(iter({**changes.feed_tph, **changes.speed_mps})))
    series = {
        name: report.ahead(outlook, code, CHART_STEP_S) for name, outlook in (("before", before), ("after", after))
    }
    return {"time": at(now_s), "horizon_s": horizon_s, "places": report.what_if(old, new), "conveyor": code, **series}
