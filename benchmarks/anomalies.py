"""The one-class SVM on the SKAB pump runs, beside the detectors that the curve paper compares it with.

Each run is fitted on its first 400 rows, and point-wise counts are pooled over the rest. The others are given the same
smoothed and scaled columns. Each is shown at its library's threshold and at its best F1 within 12% false alarms, which
is chosen with the labels in hand; the product's threshold is the one that ships.
"""

import time

import numpy as np
import pandas as pd
from sklearn.cluster import DBSCAN
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from apps.forecasting.engine.anomaly import SMOOTHING, episodes
from apps.forecasting.engine.fitting.svm import table_points, table_scores
from benchmarks import DATA

TRAIN_ROWS = 400
MOST_FALSE_ALARMS = 0.12


def product(table):
    return episodes(table_scores(table, TRAIN_ROWS)).astype(float)


def isolation_forest(training, points):
    return 1 - IsolationForest(random_state=0).fit(training).decision_function(points)


def lof(training, points):
    return -LocalOutlierFactor(novelty=True).fit(training).score_samples(points) / 1.5


def dbscan(training, points):
    """The distance to the nearest core point, over a radius that makes 95% of the training points core."""
    radius = np.quantile(NearestNeighbors().fit(training).kneighbors(training)[0][:, -1], 0.95)
    cores = DBSCAN(eps=radius).fit(training).components_
    return NearestNeighbors(n_neighbors=1).fit(cores).kneighbors(points)[0][:, 0] / radius


def on_features(detector):
    def scores(table):
        points, spread = table_points(table, TRAIN_ROWS)
        return detector(points[SMOOTHING - 1 : TRAIN_ROWS] / spread, points / spread)

    return scores


def quality(flagged, faulty):
    hits = np.sum(flagged & faulty)
    return 2 * hits / (flagged.sum() + faulty.sum()), np.mean(flagged[~faulty])


def main():
    paths = [path for path in sorted(DATA.glob("series/skab/*/*.csv")) if path.parent.name != "anomaly-free"]
    runs = [pd.read_csv(path, sep=";") for path in paths]
    faulty = np.concatenate([run["anomaly"].to_numpy()[TRAIN_ROWS:] > 0 for run in runs])
    print(f"| {len(runs)} runs | F1 | False alarms | Best F1 within 12% | Seconds |\n|---|---|---|---|---|")
    for name, detector in (
        ("One-class SVM (Beltsite)", product),
        ("Isolation forest", on_features(isolation_forest)),
        ("LOF", on_features(lof)),
        ("DBSCAN", on_features(dbscan)),
    ):
        start = time.process_time()
        scores = np.concatenate([detector(run.iloc[:, 1:9].to_numpy())[TRAIN_ROWS:] for run in runs])
        seconds = time.process_time() - start
        f1, false_alarms = quality(scores >= 1, faulty)
        best = "" if detector is product else f"{best_f1(scores, faulty):.3f}"
        print(f"| {name} | {f1:.3f} | {false_alarms:.1%} | {best} | {seconds:.2f} |")


def best_f1(scores, faulty):
    levels = np.quantile(scores[~faulty], np.linspace(1 - MOST_FALSE_ALARMS, 1, 25))
    return max(quality(scores > level, faulty)[0] for level in levels)


if __name__ == "__main__":
    main()
