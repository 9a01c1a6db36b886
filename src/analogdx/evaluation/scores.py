"""Accuracy, with intervals that allow for the overlap of random splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from analogdx.evaluation.splits import Split

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.mean, f"{name}_low": self.low, f"{name}_high": self.high}


def split_accuracies(
    labels: NDArray, splits: Sequence[Split], predicted: Sequence[NDArray], groups: Sequence[Sequence[str]] = ()
) -> NDArray[np.float64]:
    """For each split. An answer also counts where it shares one of `groups` with the truth."""
    accuracies = []
    for split, answers in zip(splits, predicted, strict=True):
        truth = labels[split.test]
        right = truth == answers
        for group in groups:
            right |= np.isin(truth, group) & np.isin(answers, group)
        accuracies.append(right.mean())
    return np.array(accuracies)


def weighted_accuracy(
    labels: NDArray, splits: Sequence[Split], predicted: Sequence[NDArray], weights: Mapping[str, float]
) -> float:
    """The chance of naming a fault, where each occurs as often as its weight says. Other classes do not count."""
    truth = _tested(labels, splits)
    return _weighted_share(truth, np.concatenate(predicted) == truth, weights)


def pass_or_fail(
    labels: NDArray,
    splits: Sequence[Split],
    predicted: Sequence[NDArray],
    weights: Mapping[str, float],
    healthy: str | None,
) -> dict[str, float]:
    """How often a faulty board is called healthy, each fault by its weight, and a healthy one faulty."""
    if healthy is None:
        return {"escapes": np.nan, "false_alarms": np.nan}
    truth, passed = _tested(labels, splits), np.concatenate(predicted) == healthy
    return {
        "escapes": _weighted_share(truth, passed, weights),
        "false_alarms": _weighted_share(truth, ~passed, {healthy: 1}),
    }


def _tested(labels: NDArray, splits: Sequence[Split]) -> NDArray:
    return np.concatenate([labels[split.test] for split in splits])


def _weighted_share(truth: NDArray, events: NDArray[np.bool_], weights: Mapping[str, float]) -> float:
    tested = [label for label in np.unique(truth).tolist() if label in weights]
    shares = [np.mean(events[truth == label]) for label in tested]
    return float(np.average(shares, weights=[weights[label] for label in tested])) if tested else np.nan


def _variance_factor(splits: Sequence[Split]) -> float:
    """Nadeau and Bengio's correction: splits share rows, so their mean varies by more than 1/k."""
    return 1 / len(splits) + len(splits[0].test) / len(splits[0].train)


def corrected_interval(values: NDArray, splits: Sequence[Split]) -> Estimate:
    """For the mean of a figure from each split, or of a difference between two models' figures."""
    t = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)
    margin = t * np.sqrt(_variance_factor(splits) * np.var(values, ddof=1))
    return Estimate(float(values.mean()), float(values.mean() - margin), float(values.mean() + margin))


def binomial_interval(accuracies: NDArray, splits: Sequence[Split]) -> Estimate:
    """Wilson's, for as many test rows as the overlapping splits are worth."""
    return wilson_interval(accuracies.mean(), len(splits[0].test) / min(_variance_factor(splits), 1))


def accuracy_interval(accuracies: NDArray, splits: Sequence[Split]) -> Estimate:
    """Never narrower than Wilson's interval, since a few splits can agree by chance, or all be perfect."""
    spread, counted = corrected_interval(accuracies, splits), binomial_interval(accuracies, splits)
    return Estimate(spread.mean, max(min(spread.low, counted.low), 0.0), min(max(spread.high, counted.high), 1.0))


def compare_models(accuracies: Mapping[str, NDArray], splits: Sequence[Split]) -> dict[str, dict[str, float]]:
    """For each model: its accuracy, and how far it is behind the best one, paired by split."""
    best, rows = max(accuracies.values(), key=sum), {}
    for model, each in accuracies.items():
        accuracy, gap = accuracy_interval(each, splits), corrected_interval(best - each, splits)
        rows[model] = accuracy.columns("accuracy") | {"gap_to_best": gap.mean, "gap_low": gap.low, "gap_high": gap.high}
    return rows


def chance_accuracy(labels: NDArray, splits: Sequence[Split]) -> float:
    """Of always naming the largest class."""
    return float(np.unique(labels[splits[0].test], return_counts=True)[1].max() / len(splits[0].test))


def wilson_bounds(shares: NDArray, trials: NDArray) -> tuple[NDArray, NDArray]:
    z = ndtri((1 + CONFIDENCE) / 2)
    centre = (shares + z**2 / (2 * trials)) / (1 + z**2 / trials)
    margin = z * np.sqrt(shares * (1 - shares) / trials + z**2 / (4 * trials**2)) / (1 + z**2 / trials)
    return np.maximum(centre - margin, 0), np.minimum(centre + margin, 1)


def wilson_interval(share: float, trials: float) -> Estimate:
    low, high = wilson_bounds(np.array(share), np.array(trials))
    return Estimate(float(share), min(float(low), float(share)), max(float(high), float(share)))


def roughness(surfaces: NDArray) -> NDArray[np.float64]:
    """For each of splits × C × L: the mean change in accuracy from a grid point to its neighbour."""
    steps = [np.abs(np.diff(surfaces, axis=axis)).reshape(len(surfaces), -1) for axis in (1, 2)]
    return np.concatenate(steps, axis=1).mean(axis=1)
