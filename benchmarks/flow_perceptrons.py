"""The papers' perceptrons on the authors' own data, and on simulated feeds and speeds that do not repeat."""

import argparse

import pandas as pd

from apps.flow.engine.network import Network
from apps.flow.engine.perceptrons.comparison import PAPERS_UNIT_TPH, compare
from apps.flow.engine.perceptrons.examples import Examples, examples, generate
from apps.flow.engine.perceptrons.model import ACTIVATIONS
from apps.plant.engine.description import read_plant
from benchmarks import DATA

TRANSITION = 6  # the papers estimate 5


def authors_rows():
    table = pd.read_csv(DATA / "flow/authors-data.csv", sep=";", decimal=",").rename(columns=str.strip)
    table = table[table["0,NN"] >= TRANSITION]
    inputs = table[[f"{m},input" for m in (1, 2, 4, 5)] + [f"{m},speed" for m in range(1, 9)]]
    outflows = table[["7,output", "8,output"]] * PAPERS_UNIT_TPH
    return Examples(table["0,NN"].to_numpy(), inputs.to_numpy(), outflows.to_numpy())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    network = Network.of(read_plant(DATA / "plants/eight-conveyors.json"))
    authors = authors_rows()
    cases = [("Authors' file (repeats)", authors, [(8, 8), (5, 5, 5), (15,)], ACTIVATIONS)]
    for swing in (0.1, 0.5):
        signals = generate(network, seed=seed, repeating=False, speed_swing=swing)
        for lagged in (False, True):
            name = f"No repeats, speeds ±{swing:.0%}{', lagged inputs' if lagged else ''}"
            cases.append((name, examples(network, signals, lagged=lagged), [(8, 8), (5, 5, 5)], ["logistic"]))
    print("| Data | Structure | Activation | Held-out MSE | MSE of the mean | Peak error, t/h | Training, s |")
    print("|---|---|---|---|---|---|---|")
    for name, rows, hidden, activations in cases:
        for trial in compare(rows, hidden, activations, seed=seed):
            print(
                f"| {name} | {trial.perceptron.structure} | {trial.perceptron.activation} | {trial.mse:.4f} "
                f"| {trial.mean_mse:.3f} | {trial.peak_error_tph:.0f} | {trial.training_s:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
