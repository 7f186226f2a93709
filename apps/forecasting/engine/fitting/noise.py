"""Deviation wanders, so neighbouring samples are not independent evidence. Fit to what is new in each."""

from dataclasses import dataclass

import numpy as np

from apps.common.engine.arrays import Bools, Floats

HUBER = 3  # robust deviations beyond which a sample counts for less


@dataclass(frozen=True)
class Noise:
    """A first-order whitening filter, with robust weights that are zero at gaps."""

    carry: float
    weights: Floats
    rms: float

    @classmethod
    def of(cls, rest: Floats, usable: Bools) -> "Noise":
        """`usable` marks the pairs of neighbours that may be compared."""
        before, after = rest[:-1][usable], rest[1:][usable]
        spread = np.quantile(np.abs(before - np.median(before)), 0.9) * 4
        before, after = (np.clip(side - np.median(before), -spread, spread) for side in (before, after))
        carry = float(np.clip(np.cov(before, after)[0, 1] / max(before.var(ddof=1), 1e-300), 0, 0.98))
        news = (rest[1:] - carry * rest[:-1])[usable]
        size = np.abs(news - np.median(news))
        scale = max(float(np.quantile(size, 0.9)) / 1.645, float(size.mean()) / 10, 1e-9)
        weights = np.zeros(len(usable))
        weights[usable] = np.sqrt(HUBER * scale / np.maximum(size, HUBER * scale))
        return cls(carry, weights, max(float(np.sqrt(np.mean(np.minimum(size, HUBER * scale) ** 2))), 1e-9))

    @property
    def count(self) -> float:
        return float(self.weights @ self.weights)

    def whiten(self, values: Floats) -> Floats:
        """Along the last axis. The mean is removed too, so a fit needs no constant."""
        news = np.where(self.weights > 0, values[..., 1:] - self.carry * values[..., :-1], 0) * self.weights
        return news - (news @ self.weights / self.count)[..., None] * self.weights

    def spread(self, news: Floats) -> Floats:
        """The transpose of `whiten`, for news that it made."""
        news = news * self.weights
        return np.pad(news, (1, 0)) - self.carry * np.pad(news, (0, 1))
