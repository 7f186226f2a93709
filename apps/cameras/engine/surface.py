"""The belt's surface as a grid of cells, looked at about once a second: whether it moves, and what lies on it."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from apps.cameras.engine.lines import Axes, as_map
from apps.cameras.engine.load import find_load, side_of
from apps.cameras.engine.motion import Look, MotionTracker
from apps.cameras.engine.probe import GaugeProbe, Pose
from apps.cameras.engine.reading import LOOK_EVERY_S, Surface
from apps.imaging.engine.frames import VideoFrame

# A cell is a hundredth of the distance between the belt's edges. The grid reaches past both, onto what stands still.
_LOOK_BACK_S = 2.5  # a live camera may go back over frames that it had passed over
_CELLS_ACROSS, _CELLS_BESIDE, _ROWS = 100, 22, 48
_SAMPLE_SPACING_PX, _MOST_SAMPLES = 2.5, 3
_USUAL_CHORD = 0.88  # of its width: how far apart a troughed belt's edges are
_SEEN_SHARE = 0.5  # of a column's cells that must be in the picture


class SurfaceMeter:
    def __init__(self, probes: Sequence[GaugeProbe], shape: tuple[int, ...], belt_width_mm: float) -> None:
        self.probes, self.belt_width_mm, first = probes, belt_width_mm, probes[0]
        self.far = next((at for at, probe in enumerate(probes) if probe.gauge.side != first.gauge.side), None)
        inward = -first.axes.normal * _USUAL_CHORD * first.width_px
        if self.far is not None:
            # Where the other edge's line passes, level with the first gauge.
            other = probes[self.far].axes
            inward = other.edge - first.axes.edge
            middle = (first.axes.along + other.along * math.copysign(1, (other.along / first.axes.along).real)) / 2
            inward -= other.along * (inward / middle).real / (other.along / middle).real
        self.axes = Axes(
            first.axes.lens, first.axes.edge, first.axes.edge + inward, first.axes.along, first.axes.convergence
        )
        self.cell_px = abs(inward) / _CELLS_ACROSS
        samples = min(math.ceil(self.cell_px / _SAMPLE_SPACING_PX), _MOST_SAMPLES)
        self.size = (_CELLS_ACROSS + 2 * _CELLS_BESIDE, _ROWS)
        u = ((np.arange(self.size[0] * samples) + 0.5) / samples - _CELLS_BESIDE) * self.cell_px
        v = (np.arange(2 * _ROWS)[:, None] - _ROWS + 0.5) / 2 * min(self.cell_px, min(shape) / _ROWS / 1.5)
        places = self.axes.point(u, v)
        inside = (places.real > 0) & (places.imag > 0) & (places.real < shape[1] - 1) & (places.imag < shape[0] - 1)
        self.is_seen = inside.reshape(2 * _ROWS, -1, samples).mean(axis=(0, 2)) > _SEEN_SHARE
        self.places = places.astype(np.complex64)
        self.motion = MotionTracker(self.cell_px)
        self.edges: tuple[float, float] = _CELLS_BESIDE, _CELLS_BESIDE + _CELLS_ACROSS  # their columns, when last seen
        self.latest, self.looked_s = Surface(), math.nan

    def read(
        self, frame: VideoFrame, pose: Pose, edges_u: Sequence[float | None], deviation_mm: float | None
    ) -> Surface:
        """Between two looks the answer stays as it was. Without a deviation, only running can be told."""
        time_s = math.nan if frame.time_s is None else frame.time_s
        if -_LOOK_BACK_S < time_s - self.looked_s < LOOK_EVERY_S:
            return self.latest
        places = as_map(pose(self.places))
        sampled = cv2.remap(frame.grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        cells = np.asarray(cv2.resize(sampled.astype(np.float32), self.size, interpolation=cv2.INTER_AREA), np.float32)
        if deviation_mm is not None:
            near = self._column(0, edges_u, deviation_mm)
            far = near + _CELLS_ACROSS if self.far is None else self._column(self.far, edges_u, deviation_mm)
            self.edges = near, max(far, near + 1)
        (near, far), first = self.edges, self.probes[0]
        columns = np.arange(self.size[0]) + 0.5
        # A lone gauge is noisier than the mean of two, so its movement counts for less.
        px_per_mm = first.width_px / first.width_mm * (0.7 if self.far is None else 1)
        deviation_px = math.nan if deviation_mm is None else deviation_mm * px_per_mm
        look = Look(time_s, cells, complex(pose(self.axes.edge)), deviation_px)
        self.latest = Surface(self.motion.update(look, self.is_seen, (columns > near - 1) & (columns < far + 1)))
        self.looked_s, shares = time_s, (columns[self.is_seen] - near) / (far - near)
        if deviation_mm is not None and (
            load := find_load(cells[:, self.is_seen], shares, self.belt_width_mm, self.far is not None)
        ):
            fill_percent, inward_mm = load
            offset_mm = inward_mm and -first.gauge.sign * inward_mm
            side = None if offset_mm is None else side_of(offset_mm, self.belt_width_mm)
            self.latest = Surface(self.latest.motion, fill_percent, offset_mm, side)
        return self.latest

    def _column(self, at: int, edges_u: Sequence[float | None], deviation_mm: float) -> float:
        """Where a gauge's edge lies in the grid, even if it is hidden."""
        probe, u = self.probes[at], edges_u[at]
        point = probe.axes.point(probe.u_at(deviation_mm) if u is None else u)
        return float(self.axes.u_at(point)) / self.cell_px + _CELLS_BESIDE
