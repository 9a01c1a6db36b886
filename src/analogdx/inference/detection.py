"""The alarm: a threshold on the log odds of a fault, log(P(any fault | capture) / P(healthy | capture)).

By the Neyman-Pearson lemma, no other test catches more of the listed faults at the same false-alarm rate.
"""

import math

import numpy as np
from numpy.typing import NDArray


def fault_log_odds(probabilities: NDArray) -> NDArray[np.float64]:
    """Return each board's log odds of a fault, from boards × classes of probability with healthy first."""
    return np.log(probabilities[:, 1:].sum(axis=1) + 1e-300) - np.log(probabilities[:, 0] + 1e-300)


def false_alarm_threshold(healthy_log_odds: NDArray, rate: float) -> tuple[float, float]:
    """Return the threshold that a share `rate` of healthy boards exceeds, and the rate that it is really set for.

    This is the split-conformal quantile, so the rate holds on average over sets of boards, whatever the scores'
    distribution. With n boards it cannot be below 1 / (n + 1). The threshold is never negative, so no alarm is raised
    on a board that is more probably healthy than not.
    """
    rank = max(math.floor(rate * (len(healthy_log_odds) + 1)), 1)
    return _nth_highest(healthy_log_odds, rank), max(rate, rank / (len(healthy_log_odds) + 1))


def threshold_interval(healthy_log_odds: NDArray, rate: float) -> tuple[float, float]:
    """Return the highest and the lowest threshold of a 95% interval, from the Poisson spread of the quantile's rank."""
    rank = rate * (len(healthy_log_odds) + 1)
    spread = 1.96 * math.sqrt(rank)
    return _nth_highest(healthy_log_odds, round(rank - spread)), _nth_highest(healthy_log_odds, round(rank + spread))


def _nth_highest(log_odds: NDArray, rank: int) -> float:
    return max(float(np.sort(log_odds)[-np.clip(rank, 1, len(log_odds))]), 0.0)
