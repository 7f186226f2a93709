"""The stored arrays, applied by NumPy, must give what the libraries that fitted them give."""

import numpy as np
import pytest
import torch
from sklearn.svm import OneClassSVM
from statsmodels.tsa.arima.model import ARIMA

from apps.forecasting.engine import anomaly, predict
from apps.forecasting.engine.fitting import lstm, svm
from apps.forecasting.engine.fitting.arima import Arima, candidates
from apps.forecasting.engine.model import PATCH, SEEN, STEPS, blank_weights, stack
from apps.forecasting.engine.series import WINDOW
from tests.forecasting.shifts import lagged

RANDOM = np.random.default_rng(0)
SERIES = 5 * lagged(RANDOM.normal(size=2000), 12) + 0.3 * RANDOM.normal(size=2000)


@pytest.mark.parametrize(
    "ar, d, ma", [([0.9], 0, [-0.4]), ([0.5, -0.2, 0.3], 0, []), ([0.4], 1, [-0.8]), ([0.3, 0.1], 1, []), ([], 1, [])]
)
def test_the_arima_matrix_gives_statsmodels_forecast_and_errors(ar, d, ma):
    arima, window = Arima(np.array(ar), d, np.array(ma)), SERIES[-WINDOW:]
    theirs = ARIMA(window, order=arima.order, trend="n").filter([*ar, *ma, 1])
    ours = np.append(window, 1) @ arima.matrix(30)
    np.testing.assert_allclose(ours[SEEN:], theirs.forecast(30), atol=1e-5)
    np.testing.assert_allclose(ours[:SEEN], theirs.resid[-SEEN:], atol=1e-5)


def test_a_drift_is_found_and_applied_as_statsmodels_trend():
    drifting = np.cumsum(0.3 + RANDOM.normal(size=1500))
    arima, matrix = candidates(drifting, 30, (1, 1, 1))[-1]
    assert arima.drift == pytest.approx(0.3, abs=0.08)
    theirs = ARIMA(drifting[-WINDOW:], order=(1, 1, 1), trend="t").filter([arima.drift, *arima.ar, *arima.ma, 1])
    np.testing.assert_allclose((np.append(drifting[-WINDOW:], 1) @ matrix)[SEEN:], theirs.forecast(30), atol=1e-2)


def test_only_a_stationary_series_may_go_undifferenced():
    assert {arima.d for arima, _ in candidates(SERIES, 30)} == {0, 1}
    assert {arima.d for arima, _ in candidates(np.cumsum(SERIES), 30)} == {1}


def test_the_batched_lstms_give_torchs_output_for_each_sections_own_weights():
    sequences = RANDOM.normal(size=(400, STEPS, PATCH + 1)).astype(np.float32)
    networks = [lstm.train(sequences, np.tanh(sequences[:, -1, :3] * gain), gain) for gain in (1, 2)]
    pairs = [networks, networks[::-1]]
    weights = []
    for pair in pairs:
        gates, heads = (np.array([part]) for part in zip(*(network.arrays() for network in pair), strict=True))
        weights.append(blank_weights(3)._replace(lstm_gates=gates, lstm_heads=heads))
    inputs = sequences[:4].reshape(2, 2, STEPS, -1)
    ours = predict.lstm(stack(weights), inputs)
    with torch.no_grad():
        theirs = [[pairs[s][n](torch.tensor(inputs[s, n][None]))[0].numpy() for n in (0, 1)] for s in (0, 1)]
    assert np.abs(ours).max() > 0.3
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_the_svm_score_gives_scikit_learns_decision():
    training, points = RANDOM.normal(size=(300, 2)) * [3, 1], RANDOM.normal(size=(500, 2)) * [6, 2]
    detector = svm.fit(training, training.std(axis=0), width=0.3, nu=0.05, margin=2, most_rows=300)
    theirs = OneClassSVM(gamma=1, nu=0.05).fit((training - detector.centre) / detector.scale)
    typical, boundary, unusual = detector.marks[0]
    raw = typical + anomaly.score(detector, points[None])[0] * (unusual - typical)
    decision = (np.exp(-raw) - np.exp(-boundary)) * theirs.dual_coef_.sum()
    np.testing.assert_allclose(
        decision, theirs.decision_function((points - detector.centre) / detector.scale), atol=1e-4
    )
