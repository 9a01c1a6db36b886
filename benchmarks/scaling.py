"""Time and memory of linear campaigns and ELM fits up to a million runs, and of ngspice's workers over 100,000."""

import resource
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import psutil
from common import machine, shipped

from analogdx.models import ELMClassifier
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.workers import Workers

MEGABYTE = 2**20


def watched(work: Callable[[], Any]) -> tuple[Any, float, np.ndarray]:
    """Return the work's result, its seconds, and the private memory of the largest worker ten times a second."""
    done, sizes = threading.Event(), []

    def private(process: psutil.Process) -> float:
        try:
            memory = process.memory_info()
        except psutil.Error:
            return 0
        return (memory.rss - memory.shared) / MEGABYTE

    def watch() -> None:
        while not done.wait(0.1):
            sizes.append(max(map(private, psutil.Process().children()), default=0))

    threading.Thread(target=watch, daemon=True).start()
    started, result = time.perf_counter(), work()
    done.set()
    return result, time.perf_counter() - started, np.array(sizes or [0])


def peak() -> float:
    """Return the most memory that this process has held so far, in megabytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def ngspice_workers(runs: int) -> None:
    """Print the time of a campaign of so many runs on ngspice, and the workers' memory as it goes on."""
    bench = shipped("two_stage_lowpass", runs=-(-runs // 15))
    data, seconds, sizes = watched(partial(run_campaign, bench, Workers(), "paper"))
    tenths = ", ".join(f"{part.max():.0f}" for part in np.array_split(sizes, 10))
    print(f"ngspice, {len(data.labels):,} runs in {seconds:.0f} s; largest worker in each tenth: {tenths} MB")


def linear_and_elm(runs: int) -> None:
    """Print the time and the memory of a campaign of so many runs on the linear engine, and of an ELM fit on it."""
    bench = shipped("biquad_highpass", engine="linear", runs=-(-runs // 13))
    data, seconds, _ = watched(partial(run_campaign, bench, Workers()))
    stored = sum(each.nbytes for each in vars(data).values() if isinstance(each, np.ndarray)) / MEGABYTE
    print(
        f"linear, {len(data.labels):,} runs: {seconds:.1f} s; {stored:.0f} MB of data, {peak() - stored:.0f} MB more"
        " at the peak"
    )
    _, seconds, _ = watched(partial(ELMClassifier(1000, random_state=0).fit, data.waveforms[:, 0], data.labels))
    print(f"  ELM fit on them: {seconds:.1f} s; {peak() - stored:.0f} MB beyond the data at the peak so far")


if __name__ == "__main__":
    print(machine())
    ngspice_workers(100_000)
    run_campaign(shipped("biquad_highpass", engine="linear", runs=10), Workers())  # loads the compiled loops
    for count in (100_000, 1_000_000):
        linear_and_elm(count)
