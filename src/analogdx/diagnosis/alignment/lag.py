"""Estimating the lag between two waveforms by normalised cross-correlation.

For a signal x, a template y and sample weights w, the correlation at lag k is

    c(k) = Σ w(t) x'(t + k) y'(t) / √(Σ w(t) x'(t + k)² · Σ w(t) y'(t)²)

where a prime removes each probe's weighted mean over the samples compared, and the sums run over probes and samples.
The lag of largest c is the least-squares lag when gain and offset are unknown. A parabola through the peak and its two
neighbours places it between samples.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray


def correlations(signals: NDArray, template: NDArray, weights: NDArray | float = 1.0) -> NDArray[np.float64]:
    """Return c(k) along the last axis, for signals of (runs ×) probes × samples and a template of probes × samples.

    A shorter template is tried at each lag at which it fits. One of equal length is compared circularly.
    """
    length, weights = signals.shape[-1], np.broadcast_to(weights, template.shape)
    is_circular = length == template.shape[-1]
    size, lags = (length, length) if is_circular else (1 << length.bit_length(), length - template.shape[-1] + 1)
    sliding_sums = partial(_sliding_sums, size=size, lags=lags)

    totals = weights.sum(axis=-1, keepdims=True)
    template = template - np.sum(weights * template, axis=-1, keepdims=True) / totals
    signals = signals - signals.mean(axis=-1, keepdims=True)
    squares = (sliding_sums(signals**2, weights) - sliding_sums(signals, weights) ** 2 / totals).sum(axis=-2)
    # A flat stretch would otherwise divide one rounding error by another.
    squares = np.maximum(squares, 1e-6 * np.abs(squares).max(axis=-1, keepdims=True))
    products = sliding_sums(signals, weights * template).sum(axis=-2)
    return products / np.sqrt(squares * np.sum(weights * template**2) + 1e-300)


def best_lags(signals: NDArray, template: NDArray, weights: NDArray | float = 1.0) -> NDArray[np.float64]:
    """Return for each run the lag of largest correlation, in samples and fractions of a sample."""
    return _peaks(correlations(signals, template, weights))


def least_squares_lags(signals: NDArray, template: NDArray, weights: NDArray, is_known: NDArray) -> NDArray[np.float64]:
    """Return for each run the lag of least weighted mean square difference from a shorter template.

    Gain and offset are taken as known, because a later stretch of a decay correlates with it as well as the right one.
    Only the signals' samples that are marked as `is_known` count.
    """

    def sums(values: NDArray, kernel: NDArray) -> NDArray:
        return _sliding_sums(values * is_known, kernel, size, length - template.shape[-1] + 1).sum(axis=-2)

    length, level = signals.shape[-1], template.mean(axis=-1, keepdims=True)
    signals, template, size = signals - level, template - level, 1 << length.bit_length()
    ones = np.ones(signals.shape[1:])
    squares = sums(signals**2, weights) - 2 * sums(signals, weights * template) + sums(ones, weights * template**2)
    means = squares / sums(ones, weights)
    return _peaks(-means).clip(0, means.shape[1] - 1)


def _sliding_sums(values: NDArray, kernel: NDArray, size: int, lags: int) -> NDArray[np.float64]:
    return np.fft.irfft(np.fft.rfft(values, size) * np.conj(np.fft.rfft(kernel, size)), size)[..., :lags]


def _peaks(scores: NDArray) -> NDArray[np.float64]:
    """Return the place of each row's largest score, between samples. The rows wrap around."""
    best, runs = scores.argmax(axis=1), np.arange(len(scores))
    before, peak, after = (scores[runs, (best + side) % scores.shape[1]] for side in (-1, 0, 1))
    return best + (after - before) / np.maximum(2 * (2 * peak - before - after), 1e-300)
