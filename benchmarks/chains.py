"""The nonlinear engine and ngspice on chains of 1 to 100 transistor stages, and which of them `auto` takes.

Each engine makes the same healthy boards on one core, at the same bound on the error. Its time includes the program
that the nonlinear engine records for a class, but not ngspice's pilots.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from common import machine, race
from threadpoolctl import threadpool_limits

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.config.circuit import load_circuit
from analogdx.simulation.batches import run_alone
from analogdx.simulation.engines.nonlinear.circuit_cache import forget_circuits
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import first_choice
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

STAGES, OUR_RUNS, THEIR_RUNS = (1, 3, 10, 30, 100), 48, 2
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


def simulate(name: str, bench: Testbench, runs: int, workers: Workers) -> partial:
    """Return a function that makes so many runs on an engine, as if their class were new to it."""
    nominal = first_choice(bench.with_engine(name), workers).nominal
    setup = replace(bench.setup(HEALTHY, nominal.noise), solver=nominal.solver)
    run = partial(run_alone, engine_named(name), setup, bench.draw(HEALTHY, runs, 0, "benchmark"), workers)
    return partial(lambda: (forget_circuits(), run()))


def compare(stages: int, settles: bool, workers: Workers) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = chain(stages, settles, Path(folder), workers)
    runs = {"nonlinear": OUR_RUNS, "ngspice": THEIR_RUNS}
    seconds = race({name: simulate(name, bench, count, workers) for name, count in runs.items()}, 2)
    ours, theirs = (seconds[name] / count for name, count in runs.items())
    times = f"nonlinear {1e3 * ours:.3g} ms, ngspice {1e3 * theirs:.4g} ms, {theirs / ours:.0f}×"
    window = "settled" if settles else "from switch-on"
    print(f"{stages:>3} transistors, {window}: {times}; auto takes {first_choice(bench, workers).engine}", flush=True)


if __name__ == "__main__":
    print(machine())
    with threadpool_limits(1):
        for settled in (False, True):
            for count in STAGES:
                compare(count, settled, Workers(1))
