"""Putting a running circuit's waveforms in step with the nominal one, where nothing says when a period starts."""

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_setup import BenchSetup


def _cycle(bench: BenchSetup) -> float:
    """The window's whole periods, in samples."""
    return min(bench.periods * bench.period / bench.step, bench.samples)


def phase_lags(bench: BenchSetup, waveforms: NDArray, reference: NDArray | None = None) -> NDArray[np.float64]:
    """Return after how many samples each run is most like the `reference`, by default the nominal waveform."""
    count, reference = round(_cycle(bench)), bench.nominal if reference is None else reference
    spectra = np.fft.rfft(waveforms[:, :, :count]) * np.conj(np.fft.rfft(reference[:, :count]))
    likeness = np.fft.irfft(
        np.einsum("npf,p->nf", spectra, bench.noises**-2.0) * (np.arange(count // 2 + 1) > 0), count
    )
    best, rows = likeness.argmax(axis=1), np.arange(len(likeness))
    before, at, after = (likeness[rows, (best + side) % count] for side in (-1, 0, 1))
    return best + (after - before) / np.maximum(2 * (2 * at - before - after), 1e-300)


def advanced(bench: BenchSetup, waveforms: NDArray, lags: NDArray) -> NDArray[np.float64]:
    """Return each run as it is `lags` samples later. Whole periods wrap around, and other windows hold their ends."""
    places, last = np.arange(bench.samples) + lags[:, None], bench.samples - 1
    places = places % _cycle(bench) if bench.aligns_by_phase else places.clip(0, last)
    lower = np.minimum(places.astype(np.intp), last)[:, None]
    upper = np.where(lower + 1 < _cycle(bench), lower + 1, 0) if bench.aligns_by_phase else np.minimum(lower + 1, last)
    below, above = (np.take_along_axis(waveforms, each, axis=2) for each in (lower, upper))
    return below + (places[:, None] - lower) * (above - below)
