"""Bayes' rule on arrays, against closed forms."""

import numpy as np
import pytest
from scipy import stats

from analogdx.inference.ambiguity_groups import find_groups, members
from analogdx.inference.curved_mixture import CurvedMixture
from analogdx.inference.held_out import HeldOutScores
from analogdx.inference.local_likelihood import local_log_density
from analogdx.inference.projection import ProjectedRuns
from analogdx.measurement.adc import Channel
from analogdx.seeds import draw_ids
from analogdx.testability.bayes_accuracy import attainable, learning_curve


def runs_of(*classes, seed=0):
    means = np.concatenate(classes)
    labels = np.repeat(np.arange(len(classes)), [len(each) for each in classes])
    return ProjectedRuns(
        means,
        np.ones_like(means),
        means + np.random.default_rng(seed).normal(size=means.shape),
        np.zeros(len(means)),
        labels,
    )


def estimate(runs):
    priors = np.ones(runs.classes.max() + 1)
    return attainable(learning_curve(runs, priors, 1))


def bent(latent):
    """One-to-one and far above the noise, so it keeps the Bayes error, and makes the classes far from Gaussian."""
    angle, radius = latent[:, 0] / 2, 300 + 30 * latent[:, 1]
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), 20 * latent[:, 0] ** 2, 0 * angle])


@pytest.mark.parametrize("distance", [0.0, 1.0, 3.0])
@pytest.mark.parametrize("runs", [60, 1500])
def test_the_interval_holds_the_bayes_accuracy_of_two_bent_gaussians(distance, runs):
    latent = np.random.default_rng(1).normal(size=(2, runs, 2))
    found = estimate(runs_of(bent(latent[0]), bent(latent[1] + [distance, 0])))
    assert found.low <= stats.norm.cdf(distance / 2) <= found.high
    assert runs < 1000 or found.high - found.low < 0.07


def test_classes_that_differ_only_in_width_are_told_apart_as_the_closed_form_says():
    rng = np.random.default_rng(2)
    found = estimate(runs_of(np.zeros((2000, 1)), rng.normal(size=(2000, 1)) * 8**0.5))
    border = np.sqrt(2 * np.log(3) * 9 / 8)  # where N(0, 1) and N(0, 9) cross
    assert found.accuracy == pytest.approx(0.5 + stats.norm.cdf(border) - stats.norm.cdf(border / 3), abs=0.015)


@pytest.mark.parametrize(
    "density", [local_log_density, lambda runs, at: CurvedMixture.fit(runs).log_densities(at, 1)[:, 0]]
)
def test_densities_follow_the_true_one(density):
    rng, spread = np.random.default_rng(3), np.array([10.0, 2.0, 0.0])
    runs, places = runs_of(rng.normal(size=(4000, 3)) * spread), rng.normal(size=(200, 3)) * np.hypot(spread, 1) / 2
    errors = density(runs, places) - stats.norm.logpdf(places, scale=np.hypot(spread, 1)).sum(axis=1)
    assert errors.std() < 0.2


def test_a_chain_of_near_neighbours_is_not_one_group():
    centres, truth = np.array([-50.0, 0.0, 1.0, 2.1, 3.1, -50.2]), np.repeat(np.arange(6), 3000)
    readings = centres[truth] + np.random.default_rng(4).normal(size=len(truth))
    groups = find_groups(HeldOutScores(-np.square(readings[:, None] - centres) / 2, truth, np.ones(6)))
    assert [each.tolist() for each in members(groups)] == [[0, 5], [1, 2], [3, 4]]


def test_a_few_runs_merge_nothing():
    truth = np.repeat(np.arange(2), 5)
    assert not members(find_groups(HeldOutScores(np.zeros((10, 2)), truth, np.ones(2))))


@pytest.mark.parametrize("bits", [3, 10])
def test_a_channels_moments_are_those_of_its_readings(bits):
    channel, ids = Channel("v(a)", 0.01, -1.0, 1.0, bits), draw_ids(20_000, "moments")
    true = np.tile([0.0, 0.005, 0.1, 0.26, -2.0], (len(ids), 1))
    channel.measure(true, ids, readings := np.empty_like(true))
    means, variances = channel.moments(true[:1], ids[:1])
    np.testing.assert_allclose(means[0], readings.mean(axis=0), atol=0.003)
    expected = np.broadcast_to(variances[0], 5)[:2]
    np.testing.assert_allclose(readings.var(axis=0)[:2], expected, rtol=0.05)


def test_gain_and_offset_errors_fill_their_ranges():
    channel = Channel("v(a)", 1e-6, -8.0, 8.0, 24, gain_error=0.02, offset=0.05)
    channel.measure(np.tile([0.0, 5.0], (2000, 1)), draw_ids(2000, "errors"), readings := np.empty((2000, 2)))
    assert stats.kstest(readings[:, 0], stats.uniform(-0.05, 0.1).cdf).pvalue > 0.01
    assert stats.kstest(np.diff(readings)[:, 0] / 5, stats.uniform(0.98, 0.04).cdf).pvalue > 0.01
