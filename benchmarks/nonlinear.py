"""The nonlinear engine against finely stepped ngspice: its error, its speed, and the share of runs that it leaves.

Each argument is a circuit file, or a netlist that gets the circuit file of `init`. Every class has its pilots and 50
runs on the nonlinear engine. A few classes, chosen at random, also have pilots and two runs on ngspice.
"""

import argparse
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import machine
from threadpoolctl import threadpool_limits

import analogdx
from analogdx.config.circuit import load_circuit
from analogdx.errors import AnalogdxError
from analogdx.simulation.engines.base import Pilots
from analogdx.simulation.engines.ngspice.comparison import error_against_ngspice
from analogdx.simulation.engines.registry import REFERENCE, engine_named
from analogdx.simulation.runs import Runs, Setup, Solver
from analogdx.simulation.simulator import Simulator
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

RUNS = 50


def processor_seconds() -> float:
    """Return the processor time of this process and of its finished workers."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def compare(pilots: Pilots, own: Setup) -> tuple[float, float, float]:
    """Return the first draw's error against ngspice, and the seconds for a run on each engine. Call it in a worker."""
    reference, seconds = engine_named(REFERENCE), []
    solver = reference.run_pilots(replace(pilots, draws=pilots.draws.take([0]))).solver
    for engine, setup, count in ((reference, replace(own, solver=solver), 2), (engine_named("nonlinear"), own, RUNS)):
        runs, started = Runs.empty(setup, count), time.process_time()
        engine.simulate(setup, pilots.draws, runs, np.arange(count))
        seconds.append((time.process_time() - started) / np.count_nonzero(runs.outcomes))
    return error_against_ngspice(pilots, 0, runs.waveforms[0]), *seconds


def measure(path: Path, sampled: int, every: int) -> None:
    workers, started = Workers(1), processor_seconds()
    circuit = path if path.suffix == ".yaml" else analogdx.guess_circuit(path)
    testbench = Testbench.build(load_circuit(circuit, engine="nonlinear"), workers)
    testbench = replace(testbench, faults=testbench.faults[::every])
    simulator = Simulator.prepare(testbench, workers, 0, path.stem)
    own = [index for index, method in enumerate(simulator.methods) if not method.is_reference]
    runs, _ = simulator.run([(index, testbench.draw(testbench.faults[index], RUNS, 0, "benchmark")) for index in own])
    share = np.sum(~runs.rescued) / (RUNS * len(testbench.faults))
    left = [fault.label for index, fault in enumerate(testbench.faults) if index not in own]
    print(f"{path.stem}: {len(testbench.faults)} classes in {processor_seconds() - started:.0f} s", end="; ")
    print(f"{share:.1%} of runs without ngspice, and whole classes left to it: {', '.join(left) or 'none'}")

    nominal, results = simulator.selection.nominal, {}
    for index in [0, *np.random.default_rng(0).permutation(own[1:])[:sampled]]:
        fault = testbench.faults[index]
        setup, draws = testbench.setup(fault, nominal.noise), testbench.draw(fault, RUNS, 0, "benchmark")
        pilots = Pilots(replace(setup, solver=Solver()), draws, testbench.population.jitter, nominal.limits)
        try:
            results[fault.label] = workers.call(compare, pilots, replace(setup, solver=simulator.methods[index].solver))
        except AnalogdxError as error:
            print(f"  ngspice fails on {fault.label}: {error}")
    errors, theirs, ours = np.array(list(results.values())).T
    print(
        f"  {len(results)} classes: at most {errors.max():.2g} of the noise ({list(results)[errors.argmax()]})",
        end="; ",
    )
    print(
        f"a run takes {1e3 * ours.mean():.2g} ms against {1e3 * theirs.mean():.3g} ms, {theirs.sum() / ours.sum():.0f}×"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", nargs="+", type=Path)
    parser.add_argument("--sampled", type=int, default=6, help="how many faults to compare with ngspice")
    parser.add_argument("--every", type=int, default=1, help="take only every so many classes")
    chosen = parser.parse_args()
    print(machine())
    with threadpool_limits(1):
        for each in chosen.circuits:
            measure(each, chosen.sampled, chosen.every)
