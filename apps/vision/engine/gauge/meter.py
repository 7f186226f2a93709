"""Turns a fixed camera's frames into readings, or into the reason why there is none."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from apps.common.engine.arrays import Pixels
from apps.common.engine.errors import InputError
from apps.vision.engine.gauge.anchor import Fix, Pins
from apps.vision.engine.gauge.camera import FixedCamera, Gauge
from apps.vision.engine.gauge.edge import Candidate, Edge, EdgeFinder, Shift
from apps.vision.engine.gauge.perspective import depths_mm
from apps.vision.engine.gauge.reading import REASONS, Reading, Status
from apps.vision.engine.gauge.stillness import Stillness
from apps.vision.engine.gauge.strip import converge, find_axes
from apps.vision.engine.gauge.tracking import Tracker
from apps.vision.engine.gauge.watch import HALF_LENGTH, REACH, Watch
from apps.vision.engine.gauge.widths import Widths
from apps.vision.engine.sources import Frame, Unreadable

_MATCH = 6.0  # chance gives an anchor up to about 4.5
_CLEAR_EDGE, _FAINT_EDGE = 1.0, 0.7  # noise scores up to about 0.75, and a plain edge 1.9

# As shares of the belt's width.
_AGREE = 0.015
_WIDTH_CHANGE = 0.14  # load and wear really do change a belt's apparent width by a tenth
_FAR_OFF = 0.075
_KNOCK = 0.08

Choice = list[Candidate | None]


class Meter:
    """Keeps a little memory, of whether the picture changes and how wide the belt looks. Use one for each source."""

    def __init__(self, camera: FixedCamera, reference: Pixels) -> None:
        self.camera, self.shape = camera, reference.shape
        height, width = reference.shape
        if min(height, width) < 64 or max(height, width) > 20_000:
            raise InputError(f"the reference frame is {width}×{height} pixels, and each side must be from 64 to 20,000")
        for gauge in camera.gauges:
            if any(x >= width or y >= height for x, y in (gauge.mark, gauge.edge)):
                raise InputError(f"the {gauge.side} gauge lies outside the reference frame of {width}×{height} pixels")
        widths_px = [_width_px(camera, gauge, max(height, width)) for gauge in camera.gauges]
        pairs = list(zip(camera.gauges, widths_px, strict=True))
        axes = [find_axes(reference, gauge, HALF_LENGTH * px, REACH * px) for gauge, px in pairs]
        axes = converge(axes, camera.gauges)
        depths = depths_mm(camera, axes, (width, height))
        self.watches = [
            Watch(reference, gauge, axes[at], px, depths[at] if depths else None)
            for at, (gauge, px) in enumerate(pairs)
        ]
        for watch in self.watches:
            if watch.finder.home_score < 0.35:
                raise InputError(f"the reference frame shows no belt edge at the {watch.gauge.side} gauge's edge point")
        self.width_mm = fmean(px * gauge.gap_mm / gauge.length_px for gauge, px in pairs)
        self.pins: Pins | None = Pins(reference)
        self.unshifted = [(0.0, 0.0)] * len(self.watches)
        self.tracker = Tracker([watch.finder for watch in self.watches])
        self.stillness = Stillness()
        self.widths = Widths([gauge.sign for gauge in camera.gauges], self.width_mm)

    def doubts(self) -> list[str]:
        """What makes this calibration weak, although it can be used."""
        found = []
        for watch in self.watches:
            lines = watch.finder.candidates(watch.reference, (0.0, 0.0))
            if watch.finder.home_score < 0.9 or abs(lines[0].u - watch.finder.line_u) > _AGREE * watch.width_px:
                found.append(f"the {watch.gauge.side} gauge's edge point is not on a plain belt edge: check the click")
            elif watch.finder.line_u > watch.zero_u:
                inside_px = watch.finder.line_u
                found.append(
                    f"the {watch.gauge.side} edge was clicked {inside_px:.0f} pixels inside the belt's outline"
                )
            if watch.anchor.best_match < 1.5 * _MATCH:
                found.append(f"there is little structure round the {watch.gauge.side} gauge's mark to hold on to")
            if watch.gauge.length_px < 30:
                found.append(f"the {watch.gauge.side} gauge is under 30 pixels long, so its scale is rough")
        return found

    def read(self, frame: Frame | Unreadable, *, stopped: bool = False) -> Reading:
        """A belt known to be `stopped` may well give the same picture again and again."""
        if isinstance(frame, Unreadable):
            return Reading(None, Status.UNREADABLE, frame.reason)
        grey = frame.grey
        if grey.shape != self.shape:
            now, then = (f"{width}×{height}" for height, width in (grey.shape, self.shape))
            reason = f"the picture is {now} pixels and the calibration {then}: restore that size or calibrate again"
            return Reading(None, Status.RESIZED, reason)
        frozen = self.stillness.is_frozen(grey, frame.time_s) and not stopped
        tracking = self.tracker.is_on(frame.time_s) and not frozen
        pinned = self.pins is not None and self.pins.hold(grey)
        followed = self.tracker.follow(grey, self.unshifted) if tracking and pinned else None
        shifts = self.unshifted
        if followed is None:
            located = self._locate(grey, pinned)
            if isinstance(located, Status) or frozen:
                return self._refusal(located if isinstance(located, Status) else Status.FROZEN)
            shifts, covered = located
            followed = self.tracker.follow(grey, shifts) if tracking and not pinned and not any(covered) else None
        self.widths.forget_before(frame.time_s)
        edges: Sequence[Edge | None] | Status = followed or self._find(grey, shifts, covered, frame.time_s)
        if isinstance(edges, Status):
            return self._refusal(edges, shifts)
        sights = tuple(map(Watch.sight, self.watches, shifts, edges))
        strengths = [edge.strength * edge.likeness if edge else 0.0 for edge in edges]
        readings_mm = [sight.deviation_mm for sight in sights]
        deviation_mm = self.widths.combine(readings_mm, strengths.index(max(strengths)), frame.time_s)
        if self.widths.time_s != frame.time_s:  # the gauges were not both believed, so search afresh
            self.tracker.restart([], None)
        if deviation_mm is None:
            return Reading(None, Status.DISAGREE, REASONS[Status.DISAGREE], sights)
        return Reading(deviation_mm, Status.OK, sights=sights)

    def _find(
        self, grey: Pixels, shifts: list[Shift], covered: list[bool], time_s: float | None
    ) -> list[Edge | None] | Status:
        choice = self._choose(grey, shifts, covered, [watch.finder for watch in self.watches])
        if isinstance(choice, Status):
            choice = self._choose_far(grey, shifts, covered) or choice
        if isinstance(choice, Status):
            return choice
        places = zip(self.watches, shifts, choice, strict=True)
        edges = [near and watch.finder.refine(grey, shift, near) for watch, shift, near in places]
        self.tracker.restart(edges, time_s)
        return edges

    def _locate(self, grey: Pixels, pinned: bool) -> tuple[list[Shift], list[bool]] | Status:
        """How far the picture has shifted at each gauge, and which gauges have something in front of their marks."""
        fixes = [watch.anchor.locate(grey) for watch in self.watches]
        if max(fix.match for fix in fixes) < _MATCH:
            found = self._search(grey, fixes)
            if isinstance(found, Status):
                return found
            fixes = found
        best = max(fixes, key=lambda fix: fix.match)
        if math.hypot(*best.shift_px) > _KNOCK * self.watches[0].width_px:
            return Status.MOVED
        # If one mark looks much as it did and another is gone, it is not the light that has changed.
        same_light = any(
            fix.match > max(0.55 * watch.anchor.best_match, _MATCH)
            for fix, watch in zip(fixes, self.watches, strict=True)
        )
        if best.match < _MATCH:
            same_light = not all(0.7 < fix.detail < 1.4 for fix in fixes)
        shifts = [(fix if fix.match > max(_MATCH, 0.3 * best.match) else best).shift_px for fix in fixes]
        if pinned and all(fix.match > 2 * _MATCH and math.hypot(*fix.shift_px) > 1.5 for fix in fixes):
            self.pins = None  # they hold while the scene moves, so they are on a border or a caption
        elif pinned and max(math.hypot(*shift) for shift in shifts) < 8:
            shifts = self.unshifted
        return shifts, [same_light and fix.match < _MATCH for fix in fixes]

    def _search(self, grey: Pixels, fixes: list[Fix]) -> list[Fix] | Status:
        """No mark is where it was. Look at more of the scene to learn why."""
        samples = grey[::16, ::16]
        dark = samples.mean() < 32 and np.percentile(samples, 99) < 60
        if max(fix.detail for fix in fixes) > 0.1:
            wide = max((watch.wide_anchor.locate(grey) for watch in self.watches), key=lambda fix: fix.match)
            if wide.match > _MATCH + 1:
                around = (round(wide.shift_px[0]), round(wide.shift_px[1]))
                again = [watch.anchor.locate(grey, around) for watch in self.watches]
                if max(fix.match for fix in again) > _MATCH:
                    return again
                if math.hypot(*around) > 0.01 * self.watches[0].width_px:
                    return Status.MOVED
                return [Fix(wide.shift_px, 0.0, fix.detail) for fix in again]
        return Status.DARK if dark else Status.MOVED if min(fix.detail for fix in fixes) > 0.5 else Status.BLOCKED

    def _choose(
        self, grey: Pixels, shifts: list[Shift], covered: list[bool], finders: Sequence[EdgeFinder]
    ) -> Choice | Status:
        """The line at each gauge that is the belt's edge, judged together: a belt keeps roughly its width."""
        options = [
            [(near, watch.deviation_mm(near.u)) for near in finder.candidates(grey, shift)]
            for watch, finder, shift in zip(self.watches, finders, shifts, strict=True)
        ]
        clear = [min(_CLEAR_EDGE, 0.7 * watch.finder.home_score) for watch in self.watches]
        usual = self.widths.usual

        def follow(lead: int, lead_mm: float, at: int) -> tuple[float, Candidate | None]:
            expected_mm = lead_mm + (usual[at] - usual[lead] if usual else 0.0)
            best: tuple[float, Candidate | None] = (0.0, None)
            for near, mm in options[at]:
                apart = abs(mm - expected_mm) / self.width_mm
                sure = near.score > clear[at] and not covered[at] and apart < _WIDTH_CHANGE
                worth = near.score - 0.25 * min(apart / (2 * _AGREE), 1.0) - apart
                if worth > best[0] and (sure or (near.score > _FAINT_EDGE * clear[at] and apart < _AGREE)):
                    best = (worth, near)
            return best

        stories = []
        for lead, seen in enumerate(options):
            for near, mm in seen[:2]:
                # What covers a mark may be the belt itself.
                overrun = near.score > _CLEAR_EDGE and self.watches[lead].is_overrun(near.u) and all(covered)
                if overrun or (near.score > clear[lead] and not covered[lead]):
                    story = [(near.score, near) if at == lead else follow(lead, mm, at) for at in range(len(options))]
                    stories.append((sum(worth for worth, _ in story), mm, [near for _, near in story]))
        if not stories:
            return Status.BLOCKED if any(covered) else Status.NO_EDGE
        _, lead_mm, choice = max(stories, key=lambda story: story[0])
        for at, (chosen, seen) in enumerate(zip(choice, options, strict=True)):
            strongest = seen[0][0].score if seen and not covered[at] else 0.0
            if strongest > max(1.3 * clear[at], (chosen.score if chosen else 0.0) + 0.5):
                return Status.DISAGREE
        if all(choice) or usual or abs(lead_mm) > _FAR_OFF * self.width_mm:
            return choice
        return Status.BLOCKED if any(covered) else Status.NO_EDGE

    def _choose_far(self, grey: Pixels, shifts: list[Shift], covered: list[bool]) -> Choice | None:
        """A belt may have left the stretch that is usually searched, and that is when a reading matters most."""
        choice = self._choose(grey, shifts, covered, [watch.far_finder for watch in self.watches])
        if isinstance(choice, Status):
            return None
        found = [(watch, near) for watch, near in zip(self.watches, choice, strict=True) if near]
        far = all(abs(watch.deviation_mm(near.u)) > 0.8 * REACH * self.width_mm for watch, near in found)
        return choice if far and max(near.score for _, near in found) > 1.3 * _CLEAR_EDGE else None

    def _refusal(self, status: Status, shifts: list[Shift] | None = None) -> Reading:
        self.tracker.restart([], None)
        shifts = shifts or self.unshifted
        sights = tuple(watch.sight(shift, None) for watch, shift in zip(self.watches, shifts, strict=True))
        return Reading(None, status, REASONS[status], sights)


def _width_px(camera: FixedCamera, gauge: Gauge, picture_px: int) -> float:
    """The belt's width at this gauge's scale, which sizes everything that the gauge looks at."""
    spans = [math.dist(gauge.edge, other.edge) for other in camera.gauges if other.side != gauge.side]
    width_px = camera.belt_width_mm * gauge.length_px / gauge.gap_mm
    return max(min(width_px, 1.6 * min(spans, default=2 * picture_px)), 100.0)
