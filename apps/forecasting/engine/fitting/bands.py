"""The 90% band, from errors at each step."""

import numpy as np

from apps.common.engine.arrays import Floats, Ints
from apps.forecasting.engine.model import COVERAGE
from apps.forecasting.engine.series import Series, around, thinned

MOST_ORIGINS = 2000


def half_band(held_out: Floats, fitted: Floats, rows: float) -> Floats:
    """At each step, the size that 90% of held-out errors stay under, and never less than on the fitted rows.

    Errors overlap, so a short record holds few independent ones, and its band is widened for that.
    """
    steps = np.arange(1, held_out.shape[1] + 1)
    band = np.fmax(_quantiles(held_out), _quantiles(fitted))
    measured = np.flatnonzero(~np.isnan(band))
    if not len(measured):
        return np.zeros(len(steps))
    band = np.interp(steps, steps[measured], band[measured]) * np.sqrt(np.maximum(1, steps / steps[measured[-1]]))
    return band * (1 + np.minimum(steps, rows) / rows / 2)


def still_band(series: Series, known: Ints, horizon: int) -> Floats:
    """The band of "same as now". Nothing is fitted, so every row counts as held out, and the later half on its own."""
    picked = thinned(np.arange(len(known) - 1), MOST_ORIGINS)
    changes = around(series.running, known[picked], 1, horizon) - series.running[known[picked], None]
    if np.isnan(changes).all():  # no two readings lie within one horizon
        changes[:] = np.diff(series.running[known])[picked, None]
    return half_band(changes[len(changes) // 2 :], changes, len(known))


def _quantiles(errors: Floats) -> Floats:
    columns = (np.abs(column[~np.isnan(column)]) for column in errors.T)
    return np.array([np.quantile(column, COVERAGE) if len(column) else np.nan for column in columns])
