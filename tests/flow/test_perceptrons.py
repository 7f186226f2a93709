import numpy as np
import pytest
import torch

from apps.common.engine.errors import InputError
from apps.flow.engine.perceptrons.examples import examples, generate
from apps.flow.engine.perceptrons.fitting import fit, forward
from apps.flow.engine.perceptrons.model import ACTIVATIONS, Perceptron, hidden_layers
from apps.flow.engine.perceptrons.plan import TrainingPlan
from apps.flow.engine.transport import Signals
from tests.flow.plants import conveyor, merge, network


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_numpy_predicts_what_torch_does_after_storage(activation):
    random = np.random.default_rng(0)
    layers = [random.normal(size=shape) for shape in [(4, 8), 8, (8, 5), 5, (5, 2), 2]]
    inputs = 3 * random.normal(size=(50, 4))
    stored = Perceptron.from_bytes(Perceptron(tuple(layers[::2]), tuple(layers[1::2]), activation).to_bytes())
    expected = forward([torch.tensor(layer) for layer in layers], torch.tensor(inputs), activation).clamp(min=0)
    np.testing.assert_allclose(stored.predict(inputs), expected.numpy(), atol=1e-12)
    assert stored.structure == "5-8-5-2"


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_seed_gives_the_same_fit_in_plain_units_even_with_a_constant_input(activation):
    inputs = np.column_stack([np.linspace(0, 2000, 200), np.full(200, 5.0)])
    outputs = 1000 + 500 * np.sin(inputs[:, :1] / 500)
    first, again, other = (fit(inputs, outputs, [6], activation, seed=seed, effort=0.04) for seed in (1, 1, 2))
    assert first.to_bytes() == again.to_bytes() != other.to_bytes()
    assert np.abs(first.predict(inputs) - outputs).mean() < 25


def test_only_lagged_inputs_explain_feeds_that_do_not_repeat():
    plain, lagged = (
        next(TrainingPlan(structures=["8"], activations=["logistic"], lagged=lagged, effort=0.08).trials(merge()))
        for lagged in (False, True)
    )
    assert lagged.mse < 0.05 * lagged.mean_mse < 0.8 * plain.mean_mse < plain.mse
    assert plain.perceptron.structure == "6-8-1"


def test_one_conveyor_gets_the_papers_small_perceptron_which_learns_feeds_that_repeat():
    plan = TrainingPlan(conveyor="A", activations=["logistic"], repeating=True, effort=0.1, seed=1)
    (trial,) = plan.trials(plan.part_of(merge()))
    assert trial.perceptron.structure == "3-10-1"
    assert trial.mse < 0.5 * trial.mean_mse


def test_the_transition_is_left_out():
    assert examples(merge(), generate(merge(), seed=0, repeating=True), lagged=False).time_s[0] > 270
    short = Signals(np.arange(250.0), {"A": np.full(250, 5.0)}, {"A": np.ones(250)})
    with pytest.raises(InputError, match="only 50 rows"):
        examples(network([conveyor("A")]), short, lagged=False)


def test_a_structure_may_be_written_whole_or_by_its_hidden_layers():
    assert hidden_layers("13-8-8-2", 13, 2) == hidden_layers("8-8", 13, 2) == (8, 8)


@pytest.mark.parametrize("text", ["", "8x8", "0", "8-9999", "1-1-1-1-1-1-1", "٨"])
def test_a_bad_structure_is_refused(text):
    with pytest.raises(InputError):
        hidden_layers(text, 13, 2)
