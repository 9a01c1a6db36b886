"""What a user must know about a campaign before trusting its data, in plain sentences."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE, Method
from analogdx.simulation.engines.registry import engine_named
from analogdx.wording import listing

# A converter's step is pointed out above this share of the healthy swing.
_COARSE_STEP = 0.05


def campaign_notes(meta: Mapping[str, Any]) -> Iterator[str]:
    """Yield a note on each irregularity that a simulated data set's metadata records, such as failed runs."""
    failures: dict[str, Counter[str]] = {}
    for run in meta["failed_runs"]:
        failures.setdefault(run["cause"].split(":")[0], Counter())[run["label"]] += 1
    for cause, counts in failures.items():
        yield (
            f"The simulation gave no measurement for {_affected(counts, meta)}, since {cause}."
            " These runs are left out of the data set and of every score."
        )
    if classes := _affected({fault["label"]: len(fault["oscillating_runs"]) for fault in meta["faults"]}, meta):
        yield f"The circuit oscillates with {classes}."
    if classes := _affected({fault["label"]: len(fault["unsettled_runs"]) for fault in meta["faults"]}, meta):
        yield f"With {classes}, the response had not settled by the start of the measurement window."
    if meta["protocol"] == "bench":
        yield from _solver_notes(meta)
    for channel in meta.get("channels", []):
        if classes := _affected(channel["clipped_runs"], meta):
            yield f"{channel['probe']} leaves the instrument's range, and is clipped, with {classes}."
        if channel["nominal_swing"] > channel["noise"]:
            step = (channel["high"] - channel["low"]) / 2 ** channel["bits"]
            yield from step_notes({channel["probe"]: step / channel["nominal_swing"]})


def step_notes(steps: Mapping[str, float]) -> Iterator[str]:
    """Yield a note on each probe whose converter is coarse. `steps` gives its step as a share of its healthy swing."""
    for probe, share in steps.items():
        if share > _COARSE_STEP:
            yield (
                f"The instrument's range is so wide that one step of the converter is {share:.0%} of the healthy swing"
                f" of {probe}. To see smaller faults, raise instrument.bits or set a narrower instrument.range."
            )


def _affected(counts: Mapping[str, int], meta: Mapping[str, Any]) -> str:
    """List the classes whose count of runs is not zero, as in "R1 open (2 of 200 runs)"."""
    return listing([f"{label} ({count} of {meta['runs']} runs)" for label, count in counts.items() if count])


def _solver_notes(meta: Mapping[str, Any]) -> Iterator[str]:
    methods = {fault["label"]: Method.from_dict(fault["method"]) for fault in meta["faults"]}
    if inexact := [label for label, method in methods.items() if method.misses_error_bound]:
        yield (
            f"For {listing(inexact)}, the simulator's numerical error stays above {ERROR_SHARE_OF_NOISE:.0%} of the"
            " instrument's noise. A model could learn from that error, so scores may be too high."
        )
    failed = Counter(run["label"] for run in meta["failed_runs"])
    unchecked = [
        label
        for label, method in methods.items()
        if method.error is None and engine_named(method.engine).tunes_solver and failed[label] < meta["runs"]
    ]
    if unchecked:
        yield f"The simulator's numerical error could not be measured for {listing(unchecked)}."
