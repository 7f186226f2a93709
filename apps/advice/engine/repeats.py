"""Does the deviation return once per belt revolution?"""

from typing import NamedTuple

import numpy as np

from apps.advice.engine import belt_map, marks
from apps.advice.engine import evidence_messages as said
from apps.advice.engine.causes import CHART_POINTS, Chart, Evidence
from apps.advice.engine.marks import LATEST_REVOLUTIONS, MIN_REVOLUTIONS, RETURNING_SHARE
from apps.advice.engine.trace import Trace
from apps.common.engine.arrays import Floats, Ints, medians
from apps.plant.engine.description import ConveyorSpec

JUMP_S = 8  # a change of load moves the belt within this time, and a camber does not
TOO_FEW = Evidence(None, said.FEW_REVOLUTIONS(needed=MIN_REVOLUTIONS))
_NEIGHBOURS = 5  # revolutions in each median: more resists noise, but lets belt slip blur the peak
_MOST_PHASES = 240  # points along one revolution, which bounds the time taken. `marks` finds what is shorter


class Repeat(NamedTuple):
    evidence: Evidence
    deviation_mm: Floats  # the part of each reading that the revolutions around it share
    loop_m: float = 0
    profile: belt_map.Profile | None = None


def find_repeat(conveyor: ConveyorSpec, trace: Trace, rest_mm: Floats, notable_mm: float, least_mm: float) -> Repeat:
    """What returns with each revolution, be it long or short. A mark of `least_mm` is enough to lay out the profile."""
    found, mark = (
        _long_repeat(conveyor, trace, rest_mm, notable_mm),
        marks.find_mark(conveyor, trace, rest_mm, least_mm),
    )
    if not (mark or found.loop_m):
        return found
    level_mm = trace.smoothed(rest_mm, conveyor.revolution_m / conveyor.speed_mps)
    profile = belt_map.fold(conveyor, trace, rest_mm - level_mm, found.loop_m, mark)
    if not mark or abs(mark.size_mm) < max(notable_mm, found.evidence.shown * abs(found.evidence.size_mm or 0)):
        return found._replace(profile=profile)
    repeat_mm = found.deviation_mm * found.evidence.shown
    repeat_mm[mark.rows] = (rest_mm - level_mm)[mark.rows]
    message = said.RETURNS(loop_m=mark.loop_m, seen=len(mark.revolution), judged=mark.revolution[-1] + 1)
    return Repeat(
        Evidence(mark.size_mm, message, True, _chart(profile) if profile else None), repeat_mm, mark.loop_m, profile
    )


def _chart(profile: belt_map.Profile) -> Chart:
    places, deviation_mm = belt_map.thinned(profile.deviation_mm, CHART_POINTS)
    return Chart.of(places * profile.loop_m, deviation_mm)


def _long_repeat(conveyor: ConveyorSpec, trace: Trace, rest_mm: Floats, notable_mm: float) -> Repeat:
    shortest_m, longest_m = marks.loop_bounds_m(conveyor, trace)
    longest_m = min(longest_m, float(np.ptp(trace.travel_m)) / MIN_REVOLUTIONS)
    if longest_m <= shortest_m:
        return Repeat(TOO_FEW, np.zeros(len(trace)))
    revolution_s = shortest_m / conveyor.speed_mps
    # A splice shows best with all slower movement taken out, and a long camber with only jumps and the level.
    unjumped_mm = _without_jumps(trace, rest_mm, notable_mm / 2)
    views = [
        (rest_mm - trace.smoothed(rest_mm, min(marks.BUMP_WINDOW_S, revolution_s)), not trace.knows_speed),
        (rest_mm - trace.smoothed(rest_mm, revolution_s), False),
        (unjumped_mm - trace.smoothed(unjumped_mm, 2 * revolution_s), False),
    ]
    trials = [
        _fold(trace, view_mm, _echo_m(trace, view_mm, shortest_m, longest_m), notable_mm, in_pairs=in_pairs)
        for view_mm, in_pairs in views
    ]
    # Taking out jumps bends a sharp splice, so that view is the last resort.
    if any(trial.evidence.shown for trial in trials[:-1]):
        trials.pop()
    return max(trials, key=lambda trial: (trial.evidence.shown, abs(trial.evidence.size_mm or 0)))


