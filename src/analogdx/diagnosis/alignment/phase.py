"""Shifting waveforms in time, and aligning those of a running circuit by their phase."""

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.alignment.lag import best_lags
from analogdx.diagnosis.bench_setup import BenchSetup


def phase_lags(bench: BenchSetup, waveforms: NDArray, reference: NDArray | None = None) -> NDArray[np.float64]:
    """Return by how many samples each periodic run lags the `reference`, which is the nominal waveform by default."""
    count, reference = round(_cycle(bench)), bench.nominal if reference is None else reference
    return best_lags(waveforms[..., :count], reference[:, :count], bench.noises[:, None] ** -2.0)


def advanced(bench: BenchSetup, waveforms: NDArray, lags: NDArray) -> NDArray[np.float64]:
    """Return each run moved earlier by its lag. Whole periods wrap around, and other windows hold their end values."""
    places, last = np.arange(bench.samples) + lags[:, None], bench.samples - 1
    places = places % _cycle(bench) if bench.aligns_by_phase else places.clip(0, last)
    lower = np.minimum(places.astype(np.intp), last)[:, None]
    upper = np.where(lower + 1 < _cycle(bench), lower + 1, 0) if bench.aligns_by_phase else np.minimum(lower + 1, last)
    below, above = (np.take_along_axis(waveforms, each, axis=2) for each in (lower, upper))
    return below + (places[:, None] - lower) * (above - below)


def _cycle(bench: BenchSetup) -> float:
    """Return the length of the window's whole periods, in samples."""
    return min(bench.periods * bench.period / bench.step, bench.samples)
