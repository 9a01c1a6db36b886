"""Choosing the next measurement by its expected information about the place of the fault, for its cost.

The information is the mutual information between the place and the reading,

    I = E log₂ [p(reading | place) / p(reading)],

which is estimated by Monte Carlo. A sample of hypotheses stands for the posterior, and each predicts every measure
given the readings so far. A few readings are drawn from each prediction, and are weighed under all the others.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.troubleshooting.measures import Measure
from analogdx.troubleshooting.posterior import Posterior, shares_missed

# So many hypotheses stand for the posterior, and so many cases for something else.
_SAMPLE, _SAMPLE_OF_OTHER = 80, 16
# However likely something else is, the search for a place goes on as if it had at most this probability.
_MOST_OTHER = 0.5
# The likelihood has heavier tails than the predictions, so it tells less than they promise. They are widened by this.
_CAUTION = 1.3
# A measure whose predictions differ by less than this share of their width is not looked at further.
_LEAST_DIFFERENCE = 0.5


@dataclass(frozen=True)
class _Sample:
    """Weighted hypotheses. The two cases of each are rows of `cases`, whose first is the healthy one."""

    cases: NDArray[np.intp]
    rows: NDArray[np.intp]
    weights: NDArray[np.float64]
    places: NDArray[np.intp]
    factors: NDArray[np.float32]
    roots: NDArray[np.float32]
    """A square root of the covariance of each one's factors."""


def expected_information(posterior: Posterior, measures: Iterable[Measure]) -> dict[Measure, float]:
    """Return the bits that each measure is expected to tell about the place of the fault."""
    sample, by_kind, bits = _sample_of(posterior), defaultdict(list), dict[Measure, float]()
    for measure in measures:
        by_kind[measure.kind].append(measure)
    for kind, alike in by_kind.items():
        moments = posterior.cases.moments(alike, sample.cases)
        moments = (moments[:, :, :1] if kind == "lift" else moments).together(*sample.rows)
        flat = moments.factors.reshape(len(sample.weights), -1, moments.factors.shape[-1])
        means = moments.means + (flat @ sample.factors[..., None]).reshape(moments.means.shape)
        loadings = (flat @ sample.roots).reshape(moments.factors.shape)
        # Two loose hypotheses are told apart only by a reading that both of them predict.
        share = (1 - posterior.loose * shares_missed(alike[0]).mean()) ** 2
        bits.update(
            zip(alike, (share * _information(sample, means, loadings, moments.variances)).tolist(), strict=True)
        )
    return bits


def _sample_of(posterior: Posterior) -> _Sample:
    """Return a sample of the posterior that represents unlikely places well, since they are what is at stake."""
    chances, cases = posterior.probabilities + 1e-300, posterior.cases
    rows, weights = _systematic(
        chances, chances / np.sqrt(posterior.place_probabilities[posterior.places] + 1e-300), _SAMPLE
    )
    chosen = posterior.hypotheses.take(rows)
    # Something else is taken to look like any listed fault of which the readings so far say nothing.
    others, shares = _systematic(cases.priors, cases.priors, _SAMPLE_OF_OTHER)
    count, size, other = len(others), chosen.factors.shape[1], min(posterior.other, _MOST_OTHER)
    pairs = [np.append(chosen.first, others), np.append(chosen.second, 0 * others)]
    used, places = np.unique(np.append(0, pairs), return_inverse=True)
    roots = np.linalg.inv(np.linalg.cholesky(chosen.precisions)).mT
    weights = np.append(weights / weights.sum() * (1 - other), shares * other) + 1e-30
    return _Sample(
        used,
        places[1:].reshape(2, -1),
        weights / weights.sum(),
        np.append(posterior.places[rows], np.full(count, -1)),
        np.vstack([chosen.factors, np.zeros((count, size))], dtype=np.float32),
        np.concatenate([roots, np.tile(np.eye(size), (count, 1, 1))], dtype=np.float32),
    )


def _systematic(weights: NDArray, interest: NDArray, count: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return at most so many rows, drawn systematically in proportion to `interest`, with their importance weights."""
    if not (total := interest.sum()):
        return np.zeros(0, np.intp), np.zeros(0)
    rows, hits = np.unique(interest.cumsum().searchsorted((np.arange(count) + 0.5) / count * total), return_counts=True)
    shares = hits * weights[rows] / interest[rows]
    return rows, shares * weights.sum() / shares.sum()


def _information(sample: _Sample, means: NDArray, loadings: NDArray, variances: NDArray) -> NDArray[np.float64]:
    """Return the bits of each measure, from hypotheses × measures × features of its predictions."""
    spreads = _CAUTION**2 * (variances + np.einsum("...i,...i", loadings, loadings))
    bits, is_telling = (
        np.zeros(means.shape[1]),
        (np.ptp(means, axis=0) ** 2 > _LEAST_DIFFERENCE**2 * spreads.min(axis=0)).any(axis=1),
    )
    means, loadings, variances, spreads = (each[:, is_telling] for each in (means, loadings, variances, spreads))
    rng, count = np.random.default_rng(0), len(sample.weights)
    shared, own = (
        rng.standard_normal((count, 1, loadings.shape[-1], 1)),
        rng.standard_normal((count, 1, means.shape[-1])),
    )
    moves = _CAUTION * ((loadings @ shared.astype(np.float32))[..., 0] + np.sqrt(variances) * own)
    # Each draw is used both ways, which halves the scatter of the estimate. The axes are then measures first.
    readings, means, spreads = (
        each.astype(float).swapaxes(0, 1) for each in (np.concatenate([means + moves, means - moves]), means, spreads)
    )
    terms = np.concatenate(
        [-1 / (2 * spreads), means / spreads, -(means**2 / spreads + np.log(spreads)).sum(axis=-1, keepdims=True) / 2],
        axis=-1,
    )
    logs = np.concatenate([readings**2, readings, np.ones((*readings.shape[:2], 1))], axis=-1) @ terms.mT
    odds = np.exp(np.maximum(logs - logs.max(axis=-1, keepdims=True), -40), dtype=np.float32)
    weights, is_same = sample.weights.astype(np.float32), np.tile(sample.places[:, None] == sample.places, (2, 1))
    right = np.einsum("mij,ij->mi", odds, is_same * weights) / (odds @ weights)
    bits[is_telling] = np.log2(np.maximum(right, 1e-30) / (is_same @ sample.weights)) @ np.tile(sample.weights / 2, 2)
    return bits
