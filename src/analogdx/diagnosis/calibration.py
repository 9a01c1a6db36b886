"""Making a view's evidence honest, on boards that it was not fitted to."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.view import Evidence
from analogdx.inference.alarms import threshold_rank
from analogdx.inference.discriminant import Blend, Discriminant, posteriors

COVERAGE = 0.95
# Each of the two tests for an unknown capture may turn away this share of valid ones.
_TURNED_AWAY = 0.004
# Neither is ever stricter than this, since a real bench is never quite the simulated one.
_LEAST_DISTANCE, _LEAST_LEFTOVER = 4.0, 4.0


@dataclass(frozen=True)
class Calibration:
    """For captures of about one quality."""

    scatter: float
    discriminant: Discriminant
    blend: Blend
    mass: float
    """The probability that a set must hold, to hold the truth as often as `COVERAGE`."""
    alarm: float
    """The odds of a fault, as a logarithm, above which healthy is rejected."""
    false_alarms: float
    reaches: NDArray[np.float64]
    """For each class: the squared distance within which it explains a capture."""
    most_leftover: float
    groups: NDArray[np.intp]
    accuracy: float

    def scores(self, evidence: Evidence) -> NDArray[np.float64]:
        return self.blend.scores(evidence.scores, self.discriminant.log_votes(evidence.explanations))

    def explains(self, evidence: Evidence, rows: NDArray | slice | int = slice(None)) -> NDArray[np.bool_]:
        is_near = (evidence.distances[rows] <= self.reaches).any(axis=-1)
        return is_near & (evidence.leftovers[rows] <= self.most_leftover)

    @classmethod
    def fit(
        cls,
        evidence: Evidence,
        discriminant: Discriminant,
        truth: NDArray,
        shares: NDArray,
        priors: NDArray,
        rate: float,
    ) -> Self:
        """`shares` are the classes' in a benchmark, and `priors` theirs among real boards."""
        from analogdx.inference.ambiguity_groups import find_groups  # a diagnosis must not wait for SciPy
        from analogdx.inference.verdicts import Verdicts

        rows, weights = np.arange(len(truth)), priors[truth] / np.bincount(truth)[truth]
        votes = discriminant.log_votes(evidence.explanations)
        blend = Blend.fit(evidence.scores, votes, truth, priors)
        verdicts = Verdicts(blend.scores(evidence.scores, votes), truth, shares)
        chances = posteriors(verdicts.scores, priors)
        ahead = np.sum(chances * (chances > chances[rows, truth][:, None]), axis=1)
        odds = np.sort(fault_odds(chances[truth == 0]))[::-1]
        place, vouched = threshold_rank(rate, len(odds))

        own = evidence.distances[rows, truth]
        usual = np.array([_quantile(own[(truth == index) & np.isfinite(own)], 0.8) for index in range(len(priors))])
        usual = np.maximum(usual, evidence.explanations.shape[1] + 3)
        farthest = max(_quantile((evidence.distances / usual).min(axis=1), 1 - _TURNED_AWAY), _LEAST_DISTANCE)
        return cls(
            scatter=float(np.median(evidence.scatters)),
            discriminant=discriminant,
            blend=blend,
            mass=float(
                np.clip(np.quantile(ahead, COVERAGE + 0.01, method="inverted_cdf", weights=weights), COVERAGE, 0.9999)
            ),
            alarm=max(float(odds[place - 1]), 0.0),
            false_alarms=vouched,
            reaches=farthest * usual,
            most_leftover=max(_quantile(evidence.leftovers, 1 - _TURNED_AWAY), _LEAST_LEFTOVER),
            groups=find_groups(verdicts),
            accuracy=verdicts.accuracy().mean,
        )


def fault_odds(probabilities: NDArray) -> NDArray[np.float64]:
    return np.log(probabilities[..., 1:].sum(axis=-1) + 1e-300) - np.log(probabilities[..., 0] + 1e-300)


def _quantile(values: NDArray, share: float) -> float:
    return float(np.quantile(values, share)) if len(values) else 0.0
