"""Fits a perceptron with torch: several starts at once under Adam, then L-BFGS on the best."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from apps.common.engine.arrays import Floats
from apps.flow.engine.perceptrons.model import CLIP, Activation, Perceptron

STARTS = 8  # narrow layers often stall in a poor minimum
BATCH_ROWS = 256
ADAM_STEPS = 3000
LBFGS_STEPS = 400
LEARNING_RATE = 0.03


def fit(
    inputs: Floats, outputs: Floats, hidden: Sequence[int], activation: Activation, *, seed: int, effort: float = 1
) -> Perceptron:
    """The number of steps is fixed, and scaled by `effort`, so that a seed always gives the same weights."""
    centre, scale = inputs.mean(axis=0), inputs.std(axis=0)
    scale[scale < 1e-9] = np.inf
    # One scale for all outputs, so that the loss is the papers' summed squared error.
    level, size = outputs.mean(axis=0), float(outputs.std(axis=0).max()) or 1.0
    x, y, weight = _distinct((inputs - centre) / scale, (outputs - level) / size)
    generator = torch.Generator().manual_seed(seed)
    layers = _initial([x.shape[1], *hidden, y.shape[1]], activation, generator)

    def loss(layers: list[Tensor], rows: Tensor | slice = slice(None)) -> Tensor:
        return ((forward(layers, x[rows], activation) - y[rows]).square().sum(-1) * weight[rows]).mean(-1)

    steps = max(round(ADAM_STEPS * effort), 10)
    adam = torch.optim.Adam(layers, betas=(0.9, 0.99), fused=True)
    for step in range(steps):
        adam.param_groups[0]["lr"] = LEARNING_RATE * min(1, 20 * (step + 1) / steps, 2 * (1 - step / steps))
        rows = torch.randint(len(x), (BATCH_ROWS,), generator=generator) if len(x) > BATCH_ROWS else slice(None)
        adam.zero_grad()
        loss(layers, rows).sum().backward()
        adam.step()

    best = int(loss(layers).argmin())
    layers = [layer[best].detach().clone().requires_grad_() for layer in layers]
    lbfgs = torch.optim.LBFGS(
        layers, max_iter=max(round(LBFGS_STEPS * effort), 1), history_size=30, line_search_fn="strong_wolfe"
    )

    def closure() -> Tensor:
        lbfgs.zero_grad()
        value = loss(layers)
        value.backward()
        return value

    lbfgs.step(closure)
    weights = [layer.detach().double().numpy() for layer in layers[::2]]
    biases = [layer.detach().double().numpy()[0] for layer in layers[1::2]]
    weights[0] = weights[0] / scale[:, None]
    biases[0] = biases[0] - centre @ weights[0]
    weights[-1], biases[-1] = weights[-1] * size, biases[-1] * size + level
    return Perceptron(tuple(weights), tuple(biases), activation)


def forward(layers: Sequence[Tensor], values: Tensor, activation: Activation) -> Tensor:
    """`layers` alternates weights and biases."""
    for weights, biases in zip(layers[:-2:2], layers[1:-2:2], strict=True):
        values = values @ weights + biases
        values = values.sigmoid() if activation == "logistic" else torch.nn.functional.hardtanh(values, 0, CLIP)
    return values @ layers[-2] + layers[-1]


def _initial(sizes: Sequence[int], activation: Activation, generator: torch.Generator) -> list[Tensor]:
    """Each neuron starts where its activation has a slope."""
    gain, resting, bias = (2.0, 0.5, 0.0) if activation == "logistic" else (0.7, 1.0, 1.0)
    layers = []
    for number, (before, after) in enumerate(pairwise(sizes)):
        last = number == len(sizes) - 2
        weights = torch.randn(STARTS, before, after, generator=generator) * (0.3 if last else gain) / before**0.5
        biases = (0 if last else bias) - (resting if number else 0) * weights.sum(1, keepdim=True)
        layers += [weights.requires_grad_(), biases.requires_grad_()]
    return layers


def _distinct(inputs: Floats, outputs: Floats) -> tuple[Tensor, Tensor, Tensor]:
    """Rows with the same inputs become one, weighted by their number: the same minimum for less work."""
    rows, group, count = np.unique(inputs, axis=0, return_inverse=True, return_counts=True)
    totals = np.zeros((len(rows), outputs.shape[1]))
    np.add.at(totals, group, outputs)
    x, y, weight = (torch.from_numpy(a).float() for a in (rows, totals / count[:, None], count / count.mean()))
    return x, y, weight
