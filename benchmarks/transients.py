"""A plain transient campaign on the nonlinear engine against the leanest PySpice loop, on one core each.

Only the resistors and capacitors vary, and the window starts at switch-on. ngspice gets the longest step at which it is
within a fifth of the noise of its own result at a far shorter step. That result also gives our error.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from chains import NETLIST, STAGE
from common import ROOT, machine, race
from peers import Job, pyspice_bare, timed_apart

from analogdx.config.circuit import load_circuit
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

ROUNDS, OUR_RUNS, THEIR_RUNS, COMPARED_RUNS, FINEST = 3, 2000, 20, 4, 128


def plain(netlist: Path, runs: int) -> Testbench:
    """Return the testbench of two periods at 1 kHz, with a healthy class and one resistor's fault."""
    keys = {
        "netlist": netlist,
        "probes": "v(out)",
        "window": {"stop": "2m", "samples": 400, "settle": False},
        "faults": [{"parts": "RC1" if netlist.stem == "chain" else "R1", "deviation": "+50%"}],
        "instrument": {"jitter": 0},
    }
    return Testbench.build(load_circuit(keys, engine="nonlinear", runs=runs), Workers())


def compare(name: str, netlist: Path) -> None:
    """Print the time and the error of a run on each side."""
    few, many = plain(netlist, COMPARED_RUNS), plain(netlist, OUR_RUNS)
    data, step = run_campaign(few, Workers()), few.measurement.step
    finest = timed_apart(pyspice_bare, Job.of(few, COMPARED_RUNS, step / FINEST))[1]

    def error(waveforms: np.ndarray) -> float:
        return float(np.abs(waveforms - finest).max() / data.meta["noise"][0])

    for longest in (4 * step / 2 ** (half / 2) for half in range(20)):
        if (
            their_error := error(timed_apart(pyspice_bare, Job.of(few, COMPARED_RUNS, longest))[1])
        ) <= ERROR_SHARE_OF_NOISE:
            break
    ours = theirs = np.inf
    for _ in range(ROUNDS):
        ours = min(
            ours, race({"ours": partial(run_campaign, many, Workers(1))}, 1)["ours"] / OUR_RUNS / len(many.faults)
        )
        theirs = min(theirs, timed_apart(pyspice_bare, Job.of(many, THEIR_RUNS, longest))[0])
    print(
        f"| {name} | {1e3 * ours:.2g} ms | {error(data.noiseless[:, 0]):.3f} |"
        f" {1e3 * theirs:.3g} ms | {their_error:.2f} | {theirs / ours:.0f}× |",
        flush=True,
    )


if __name__ == "__main__":
    print(machine())
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| Circuit | Nonlinear engine | Its error | PySpice loop | Its error | Ratio |\n" + "|---" * 6 + "|")
    for each in ("transistor_amplifier", "precision_rectifier"):
        compare(each, ROOT / "circuits" / f"{each}.cir")
    with tempfile.TemporaryDirectory() as folder:
        stages = "".join(STAGE.format(k=k, before=k - 1) for k in range(1, 11))
        (path := Path(folder, "chain.cir")).write_text(NETLIST.format(stages=stages).replace("n10", "out"))
        compare("ten transistor stages", path)
