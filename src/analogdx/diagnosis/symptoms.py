"""Advice on what to check, from the look of a capture that nothing in the fault list explains."""

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_setup import BenchSetup

# A trace is flat below this share of the healthy RMS variation, beside its noise.
_FLAT = 0.02
# A trace that stays at one extreme for more than this share of its samples is at rest there, and not clipped.
_MOST_CLIPPED = 0.8
_ELSE = "If all of them are right, the fault is not in the list."


def is_flat(bench: BenchSetup, samples: NDArray) -> bool:
    """Return whether every probe's trace is flat, where a healthy board's is not."""
    seen, usual = samples.std(axis=1), bench.nominal.std(axis=1)
    limits = _FLAT * usual + 1.5 * bench.noises
    return bool((seen < limits).all() and (usual >= limits).any())


def what_to_check(bench: BenchSetup, healthy_band: NDArray, samples: NDArray) -> str:
    """Return one or two sentences on the likeliest cause. `healthy_band` is its two edges × probes × samples."""
    if is_flat(bench, samples):
        return f"The trace is flat or very small. Check the probe, the stimulus and the power. {_ELSE}"
    for trace, (low, high), probe in zip(samples, healthy_band.transpose(1, 0, 2), bench.probes, strict=True):
        for end, falls_short in ((trace.max(), trace.max() < low.max()), (trace.min(), trace.min() > high.min())):
            if falls_short and 0 < np.sum((trace[1:] == end) & (trace[:-1] == end)) < _MOST_CLIPPED * len(trace):
                return f"{probe} may be clipped. Check the vertical range."
    levelled, slack = samples + (bench.nominal - samples).mean(axis=1, keepdims=True), 3 * bench.noises[:, None]
    inside, inside_if_levelled = (
        np.mean((each >= healthy_band[0] - slack) & (each <= healthy_band[1] + slack)) for each in (samples, levelled)
    )
    if inside < 0.5 and inside_if_levelled > 0.95:
        return "The trace has a healthy board's shape at another DC level. Check the coupling and the supplies."
    if bench.is_free_running:
        return f"Check the circuit, the node and the supplies. {_ELSE}"
    timing = "" if bench.aligns_by_phase else ", the trigger's position"
    return f"Check the circuit, the node{timing} and the stimulus's frequency, shape and offset. {_ELSE}"
