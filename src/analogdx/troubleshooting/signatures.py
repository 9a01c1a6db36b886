"""The signature of a waveform: a few numbers that stand for it, alike for simulations and for captures.

A signature holds the mean, the complex RMS values of a few harmonics, the RMS value of the rest, the cube root of the
third central moment, and for a free-running circuit the logarithm of the frequency.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analogdx.measurement.edge_trigger import cycle_starts, midway_crossings

HARMONICS = 5
SIGNATURE = np.dtype(
    [
        ("mean", "f4"),
        ("real", "f2", HARMONICS),
        ("imaginary", "f2", HARMONICS),
        ("rest", "f2"),
        ("skew", "f2"),
        ("log_frequency", "f2"),
    ]
)
_LARGEST = float(np.finfo("f2").max)
# A net may repeat up to so many times in a circuit's cycle. Its own fundamental has this share of its largest harmonic.
_MOST_REPEATS, _FUNDAMENTAL_SHARE = 6, 0.15
# A rise must clear this share of the swing on either side of the trigger level.
_HYSTERESIS = 0.1


def harmonics_of(signatures: NDArray) -> NDArray[np.complex64]:
    """Return the signatures' harmonics along a new last axis."""
    return signatures["real"].astype("f4") + 1j * signatures["imaginary"].astype("f4")


def rms_of(signatures: NDArray) -> NDArray[np.float32]:
    """Return the RMS value of each signature's alternating part."""
    harmonics = harmonics_of(signatures)
    return np.sqrt((harmonics.real**2 + harmonics.imag**2).sum(axis=-1) + signatures["rest"].astype("f4") ** 2)


def strongest_harmonics(traces: NDArray) -> list[int]:
    """Return the harmonics that hold most of these nets × samples, each net counting alike. Ties go to the lowest."""
    spectra = np.abs(np.fft.rfft(traces, max(traces.shape[1], 2 * HARMONICS + 2)))[:, 1:]
    shares = spectra / (np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-4 * traces.shape[1])
    scores = shares.max(axis=0) + 0.05 / np.arange(1, spectra.shape[1] + 1)
    return (np.argsort(-scores, kind="stable")[:HARMONICS] + 1).tolist()


def periodic_signatures(traces: NDArray, harmonics: Sequence[int], periods: int = 1) -> NDArray:
    """Return the signature of each trace along the last axis, which must evenly cover so many whole periods."""
    phases = periods * np.arange(traces.shape[-1]) / traces.shape[-1]
    return _signatures(traces, _coefficients(traces, phases, np.array(harmonics)))


def own_cycle_starts(axis: NDArray, trace: NDArray) -> NDArray[np.float64]:
    """Return the times at which an evenly sampled trace begins each of its own cycles."""
    return cycle_starts(midway_crossings(axis, trace, _HYSTERESIS * np.ptp(trace)), axis[0], 2 * (axis[1] - axis[0]))


def free_signatures(traces: NDArray, step: float, trigger: NDArray) -> NDArray:
    """Return the signatures of nets × samples of a free-running circuit, whose period the trace `trigger` gives.

    Only whole cycles are used. Where the trigger shows no cycle, all the variation counts as the rest.
    """
    time = np.arange(traces.shape[1], dtype=float)
    starts = own_cycle_starts(time, trigger)
    if len(starts) < 2:
        return _signatures(traces, np.zeros((len(traces), HARMONICS), complex))
    period, used = (starts[-1] - starts[0]) / (len(starts) - 1), slice(*np.ceil(starts[[0, -1]]).astype(int))
    every = _coefficients(traces[:, used], (time[used] - starts[0]) / period, np.arange(HARMONICS * _MOST_REPEATS) + 1)
    every[:, int(period) :] = 0  # beyond the sample rate, they would be the first ones again
    sizes = np.abs(every[:, :_MOST_REPEATS])
    repeats = 1 + np.argmax(sizes >= _FUNDAMENTAL_SHARE * sizes.max(axis=1, keepdims=True), axis=1)
    signatures = _signatures(
        traces[:, used], np.take_along_axis(every, np.outer(repeats, np.arange(HARMONICS) + 1) - 1, 1)
    )
    signatures["log_frequency"] = np.log(repeats / (period * step))
    return signatures


def _coefficients(traces: NDArray, phases: NDArray, harmonics: NDArray) -> NDArray[np.complex128]:
    """Return the complex RMS value of each harmonic. `phases` are the samples' times, in periods."""
    waves = np.exp(-2j * np.pi * phases)[:, None] ** harmonics
    flat = (traces - traces.mean(axis=-1, keepdims=True)).reshape(-1, len(phases))
    return (flat @ waves.view(float)).view(complex).reshape(*traces.shape[:-1], -1) * (2**0.5 / len(phases))


def _signatures(traces: NDArray, harmonics: NDArray) -> NDArray:
    signatures = np.zeros(traces.shape[:-1], SIGNATURE)
    signatures["mean"] = means = traces.mean(axis=-1)
    swings = traces - means[..., None]
    squares = swings * swings
    rest = np.sqrt(np.maximum(squares.mean(axis=-1) - np.square(np.abs(harmonics)).sum(axis=-1), 0))
    skew = np.cbrt(np.einsum("...i,...i", squares, swings) / traces.shape[-1])
    for name, values in (("real", harmonics.real), ("imaginary", harmonics.imag), ("rest", rest), ("skew", skew)):
        signatures[name] = values.clip(-_LARGEST, _LARGEST)
    return signatures
