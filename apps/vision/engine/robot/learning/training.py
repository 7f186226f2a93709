"""Train both networks from drawn pictures, or fine-tune the detector on a site's own."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from apps.vision.engine.robot.learning.fitting import detection_loss, fit, location_loss
from apps.vision.engine.robot.learning.samples import Labelled, draw_close_up, draw_tile
from apps.vision.engine.robot.weights import Networks

# Wraps a stage's rounds, as tqdm does.
Progress = Callable[[range, str], Iterable[int]]

TILES, DETECTOR_STEPS = 20_000, 7_000
CLOSE_UPS, LOCATOR_STEPS = 30_000, 9_000
REHEARSED_TILES, FINE_TUNING_STEPS = 2_000, 1_200


def silently(rounds: range, stage: str) -> Iterable[int]:
    return rounds


def train(seed: int, effort: float = 1, progress: Progress = silently) -> Networks:
    """`effort` scales the pictures drawn and the steps taken."""
    rng, networks = np.random.default_rng(seed), Networks(seed)
    stage = _stages(effort, progress)
    tiles = [draw_tile(rng) for _ in stage(TILES, "Drawing idlers")]
    detector, locator = networks.detector, networks.locator
    fit(detector, lambda: detection_loss(detector, tiles, rng), stage(DETECTOR_STEPS, "Training the detector"), 8e-3)
    close_ups = [draw_close_up(rng) for _ in stage(CLOSE_UPS, "Drawing close-ups")]
    fit(locator, lambda: location_loss(locator, close_ups, rng), stage(LOCATOR_STEPS, "Training the locator"), 5e-3)
    networks.facts = {"seed": seed, "effort": effort}
    return networks.eval()


def fine_tune(
    start: Networks, site_tiles: Sequence[Labelled], seed: int, effort: float = 1, progress: Progress = silently
) -> Networks:
    """Half of each step is drawn tiles, so that a few pictures of one gallery do not erase the rest."""
    rng, networks = np.random.default_rng(seed), copy.deepcopy(start)
    stage, detector = _stages(effort, progress), networks.detector.train()
    drawn = [draw_tile(rng) for _ in stage(REHEARSED_TILES, "Drawing idlers")]
    tiles = [*site_tiles, *(drawn[index % len(drawn)] for index in range(len(site_tiles)))]
    fit(detector, lambda: detection_loss(detector, tiles, rng), stage(FINE_TUNING_STEPS, "Fine-tuning"), 2e-3)
    networks.facts = {"seed": seed, "effort": effort, "site_tiles": len(site_tiles), "from": start.facts}
    return networks.eval()


def _stages(effort: float, progress: Progress) -> Callable[[int, str], Iterable[float]]:
    def stage(count: int, name: str) -> Iterable[float]:
        """The share of the stage that is done, before each round."""
        rounds = range(math.ceil(count * effort))
        return (index / len(rounds) for index in progress(rounds, name))

    return stage
