import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from scipy.signal import lfilter, lfiltic

from analogdx.config.study_files import Claims, load_study_file
from analogdx.errors import AnalogdxError
from analogdx.pipeline.study_data import load_record
from analogdx.report.claims import claims_table
from analogdx.studies.identification.experiment import IdentificationResults, run_experiment
from analogdx.studies.identification.models import identification_models
from analogdx.studies.identification.record import PlantRecord
from analogdx.studies.identification.settings import IdentificationSettings
from analogdx.studies.identification.synthetic import step_record

SHIPPED = ROOT / "config" / "identification"
SETTINGS = IdentificationSettings(
    inputs="u", output="y", lags={"u": "2", "y": "1-2"}, train_rows="60", n_hidden=10, runs=1
)
U, NOISE = np.random.default_rng(0).normal(size=(2, 90))
VALUES = np.column_stack([U, lfilter([1], [1, -1.2, 0.5], np.roll(U, 2) + 0.2 * NOISE)])


@pytest.fixture(scope="module")
def found():
    return run_experiment(PlantRecord(VALUES, SETTINGS), SETTINGS, seed=0)


def test_arx_is_least_squares_and_its_free_run_is_scipys_filter(found):
    u, y = VALUES.T
    terms = np.column_stack([u[:-2], y[1:-1], y[:-2], np.ones(88)])
    b, a1, a2, offset = weights = np.linalg.lstsq(terms[:58], y[2:60])[0]
    poles, squares = [1, -a1, -a2], (terms @ weights - y[2:]) ** 2
    free_run, _ = lfilter([1], poles, b * u[58:-2] + offset, zi=lfiltic([1], poles, [y[59], y[58]]))
    expected = [squares[:58].mean(), squares[58:].mean(), np.mean((free_run - y[60:]) ** 2)]
    assert found.scores.loc["arx", ["train_mse", "test_mse", "free_run_mse"]].tolist() == pytest.approx(expected)


def test_held_out_outputs_reach_neither_a_fit_nor_a_free_run(found):
    spoilt = VALUES.copy()
    spoilt[60:, 1] *= 1000
    again = run_experiment(PlantRecord(spoilt, SETTINGS), SETTINGS, seed=0)
    pd.testing.assert_frame_equal(*(each.runs[["train_mse", "chosen"]] for each in (found, again)))
    pd.testing.assert_series_equal(found.predictions.free_run, again.predictions.free_run)


def test_a_free_run_that_diverges_scores_infinity():
    record = PlantRecord(VALUES, SETTINGS)
    assert record.error(record.free_run(lambda rows: 1e30 * rows[:, 1]), record.test) == np.inf


def test_the_default_elm_holds_out_on_the_gas_furnace_and_the_pseudo_inverse_does_not(shared):
    study = load_study_file(SHIPPED / "gas_furnace.yaml")
    record = load_record(study, shared / "data" / "gas-furnace.csv", 0)
    assert (study.terms, record.test[0]) == ([(0, 3), (0, 4), (0, 5), (1, 1), (1, 2), (1, 3)], 200)

    def held_out(name):
        compared = identification_models(study.n_hidden, *record.X.shape)[name]
        fits = (compared.fit(record.X, record.y, seed, record.validation)[0] for seed in range(5))
        return np.mean([record.error(record.one_step(each.predict, record.test), record.test) for each in fits])

    assert held_out("elm") <= 0.27 < 1 < held_out("elm_pinv")


def test_the_stand_in_has_the_papers_levels_and_the_stated_lags():
    step = load_study_file(SHIPPED / "steam_pressure.yaml").synthetic_step
    coal, pressure = step_record(step, seed=0).T
    # Each discrete lag holds its input for a row, so the two are half a row later than the continuous pair.
    t = (np.arange(1461) - 60.5).clip(0)
    response = 1 - (250 * np.exp(-t / 250) - 100 * np.exp(-t / 100)) / 150
    assert (coal[0], coal[-1]) == (220.34, 200)
    assert pressure == pytest.approx(24.11 + (20.21 - 24.11) * response / response[-1], abs=0.005)


@pytest.mark.parametrize(
    ("values", "train_rows", "message"),
    [
        (VALUES[:60], "60", "too few rows: it has 60, but train_rows takes 60"),
        (VALUES[:10], "70%", "too few rows: 7 of 10 are for training, and these lags need 12"),
        (VALUES[:0], "60", "too few rows"),
        (VALUES * [1, 0], "60", "'y' never changes"),
    ],
)
def test_a_record_that_cannot_be_identified_is_refused(values, train_rows, message):
    settings = IdentificationSettings.model_validate(SETTINGS.model_dump() | {"train_rows": train_rows})
    with pytest.raises(AnalogdxError, match=message):
        PlantRecord(values, settings)


def test_claims_are_judged_by_direction_and_size():
    columns = ["model", "train_mse", "test_mse", "fit_seconds"]
    runs = pd.DataFrame([("elm_pinv", 1, 10, 1), ("bp", 4, 2, 500), ("svr", 0.8, 20, 0.5)], columns=columns)
    nodes = pd.DataFrame(
        {"model": "elm_pinv", "n_hidden": [2, 10, 15], "train_mse": [9, 1, 0.9], "test_mse": [9, 2, 8]}
    )
    measured = IdentificationResults({"bp": "BP", "svr": "SVR"}, runs.assign(run=0, chosen=""), pd.DataFrame(), nodes)
    claims = Claims(
        times_as_fast={"bp": 33, "svr": 40},
        times_as_accurate={"bp": 5},
        slightly_less_accurate="svr",
        error_levels_off=True,
    )
    assert [row[2:] for row in claims_table("", claims, measured, 10).rows] == [
        ["500×", "same direction", "", ""],
        ["0.50×", "disagrees", "", ""],
        ["4.0×", "agrees", "0.20×", "disagrees"],
        ["0.80×", "agrees", "2.0×", "disagrees"],
        ["0.90×", "agrees", "4.0×", "disagrees"],
    ]
