"""Train a forecaster: fit on the earlier part, weigh and judge on the later part, then take in all of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from apps.common.engine.arrays import Floats, Ints
from apps.forecasting.engine.backtest import backtest, errors_of, rmse
from apps.forecasting.engine.contest import Trained
from apps.forecasting.engine.fitting.arima import Arima, candidates
from apps.forecasting.engine.fitting.explain import explain
from apps.forecasting.engine.fitting.hybrid import Rest, share_of_first
from apps.forecasting.engine.fitting.revolution import is_loop
from apps.forecasting.engine.model import COVERAGE, FEWEST_ROWS, Model, blank_weights
from apps.forecasting.engine.series import DRIVERS, Series, around, thinned

MOST_ROWS = 30_000  # the latest are used
HELD_OUT_SHARE = 0.2
MOST_ORIGINS = 500
PATTERN_GAIN = 0.03  # the least share of the error that a found period must remove
SETTLING = 30  # rows after a known shift, while the belt moves to its new place
STAGES = 5
USUAL_BLEND, ITS_WEIGHT = 1 / 3, 8  # the blend before any evidence, worth this many horizons of it
BLOCKS = 5
WILD = 10  # ranges of the central 96% beyond which a value is a fault code, not a measurement


class _Linear(NamedTuple):
    """A model without its LSTMs."""

    model: Model
    rest: Rest
    arima: Arima


def train(
    series: Series,
    horizon: int,
    *,
    seed: int = 0,
    unseen_load_cost: float = 0,
    progress: Callable[[float], None] = lambda share: None,
    clock: Callable[[], float] = lambda: 0,
) -> Trained:
    """`unseen_load_cost` is the deviation that each kg/m beyond the loads in `series` might bring."""
    series = _levelled(_tamed(series.part(max(0, len(series) - MOST_ROWS), len(series))))
    known = np.flatnonzero(~np.isnan(series.running))
    still = _still_model(series, known, horizon)
    split = int(known[int(len(known) * (1 - HELD_OUT_SHARE))]) if len(known) else 0
    earlier = series.part(0, split)
    parts = (known[known < split], known[known >= split])
    if (
        len(known) < FEWEST_ROWS
        or not np.ptp(series.running[parts[0]])
        or max(np.diff(p).min() for p in parts) > horizon
    ):
        return Trained(still, series, known[:0], np.zeros((0, horizon)))
    origins = thinned(known[known >= split - 1][:-1], MOST_ORIGINS)
    times = [clock()]

    def done() -> None:
        times.append(clock())
        progress((len(times) - 1) / STAGES)

    linear = _choose_linear(earlier, series, origins, horizon)
    done()
    weights = linear.rest.with_lstms(linear.model.weights, seed, done)
    forecast = backtest(replace(linear.model, weights=weights), series, origins)
    arima, in_series, parallel = (errors_of(forecast.members[:, i], series, origins) for i in range(3))
    # A short record holds few independent errors, and then Eq. 60 is mostly chance.
    horizons = len(known) * HELD_OUT_SHARE / horizon
    blend = float(np.average([share_of_first(parallel, in_series), USUAL_BLEND], weights=[horizons, ITS_WEIGHT]))
    hybrid = blend * parallel + (1 - blend) * in_series
    same = errors_of(np.repeat(series.values[origins, None], horizon, axis=1), series, origins)
    gain = (1 + share_of_first(hybrid, same)) / 2
    errors = gain * hybrid + (1 - gain) * same
    done()

    model = still
    if rmse(errors) < rmse(same):
        pattern = linear.model.pattern
        whole = replace(series, loop_m=pattern.period) if pattern else series
        final = _fit_linear(whole, horizon, pattern is not None, linear.arima.order)
        band = _band(errors, final.rest.arima_errors(final.model.weights), len(known) * HELD_OUT_SHARE)
        weights = final.model.weights._replace(
            lstm_scales=weights.lstm_scales,
            lstm_gates=weights.lstm_gates,
            lstm_heads=weights.lstm_heads,
            blend=np.array([[blend]]),
            gain=np.full((1, horizon), gain),
            band=band[None],
            still_band=still.weights.still_band,
            unseen_cost=np.array([[unseen_load_cost, 0]]),
        )
        model = replace(final.model, weights=weights)
    done()

    spent = np.diff(times)
    facts = {
        "rows": len(known),
        "order": linear.arima.order,
        "blend": blend,
        "gain": gain,
        "last_step_rmse": rmse((same if model is still else errors)[:, -1]),
        "drivers": [name for name, kernel in zip(DRIVERS, model.weights.kernels[0], strict=True) if kernel.any()],
        "comparison": {
            "same": _scores(same, 0),
            "arima": _scores(arima, spent[0]),
            "lstm": _scores(parallel, spent[2]),
            "hybrid": _scores(errors, spent.sum()),
        },
    }
    return Trained(replace(model, facts=facts), series, origins, same if model is still else errors)


def _tamed(series: Series) -> Series:
    values = series.values
    if np.isnan(values).all():
        return series
    low, high = np.nanquantile(values, [0.02, 0.98])
    wild = (high > low) & (np.abs(values - np.clip(values, low, high)) > WILD * (high - low))
    return replace(series, values=np.where(wild, np.nan, values))


def _levelled(series: Series) -> Series:
    """Move what came before each known shift to the level after the last, so that older history still teaches."""
    if not series.breaks:
        return series
    values = series.values.copy()
    for row in series.breaks:
        values[row : row + SETTLING] = np.nan
    moves = explain(replace(series, values=values), blank_weights(1), with_pattern=True).moves
    return replace(series, values=values + moves, breaks=())


def _choose_linear(earlier: Series, series: Series, origins: Ints, horizon: int) -> _Linear:
    def error(linear: _Linear) -> float:
        return rmse(errors_of(backtest(linear.model, series, origins).members[:, 0], series, origins))

    repeating = _fit_linear(earlier, horizon, True)
    pattern = repeating.model.pattern
    if pattern is None:
        return repeating
    plain = _fit_linear(earlier, horizon, False)
    # Any series seems to repeat if it is cut in two or three, so a period that only the data suggests must earn more.
    turns = earlier.travel[-1] / pattern.period
    needed = 0 if is_loop(pattern.period, series.loop_m) else PATTERN_GAIN + 1.5 / turns**2
    return repeating if error(repeating) < (1 - needed) * error(plain) else plain


def _fit_linear(series: Series, horizon: int, with_pattern: bool, order: tuple[int, int, int] | None = None) -> _Linear:
    weights, pattern, values, _ = explain(series, blank_weights(horizon), with_pattern=with_pattern)
    rest = Rest(values, horizon)
    options, matrices = zip(*candidates(rest.values, horizon, order), strict=True)
    fitted = [rest.with_arima(weights, matrix) for matrix in matrices]
    # Akaike's price for each parameter, on errors over the whole horizon instead of one step.
    costs = [
        _typical(rest.arima_errors(weights)) * (1 + 2 * (sum(arima.order) + 3 * (1 - arima.d)) / len(values))
        for weights, arima in zip(fitted, options, strict=True)
    ]
    best = int(np.argmin(costs))
    return _Linear(Model(fitted[best], pattern), rest, options[best])


def _typical(errors: Floats) -> float:
    """The geometric mean of the RMSE over stretches of time, so that one upset does not choose the model."""
    sizes = np.array([rmse(block) for block in np.array_split(errors, BLOCKS)])
    return float(np.exp(np.nanmean(np.log(sizes + 0.01 * rmse(errors) + 1e-300))))


def _still_model(series: Series, known: Ints, horizon: int) -> Model:
    origins = thinned(known[:-1], 4 * MOST_ORIGINS)
    changes = around(series.running, origins, 1, horizon) - series.running[origins, None]
    if np.isnan(changes).all() and len(origins):  # no two readings lie within one horizon
        changes = np.repeat(
            np.diff(series.running[known])[thinned(np.arange(len(known) - 1), len(origins)), None], horizon, 1
        )
    band = _band(changes[origins >= np.quantile(origins, 0.5)] if len(origins) else changes, changes, len(known))
    return Model(blank_weights(horizon)._replace(still_band=band[None]), facts={"rows": len(known)})


def _band(held_out: Floats, fitted: Floats, rows: float) -> Floats:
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


def _quantiles(errors: Floats) -> Floats:
    columns = (np.abs(column[~np.isnan(column)]) for column in errors.T)
    return np.array([np.quantile(column, COVERAGE) if len(column) else np.nan for column in columns])


def _scores(errors: Floats, seconds: float) -> dict[str, Any]:
    known = np.abs(errors[~np.isnan(errors)])
    return {"rmse": rmse(errors), "mae": float(known.sum() / max(len(known), 1)), "seconds": float(seconds)}
