"""How a forecast has done, as sums that can be added up over any span."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from apps.common.engine.arrays import Floats


@dataclass(frozen=True)
class Record:
    count: int = 0
    squared_error: float = 0
    same_squared_error: float = 0  # of "same as now"
    absolute_error: float = 0
    same_absolute_error: float = 0
    covered: int = 0

    @classmethod
    def of(cls, errors: Floats, same_errors: Floats, half_band: Floats) -> "Record":
        known = ~np.isnan(errors + same_errors)
        errors, same_errors = errors[known], same_errors[known]
        covered = np.count_nonzero(np.abs(errors) <= half_band[known])
        squared, same_squared = float(errors @ errors), float(same_errors @ same_errors)
        absolute, same_absolute = float(np.abs(errors).sum()), float(np.abs(same_errors).sum())
        return cls(len(errors), squared, same_squared, absolute, same_absolute, int(covered))

    def __add__(self, other: "Record") -> "Record":
        return Record(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def rmse(self) -> float:
        return math.sqrt(self._mean(self.squared_error))

    @property
    def same_rmse(self) -> float:
        return math.sqrt(self._mean(self.same_squared_error))

    @property
    def mae(self) -> float:
        return self._mean(self.absolute_error)

    @property
    def same_mae(self) -> float:
        return self._mean(self.same_absolute_error)

    @property
    def coverage(self) -> float:
        return self._mean(self.covered)

    def _mean(self, total: float) -> float:
        return total / self.count if self.count else math.nan
