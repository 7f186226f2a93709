"""Forecast error from rolling origins in each series' last fifth, with everything fitted on the first four fifths.

The peer is the better of persistence and statsforecast's AutoARIMA. Errors are RMSE at step 30, as a share of the
peer's; "steps 1–30" pools all the steps. "Without the LSTMs" is the explained part and ARIMA, blended with nothing.
"""

import numpy as np
from sklearn.linear_model import RidgeCV

from apps.forecasting.engine.backtest import backtest, errors_of, rmse
from apps.forecasting.engine.fitting.forecaster import train
from apps.forecasting.engine.series import WINDOW, Series, around, filled
from benchmarks.rig.forecast_series import HORIZON, auto_arima, leoben, rolling_origins, simulated_curve, unrelated

LEOBEN_HZ = 300


def ridge(series, period, origins):
    """One regression for each step, on recent values, load, speed, and the belt's position or last three turns."""
    fitted = int(0.8 * len(series))
    pace = np.median(series.pace)
    turns = range(1, 4) if period else ()
    first = max(WINDOW, int(len(turns) * (period or 0) / pace) + 8)
    rows = np.concatenate([np.unique(np.linspace(first, fitted - HORIZON - 1, 4000).astype(int)), origins])
    shared = [around(series.values, rows, 1 - WINDOW // 2, 0)]
    if series.load is not None:
        load = np.hstack([around(series.load, rows, -WINDOW, 0), series.load_ahead(rows, HORIZON)])
        shared += [filled(load)[:, ::2], np.sqrt(filled(load))[:, ::2], series.speed[rows, None]]

    def revolutions_before(step):
        ahead = series.travel[rows] + step * series.pace[rows]
        back = [ahead - turn * period for turn in turns] + [series.travel[rows] - turn * period for turn in turns]
        seen = [np.interp(np.minimum(at, series.travel[rows]), series.travel, series.values)[:, None] for at in back]
        if period and series.loop_m:
            angles = 2 * np.pi / period * np.stack([ahead, series.travel[rows]], axis=1)[:, :, None] * np.arange(1, 13)
            return [np.hstack([np.sin(angles), np.cos(angles)]).reshape(len(rows), -1)]
        return seen

    forecast = np.empty((len(origins), HORIZON))
    for step in range(1, HORIZON + 1):
        inputs = np.hstack(shared + revolutions_before(step))
        inputs = (inputs - inputs[: -len(origins)].mean(axis=0)) / (inputs[: -len(origins)].std(axis=0) + 1e-12)
        model = RidgeCV(np.logspace(-3, 4, 8))
        model.fit(inputs[: -len(origins)], series.values[rows[: -len(origins)] + step])
        forecast[:, step - 1] = model.predict(inputs[-len(origins) :])
    return forecast


def measure(name, series):
    origins = rolling_origins(len(series))
    model = train(series.part(0, int(0.8 * len(series))), HORIZON).model
    forecast = backtest(model, series, origins)

    def errors(mean):
        return errors_of(mean, series, origins)

    peers = [errors(auto_arima(series.values, origins)), errors(np.repeat(series.values[origins, None], HORIZON, 1))]
    peer, pooled_peer = min(rmse(each[:, -1]) for each in peers), min(map(rmse, peers))
    ours = errors(forecast.mean)
    without_lstms = errors(forecast.members[:, 0]) if forecast.modelled.all() else ours
    regression = errors(ridge(series, model.pattern and model.pattern.period, origins))
    shares = [rmse(ours[:, -1]) / peer, rmse(ours) / pooled_peer]
    shares += [rmse(regression[:, -1]) / peer, rmse(without_lstms[:, -1]) / peer]
    covered = np.mean(np.abs(ours) <= forecast.half_band)
    print(f"| {name} | {peer:.3g} | {cells(shares)} | {covered:.0%} |", flush=True)
    return shares


def cells(shares):
    return " | ".join(f"{share:.3f}" for share in shares)


def main():
    print("| Series | Peer's RMSE | Beltsite | Steps 1–30 | Ridge | Without the LSTMs | Band covers |")
    print("|---" * 7 + "|")
    for every in (3, 10, 15, 30, 60):
        measure(f"Leoben belt at {LEOBEN_HZ / every:g} Hz", Series(leoben(every)))
    measure("Simulated curve", simulated_curve())
    shares = np.array([measure(name, Series(values)) for name, values in unrelated()])
    print(f"| Unrelated series, geometric mean | | {cells(np.exp(np.log(shares).mean(axis=0)))} | |")
    print(f"| Unrelated series, worst | | {cells(shares.max(axis=0))} | |")


if __name__ == "__main__":
    main()
