"""The stored plant's network, and its sensors' readings second by second."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from apps.common.engine.arrays import Floats
from apps.flow.engine.network import Network
from apps.flow.engine.outlook import believable, held
from apps.flow.engine.transport import Signals
from apps.plant.current import StoredPlant
from apps.telemetry import readings

TRAIL_S = 10  # the least by which the recent checkpoint trails the present
MAX_LEAD_IN_S = 3 * 3600


@dataclass(frozen=True)
class Layout:
    network: Network  # without the conveyors that have neither a sensor for it nor a transfer
    fingerprint: str  # of all that a stored state depends on
    sensor_ids: tuple[int, ...]
    slow: dict[float, list[int]]  # sensors whose readings may be live and yet behind the checkpoint, by stale age


@lru_cache(maxsize=1)
def layout_of(stored: StoredPlant) -> Layout:
    whole = Network.of(stored.plant)
    ids = {code: [stored.sensor_id(kind, code) for kind in ("speed", "feed")] for code in whole.into}
    network = whole.upstream(code for code in whole.outlets if whole.into[code] or any(ids[code]))
    shape = [
        (code, conveyor.length_m, ids[code], [(link.source, link.share) for link in network.into[code]])
        for code, conveyor in network.conveyors.items()
    ]
    sensor_ids = tuple(pk for code in network.conveyors for pk in ids[code] if pk)
    slow: dict[float, list[int]] = defaultdict(list)
    for kind in ("speed", "feed"):
        for stale_s, owners in _by_patience(stored, kind, network.conveyors).items():
            if stale_s > TRAIL_S:
                slow[stale_s] += owners
    return Layout(network, hashlib.sha256(repr((shape, network.feeders)).encode()).hexdigest(), sensor_ids, slow)


def lead_in_s(network: Network) -> int:
    """How much history fills every belt, with room for slow running and short stops."""
    return int(min(2 * max(network.transit_s.values(), default=0) + 60, MAX_LEAD_IN_S))


def slow_readings(layout: Layout, time_s: int) -> int:
    """How many readings the slow sensors have just before this time."""
    found = (readings.between(ids, time_s - stale_s, time_s) for stale_s, ids in layout.slow.items())
    return sum(len(samples) for group in found for samples in group.values())


def seen(stored: StoredPlant, network: Network, start_s: int, end_s: int) -> Signals:
    """Speeds and feeds at each second, both ends included: the latest reading then, or unknown if it was stale."""
    time_s = np.arange(start_s, end_s + 1.0)
    speeds, feeds = (sensor_series(stored, kind, list(network.conveyors), time_s) for kind in ("speed", "feed"))
    return Signals(time_s, speeds, feeds)


def sensor_series(stored: StoredPlant, kind: str, codes: list[str], time_s: Floats) -> dict[str, Floats]:
    """By conveyor, for those that have a sensor of this kind."""
    series = {}
    for stale_s, owners in _by_patience(stored, kind, codes).items():
        for pk, samples in readings.between(owners, float(time_s[0]) - stale_s, float(time_s[-1])).items():
            series[owners[pk]] = held(samples.time_s, samples.value, time_s, stale_s)
    conveyors = [stored.plant.conveyor_by_code[code] for code in series]
    table = np.array(list(series.values())).reshape(len(series), len(time_s))
    return dict(zip(series, believable(kind, conveyors, table), strict=True))


def _by_patience(stored: StoredPlant, kind: str, codes: Iterable[str]) -> dict[float, dict[int, str]]:
    """Conveyor codes by the age at which their sensor's readings are stale, and by that sensor's id."""
    groups: dict[float, dict[int, str]] = defaultdict(dict)
    for code in codes:
        if sensor := stored.plant.sensor(kind, code):
            groups[sensor.stale_s][stored.sensor_ids[sensor.code]] = code
    return groups
