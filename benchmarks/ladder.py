"""Both engines on RC ladders of growing size, and which of them `auto` takes."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from common import machine, race

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.config.circuit import load_circuit
from analogdx.simulation.batches import run_alone
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import choose_engine, why_not_preferred
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

NODES_AND_RUNS = {10: 400, 30: 200, 100: 60, 200: 20, 300: 10, 1000: 3}
CIRCUIT = """\
netlist: ladder.cir
probes: v(n{nodes})
window: {{stop: 1m, samples: 400, settle: false}}
faults: [{{parts: R1, deviation: +50%}}]
engine: ngspice
"""


def ladder(nodes: int, folder: Path, workers: Workers) -> Testbench:
    """Return the testbench of an RC ladder with so many nodes. Its delay is the same at every size."""
    rungs = (f"R{k} n{k - 1} n{k} {1e3 / nodes}\nC{k} n{k} 0 {2e-7 / nodes}" for k in range(1, nodes + 1))
    (folder / "ladder.cir").write_text("\n".join(["ladder", "Vin n0 0 PULSE(0 1 0 1u 1u 300u 1)", *rungs]))
    (folder / "ladder.yaml").write_text(CIRCUIT.format(nodes=nodes))
    return Testbench.build(load_circuit(folder / "ladder.yaml"), workers)


if __name__ == "__main__":
    print(machine())
    workers = Workers(1)
    for nodes, runs in NODES_AND_RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            bench = ladder(nodes, Path(folder), workers)
        nominal = choose_engine(bench, workers).nominal
        setup, draws = replace(bench.setup(HEALTHY, nominal.noise), solver=nominal.solver), {}
        for name, count in (("linear", runs * (10 if nodes < 200 else 1)), ("ngspice", runs)):
            draws[name] = bench.draw(HEALTHY, count, 0, "benchmark")
        if nodes == min(NODES_AND_RUNS):
            choose_engine(bench.with_engine("linear"), workers)
        seconds = race({name: partial(run_alone, engine_named(name), setup, draws[name], workers) for name in draws}, 2)
        costs = ", ".join(f"{name} {1e3 * seconds[name] / len(draws[name]):.3g} ms" for name in draws)
        taken = "ngspice" if why_not_preferred(engine_named("linear"), setup) else "linear"
        print(f"{nodes:>4} nodes: {costs}; auto takes {taken}")
