"""Making a raw series fit to learn from."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import binary_opening

from apps.forecasting.engine.fitting.explain import explain
from apps.forecasting.engine.model import blank_weights
from apps.forecasting.engine.series import Series

MOST_ROWS = 30_000  # the latest are used
SETTLING = 30  # rows after a known shift, while the belt moves to its new place
# Beyond this many ranges of the central 96%, a value is a fault code: the first if it is brief, the second if it lasts.
WILD, WILD_IF_LASTING = 10, 100
BRIEF = 5


def prepared(series: Series) -> Series:
    return _levelled(_tamed(series.part(max(0, len(series) - MOST_ROWS), len(series))))


def _tamed(series: Series) -> Series:
    values = series.values
    if np.isnan(values).all():
        return series
    low, high = np.nanquantile(values, [0.02, 0.98])
    if high == low:
        return series
    ranges = np.abs(values - np.clip(values, low, high)) / (high - low)
    brief = (ranges > WILD) & ~binary_opening(ranges > 1, np.ones(BRIEF + 1))
    return replace(series, values=np.where(brief | (ranges > WILD_IF_LASTING), np.nan, values))


def _levelled(series: Series) -> Series:
    """Move what came before each known shift to the level after the last, so that older history still teaches."""
    if not series.breaks:
        return series
    values = series.values.copy()
    for row in series.breaks:
        values[row : row + SETTLING] = np.nan
    moves = explain(replace(series, values=values), blank_weights(1), with_pattern=True).moves
    return replace(series, values=values + moves, breaks=())
