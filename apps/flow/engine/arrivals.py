"""The load that is at each section, and the load that will reach it as far as can be known at the time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from apps.common.engine.arrays import Floats, Ints
from apps.flow.engine.network import Network
from apps.flow.engine.transport import STANDING_MPS, TPH_PER_KG_S, Belt, Load, run

_PAST_TAIL_M = 1e-3  # the tail itself is where the future begins


@dataclass(frozen=True)
class Arrivals:
    network: Network
    belts: Mapping[str, Belt]
    feed_tph: Mapping[str, Floats]

    @classmethod
    def of(
        cls,
        network: Network,
        speed_mps: Mapping[str, Floats],
        feed_tph: Mapping[str, Floats],
        *,
        rows: int,
        step_s: float = 1,
        initial: Mapping[str, Load] | None = None,
    ) -> "Arrivals":
        """From evenly spaced series by conveyor code. What lay on the belts before them is unknown unless given."""
        if initial is None:
            initial = {code: Load.even(conveyor.length_m, np.nan) for code, conveyor in network.conveyors.items()}
        speeds = {code: np.maximum(series, 0) for code, series in speed_mps.items()}
        feeds = {code: np.maximum(series, 0) for code, series in feed_tph.items()}
        belts = run(network, np.arange(rows) * float(step_s), speeds, feeds, initial)
        return cls(network, {belt.code: belt for belt in belts}, feeds)

    def load_kg_m(self, conveyor: str, position_m: float) -> Floats:
        """The load at a place, for each row."""
        belt = self.belts[conveyor]
        return belt.load_of(belt.travel_m - max(position_m, _PAST_TAIL_M))

    def ahead_kg_m(self, conveyor: str, position_m: float, origins: Ints, ahead_s: Floats) -> Floats:
        """The load at a place, by origin row and seconds ahead, if every speed and feed stays as at the origin."""
        rows, seconds = np.repeat(origins, len(ahead_s)), np.tile(ahead_s, len(origins))
        return self._trace(conveyor, max(position_m, _PAST_TAIL_M), rows, seconds).reshape(len(origins), len(ahead_s))

    def _trace(self, code: str, position_m: float, rows: Ints, seconds: Floats) -> Floats:
        belt = self.belts[code]
        speed = belt.speed_mps[rows]
        from_tail_m = position_m - speed * seconds
        kg_m = belt.load_of(belt.travel_m[rows] - np.maximum(from_tail_m, _PAST_TAIL_M), rows)
        coming = (from_tail_m < 0).nonzero()[0]
        if len(coming):
            speed = np.maximum(speed[coming], STANDING_MPS)
            kg_m[coming] = self._inflow_tph(code, rows[coming], -from_tail_m[coming] / speed) / (TPH_PER_KG_S * speed)
        return kg_m

    def _inflow_tph(self, code: str, rows: Ints, seconds: Floats) -> Floats:
        if code in self.feed_tph:
            flow = self.feed_tph[code][rows].astype(float)
        else:
            flow = np.full(len(rows), np.nan if code in self.network.feeders else 0.0)
        for link in self.network.into[code]:
            source = self.belts[link.source]
            speed = source.speed_mps[rows]
            outflow = self._trace(link.source, source.length_m, rows, seconds) * speed * TPH_PER_KG_S
            flow += link.share * np.where(speed == 0, 0, outflow)
        return flow
