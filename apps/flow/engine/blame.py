"""Which feeder each piece of material is mainly put down to."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from apps.common.engine.arrays import Floats, Ints
from apps.flow.engine.network import Network
from apps.flow.engine.transport import Belt, Signals

USUAL_OVER_S = 1800
# A feeder is blamed for all that it gives above its usual feed, and for this much of the rest.
USUAL_BLAME = 0.25
NO_FEEDER = -1


@dataclass(frozen=True)
class Origin:
    """For each entry of a Load: the feeder most to blame, by its place in `Network.feeders`, and its part."""

    feeder: Ints
    blame: Floats


def trace(
    network: Network,
    signals: Signals,
    belts: Mapping[str, Belt],
    initial: Mapping[str, Origin],
    usual_tph: Mapping[str, float],
) -> dict[str, Origin]:
    """The origin of every entry in the loads of a run, given that of its initial loads."""
    numbers = {code: number for number, code in enumerate(network.feeders)}
    traced: dict[str, Origin] = {}
    for code, belt in belts.items():
        rivals = []
        if code in signals.feed_tph:
            feed = signals.feed_tph[code]
            usual = usual_tph[code] if code in usual_tph else _known_mean(feed)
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
        start = initial[code]
        traced[code] = Origin(np.concatenate((start.feeder, feeder)), np.concatenate((start.blame, blame)))
    return traced


def usual_feeds(before_tph: Mapping[str, float], feed_tph: Mapping[str, Floats], elapsed_s: float) -> dict[str, float]:
    """Each feeder's running mean, brought up to date with its feed over the time that has passed."""
    memory = float(np.exp(-elapsed_s / USUAL_OVER_S))
    usual_tph = dict(before_tph)
    for code, feed in feed_tph.items():
        if not np.isnan(recent := _known_mean(feed)):
            usual_tph[code] = memory * usual_tph.get(code, recent) + (1 - memory) * recent
    return usual_tph


def _known_mean(series: Floats) -> float:
    known = series[np.isfinite(series)]
    return float(known.sum() / len(known)) if len(known) else np.nan