def _without_jumps(trace: Trace, values_mm: Floats, jump_mm: float) -> Floats:
    held_mm = trace.held(values_mm)
    jumping = trace.around_changes(held_mm, jump_mm, JUMP_S)
    return np.cumsum(np.diff(held_mm, prepend=held_mm[0]) * ~jumping)


def _echo_m(trace: Trace, values: Floats, shortest_m: float, longest_m: float) -> float:
    """The travel after which the values are most like themselves. Unlike a spectrum, it survives an unseen stop."""
    grid_m = np.linspace(trace.travel_m[0], trace.travel_m[-1], 2 ** (2 * len(trace)).bit_length())
    even = np.interp(grid_m, trace.travel_m, trace.held(values))
    echo = np.fft.irfft(np.abs(np.fft.rfft(even - even.mean(), 2 * len(even))) ** 2)
    lags_m = np.linspace(shortest_m, longest_m, 2000)
    return float(lags_m[np.interp(lags_m, grid_m - grid_m[0], echo[: len(even)]).argmax()])


def _fold(trace: Trace, values: Floats, loop_m: float, notable_mm: float, *, in_pairs: bool) -> Repeat:
    back = (trace.travel_m[-1] - trace.travel_m) / loop_m
    stride = np.median(np.abs(np.diff(back)))
    rows = np.flatnonzero(np.bincount(back.astype(int))[:-1] * stride >= 0.6)
    if len(rows) < MIN_REVOLUTIONS:
        return Repeat(TOO_FEW, np.zeros(len(trace)))
    phases = np.linspace(0, 1, int(np.clip(1 / stride, 4, _MOST_PHASES)), endpoint=False)
    laps = np.interp(rows[:, None] + phases, back[::-1], values[::-1])

    # Each revolution is compared with its neighbours only, since no odometer keeps the phase for long.
    span = min(_NEIGHBOURS, len(rows))
    near = np.clip(np.arange(len(rows)) - span // 2, 0, len(rows) - span)[:, None] + np.arange(span)
    row = np.minimum(np.searchsorted(rows, back.astype(int)), len(rows) - 1)
    repeat_mm = medians(laps[near], axis=1)[row, np.rint(back % 1 * len(phases)).astype(int) % len(phases)]

    both_ways = [sign * _peaks(sign * laps, near[:LATEST_REVOLUTIONS], in_pairs=in_pairs) for sign in (1, -1)]
    peaks_mm = max(both_ways, key=lambda peaks: abs(np.median(peaks)))
    size_mm = float(np.median(peaks_mm))
    returns = int((peaks_mm * np.sign(size_mm) > max(abs(size_mm), notable_mm) / 2).sum())
    shown = abs(size_mm) >= notable_mm and returns >= max(MIN_REVOLUTIONS, RETURNING_SHARE * len(peaks_mm))
    if shown:
        text = said.RETURNS(loop_m=loop_m, seen=returns, judged=len(peaks_mm))
    elif abs(size_mm) < notable_mm:
        text = said.RETURNS_LITTLE(size_mm=abs(size_mm))
    else:
        text = said.DOES_NOT_RETURN(seen=returns, judged=len(peaks_mm))
    low_mm, middle_mm, high_mm = np.quantile(laps[: 2 * _NEIGHBOURS, ::-1], [0.2, 0.5, 0.8], axis=0)
    chart = Chart.of(phases * loop_m, middle_mm, low_mm=low_mm, high_mm=high_mm)
    return Repeat(Evidence(size_mm, text, shown, chart), repeat_mm, loop_m)


def _peaks(laps: Floats, near: Ints, *, in_pairs: bool) -> Floats:
    """Each revolution is read where its neighbours peak, so a peak that does not return has no size.

    Without a speed sensor a stop goes unseen and shifts the phase, so then one matching neighbour is enough.
    """
    own, phases = np.arange(len(near)), laps.shape[1]
    # Slip shifts each revolution a little. The second highest reading nearby is safe from a single stray one.
    reach = range(-1 - phases // 80, 2 + phases // 80)
    widened = np.sort([np.roll(laps[: near.max() + 1], shift, axis=1) for shift in reach], axis=0)[-2]
    if in_pairs:
        before, after = np.abs(own - 1), np.where(own < near.max(), own + 1, own - 1)
        return np.minimum(widened[own], np.maximum(widened[before], widened[after])).max(axis=1)
    others = medians(laps[near[near != own[:, None]].reshape(len(own), -1)], axis=1)
    return widened[own, others.argmax(axis=1)]
