"""The likelihoods of held-out runs whose class is known, and the accuracies that follow from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.evaluation.scores import Estimate, wilson_interval
from analogdx.inference.discriminant import posteriors


@dataclass(frozen=True)
class HeldOutScores:
    """Runs × classes of log likelihood, with each run's true class and each class's prior."""

    scores: NDArray[np.float64]
    truth: NDArray[np.intp]
    priors: NDArray[np.float64]

    @property
    def counts(self) -> NDArray[np.intp]:
        """The number of runs of each class."""
        return np.bincount(self.truth, minlength=len(self.priors))

    def accuracy(self, groups: NDArray[np.intp] | None = None) -> Estimate:
        """Return how often Bayes' rule names the true class or, given each class's group, the true group."""
        by_group = posteriors(self.scores, self.priors)
        if groups is None:
            groups = np.arange(len(self.priors))
        else:
            by_group = by_group @ (groups[:, None] == np.arange(groups.max() + 1))
        return weighted_share(by_group.argmax(axis=1) == groups[self.truth], self.truth, self.priors)

    def mean_true_probability(self) -> float:
        """Return the mean probability of the true class, which ranks tests as accuracy does but varies less."""
        probabilities = posteriors(self.scores, self.priors)[np.arange(len(self.truth)), self.truth]
        return weighted_share(probabilities, self.truth, self.priors).mean

    def pairwise_accuracy(self) -> NDArray[np.float64]:
        """Return classes × classes of the accuracy of choosing between just those two, or NaN without runs."""
        wins = np.full((len(self.priors),) * 2, np.nan)
        for index in np.flatnonzero(self.counts):
            own = self.scores[self.truth == index]
            wins[index] = np.mean(np.sign(own[:, [index]] - own) + 1, axis=0) / 2
        return (wins + wins.T) / 2


def weighted_share(hits: NDArray, classes: NDArray[np.intp], priors: NDArray) -> Estimate:
    """Return the mean of `hits` with each class at its prior, and Wilson's interval for the effective sample size."""
    weights = priors[classes] / np.bincount(classes)[classes]
    return wilson_interval(min(np.average(hits, weights=weights), 1), weights.sum() ** 2 / np.square(weights).sum())
