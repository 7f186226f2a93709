"""Turns a fixed camera's frames into readings, or into the reason why there is none."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from apps.cameras.engine.camera import FixedCamera, Gauge, gauge_name
from apps.cameras.engine.choice import Line, look_closely, search
from apps.cameras.engine.faults import Smears, Stillness, brightness, is_dark
from apps.cameras.engine.lines import Axes, find_axes
from apps.cameras.engine.perspective import perspectives
from apps.cameras.engine.probe import GaugeProbe, Pose
from apps.cameras.engine.reading import REASONS, GaugeReading, GaugeStatus, Surface
from apps.cameras.engine.registration import MIN_SUPPORT, RegisteredView, Registration
from apps.cameras.engine.surface import SurfaceMeter
from apps.cameras.engine.widths import Obstacles, Widths
from apps.common.engine.errors import InputError
from apps.common.engine.messages import words
from apps.imaging.engine.frames import Unreadable, VideoFrame

# Between two searches, a video's edges are looked for only where they were. A mistake ends before an alarm's 3 s delay.
# A belt that is far from its levels has no alarm at stake, and each of its searches would serve only two more frames.
SEARCH_EVERY_S, CALM_SEARCH_EVERY_S = 2.5, 5.5
_RECENT_S = 3.0  # soon enough to follow an edge, or to start from the last frame's view
_LONE_FRAME_S = 0.25  # a frame this long after the last counts for much in an alarm, so it is always checked for smears

# Set on the development sites, so that 97% of frames are read and none is 5 mm off.
MIN_CHANCE = 0.7
MOST_SPREAD_MM = 3.0  # the standard deviation of a reading, by the locator's own account
_PLAIN = 0.7  # that there is an edge

_SAME_DIRECTION = 0.04  # radians: the most that the locator's training strips usually lean

_STRIDE = 0.01  # of the belt's width: an edge that has moved further since the last frame is searched for afresh
_CENTRED = 0.004  # and one that has moved this far gets a second look, since a strip is less exact towards its ends


class Meter:
    """Keeps a little memory, of where things were and how wide the belt looks. Use one for each source."""

    def __init__(self, camera: FixedCamera, reference: VideoFrame) -> None:
        self.camera, self.shape, self.brightness = camera, reference.grey.shape, brightness(reference.grey)
        self.probes = _probes(camera, reference)
        self.registration = Registration(reference, self.probes)
        self.stillness, self.smears = Stillness(), Smears(reference.grey)
        signs, width_mm = [gauge.sign for gauge in camera.gauges], fmean(probe.width_mm for probe in self.probes)
        self.widths, self.obstacles = Widths(signs, width_mm), Obstacles(signs, width_mm)
        self.surface = SurfaceMeter(self.probes, self.shape, camera.belt_width_mm)
        self.searched_s = self.last_s = math.nan
        self.edges: list[Line] = []  # of the last frame, if every gauge had one

    def doubts(self) -> list[str]:
        """What makes this calibration weak, although it can be used."""
        found = [fault] if (fault := self.camera.scale_fault(max(self.shape))) else []
        for probe in self.probes:
            name = gauge_name(probe.gauge)
            if probe.plainness < _PLAIN:
                found.append(words("the {name}'s edge point is not on a plain belt edge: check the click", name=name))
            elif probe.outline_u > probe.zero_u + 1:
                found.append(
                    words(
                        "the {name}'s edge was clicked {outline_u:.0f} pixels inside the belt's outline",
                        name=name,
                        outline_u=probe.outline_u,
                    )
                )
            if probe.gauge.length_px < 30:
                found.append(words("the {name} is under 30 pixels long, so its scale is rough", name=name))
        if self.registration.own_support < 3 * MIN_SUPPORT:
            found.append(words("there is little structure beside the belt to hold on to"))
        return found

    def read(self, frame: VideoFrame | Unreadable, *, stopped: bool = False, calm: bool = False) -> GaugeReading:
        """The deviation in mm, positive to the right. A belt known to be `stopped` may repeat its picture."""
        if isinstance(frame, Unreadable):
            return GaugeReading(None, GaugeStatus.UNREADABLE, frame.reason)
        if frame.grey.shape != self.shape:
            now, then = (f"{width}×{height}" for height, width in (frame.grey.shape, self.shape))
            reason = words(
                "the picture is {now} pixels and the calibration {then}: restore that size or calibrate again",
                now=now,
                then=then,
            )
            return GaugeReading(None, GaugeStatus.RESIZED, reason)
        frozen = self.stillness.is_frozen(frame.grey, frame.time_s) and not stopped
        self.widths.forget_before(frame.time_s)
        time_s = math.nan if frame.time_s is None else frame.time_s  # pictures have none, and follow nothing
        follows_last, every_s = 0 < time_s - self.last_s < _RECENT_S, CALM_SEARCH_EVERY_S if calm else SEARCH_EVERY_S
        if follows_last and 0 < time_s - self.searched_s < every_s and not frozen:
            is_smeared = time_s - self.last_s > _LONE_FRAME_S and self.smears.found_in(frame.grey)
            reading = None if is_smeared else self._track(frame)
        else:
            reading = None
        if reading is None:
            reading = self._search(frame, frozen, follows_last=follows_last)
            self.searched_s = time_s
        if reading.deviation_mm is None and is_dark(frame.grey, self.brightness):
            reading = replace(reading, status=GaugeStatus.DARK, reason=REASONS[GaugeStatus.DARK])
        self.last_s = time_s
        return reading

    def _track(self, frame: VideoFrame) -> GaugeReading | None:
        """None unless everything is plainly where it was, and looks as it did."""
        if not self.edges or (pose := self.registration.follow(frame.grey)) is None:
            return None
        lines = look_closely(self.probes, frame, pose, self.widths.offsets_mm, [edge.u for edge in self.edges])
        for probe, line, last in zip(self.probes, lines, self.edges, strict=True):
            if abs(line.u - last.u) > _STRIDE * probe.width_px or not line.resembles(last):
                return None
        moved = max(abs(new.u - old.u) / p.width_px for p, new, old in zip(self.probes, lines, self.edges, strict=True))
        if moved > _CENTRED:
            lines = look_closely(self.probes, frame, pose, self.widths.offsets_mm, [line.u for line in lines])
        return self._reading(frame, pose, lines) if all(_sure(self.probes, lines)) else None

    def _search(self, frame: VideoFrame, frozen: bool, *, follows_last: bool) -> GaugeReading:
        known_u = [edge.u for edge in self.edges if follows_last] or [probe.outline_u for probe in self.probes]
        self.edges = []
        view = self.registration.locate(frame.grey, follows_last=follows_last)
        if isinstance(view, GaugeStatus):
            return self._refusal(view, Pose())
        if frozen or self.smears.found_in(frame.grey):
            return self._refusal(GaugeStatus.FROZEN if frozen else GaugeStatus.UNREADABLE, view.pose)
        reading = self._find_edges(frame, view, known_u)
        if reading.deviation_mm is None and not any(view.covered):
            return replace(reading, surface=Surface(self.surface.read(frame, view.pose, (), None).motion))
        return reading

    def _find_edges(self, frame: VideoFrame, view: RegisteredView, known_u: Sequence[float]) -> GaugeReading:
        rough = search(self.probes, frame, view, self.widths.offsets_mm, known_u)
        if any(line.chance_alone > _PLAIN and line.chance + line.object_chance < 1 - _PLAIN for line in rough):
            return self._refusal(GaugeStatus.DISAGREE, view.pose)
        lines = self._refined(frame, view.pose, rough)
        read_mm = [line and probe.deviation_mm(line.u) for probe, line in zip(self.probes, lines, strict=True)]
        hidden = self.obstacles.find(read_mm, [line.object_chance for line in rough], frame.time_s)
        lines = [None if at in hidden else line for at, line in enumerate(lines)]
        usable_mm = [mm for mm, line in zip(read_mm, lines, strict=True) if line and mm is not None]
        unseen = [probe for probe, line in zip(self.probes, lines, strict=True) if line is None]
        if usable_mm and (self.widths.usual or all(_has_run_past(p, usable_mm[0], frame, view) for p in unseen)):
            return self._reading(frame, view.pose, lines)
        if hidden or any(line.object_chance > 1 - MIN_CHANCE for line in rough):
            return self._refusal(GaugeStatus.OBSTACLE, view.pose)
        return self._refusal(GaugeStatus.BLOCKED if any(view.covered) else GaugeStatus.NO_EDGE, view.pose)

    def _refined(self, frame: VideoFrame, pose: Pose, rough: list[Line]) -> list[Line | None]:
        """Each gauge's edge, or None where either look leaves it in doubt."""
        lines: list[Line | None] = [None] * len(rough)
        if found := [at for at, line in enumerate(rough) if line.chance > MIN_CHANCE]:
            probes, offsets_mm = [self.probes[at] for at in found], [self.widths.offsets_mm[at] for at in found]
            close = look_closely(probes, frame, pose, offsets_mm, [rough[at].u for at in found])
            for at, line in zip(found, _sure(probes, close), strict=True):
                lines[at] = line
        return lines

    def _reading(self, frame: VideoFrame, pose: Pose, lines: Sequence[Line | None]) -> GaugeReading:
        sights = tuple(probe.sight(pose, line and line.u) for probe, line in zip(self.probes, lines, strict=True))
        read_mm, self.edges = [sight.deviation_mm for sight in sights], []
        if (deviation_mm := self.widths.combine(read_mm, frame.time_s)) is None:
            return GaugeReading(None, GaugeStatus.DISAGREE, REASONS[GaugeStatus.DISAGREE], sights)
        self.obstacles.believe(read_mm, frame.time_s)
        self.edges = [line for line in lines if line and all(lines)]
        surface = self.surface.read(frame, pose, [line and line.u for line in lines], deviation_mm)
        return GaugeReading(deviation_mm, GaugeStatus.OK, sights=sights, surface=surface)

    def _refusal(self, status: GaugeStatus, pose: Pose) -> GaugeReading:
        return GaugeReading(None, status, REASONS[status], tuple(probe.sight(pose, None) for probe in self.probes))


