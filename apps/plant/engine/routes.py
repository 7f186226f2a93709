"""The rules that a plant's transfers, bins and sensors must meet together."""

from collections import Counter, defaultdict
from collections.abc import Container
from typing import TYPE_CHECKING

from apps.common.engine.errors import InputError

if TYPE_CHECKING:
    from apps.plant.engine.description import PlantSpec, SensorSpec, TransferSpec

SHARE_TOLERANCE = 1e-3  # lets three equal shares be typed as 0.333


def check_routes(plant: "PlantSpec") -> None:
    """Refuses a reference to what is not there, a place beyond its conveyor, and shares that lose material."""
    if both := plant.bin_by_code.keys() & plant.conveyor_by_code.keys():
        raise InputError(f"{min(both)} is the code of both a bin and a conveyor")
    for sensor in plant.sensors:
        if fault := _sensor_fault(plant, sensor):
            raise InputError(f"sensor {sensor.code}: {fault}")
    for place, count in Counter(filter(None, map(plant.sensor_place, plant.sensors))).items():
        if count > 1:
            raise InputError(f"there is more than one sensor for {place}")
    check_transfers(plant)


def check_transfers(plant: "PlantSpec") -> None:
    """The part of `check_routes` that concerns transfers."""
    for transfer in plant.transfers:
        if fault := _transfer_fault(plant, transfer):
            raise InputError(f"transfer {transfer.source} to {transfer.target}: {fault}")
    for (source, target, *_), count in Counter((t.source, t.target, t.end, t.when) for t in plant.transfers).items():
        if count > 1:
            raise InputError(f"there is more than one transfer {source} to {target}")
    _check_shares(plant)


def _sensor_fault(plant: "PlantSpec", sensor: "SensorSpec") -> str:
    places: dict[str, Container[str]] = {
        "section": plant.section_by_code,
        "conveyor": plant.conveyor_by_code,
        "bin": plant.bin_by_code,
    }
    for noun, known in places.items():
        if (code := getattr(sensor, noun)) and code not in known:
            return f"this file lists no {noun} {code}"
    conveyor = plant.conveyor_of(sensor)
    if conveyor and (sensor.position_m or 0) > conveyor.length_m:
        return f"its position lies beyond the conveyor's {conveyor.length_m:g} m"
    return ""


def _transfer_fault(plant: "PlantSpec", transfer: "TransferSpec") -> str:
    for code in (transfer.source, transfer.target):
        if code not in plant.conveyor_by_code and code not in plant.bin_by_code:
            return f"this file lists no conveyor or bin {code}"
    source, target = (plant.conveyor_by_code.get(code) for code in (transfer.source, transfer.target))
    gate = transfer.gate and plant.sensor_by_code.get(transfer.gate.sensor)
    faults = {
        "it leads back to where it starts": transfer.source == transfer.target,
        "a bin is emptied by a conveyor, not by another bin": not source and not target,
        "a transfer from a bin needs draw_tph": not source and transfer.draw_tph is None,
        "only a transfer from a bin has draw_tph": source and transfer.draw_tph is not None,
        "only a reversible conveyor delivers at its tail": transfer.end == "tail"
        and not (source and source.reversible),
        "lands_at_m must lie on the conveyor that it leads to": transfer.lands_at_m
        > (target.length_m if target else 0),
        'a bin does not run, so the transfer cannot wait for "running"': not target and transfer.when == "running",
        "`when` must name a sensor of the kind state": transfer.gate and not (gate and gate.kind == "state"),
    }
    return next((fault for fault, holds in faults.items() if holds), "")


def _check_shares(plant: "PlantSpec") -> None:
    """Where a transfer can close, the shares of its end are only weights."""
    by_end = defaultdict(list)
    for transfer in plant.transfers:
        if transfer.source in plant.conveyor_by_code:
            by_end[transfer.source, transfer.end].append(transfer)
    for (code, _), transfers in by_end.items():
        total = sum(transfer.share for transfer in transfers)
        if not any(transfer.when for transfer in transfers) and round(abs(total - 1), 9) > SHARE_TOLERANCE:
            raise InputError(f"the shares of the transfers from {code} add up to {total:g}, not 1")
