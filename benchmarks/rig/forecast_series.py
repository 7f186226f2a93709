"""The series that the forecast is measured on, and the peers that it is measured against."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from apps.flow.engine.arrivals import Arrivals
from apps.flow.engine.network import Network
from apps.forecasting.engine.inputs import section_series
from apps.plant.engine.description import read_plant
from benchmarks import DATA

HORIZON = 30
MOST_ROWS = 6000  # of an unrelated series, which keeps AutoARIMA to seconds


def leoben(every):
    return pd.read_csv(DATA / "series/leoben-belt.csv")["Laser"].to_numpy()[::every]


def simulated_curve():
    plant, table = read_plant(DATA / "plants/test-bed.json"), pd.read_csv(DATA / "series/simulated-curve.csv")
    deviation, speed, feed = (table[f"TB-{kind}"].to_numpy() for kind in ("deviation", "speed", "feed"))
    arrivals = Arrivals.of(Network.of(plant), {"TB": speed}, {"TB": feed}, rows=len(table))
    return section_series(*plant.section_by_code["TB-curve"], deviation, arrivals, np.arange(len(table)), 1)


def unrelated() -> Iterator[tuple[str, np.ndarray]]:
    """Real series that have nothing to do with a belt's tracking."""
    yield "NAB machine temperature", pd.read_csv(DATA / "series/nab-machine-temperature.csv")["value"].to_numpy()
    pump = pd.read_csv(DATA / "series/skab/anomaly-free/anomaly-free.csv", sep=";")
    for column in pump.columns[1:9]:
        yield f"SKAB {column}", pump[column].to_numpy()[:MOST_ROWS]
    for path in sorted(DATA.glob("flow/feed-*.csv")):
        yield path.stem, pd.read_csv(path, sep=";", decimal=",")["flow"].to_numpy()[::50]
    export = pd.read_csv(DATA / "exports/pi-no-header.csv", sep=";", header=None)[1]
    yield "PI export", pd.to_numeric(export.str.replace(",", "."), errors="coerce").dropna().to_numpy()[:MOST_ROWS]
    logger = pd.read_csv(DATA / "exports/campbell-toa5.dat", skiprows=[0, 2, 3])
    for column in ("AirPressure_Avg", "Temperature_Avg", "WindSpeed"):
        yield f"Logger {column}", logger[column].to_numpy(float)


def rolling_origins(rows, most=120):
    """Evenly spread over the last fifth, each with a whole horizon after it."""
    return np.unique(np.linspace(int(0.8 * rows), rows - HORIZON - 1, most).astype(int))


def auto_arima(values, origins):
    """Fitted on the first 80%, then given each origin's latest 500 values without refitting."""
    from statsforecast.models import AutoARIMA

    with warnings.catch_warnings(action="ignore"):
        model = AutoARIMA(approximation=len(values) > 2000).fit(values[: int(0.8 * len(values))])
        return np.array([model.forward(values[max(0, o - 499) : o + 1], HORIZON)["mean"] for o in origins])
