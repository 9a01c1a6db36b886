"""Temperature scaling, which turns a classifier's scores into calibrated probabilities.

For the scores s of one row, class k has the probability

    p[k] = exp(s[k] / T) / Σ exp(s[j] / T).

The temperature T is positive, so it never changes which class comes first. It is chosen on m rows that the scores
were not fitted to, such that the mean of their largest probabilities equals the share of them that is classified
correctly. With r correct rows that share is taken as (r + 1) / (m + 2), so that no finite sample claims certainty.
Maximum likelihood would be the usual criterion, but a few rows with extreme scores can decide its result.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

_LOG_TEMPERATURE_RANGE = (-14.0, 14.0)
# Scoring a row by leave-one-out costs about as much as fitting it, so only a sample is scored.
_FEWEST_SAMPLED_ROWS = 256
_SAMPLED_SHARE = 0.02


def calibration_rows(n_rows: int) -> NDArray[np.intp]:
    """Return the positions of a fixed random sample of the training rows, on which to choose the temperature."""
    size = min(n_rows, max(_FEWEST_SAMPLED_ROWS, round(_SAMPLED_SHARE * n_rows)))
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def fit_temperature(scores: NDArray, codes: NDArray) -> float:
    """Return the temperature at which the mean probability of the predicted class equals the accuracy.

    `scores` is rows × classes, for rows that the classifier was not fitted to, and `codes` has their true classes.
    """
    accuracy = (np.sum(scores.argmax(axis=1) == codes) + 1) / (len(codes) + 2)
    below_best = scores - scores.max(axis=1, keepdims=True)

    def overconfidence(log_temperature: float) -> float:
        return np.mean(1 / np.exp(below_best / np.exp(log_temperature)).sum(axis=1)) - accuracy

    # Confidence falls steadily as the temperature rises, so there is at most one root.
    lowest, highest = _LOG_TEMPERATURE_RANGE
    if overconfidence(highest) >= 0:
        return float(np.exp(highest))
    if overconfidence(lowest) <= 0:
        return float(np.exp(lowest))
    return float(np.exp(brentq(overconfidence, lowest, highest, xtol=1e-3)))
