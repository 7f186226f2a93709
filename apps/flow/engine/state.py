"""What lies on every belt at one time, and which feeder each piece mainly came from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from apps.common.engine.arrays import Floats, Ints, pack, unpack
from apps.flow.engine.network import Network
from apps.flow.engine.transport import Belt, Load, Signals

FORMAT_VERSION = 1
USUAL_OVER_S = 1800
# A feeder is blamed for all that it gives above its usual feed, and for this much of the rest.
USUAL_BLAME = 0.25
NO_FEEDER = -1


@dataclass(frozen=True)
class Origin:
    """For each entry of a Load: the feeder most to blame, by its place in `Network.feeders`, and its part."""

    feeder: Ints
    blame: Floats


@dataclass(frozen=True)
class State:
    time_s: float
    loads: Mapping[str, Load]
    origins: Mapping[str, Origin]
    odometer_m: Mapping[str, float]
    usual_tph: Mapping[str, float]

    @classmethod
    def of(cls, time_s: float, loads: Mapping[str, Load]) -> "State":
        sizes = {code: len(load.mark_m) for code, load in loads.items()}
        origins = {code: Origin(np.full(size, NO_FEEDER), np.zeros(size)) for code, size in sizes.items()}
        return cls(time_s, loads, origins, dict.fromkeys(loads, 0.0), {})

    @classmethod
    def unknown(cls, network: Network, time_s: float) -> "State":
        return cls.of(time_s, {code: Load.even(c.length_m, np.nan) for code, c in network.conveyors.items()})

    def after(self, signals: Signals, belts: Mapping[str, Belt], traced: Mapping[str, Origin], index: int) -> "State":
        """The state at one time of a run that began with this one."""
        loads, origins = {}, {}
        for code, belt in belts.items():
            load, span = belt.load_then(index), belt.on_belt(index)
            # A standing belt adds an entry every step, of which only the first and the last say anything.
            moving = load.mark_m[:-2] < load.mark_m[2:]
            kept = slice(None) if moving.all() else np.concatenate(([True], moving, [True]))
            loads[code] = Load(load.mark_m[kept], load.tonnes[kept], load.kg_m[kept])
            origins[code] = Origin(traced[code].feeder[span][kept], traced[code].blame[span][kept])
        time_s = float(signals.time_s[index])
        memory = float(np.exp((self.time_s - time_s) / USUAL_OVER_S))
        usual_tph = dict(self.usual_tph)
        for code, feed in signals.feed_tph.items():
            if not np.isnan(recent := _mean(feed[: index + 1])):
                usual_tph[code] = memory * usual_tph.get(code, recent) + (1 - memory) * recent
        odometer_m = {code: self.odometer_m[code] + float(belt.travel_m[index]) for code, belt in belts.items()}
        return State(time_s, loads, origins, odometer_m, usual_tph)

    def trace(self, network: Network, signals: Signals, belts: Mapping[str, Belt]) -> dict[str, Origin]:
        """The origin of every entry in the loads of a run that began with this state."""
        numbers = {code: number for number, code in enumerate(network.feeders)}
        traced: dict[str, Origin] = {}
        for code, belt in belts.items():
            rivals = []
            if code in signals.feed_tph:
                feed = signals.feed_tph[code]
                usual = self.usual_tph[code] if code in self.usual_tph else _mean(feed)
                own_tph = np.fmax(feed - (1 - USUAL_BLAME) * np.minimum(feed, usual), 0)
                rivals.append((np.where(own_tph > 0, numbers[code], NO_FEEDER), own_tph))
            for link in network.into[code]:
                source, origin = belts[link.source], traced[link.source]
                entry = source.load.mark_m.searchsorted(source.head_m)
                rivals.append((origin.feeder[entry], np.fmax(origin.blame[entry] * source.outflow_tph * link.share, 0)))
            feeder, blamed_tph = rivals.pop()
            for rival, rival_tph in rivals:
                feeder, blamed_tph = np.where(rival_tph > blamed_tph, rival, feeder), np.maximum(rival_tph, blamed_tph)
            blame = blamed_tph / np.fmax(belt.inflow_tph, blamed_tph + 1e-9)
            start = self.origins[code]
            traced[code] = Origin(np.concatenate((start.feeder, feeder)), np.concatenate((start.blame, blame)))
        return traced

    def to_bytes(self) -> bytes:
        loads, origins = self.loads.values(), self.origins.values()
        arrays = {
            "mark_m": np.concatenate([load.mark_m for load in loads]),
            "tonnes": np.concatenate([load.tonnes for load in loads]),
            "kg_m": np.concatenate([load.kg_m for load in loads], dtype=np.float32),
            "feeder": np.concatenate([origin.feeder for origin in origins], dtype=np.int32),
            "blame": np.concatenate([origin.blame for origin in origins], dtype=np.float16),
        }
        facts = {
            "time_s": self.time_s,
            "entries": [(code, len(load.mark_m)) for code, load in self.loads.items()],
            "odometer_m": self.odometer_m,
            "usual_tph": self.usual_tph,
        }
        return pack(arrays, facts, version=FORMAT_VERSION)

    @classmethod
    def from_bytes(cls, blob: bytes) -> "State":
        arrays, facts = unpack(blob, version=FORMAT_VERSION)
        loads, origins, end = {}, {}, 0
        for code, size in facts["entries"]:
            span = slice(end, end := end + size)
            loads[code] = Load(arrays["mark_m"][span], arrays["tonnes"][span], arrays["kg_m"][span])
            origins[code] = Origin(arrays["feeder"][span], arrays["blame"][span])
        return cls(facts["time_s"], loads, origins, facts["odometer_m"], facts["usual_tph"])


def _mean(series: Floats) -> float:
    known = series[np.isfinite(series)]
    return float(known.sum() / len(known)) if len(known) else np.nan
