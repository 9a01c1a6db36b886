"""Whole campaigns on the linear engine against loops over ngspice, on one core each."""

import os
from functools import partial

import numpy as np
from common import FILTERS, machine, race, shipped
from peers import Job, pyspice_bare, timed_apart

from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.workers import Workers

ROUNDS, OUR_RUNS, THEIR_RUNS = 3, 10_000, 40
HELD_ERROR = 1e-3


def compare(name: str) -> None:
    """Print the time of a run on the linear engine, and on ngspice at its default step and at one that is accurate."""
    bench = shipped(name, engine="linear", runs=OUR_RUNS)
    still = bench.settings.instrument.model_copy(update={"jitter": 0.0})
    exact = run_campaign(shipped(name, engine="linear", runs=2, instrument=still), Workers()).noiseless[:, 0]

    def error(step: float) -> float:
        found = timed_apart(pyspice_bare, Job.of(bench, 2, step))[1]
        return float((np.abs(found - exact).max(axis=1) / np.abs(exact).max(axis=1)).max())

    steps = (bench.measurement.step / 2 ** (sixth / 6) for sixth in range(60))
    fine = next(step for step in steps if error(step) <= HELD_ERROR)
    jobs = {"default step": Job.of(bench, THEIR_RUNS), "fine step": Job.of(bench, THEIR_RUNS // 10, fine)}
    ours, theirs = np.inf, dict.fromkeys(jobs, np.inf)
    for _ in range(ROUNDS):
        seconds = race({"ours": partial(run_campaign, bench, Workers(1))}, rounds=1)["ours"]
        ours = min(ours, seconds / (OUR_RUNS * len(bench.faults)))
        theirs = {kind: min(theirs[kind], timed_apart(pyspice_bare, job)[0]) for kind, job in jobs.items()}
    print(f"{name}: linear engine {1e6 * ours:.1f} µs a run")
    for kind, job in jobs.items():
        step = job.analysis[-1]
        print(
            f"  ngspice, {kind} ({1e6 * step:.2g} µs, error {error(step):.2%} of peak):"
            f" {1e3 * theirs[kind]:.2f} ms, {theirs[kind] / ours:.0f}x"
        )


if __name__ == "__main__":
    print(machine())
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for each in FILTERS:
        compare(each)
