"""Finds how the camera has moved since the reference frame, so that its movement is never read as the belt's.

Patches all over the view, off the belt, are correlated with the reference, and one shift, zoom and turn is fitted to
them all. The feature is the gradient with its angle doubled and its length capped, which is much the same by day, in
infrared and in haze. Points are complex numbers, x + iy.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy import fft

from apps.cameras.engine.correlation import (
    HALF,
    PATCH,
    SURE,
    best_supported,
    fit_similarity,
    gradient_field,
    highest,
    patches_at,
    peaks_near,
    support_of,
    templates_of,
)
from apps.cameras.engine.lines import Points
from apps.cameras.engine.probe import GaugeProbe, Pose
from apps.cameras.engine.reading import GaugeStatus
from apps.common.engine.arrays import Bools, Floats, Pixels
from apps.imaging.engine.frames import VideoFrame

# The picture is halved until it is about 640 cells wide.
_CELLS = 640
_PATCHES, _FOLLOWED = 48, 8  # in a full search; and in the frames of a video between two of those
_FLOW = {"winSize": (16, 16), "maxLevel": 1, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02)}
_FLOW_POINTS = np.array([(HALF, HALF + PATCH * index) for index in range(_FOLLOWED)], np.float32)
_FLOW_ERROR_CELLS = 0.5

# A match is a correlation in standard deviations of what chance gives. The values come from the development sites.
_CHANCE = 2.5  # one patch's counts from here
MIN_SUPPORT = 6.5  # all patches' together; an unrelated picture gives up to about 5
_DISSENT_CELLS, _MOST_DISSENT = 1.6, 0.15  # how far a patch lies from the fit; their share of a gauge's surroundings
_STIFFNESS = 2e6  # about the weight of a view that matches only weakly
_KNOCK = 0.08  # of the belt's width: a camera that has moved further needs a new calibration
_NEARBY = 0.12  # of the belt's width
_COLD_HUES = (45, 165)  # of 180: green to magenta. A red or yellow line may be a pull cord
_VIVID = 150.0  # grey levels between a line's strongest and weakest colour, over its surroundings'
_CAPTIONS = 1 / 8  # of the picture's height, at its top and bottom, where a recorder prints things that never move


class RegisteredView(NamedTuple):
    pose: Pose
    covered: list[bool]  # for each gauge, whether something is in front of its surroundings


class _PoseFit(NamedTuple):
    pose: Pose  # in cells
    support: float
    matches: Floats
    dissent: Bools  # patches that plainly lie somewhere else


class Registration:
    def __init__(self, frame: VideoFrame, probes: Sequence[GaugeProbe]) -> None:
        reference = frame.grey
        self.cell_px = 2 ** max(round(math.log2(max(reference.shape) / _CELLS)), 0)
        while self.cell_px > 1 and min(reference.shape) < 2 * PATCH * self.cell_px:
            self.cell_px //= 2
        small = self._shrink(reference)
        self.detail = _detail(small)
        self.knock = _KNOCK * probes[0].width_px / self.cell_px
        self.last_corner = complex(small.shape[1] - PATCH, len(small) - PATCH)
        weight = self._off_the_belt(small, probes)
        marks = np.array([self._to_cells(complex(*probe.gauge.mark)) for probe in probes])
        outward = np.array([probe.axes.normal for probe in probes])
        self.corners = self._whole(np.append(marks + 6 * outward, _corner_rich(small, weight)) - HALF * (1 + 1j))
        self.middles = self.corners + (HALF - 0.5) * (1 + 1j)
        self.is_scene = abs(self.middles.imag / len(small) - 0.5) < 0.5 - _CAPTIONS
        self.is_drawn_on = patches_at(self._shrink(_drawn_on(frame.colour())), self.corners).any(axis=(1, 2))
        apart = abs(self.middles - marks[:, None]) * self.cell_px / (_NEARBY * probes[0].width_px)
        self.nearness = 1 / (1 + apart**2) ** 1.5
        self.nearness /= self.nearness.sum(axis=1, keepdims=True)

        taper = np.clip((HALF - 1 - abs(np.arange(PATCH) - HALF + 0.5)) / 5, 0, 1)
        weights = patches_at(weight, self.corners) * np.outer(taper, taper)
        self.templates = templates_of(gradient_field(patches_at(small, self.corners)), weights, (PATCH, PATCH))
        surfaces = self._surfaces(small, self.corners)
        self.bias, self.own_matches, _ = peaks_near(surfaces, np.zeros(len(surfaces), complex))
        self.own_support = support_of(self.own_matches)
        half = _halved(small)[None]
        padded = tuple(fft.next_fast_len(side + side // 2) for side in half.shape[1:])
        self.whole_view = templates_of(gradient_field(half), _halved(weight)[None], padded)[0]
        self.last: _PoseFit | None = None
        self.is_clear = self.is_scene & (patches_at(weight, self.corners).min(axis=(1, 2)) > 0)
        self.followed, self.searched = self.corners, small

    def locate(self, grey: Pixels, *, follows_last: bool) -> RegisteredView | GaugeStatus:
        """A full search. `follows_last` says that this frame comes soon after the last one."""
        small, last = self._shrink(grey), self.last if follows_last else None
        fit = self._settle(small, last.pose if last else Pose())
        # Structure repeats, so a weak match may be the wrong one of several.
        if fit.support < max(0.75 * (last.support if last else self.own_support), MIN_SUPPORT):
            shift = self._whole_view_shift(small)
            if abs(shift - fit.pose(self.last_corner / 2) + self.last_corner / 2) > 3:
                fit = max(fit, self._settle(small, Pose(1, shift)), key=lambda found: found.support)
        self.last = None
        if fit.support < MIN_SUPPORT:
            return self._why_lost(small)
        # No one pose fits a camera that has been carried elsewhere, nor a picture that is torn.
        dissent = (self.nearness @ (fit.dissent & self.is_scene & ~self.is_drawn_on)).max()
        if abs(fit.pose(self.middles) - self.middles).max() > self.knock or dissent > _MOST_DISSENT:
            return GaugeStatus.MOVED
        self.last = fit
        best = np.argsort(-fit.matches * (0.1 + self.is_clear))
        self.followed = self._corners_at(fit.pose)[np.resize(best, _FOLLOWED)]
        self.searched = _flattened(patches_at(small, self.followed).reshape(-1, PATCH))
        # If much of the view looks as it did and a gauge's surroundings do not, it is not the light that has changed.
        kept = fit.matches.clip(0) / self.own_matches.clip(SURE)
        usual = np.quantile(kept, 0.75)
        nearby = self.nearness @ np.maximum(kept, usual * self.is_drawn_on)
        return RegisteredView(self._in_pixels(fit.pose), ((usual > 0.5) & (nearby < 0.3 * usual)).tolist())

    def follow(self, grey: Pixels) -> Pose | None:
        """The cheap way: the best patches of the last full search, by optical flow from there. None if they differ."""
        if self.last is None:
            return None
        side = PATCH * self.cell_px
        corners = [(int(corner.imag), int(corner.real)) for corner in (self.followed * self.cell_px).tolist()]
        now = _flattened(self._shrink(np.concatenate([grey[y : y + side, x : x + side] for y, x in corners])))
        after, found, _ = cv2.calcOpticalFlowPyrLK(self.searched, now, _FLOW_POINTS, None, **_FLOW)  # type: ignore[call-overload]
        then = self.followed + HALF * (1 + 1j)
        places = then + (after - _FLOW_POINTS).view(np.complex64).ravel()
        since = fit_similarity(then, places, found.ravel().astype(float), Pose(), 1)
        if np.count_nonzero(found.ravel() & (abs(since(then) - places) < _FLOW_ERROR_CELLS)) <= _FOLLOWED / 2:
            return None
        return self._in_pixels(Pose(since.turn * self.last.pose.turn, since(self.last.pose.shift)))

    def _settle(self, small: Pixels, pose: Pose) -> _PoseFit:
        """Each fit brings patches that were out of reach into it."""
        for _ in range(4):
            fit = self._fit(small, pose)
            if abs(fit.pose(self.middles) - pose(self.middles)).max() < HALF / 4:
                break
            pose = fit.pose
        return fit

    def _fit(self, small: Pixels, start: Pose) -> _PoseFit:
        middles, corners = self.middles, self._corners_at(start)
        origins = corners - self.corners + middles - self.bias  # what an offset of 0 stands for
        surfaces = self._surfaces(small, corners)
        heights, offsets = highest(surfaces)
        expected = best_supported(surfaces, middles, origins, start, heights, origins + offsets)
        found, matches, sharpness = peaks_near(surfaces, expected(middles) - origins)
        weights = sharpness * (matches - _CHANCE).clip(0, 2 * SURE)
        pose = fit_similarity(middles, origins + found, weights, expected, _STIFFNESS)
        is_elsewhere = (abs(origins + offsets - pose(middles)) > _DISSENT_CELLS) & (heights > 2 * matches)
        return _PoseFit(
            pose, support_of(matches), matches, is_elsewhere & (heights > (0.6 * self.own_matches).clip(SURE))
        )

    def _corners_at(self, pose: Pose) -> Points:
        return self._whole(pose(self.middles) - self.middles + self.corners)

    def _surfaces(self, small: Pixels, corners: Points) -> Floats:
        spectra = fft.fft2(gradient_field(patches_at(small, corners)), overwrite_x=True)
        spectra *= self.templates
        surfaces = fft.ifft2(spectra, overwrite_x=True).real
        return surfaces / (np.sqrt(np.einsum("nij,nij->n", surfaces, surfaces))[:, None, None] / PATCH + 1e-9)

    def _whole_view_shift(self, small: Pixels) -> complex:
        """The picture is padded, so that nothing wraps round."""
        rows, columns = self.whole_view.shape
        surface = fft.ifft2(fft.fft2(gradient_field(_halved(small)[None])[0], (rows, columns)) * self.whole_view).real
        y, x = divmod(int(surface.argmax()), columns)
        return 2 * complex((x + columns // 2) % columns - columns // 2, (y + rows // 2) % rows - rows // 2)

    def _why_lost(self, small: Pixels) -> GaugeStatus:
        return GaugeStatus.MOVED if _detail(small) > 0.5 * self.detail else GaugeStatus.BLOCKED

    def _off_the_belt(self, small: Pixels, probes: Sequence[GaugeProbe]) -> Floats:
        """1 where the belt does not usually run, and 0 where it does."""
        rows, columns = np.mgrid[: len(small) : 4, : small.shape[1] : 4] + 1.5
        seen = (columns + 1j * rows + (0.5 + 0.5j)) * self.cell_px - (0.5 + 0.5j)
        weight = np.zeros(seen.shape)
        for probe in probes:
            u = probe.axes.u_at(seen)
            clear_u = min(0.6 * probe.axes.length_px, 0.06 * probe.width_px)
            weight = np.maximum(weight, np.maximum(u - clear_u, -1.2 * probe.width_px - u) / (5 * self.cell_px))
        return np.asarray(cv2.resize(weight.clip(0, 1), None, fx=4, fy=4), np.float32)[: len(small), : small.shape[1]]

    def _shrink(self, grey: Pixels) -> Pixels:
        for _ in range(self.cell_px.bit_length() - 1):
            grey = _halved(grey)
        return grey

    def _whole(self, corners: Points) -> Points:
        """The nearest corners of patches that lie in the picture."""
        return corners.real.round().clip(0, self.last_corner.real) + 1j * corners.imag.round().clip(
            0, self.last_corner.imag
        )

    def _to_cells(self, point: complex) -> complex:
        return (point + (0.5 + 0.5j)) / self.cell_px - (0.5 + 0.5j)

    def _in_pixels(self, pose: Pose) -> Pose:
        return Pose(pose.turn, self.cell_px * (pose(self._to_cells(0)) - self._to_cells(0)))


def _halved(picture: Any) -> Any:
    rows, columns = len(picture) // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)


def _drawn_on(picture: Pixels) -> Pixels:
    """255 on and beside thin lines of pure colour: a recorder's boxes and captions, which move on their own."""
    hue, saturation, value = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2HSV))
    vividness = cv2.multiply(saturation, value, scale=1 / 255) * ((hue > _COLD_HUES[0]) & (hue < _COLD_HUES[1]))
    size = np.ones((2 * (max(picture.shape) // 400) + 3,) * 2, np.uint8)
    thin = cv2.morphologyEx(vividness, cv2.MORPH_TOPHAT, size)
    return np.asarray(cv2.dilate(cv2.compare(thin, np.array([_VIVID]), cv2.CMP_GT), size), np.uint8)


def _detail(small: Pixels) -> float:
    """How much the picture shows, for its brightness. Shrinking first takes out the sensor's noise."""
    coarse = _halved(small).astype(np.float32)
    return float(np.abs(cv2.Laplacian(cv2.blur(coarse, (3, 3)), -1)).mean() / (coarse.mean() + 10))


def _flattened(patches: Pixels) -> Any:
    """Patches one under another, less their slow changes of brightness, which dust and lamps bring."""
    return cv2.addWeighted(patches, 2, cv2.blur(patches, (9, 9)), -2, 128)


def _corner_rich(small: Pixels, weight: Floats) -> Points:
    """Places spread over the view, each the best of its neighbourhood for fixing both directions."""
    corners = cv2.cornerMinEigenVal(cv2.GaussianBlur(small, (5, 5), 0), 7).clip(0) ** 0.25 * weight
    worth = cv2.blur(corners, (PATCH - 8, PATCH - 8))
    radius, found = max(round(0.8 * math.sqrt(weight.sum() / _PATCHES)), PATCH * 3 // 4), []
    for _ in range(_PATCHES):
        _, best, _, place = cv2.minMaxLoc(worth[HALF:-HALF, HALF:-HALF])
        if best <= 0:
            break
        found.append(complex(*place) + HALF * (1 + 1j))
        cv2.circle(worth, (place[0] + HALF, place[1] + HALF), radius, 0, cv2.FILLED)
    return np.array(found, complex)
