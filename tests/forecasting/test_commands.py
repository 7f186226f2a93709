import io
import json

import numpy as np
import pandas as pd
import pytest
from django.core.management import call_command

from apps.common.engine.errors import InputError
from tests.plants import curve_plant
from tests.shared_data import DATA, needs_data


def run(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=io.StringIO())
    return pd.read_csv(io.StringIO(out.getvalue()))


def saved(tmp_path, **columns):
    pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def share_of_same_as_now(rows, values):
    rows = rows[rows.origin + rows.step < len(values)]
    truth = values[rows.origin + rows.step]
    return np.sqrt(np.sum((truth - rows.forecast) ** 2) / np.sum((truth - values[rows.origin]) ** 2))


def test_a_short_file_is_forecast_from_its_last_row_as_same_as_now(tmp_path):
    rows = run("forecast", saved(tmp_path, level=[3, 1, 4, 1, 5, 9, 2, 6.5]), "--column", "level", "--horizon", 12)
    assert list(rows) == ["origin", "step", "forecast", "lower", "upper", "model"]
    assert rows.step.tolist() == list(range(1, 13))
    assert (set(rows.origin), set(rows.forecast), set(rows.model)) == ({7}, {6.5}, {"persistence"})
    assert ((rows.lower < 6) & (rows.upper > 7)).all()


def test_a_backtest_with_a_plant_uses_speed_and_feed_at_the_files_own_spacing(tmp_path, shift):
    (tmp_path / "plant.json").write_text(json.dumps(curve_plant()))
    columns = {"TB-deviation": shift.deviation_mm, "TB-speed": shift.speed_mps, "TB-feed": shift.feed_tph}
    table = saved(tmp_path, time=np.arange(0, 4000, 2), **{name: values[::2] for name, values in columns.items()})
    rows = run("forecast", table, "--column", "TB-deviation", "--plant", tmp_path / "plant.json", "--backtest")
    assert rows.origin.unique().tolist() == list(range(1600, 2000))
    assert len(rows) == 400 * 30
    assert set(rows.model) == {"arima-lstm"}
    assert share_of_same_as_now(rows, shift.deviation_mm[::2]) < 0.2


@needs_data
def test_the_measured_leoben_belt_is_forecast_far_better_than_same_as_now(tmp_path):
    laser = pd.read_csv(DATA / "series/leoben-belt.csv")["Laser"].to_numpy()[::30]
    rows = run("forecast", saved(tmp_path, Laser=laser), "--column", "Laser", "--backtest")
    assert share_of_same_as_now(rows, laser) < 0.15


def test_anomalies_gives_a_row_for_every_row(tmp_path):
    a, b = np.random.default_rng(0).normal(size=(2, 300))
    b[200:] += 10
    table = saved(tmp_path, **{"a": a, "b, in bar": b})
    rows = run("anomalies", table, "--columns", 'a, "b, in bar"', "--train-rows", 150)
    assert list(rows) == ["row", "score", "anomalous"]
    assert rows.row.tolist() == list(range(300))
    assert (rows.anomalous[:200].sum(), rows.anomalous[205:].min()) == (0, 1)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["forecast", "--column", "c"], "no column named 'c'"),
        (["forecast", "--column", "a", "--horizon", 0], "--horizon is 0"),
        (["forecast", "--column", "late", "--backtest"], "no number in the first 80%"),
        (["forecast", "--column", "huge"], "line 2: huge is 1e"),
        (["anomalies", "--columns", ",", "--train-rows", 30], "names 0 columns"),
        (["anomalies", "--columns", "a", "--train-rows", 3], "at least 20"),
        (["anomalies", "--columns", "a", "--train-rows", 51], "only 50 rows"),
        (["anomalies", "--columns", "a,late", "--train-rows", 30], "late has no number in the first 30"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, arguments, cause):
    table = saved(tmp_path, a=np.arange(50) % 7, late=[np.nan] * 45 + [1] * 5, huge=np.full(50, 1e200))
    with pytest.raises(InputError, match=cause):
        run(arguments[0], table, *arguments[1:])


@pytest.mark.parametrize(
    "command",
    ["forecast --column {0}", "forecast --column {0} --plant {1}", "anomalies --columns {0} --train-rows 30"],
)
def test_an_export_with_its_newest_row_first_gives_the_same_answer(tmp_path, command):
    (tmp_path / "plant.json").write_text(json.dumps(curve_plant()))
    name, *options = command.format("TB-deviation", tmp_path / "plant.json").split()
    columns = {"time": pd.date_range("2026-03-25", periods=40, freq="s"), "TB-deviation": np.arange(40) % 7}
    forward, backward = (
        run(name, saved(tmp_path, **{key: values[::order] for key, values in columns.items()}), *options)
        for order in (1, -1)
    )
    assert backward.equals(forward)


def test_a_blank_feed_column_is_done_without(tmp_path):
    (tmp_path / "plant.json").write_text(json.dumps(curve_plant()))
    columns = {"time": np.arange(20), "TB-deviation": np.arange(20) % 7}
    options = ("--column", "TB-deviation", "--plant", tmp_path / "plant.json")
    without = run("forecast", saved(tmp_path, **columns), *options)
    assert run("forecast", saved(tmp_path, **columns, **{"TB-feed": np.nan}), *options).equals(without)
