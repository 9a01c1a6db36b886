"""The nonlinear engine and ngspice on chains of 1 to 300 transistor stages, and which of them `auto` takes.

Each engine makes the same healthy boards on one core, at the same bound on the error. Its time includes the program
that the nonlinear engine records for a class, but not ngspice's pilots.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import machine
from threadpoolctl import threadpool_limits

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.config.circuit import load_circuit
from analogdx.simulation.engines.nonlinear.circuit_cache import forget_circuits
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import first_choice
from analogdx.simulation.runs import Runs
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

STAGES, OUR_RUNS = (1, 3, 10, 30, 100), 48
# Beyond this, the pilots that ngspice needs take many minutes.
MOST_SETTLED_BY_NGSPICE = 30
STAGE = """\
C{k} n{before} b{k} 1u
RA{k} vcc b{k} 100k
RB{k} b{k} 0 39k
RC{k} vcc n{k} 2.38k
RE{k} e{k} 0 2.1k
Q{k} n{k} b{k} e{k} npn
"""
NETLIST = """\
A chain of stages that each have a gain of about one
Vcc vcc 0 12
Vin n0 0 SIN(0 1.5 1k)
{stages}.model npn NPN(is=20f bf=250 vaf=70 rb=10 cje=12p cjc=4p tf=0.4n)
"""
CIRCUIT = """\
netlist: chain.cir
probes: v(n{stages})
window: {{stop: 2m, samples: 400, settle: {settle}}}
faults: [{{parts: RC1, deviation: +50%}}]
tolerances: {{resistors: 1%}}
"""


def chain(stages: int, settles: bool, folder: Path, workers: Workers) -> Testbench:
    """Return the testbench of a chain of so many stages."""
    text = "".join(STAGE.format(k=k, before=k - 1) for k in range(1, stages + 1))
    (folder / "chain.cir").write_text(NETLIST.format(stages=text))
    (folder / "chain.yaml").write_text(CIRCUIT.format(stages=stages, settle=settles))
    return Testbench.build(load_circuit(folder / "chain.yaml"), workers)


def seconds_a_run(name: str, bench: Testbench, count: int, workers: Workers) -> float:
    """Return the processor time for each of so many runs on an engine, or NaN if none succeeds."""
    nominal = first_choice(bench.with_engine(name), workers).nominal
    setup = replace(bench.setup(HEALTHY, nominal.noise), solver=nominal.solver)
    draws, runs = bench.draw(HEALTHY, count, 0, "benchmark"), Runs.empty(setup, count)

    def timed() -> float:
        forget_circuits()
        started = time.process_time()
        engine_named(name).simulate(setup, draws, runs, np.arange(count))
        return time.process_time() - started

    seconds = workers.call(timed)
    # ngspice leaves the other runs pending once one has failed.
    return seconds / runs.measured.sum() if runs.measured.any() else np.nan


def compare(stages: int, settles: bool, workers: Workers) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = chain(stages, settles, Path(folder), workers)
    ours = seconds_a_run("nonlinear", bench, OUR_RUNS if stages <= 100 else OUR_RUNS // 3, workers)
    times = f"nonlinear {1e3 * ours:.4g} ms"
    if not settles or stages <= MOST_SETTLED_BY_NGSPICE:
        theirs = seconds_a_run("ngspice", bench, max(OUR_RUNS // stages, 3), workers)
        times += f", ngspice {1e3 * theirs:.4g} ms, {theirs / ours:.0f}×"
    window = "settled" if settles else "from switch-on"
    print(f"{stages:>3} transistors, {window}: {times}; auto takes {first_choice(bench, workers).engine}", flush=True)


if __name__ == "__main__":
    print(machine())
    with threadpool_limits(1):
        for settled, counts in ((False, (*STAGES, 300)), (True, STAGES)):
            for count in counts:
                compare(count, settled, Workers(1))
