"""A simulated plant of any size: like conveyors, each with ten curves, a speed sensor and a feed sensor."""

import numpy as np

from tests.plants import curve_plant, joined

SECTIONS_EACH = 10
SPEED_MPS = 5
REVOLUTION_S = 1240 / SPEED_MPS
# Inward, beyond the 38 mm that the frame's 3° corrects.
BREACH_MM = 44


def section_code(number):
    return f"C{number // SECTIONS_EACH}-S{number % SECTIONS_EACH}"


def position_m(number):
    return 100 + 45 * (number % SECTIONS_EACH)


def plant_file(sections):
    return joined(
        *(_conveyor(range(first, min(sections, first + SECTIONS_EACH))) for first in range(0, sections, SECTIONS_EACH))
    )


def _conveyor(numbers):
    plant = curve_plant(f"C{numbers[0] // SECTIONS_EACH}")
    [belt], [_, *belt_sensors] = plant["conveyors"], plant["sensors"]
    [curve] = belt["sections"]
    belt["sections"] = [{**curve, "code": section_code(n), "position_m": position_m(n)} for n in numbers]
    gauges = [
        {"code": f"{code}-deviation", "kind": "deviation", "section": code} for code in map(section_code, numbers)
    ]
    return {**plant, "sensors": gauges + belt_sensors}


def feed_tph(time_s):
    return 1500 + 500 * np.sin(time_s / 31) + 350 * np.sin(time_s / 11.3) + 200 * np.sin(time_s / 4.7)


class Signals:
    """Deviation follows the load and the belt's revolution, and each sensor adds noise of its own."""

    def __init__(self, sections, *, camera=False):
        self.sections = sections
        # The section, if any, whose readings come from a camera and not from a gateway.
        self.filmed = sections - 1 if camera else None
        self.conveyors = -(-sections // SECTIONS_EACH)
        self.codes = [f"{section_code(number)}-deviation" for number in range(sections)]
        self.codes += [f"C{number}-{kind}" for kind in ("speed", "feed") for number in range(self.conveyors)]
        # The numbers of the sections that are held outside their correctable range.
        self.breaching = set()
        self._random = np.random.default_rng(0)
        self._delay_s = position_m(np.arange(sections)) / SPEED_MPS

    def at(self, time_s):
        """A value for each of `codes`."""
        passed_s = time_s - self._delay_s
        deviation = (feed_tph(passed_s) - 1500) / 120 + 3 * np.sin(2 * np.pi * time_s / REVOLUTION_S)
        deviation[list(self.breaching)] = BREACH_MM
        deviation += self._random.normal(0, 0.3, self.sections)
        return np.r_[deviation, np.repeat([SPEED_MPS, feed_tph(time_s)], self.conveyors)].round(2)