def _sure(probes: Sequence[GaugeProbe], lines: Sequence[Line]) -> list[Line | None]:
    """The lines of a close look, less the vaguest for as long as their mean would be too uncertain."""
    spreads = {
        at: line.spread_px / max(MOST_SPREAD_MM * probe.width_px / probe.width_mm, 1.5 * probe.close.step_px)
        for at, (probe, line) in enumerate(zip(probes, lines, strict=True))
        if line.chance > MIN_CHANCE
    }
    while math.hypot(*spreads.values()) > len(spreads):
        del spreads[max(spreads, key=spreads.__getitem__)]
    return [line if at in spreads else None for at, line in enumerate(lines)]


def _has_run_past(probe: GaugeProbe, deviation_mm: float, frame: VideoFrame, view: RegisteredView) -> bool:
    """Whether a belt that is this far off has left a gauge's picture or passed its mark. Then the others read alone."""
    u = probe.u_at(deviation_mm)
    return u > probe.length_px or not probe.shows(view.pose, u, frame.grey.shape)


def _probes(camera: FixedCamera, reference: VideoFrame) -> list[GaugeProbe]:
    height, width = reference.grey.shape
    if min(height, width) < 64 or max(height, width) > 20_000:
        raise InputError(
            words(
                "the reference frame is {width}×{height} pixels, and each side must be from 64 to 20,000",
                width=width,
                height=height,
            )
        )
    for gauge in camera.gauges:
        if any(x >= width or y >= height for x, y in (gauge.mark, gauge.edge)):
            raise InputError(
                words(
                    "the {gauge} lies outside the reference frame of {width}×{height} pixels",
                    gauge=gauge_name(gauge),
                    width=width,
                    height=height,
                )
            )
    widths_px = [_width_px(camera, gauge, max(height, width)) for gauge in camera.gauges]
    sized = zip(camera.gauges, find_axes(reference.grey, camera.gauges, widths_px), widths_px, strict=True)
    probes = [_plainest(reference, gauge, choices, width_px) for gauge, choices, width_px in sized]
    for probe, perspective in zip(
        probes, perspectives(camera, [probe.axes for probe in probes], reference.grey), strict=True
    ):
        probe.fit(perspective)
        name = gauge_name(probe.gauge)
        # With both sides, the camera file alone shows a swap.
        if not camera.sees_both_sides and _is_swapped(reference, probe):
            raise InputError(
                words("the {name}'s mark lies on the belt's edge: are its mark and edge swapped?", name=name)
            )
        if probe.is_blank:
            raise InputError(words("the reference frame shows no belt edge at the {name}'s edge point", name=name))
    return probes


