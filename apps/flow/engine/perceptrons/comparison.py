"""Trains perceptrons of several structures, and scores them on rows that come after all that they learnt from."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from apps.common.engine.arrays import Floats
from apps.flow.engine.perceptrons.examples import Examples
from apps.flow.engine.perceptrons.fitting import fit
from apps.flow.engine.perceptrons.model import Activation, Perceptron

TRAINING_SHARE = 0.8
PAPERS_UNIT_TPH = 1000
PEAK_QUANTILE = 0.95


@dataclass(frozen=True)
class Trial:
    perceptron: Perceptron
    mse: float  # summed over the outputs, in the papers' unit squared
    mean_mse: float  # the same for always guessing the training mean: what there is to beat
    rmse_tph: float
    peak_error_tph: float  # RMSE where the exact outflow is in its highest twentieth
    training_s: float
    held_out: Examples

    @property
    def scores(self) -> dict[str, Any]:
        return {
            "structure": self.perceptron.structure,
            "activation": self.perceptron.activation,
            "mse": float(f"{self.mse:.4g}"),
            "mean_mse": float(f"{self.mean_mse:.4g}"),
            "rmse_tph": round(self.rmse_tph, 1),
            "peak_error_tph": round(self.peak_error_tph, 1),
            "training_s": round(self.training_s, 1),
        }


def compare(
    rows: Examples, hidden: Sequence[Sequence[int]], activations: Sequence[Activation], *, seed: int, effort: float = 1
) -> Iterator[Trial]:
    split = round(len(rows.time_s) * TRAINING_SHARE)
    training, held_out = rows[:split], rows[split:]
    exact = held_out.outflow_tph
    peaks = exact >= np.quantile(exact, PEAK_QUANTILE, axis=0)
    fit(training.inputs[:2], training.outflow_tph[:2], [1], "logistic", seed=0, effort=0)  # torch's slow first use
    for layers in hidden:
        for activation in activations:
            began = time.thread_time()
            perceptron = fit(training.inputs, training.outflow_tph, layers, activation, seed=seed, effort=effort)
            training_s = time.thread_time() - began
            error = perceptron.predict(held_out.inputs) - exact
            guess_error = training.outflow_tph.mean(axis=0) - exact
            yield Trial(
                perceptron, _mse(error), _mse(guess_error), _rms(error), _rms(error[peaks]), training_s, held_out
            )


def _mse(error_tph: Floats) -> float:
    return float(np.square(error_tph / PAPERS_UNIT_TPH).sum(axis=1).mean())


def _rms(error_tph: Floats) -> float:
    return float(np.sqrt(np.square(error_tph).mean()))
