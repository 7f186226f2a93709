"""Closed loop: a crew follows every piece of advice on a belt whose true tension is not the configured one."""

import time
from dataclasses import dataclass

import numpy as np

from apps.plant.engine import mechanics
from apps.plant.engine.advice import advise
from apps.plant.engine.levels import levels
from apps.plant.engine.whatif import Extreme
from benchmarks.rig.belts import curved_conveyor

SPELLS_A_DAY = 72  # of 20 minutes at one load


@dataclass
class Day:
    frames: list  # each setting in turn
    worst_first_mm: float
    worst_last_mm: float

    @property
    def returns(self):
        """How often a setting that had been left was advised again. Once is a correction, and more is a swing."""
        return len(self.frames) - len(set(self.frames))


def follow_advice(seed, *, load_known, memory_spells=SPELLS_A_DAY):
    rng = np.random.default_rng(seed)
    conveyor, section = curved_conveyor(turns=rng.choice(["left", "right"]).item())
    settings = section.settings
    section = section.model_copy(update={"frame": settings[rng.integers(8)]})
    truth = mechanics.curve_of(conveyor, section)
    truth = truth._replace(pull_n_m=truth.pull_n_m * np.exp(rng.uniform(np.log(0.5), np.log(3))))
    loads_kg_m = np.array([0, 0.35, 0.6, 0.8, 1]) * conveyor.full_load_kg_m
    true_mm = dict(zip(settings, mechanics.drifts_mm(truth, settings, loads_kg_m) + rng.uniform(-10, 10), strict=True))
    ripple_mm, frames, held = rng.uniform(1, 6), [section.frame], {}
    for spell, load in enumerate(rng.choice(len(loads_kg_m), SPELLS_A_DAY, p=[0.25, 0.1, 0.15, 0.25, 0.25])):
        now_mm = true_mm[section.frame][load] + rng.normal(0, 1)
        held[spell] = Extreme(
            section.frame, loads_kg_m[load] if load_known else None, now_mm - ripple_mm, now_mm + ripple_mm
        )
        held.pop(spell - memory_spells, None)
        bounds = levels(conveyor, section)
        warns = now_mm + ripple_mm > bounds.warning_right_mm or ripple_mm - now_mm > bounds.warning_left_mm
        if warns and (frame := advise(conveyor, section, list(held.values())).frame):
            section = section.model_copy(update={"frame": frame})
            frames.append(frame)
    return Day(frames, *(np.abs(true_mm[frame]).max() + ripple_mm for frame in (frames[0], frames[-1])))


def advice_ms(*, cached):
    conveyor, section = curved_conveyor()
    extremes = [Extreme(section.frame, 10 * step, -14, 44) for step in range(20)]
    sections = [section if cached else section.model_copy(update={"tension_kn": 8 + n / 100}) for n in range(500)]
    start = time.process_time()
    for each in sections:
        advise(conveyor, each, extremes)
    return (time.process_time() - start) / len(sections) * 1000


def main(days=1000):
    print("| Envelope | Load | Days | Went back once | Swung | Adjustments: median, most | Worst drift, median |")
    print("|---|---|---|---|---|---|---|")
    for memory, load_known in ((SPELLS_A_DAY, True), (SPELLS_A_DAY, False), (1, False)):
        runs = [follow_advice(seed, load_known=load_known, memory_spells=memory) for seed in range(days)]
        counts = [len(day.frames) - 1 for day in runs]
        first, last = np.median([(day.worst_first_mm, day.worst_last_mm) for day in runs], axis=0)
        print(
            f"| {'24 hours' if memory > 1 else '20 minutes, for comparison'} | {'known' if load_known else 'unknown'} "
            f"| {days} | {sum(day.returns == 1 for day in runs)} | {sum(day.returns > 1 for day in runs)} "
            f"| {np.median(counts):.0f}, {max(counts)} "
            f"| {first:.0f} to {last:.0f} mm |"
        )
    print(f"\nAdvice for 24 settings: {advice_ms(cached=False):.1f} ms at first, then {advice_ms(cached=True):.2f} ms.")


if __name__ == "__main__":
    main()
