"""What a user must know about a campaign before trusting its data, in plain sentences."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from analogdx.simulation.engines.ngspice.convergence import ERROR_SHARE_OF_NOISE
from analogdx.wording import listing

_COARSE_STEP = 0.05


def campaign_notes(meta: Mapping[str, Any]) -> Iterator[str]:
    def runs(counts: Mapping[str, int]) -> str:
        return listing([f"{label} ({count} of {meta['runs']} runs)" for label, count in counts.items() if count])

    failures: dict[str, Counter[str]] = {}
    for run in meta["failed_runs"]:
        failures.setdefault(run["cause"].split(":")[0], Counter())[run["label"]] += 1
    for cause, counts in failures.items():
        yield f"No measurement came of {runs(counts)}, since {cause}. These runs are in no score."
    if found := runs({fault["label"]: len(fault["oscillating_runs"]) for fault in meta["faults"]}):
        yield f"The circuit oscillates with {found}."
    if found := runs({fault["label"]: len(fault["unsettled_runs"]) for fault in meta["faults"]}):
        yield f"The response had not settled when the window opened with {found}."
    if meta["protocol"] == "bench":
        methods = {fault["label"]: fault["method"] for fault in meta["faults"]}
        if rough := [label for label, each in methods.items() if (each["error"] or 0) > ERROR_SHARE_OF_NOISE]:
            yield f"The solver's error stays above a fifth of the noise for {listing(rough)}, which may flatter scores."
        unchecked = [label for label, each in methods.items() if each["error"] is None and each["engine"] == "ngspice"]
        gone = Counter(run["label"] for run in meta["failed_runs"])
        if unchecked := [label for label in unchecked if gone[label] < meta["runs"]]:
            yield f"The solver's error could not be measured for {listing(unchecked)}."
    for channel in meta.get("channels", []):
        if found := runs(channel["clipped_runs"]):
            yield f"{channel['probe']} leaves the instrument's range, and is clipped, with {found}."
        if channel["nominal_swing"] > channel["noise"]:
            step = (channel["high"] - channel["low"]) / 2 ** channel["bits"]
            yield from step_notes({channel["probe"]: step / channel["nominal_swing"]})


def step_notes(steps: Mapping[str, float]) -> Iterator[str]:
    """Given each probe's converter step, as a share of its healthy swing."""
    for probe, share in steps.items():
        if share > _COARSE_STEP:
            yield (
                f"To hold every fault, one step of the converter is {100 * share:.0f}% of the healthy swing of"
                f" {probe}. More instrument.bits, or an instrument.range, would show smaller faults."
            )
