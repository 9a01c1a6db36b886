"""The high-pass's campaign through ngspice at its default step, on two cores, against other tools."""

from functools import partial

import numpy as np
import peers
from common import machine, race, shipped

from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.workers import Workers

ROUNDS, RUNS = 2, 200

if __name__ == "__main__":
    print(machine())
    bench = shipped("biquad_highpass", runs=RUNS)
    job, tools = peers.Job.of(bench, RUNS), (peers.spicefault, peers.spicelib, peers.pyspice_documented)
    # The paper protocol is the one that leaves ngspice at its default step.
    campaign = {"ours": partial(run_campaign, bench, Workers(2), "paper")}
    ours, theirs, peaks = np.inf, dict.fromkeys(tools, np.inf), {}
    for _ in range(ROUNDS):
        ours = min(ours, race(campaign, rounds=1)["ours"] / len(job.values))
        for tool in tools:
            seconds, waveforms = peers.timed_apart(tool, job)
            theirs[tool], peaks[tool] = min(theirs[tool], seconds), np.median(np.abs(waveforms).max(axis=1))
    print(f"analogdx: {1e3 * ours:.2f} ms a run, over {len(job.values)} runs")
    for tool, seconds in theirs.items():
        print(f"{tool.__name__}: {1e3 * seconds:.2f} ms, {seconds / ours:.1f}x (median peak {peaks[tool]:.2f} V)")
