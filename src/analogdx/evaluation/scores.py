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
    truth, answers = np.concatenate([labels[split.test] for split in splits]), np.concatenate(predicted)
    tested = [label for label in np.unique(truth).tolist() if label in weights]
    recalls = [np.mean(answers[truth == label] == label) for label in tested]
    return float(np.average(recalls, weights=[weights[label] for label in tested]))


def _variance_factor(splits: Sequence[Split]) -> float:
    """Nadeau and Bengio's correction: splits share rows, so their mean varies by more than 1/k."""
    return 1 / len(splits) + len(splits[0].test) / len(splits[0].train)


def corrected_interval(values: NDArray, splits: Sequence[Split]) -> Estimate:
    """For the mean of a figure from each split, or of a difference between two models' figures."""
    t = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)
    margin = t * np.sqrt(_variance_factor(splits) * np.var(values, ddof=1))
    return Estimate(float(values.mean()), float(values.mean() - margin), float(values.mean() + margin))


def accuracy_interval(accuracies: NDArray, splits: Sequence[Split]) -> Estimate:
    """Never narrower than Wilson's interval, since a few splits can agree by chance, or all be perfect."""
    spread = corrected_interval(accuracies, splits)
    p, n, z = spread.mean, len(splits[0].test) / _variance_factor(splits), ndtri((1 + CONFIDENCE) / 2)
    centre = (p + z**2 / (2 * n)) / (1 + z**2 / n)
    margin = z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    low, high = min(spread.low, centre - margin), max(spread.high, centre + margin)
    return Estimate(p, float(max(low, 0)), float(min(high, 1)))


def roughness(surfaces: NDArray) -> NDArray[np.float64]:
    """For each of splits × C × L: the mean change in accuracy from a grid point to its neighbour."""
    steps = [np.abs(np.diff(surfaces, axis=axis)).reshape(len(surfaces), -1) for axis in (1, 2)]
    return np.concatenate(steps, axis=1).mean(axis=1)
