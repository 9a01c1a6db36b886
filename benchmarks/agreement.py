"""Whether the nonlinear engine accepts each circuit, how far it is from tightly stepped ngspice, and what it leaves.

Each argument is a circuit file, or a netlist that gets the circuit file of `init`. The healthy class and some faults,
chosen at random, get a batch of runs each. The first solved draws of a batch are compared with ngspice, which makes the
whole measurement by itself. An error is a share of the noise, and may be at most a fifth.

A draw that is further off is judged as `auto` judges it. If it has several stable states or oscillates, it is named and
not counted as an error. If the window is settled, ngspice goes on from the engine's periodic state, since its own
search for that state is less exact than its transients. The exit status is 1 if any error is too large.
"""

import argparse
import csv
import math
import os
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass, field, replace
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
from common import ROOT, machine
from threadpoolctl import threadpool_limits

import analogdx
from analogdx.config.circuit import load_circuit
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.simulation import ngspice
from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE, Pilots
from analogdx.simulation.engines.ngspice.comparison import error_against_ngspice
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import first_choice
from analogdx.simulation.engines.verdicts import Verdict, judge
from analogdx.simulation.runs import Outcome, Runs
from analogdx.simulation.scheduling.isolated import with_allowance
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

sys.path.append(str(ROOT / "tests"))
from random_circuits import random_circuit

ENGINE = engine_named("nonlinear")
KINDS = {"passives": ["high", "low", "open", "short"], "junctions": ["open", "short", "leak"]}


@dataclass
class Tally:
    """What became of some runs."""

    runs: int = 0
    left: Counter[str] = field(default_factory=Counter)
    """How many runs of each class were left to ngspice."""
    errors: list[tuple[float, str]] = field(default_factory=list)
    """The error and the name of each draw that was compared."""
    apart: list[str] = field(default_factory=list)
    """The draws that have no error to count, each with the reason."""

    def add(self, other: "Tally", prefix: str = "") -> None:
        self.runs += other.runs
        self.left.update({prefix + label: count for label, count in other.left.items()})
        self.errors += [(error, prefix + name) for error, name in other.errors]
        self.apart += [prefix + name for name in other.apart]

    @property
    def misses(self) -> list[str]:
        return [f"{name} ({error:.2g})" for error, name in self.errors if error > ERROR_SHARE_OF_NOISE]

    def __str__(self) -> str:
        largest = "at most {:.2g} of the noise ({})".format(*max(self.errors)) if self.errors else "no error measured"
        left = f"{self.left.total() / max(self.runs, 1):.1%} of {self.runs} runs left to ngspice"
        return f"{len(self.errors)} draws compared, {largest}; {len(self.misses)} too far off; {left}"


def circuits(chosen: argparse.Namespace) -> Iterator[tuple[str, partial]]:
    """Yield each circuit's name, and a function that returns its circuit file or that file's keys."""
    for path in chosen.circuits:
        yield path.stem, partial(Path if path.suffix == ".yaml" else analogdx.guess_circuit, path)
    if chosen.netlists:
        folder = Path(os.environ["ANALOGDX_TEST_DATA"], "netlists")
        for row in csv.DictReader((folder / "index.tsv").read_text().splitlines(), delimiter="\t"):
            if row["expected"] == "runs":
                stimulus = {"source": row["source"], "waveform": row["stimulus"] or None}
                keys = {
                    "probes": f"v({row['output']})",
                    "stimulus": stimulus,
                    "netlist": folder / row["folder"] / row["file"],
                }
                yield row["folder"], partial(dict, keys, window={"stop": row["stop"], "settle": False})
    for seed in range(chosen.seed, chosen.seed + chosen.random):
        keys = {
            "netlist": random_circuit(seed),
            "probes": "v(out)",
            "window": {"stop": "20u", "samples": 200, "settle": bool(seed % 2)},
            "spreads": {"temperature": [0, 70], "supply": "5%"},
            "faults": [{"parts": parts, "kind": kinds} for parts, kinds in KINDS.items()],
        }
        yield f"random {seed}", partial(dict, keys)


