import numpy as np
import pandas as pd
import pytest
from conftest import RC_YAML
from scipy.stats import bootstrap
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from analogdx.errors import AnalogdxError
from analogdx.pipeline.regress import regress
from analogdx.report.optimisers import optimiser_findings
from analogdx.studies.optimisers import FUNCTIONS, ComparisonSettings, convergence
from analogdx.studies.regression.cross_validation import ComparedModel, cross_validate, regression_scores
from analogdx.studies.regression.regressors import RegressionSettings, regressors

X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
Y = 3 + np.sin(2 * X[:, 0]) + X[:, 1] ** 2


def test_leave_one_out_and_its_scores_are_scikit_learns():
    models = {"weak": ComparedModel("", Ridge(100)), "ridge": ComparedModel("", Ridge())}
    found = cross_validate(models, StandardScaler(), X, Y, folds=len(Y), seed=0)
    expected = cross_val_predict(make_pipeline(StandardScaler(), Ridge()), X, Y, cv=LeaveOneOut())
    assert found[found.model == "ridge"].sort_values("row").predicted.tolist() == pytest.approx(expected)

    scores = regression_scores(found)
    for column, metric in {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "mape": metrics.mean_absolute_percentage_error,
        "largest_error": metrics.max_error,
    }.items():
        assert scores[column]["ridge"] == pytest.approx(metric(Y, expected))
    interval = bootstrap([(expected - Y) ** 2], np.mean, method="percentile", random_state=0).confidence_interval
    assert [scores.rmse_low["ridge"], scores.rmse_high["ridge"]] == pytest.approx(np.sqrt(interval), rel=0.02)
    assert scores.gap_to_best["ridge"] == 0 < scores.gap_low["weak"]


def test_every_regressor_learns_a_smooth_function_and_none_sees_its_test_rows():
    models = regressors(RegressionSettings(n_hidden=6, evaluations=30))
    honest = cross_validate(models, StandardScaler(), X, Y, folds=2, seed=0)
    rmse = regression_scores(honest).rmse
    assert (rmse.drop("mean") < 0.3 * rmse["mean"]).all()
    spoilt, first = Y.copy(), honest.fold == 0
    spoilt[honest.row[first]] = 1000
    again = cross_validate(models, StandardScaler(), X, spoilt, folds=2, seed=0)
    assert (again.predicted[first] == honest.predicted[first]).all()


def test_a_resistors_fault_size_is_found_as_well_as_the_capacitors_tolerance_allows(campaign, tmp_path):
    (tmp_path / "size.yaml").write_text("{study: fault_size, circuit: rc.yaml, folds: 2, evaluations: 20}")
    outputs = [tmp_path / name for name in ("scores.csv", "predictions.csv", "section.json")]

    def run(yaml):
        (data := campaign(yaml)).save(tmp_path / "bench.npz")
        regress(tmp_path / "size.yaml", tmp_path / "bench.npz", "fault_size", *outputs, seed=0)
        return data

    data = run(RC_YAML.replace("deviation: [+50%, -50%]", "between: [+10%, +90%]").replace("runs: 6", "runs: 80"))
    rows = pd.read_csv(outputs[1])
    assert rows.true.tolist() == pytest.approx(data.values[rows.row, data.parts.tolist().index("R1")] / 10)
    # Only RC shows, and C's σ of 3.3% is 5 points of a resistor at 150%.
    assert 3 < pd.read_csv(outputs[0], index_col="model").rmse["lssvm"] < 10
    with pytest.raises(AnalogdxError, match=r"rc\.yaml: no fault has a size"):
        run(RC_YAML)


@pytest.mark.parametrize(
    ("name", "minimum", "at_two_zero"),
    [
        ("sphere", 0, 4),
        ("rosenbrock", 1, 1601),
        ("rastrigin", 0, 4),
        ("griewank", 0, 1.001 - np.cos(2)),
        ("ackley", 0, 20 - 20 * np.exp(-0.2 * np.sqrt(2))),
    ],
)
def test_the_test_functions_have_their_known_values(name, minimum, at_two_zero):
    assert FUNCTIONS[name][0](np.array([[minimum, minimum], [2.0, 0]])) == pytest.approx([0, at_two_zero], abs=1e-12)


def test_the_optimisers_start_alike_and_get_the_same_budget():
    curves = convergence(ComparisonSettings(dimensions=3, evaluations=300, seeds=7), seed=0)
    runs = curves.groupby(["function", "run", "optimiser"])
    assert set(runs.evaluations.max()) == {300}
    assert runs.best.is_monotonic_decreasing.all()
    assert set(runs.best.first().groupby(["function", "run"]).nunique()) == {1}
    assert optimiser_findings(curves)[0].startswith("Against PSO, SQPSO is better on Sphere")
