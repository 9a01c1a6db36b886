import numpy as np
import pytest
from conftest import ROOT
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import accuracy_score

from analogdx.config.circuit import load_circuit
from analogdx.config.study import load_study
from analogdx.evaluation.scores import (
    accuracy_interval,
    corrected_interval,
    roughness,
    split_accuracies,
    weighted_accuracy,
)
from analogdx.evaluation.settings import ModelSettings
from analogdx.evaluation.splits import Split, make_splits
from analogdx.evaluation.training import cross_predict
from analogdx.seeds import draw_ids
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.testbench import Testbench

MODELS = load_study([ROOT / "config" / "config.yaml", ROOT / "config" / "quick.yaml"]).models
LABELS = np.repeat(["a", "b", "c"], 50)
SPLITS = make_splits(LABELS, draw_ids(150, "test"), 5, 0.2)


def waveforms(seed=0, probes=1):
    signal = np.repeat([-1, 0, 1], 50)[:, None, None] * np.sin(np.arange(32) / 3)
    return 2 + signal + np.random.default_rng(seed).normal(size=(150, probes, 32))


def score(model, data, labels, splits, evaluations=12):
    found = cross_predict(model, data, labels, splits, evaluations, seed=0)
    return accuracy_interval(split_accuracies(labels, splits, found.labels), splits)


def test_weighted_accuracy_counts_each_fault_by_its_weight():
    rng, weights = np.random.default_rng(0), {"b": 1, "c": 4}
    predicted = [rng.choice(["a", "b", "c"], len(split.test)) for split in SPLITS]
    truth = np.concatenate([LABELS[split.test] for split in SPLITS])
    expected = accuracy_score(truth, np.concatenate(predicted), sample_weight=[weights.get(each, 0) for each in truth])
    assert weighted_accuracy(LABELS, SPLITS, predicted, weights) == pytest.approx(expected)


def test_splits_are_stratified_disjoint_and_unmoved_by_a_new_class():
    for split in SPLITS:
        assert np.unique(LABELS[split.test], return_counts=True)[1].tolist() == [10, 10, 10]
        assert sorted([*split.train, *split.test]) == list(range(150))
    assert len({tuple(split.test) for split in SPLITS}) == 5
    fewer = make_splits(LABELS[:100], draw_ids(100, "test"), 5, 0.2)
    assert all((small.test == large.test[:20]).all() for small, large in zip(fewer, SPLITS, strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_test_rows_reach_nothing_that_is_learnt(name):
    split, data, labels = SPLITS[0], waveforms(), LABELS.copy()
    honest = cross_predict(MODELS[name], data, labels, [split], 4, seed=0)
    data[split.test[10:]] *= 1000
    labels[split.test] = "a"
    spoilt = cross_predict(MODELS[name], data, labels, [split], 4, seed=0)
    assert (honest.labels[0][:10] == spoilt.labels[0][:10]).all()
    assert honest.fits[0].chosen == spoilt.fits[0].chosen
    assert honest.fits[0].validation_accuracy == spoilt.fits[0].validation_accuracy
    assert np.mean(honest.labels[0] == LABELS[split.test]) > 0.5  # chance is a third


def test_shuffled_labels_score_at_chance():
    shuffled = np.random.default_rng(0).permutation(LABELS)
    found = score(MODELS["h_delm"], waveforms(), shuffled, make_splits(shuffled, draw_ids(150, "test"), 5, 0.2))
    assert found.low < 1 / 3 < found.high


def test_a_probe_in_microamperes_counts_as_much_as_one_in_volts():
    data = np.concatenate([np.random.default_rng(1).normal(size=(150, 1, 32)), 1e-6 * waveforms()], axis=1)
    model = ModelSettings.model_validate({"class": "sklearn.svm.SVC", "features": {"pca": {"n_components": "4"}}})
    assert score(model, data, LABELS, SPLITS).mean > 0.85


def test_the_twin_test_is_at_chance_on_the_bench_and_leaks_under_paper(workers):
    testbench = Testbench.build(load_circuit(ROOT / "config" / "twin_test.yaml", runs=80), workers)
    lda = ModelSettings.model_validate({"class": "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"})
    found = {}
    for protocol in ("bench", "paper"):
        data = run_campaign(testbench, workers, protocol)
        twins = data.labels != "healthy"
        rows = data.waveforms[twins], data.labels[twins], make_splits(data.labels[twins], data.draw_ids[twins], 5, 0.2)
        found[protocol] = [score(model, *rows, evaluations=30) for model in (lda, MODELS["elm"], MODELS["svm"])]
    assert all(each.low < 0.5 < each.high for each in found["bench"])
    assert max(each.low for each in found["paper"]) > 0.8


def test_the_interval_is_nadeau_and_bengios():
    values = np.array([0.8, 0.85, 0.9, 0.7, 0.75])
    expected = stats.t.interval(0.95, 4, values.mean(), np.sqrt(1 / 5 + 30 / 120) * values.std(ddof=1))
    found = corrected_interval(values, SPLITS)
    assert (found.low, found.high) == pytest.approx(expected)


def test_perfect_splits_still_leave_wilsons_interval():
    splits = [Split(np.arange(360), np.arange(90))] * 5
    expected = stats.binomtest(200, 200).proportion_ci(method="wilson")
    assert accuracy_interval(np.ones(5), splits).low == pytest.approx(expected.low)


def test_intervals_cover_an_accuracy_that_is_known_in_closed_form():
    labels, rng, covered = np.repeat([0, 1], 100), np.random.default_rng(0), []
    for repeat in range(100):
        X = rng.normal(2 * labels)[:, None]
        splits = make_splits(labels, draw_ids(200, repeat), 5, 0.2)
        predicted = [LinearDiscriminantAnalysis().fit(X[s.train], labels[s.train]).predict(X[s.test]) for s in splits]
        found = accuracy_interval(split_accuracies(labels, splits, predicted), splits)
        covered.append(found.low < stats.norm.cdf(1) < found.high)
    assert np.mean(covered) >= 0.95


def test_an_answer_in_the_truths_group_counts_by_group():
    split, said = Split(np.array([]), np.arange(4)), np.array(["b", "a", "a", "c"])
    assert split_accuracies(np.array(["a", "b", "c", "c"]), [split], [said]) == [0.25]
    assert split_accuracies(np.array(["a", "b", "c", "c"]), [split], [said], [["a", "b"]]) == [0.75]


def test_roughness_is_the_mean_step_between_neighbours():
    assert roughness(np.array([[[0, 0], [1, 1]], [[0, 1], [1, 0]], [[1, 1], [1, 1]]])).tolist() == [0.5, 1, 0]