def _plainest(reference: VideoFrame, gauge: Gauge, choices: list[Axes], width_px: float) -> GaugeProbe:
    """The whole picture gives the more exact direction, unless this edge runs its own way, as it does by a pulley."""
    usual, own = choices[0], choices[-1]
    probe = GaugeProbe(reference, gauge, usual, width_px)
    if abs((own.along / usual.along).imag) < _SAME_DIRECTION:
        return probe
    return max(probe, GaugeProbe(reference, gauge, own, width_px), key=lambda found: round(found.plainness, 1))


def _is_swapped(reference: VideoFrame, probe: GaugeProbe) -> bool:
    """Whether the locator sees a belt's edge at the mark, looking the other way, and none at the edge point."""
    if probe.plainness > _PLAIN:
        return False
    turned = probe.gauge.model_copy(update={"mark": probe.gauge.edge, "edge": probe.gauge.mark})
    choices = find_axes(reference.grey, [turned], [probe.width_px])[0]
    return _plainest(reference, turned, choices, probe.width_px).plainness > _PLAIN


def _width_px(camera: FixedCamera, gauge: Gauge, picture_px: int) -> float:
    """The belt's width at this gauge's scale, which sizes everything that the gauge looks at."""
    spans = [math.dist(gauge.edge, other.edge) for other in camera.gauges if other.side != gauge.side]
    width_px = camera.belt_width_mm * gauge.length_px / gauge.gap_mm
    return max(min(width_px, 1.6 * min(spans, default=2 * picture_px)), 100.0)