def error_of(board: Pilots, waveforms: np.ndarray) -> tuple[float, str]:
    """Return one draw's error, or the reason why it has none to count. Call it in a worker."""
    try:
        error = error_against_ngspice(board, 0, waveforms)
    except SimulationError:
        error = math.inf
    if error <= ERROR_SHARE_OF_NOISE:
        return error, ""
    verdict, difference = judge(ENGINE, board)
    if verdict in (Verdict.AGREES, Verdict.DIFFERS):
        return difference, ""
    return math.nan, verdict.value + (f", {error:.2g} apart" if math.isfinite(error) else "")


def try_class(label: str, pilots: Pilots, chosen: argparse.Namespace) -> Tally:
    """Simulate a class's draws, and compare the first that are solved. Call it in a worker."""
    setup, count = pilots.setup, len(pilots.draws)
    runs = Runs.empty(setup, count, shared=False)
    ENGINE.simulate(setup, pilots.draws, runs, np.arange(count))
    tally = Tally(count, +Counter({label: int(np.sum(runs.outcomes == Outcome.UNSOLVED))}))
    for row in np.flatnonzero(runs.measured)[: chosen.draws]:
        board = replace(pilots, setup=with_allowance(setup, chosen.allowance), draws=pilots.draws.take([row]))
        error, reason = error_of(board, runs.waveforms[row])
        if reason:
            tally.apart.append(f"{label} #{row}: {reason}")
        else:
            tally.errors.append((error, f"{label} #{row}"))
    return tally


def try_circuit(circuit: partial, chosen: argparse.Namespace, workers: Workers) -> Tally:
    """Return what became of a circuit's runs, or raise an `AnalogdxError` that says why the engine makes none."""
    with redirect_stderr(StringIO()):  # the notes on what the netlist leaves open
        testbench = Testbench.build(load_circuit(circuit(), engine=ENGINE.name), workers)
        nominal = first_choice(testbench, workers).nominal
    healthy, *faults = testbench.faults
    sample = np.random.default_rng(chosen.seed).permutation(len(faults))[: chosen.faults]
    queue, tally, deadline = deque(), Tally(), time.monotonic() + chosen.seconds
    for fault in (healthy, *(faults[index] for index in sample)):
        draws = testbench.draw(fault, chosen.runs, chosen.seed, "agreement")
        pilots = Pilots(testbench.setup(fault, nominal.noise), draws, testbench.population.jitter, nominal.limits)
        queue.append(partial(try_class, fault.label, pilots, chosen))
    for task, result in workers.as_completed(queue):
        tally.add(result if isinstance(result, Tally) else Tally(apart=[f"{task.args[0]}: {result}"]))
        if time.monotonic() > deadline and queue:
            tally.apart.append(f"{len(queue)} classes: out of time")
            queue.clear()
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("circuits", nargs="*", type=Path)
    parser.add_argument("--netlists", action="store_true", help="add every deck of $ANALOGDX_TEST_DATA/netlists")
    for name, default, meaning in (
        ("random", 0, "how many random circuits to add"),
        ("faults", 8, "how many faults of each circuit to try"),
        ("runs", 16, "how many runs each class gets"),
        ("draws", 1, "how many of those to compare with ngspice"),
        ("seconds", 60.0, "after how long a circuit starts no further class"),
        ("allowance", 5.0, "about how many seconds one call of ngspice may take"),
        ("cores", 1, "how many classes to try at once"),
        ("seed", 0, "the seed of the faults and the draws, and that of the first random circuit"),
    ):
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"{meaning} (default: {default})")
    chosen = parser.parse_args()
    workers, total, counts = Workers(chosen.cores), Tally(), Counter()
    print(f"{machine()}, ngspice {ngspice.version()}")
    for name, circuit in circuits(chosen):
        try:
            tally = try_circuit(circuit, chosen, workers)
        except AnalogdxError as error:
            print(f"{name}: not run: {error}", flush=True)
            counts["not run"] += 1
            continue
        counts["run"] += 1
        total.add(tally, f"{name}, ")
        print(f"{name}: {tally}", flush=True)
        left = [f"{label} ({count})" for label, count in tally.left.most_common()]
        for heading, names in (("too far off", tally.misses), ("not counted", tally.apart), ("left", left)):
            if names:
                print(f"  {heading}: {'; '.join(names)}", flush=True)
    print(f"In all, {counts['run']} of {counts.total()} circuits run: {total}; {len(total.apart)} not counted")
    return int(bool(total.misses))


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
