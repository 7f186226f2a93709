"""Correlates small patches of a picture with the reference's, and fits one pose to their matches.

Points are complex numbers, x + iy in cells. A match is a correlation in standard deviations of what chance gives.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from apps.cameras.engine.lines import Points
from apps.cameras.engine.probe import Pose
from apps.common.engine.arrays import Floats, Pixels

PATCH, HALF = 32, 16  # cells
# The values come from the development sites.
SURE = 7.0  # no patch's match counts for more
_SIMPLER = (3.0, 2.5)  # support that is granted to no move at all, and to a plain shift
_STRAY_CELLS = 0.25


def subpixel_peak(before: Floats, peak: Floats, after: Floats) -> Floats:
    """How far from the middle of three samples a Gaussian through them peaks, in samples."""
    low, top, high = (np.log(np.maximum(value + 0.2 * peak, 1e-3)) for value in (before, peak, after))
    return ((high - low) / (2 * np.maximum(2 * top - low - high, 1e-3))).clip(-1, 1)


def patches_at(picture: Any, corners: Points) -> Any:
    return sliding_window_view(picture, (PATCH, PATCH))[corners.imag.astype(int), corners.real.astype(int)]


def gradient_field(patches: Pixels) -> Points:
    dx, dy = cv2.spatialGradient(cv2.GaussianBlur(patches.reshape(-1, patches.shape[2]), (3, 3), 0))
    gradient = np.empty(patches.shape, np.complex64)
    gradient.real, gradient.imag = dx.reshape(patches.shape), dy.reshape(patches.shape)
    gradient[:, :2] = gradient[:, -2:] = 0  # the filters have mixed these rows with the next patch's
    length = np.abs(gradient)
    cap = 2 * length.mean(axis=(1, 2), keepdims=True) ** 2 + 4
    length *= length
    length += cap
    gradient *= gradient
    gradient *= np.reciprocal(length, out=length)
    return gradient


def templates_of(fields: Points, weights: Floats, size: tuple[int, ...]) -> Points:
    """Long straight lines say little about position along themselves. Flattening the spectrum mutes them."""
    mean = (fields * weights).sum(axis=(1, 2), keepdims=True) / (weights.sum(axis=(1, 2), keepdims=True) + 1e-6)
    spectra = fft.fft2((fields - mean) * weights, size)
    power = abs(spectra) ** 2
    for axis in (1, 2):
        power = (2 * power + np.roll(power, 1, axis) + np.roll(power, -1, axis)) / 4
    spectra /= np.sqrt(power + 0.7 * power.mean(axis=(1, 2), keepdims=True) + 1e-9)
    spectra[:, 0, 0] = 0
    return spectra.conj().astype(np.complex64)


def support_of(matches: Floats) -> Any:
    """Along the last axis. Chance gives a standard deviation of 1, however many patches there are."""
    return np.minimum(matches, SURE).sum(axis=-1) / math.sqrt(matches.shape[-1])


def highest(surfaces: Floats) -> tuple[Floats, Points]:
    flat = surfaces.reshape(len(surfaces), -1)
    places = flat.argmax(axis=1)
    return flat[np.arange(len(flat)), places], _OFFSETS[places]


_OFFSETS = (fft.fftfreq(PATCH, 1 / PATCH) + 1j * fft.fftfreq(PATCH, 1 / PATCH)[:, None]).ravel()
_AROUND = np.array([0, -1, 1, -1j, 1j, -1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j])[:, None]


def _at(surfaces: Floats, offsets: Points) -> Floats:
    """Each surface's value at its own offset. The last axis of `offsets` counts the surfaces."""
    x, y = np.rint(offsets.real).astype(int), np.rint(offsets.imag).astype(int)
    return surfaces[np.arange(len(surfaces)), y % PATCH, x % PATCH] * (abs(offsets) < HALF)


def peaks_near(surfaces: Floats, expected: Points) -> tuple[Points, Floats, Floats]:
    """The peak within a cell of each expected offset: its place, its height, and how sharp it is both ways."""
    near = expected.round() + _AROUND
    top = near[_at(surfaces, near).argmax(axis=0), np.arange(len(surfaces))]
    peak, left, right, above, below = _at(surfaces, top + _AROUND[:5])
    x, y = subpixel_peak(np.array([left, above]), peak, np.array([right, below]))
    # The best of nine is higher than chance by about one, which must not count as support.
    return top + x + 1j * y, peak - 1, (2 * peak - np.maximum(left + right, above + below)).clip(0)


def best_supported(
    surfaces: Floats, middles: Points, origins: Points, start: Pose, heights: Floats, places: Points
) -> Pose:
    """The likeliest of: `start`, any shift from it, and the poses that two sure patches give."""
    shift = highest(np.minimum(surfaces, SURE).sum(axis=0, keepdims=True))[1][0]
    best = np.argsort(-heights)[:10]
    one, other = best[np.array(np.triu_indices(len(best), 1))]
    turns = (places[one] - places[other]) / (middles[one] - middles[other] + 1e-6)
    shifts = np.append([start.shift, start.shift + shift], places[one] - turns * middles[one])
    turns = np.append([start.turn, start.turn], turns)
    supports = support_of(_at(surfaces, turns[:, None] * middles + shifts[:, None] - origins))
    supports[:2] += _SIMPLER
    return Pose(turns[supports.argmax()], shifts[supports.argmax()])


def fit_similarity(source: Points, target: Points, weights: Floats, expected: Pose, stiffness: float) -> Pose:
    """Least squares, in which strays lose their weight. `stiffness` holds the zoom and turn to the expected ones."""
    target, weights = np.where(weights > 0, target, expected(source)), weights + 1e-6
    robust = weights
    for _ in range(3):
        here, there = robust @ source / robust.sum(), robust @ target / robust.sum()
        arms = robust * (source - here).conjugate()
        turn = (arms @ (target - there) + stiffness * expected.turn) / ((arms @ (source - here)).real + stiffness)
        robust = weights / (1 + (abs(there + turn * (source - here) - target) / _STRAY_CELLS) ** 2)
    return Pose(complex(turn), complex(there - turn * here))
