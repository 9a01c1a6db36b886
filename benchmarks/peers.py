"""The same campaign by other tools. Each gets the flat deck, which spares it the subcircuits' expansion."""

import logging
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.ngspice import library_path
from analogdx.simulation.testbench import Testbench


@dataclass(frozen=True)
class Job:
    """A campaign's runs as plain text and numbers, which another tool can be given."""

    fixed: str
    """The lines that no draw changes."""
    parts: dict[str, tuple[str, ...]]
    """The nodes of each part whose value is drawn."""
    values: NDArray
    axis: NDArray
    analysis: tuple[float, ...]
    """The arguments of `.tran`."""

    @classmethod
    def of(cls, bench: Testbench, runs: int, largest_step: float | None = None) -> Self:
        """Return the job of so many runs of each class, at ngspice's default step unless a `largest_step` is given."""
        draws = [bench.draw(fault, runs, 0, "benchmark") for fault in bench.faults]
        parts = {name: bench.deck.elements[name.lower()].nodes for name in draws[0].parts}
        # spicelib reads no dot in a name.
        lines = re.sub(r"\.(?=[a-z])(?<=\w\.)", "_", bench.deck.text()).splitlines()[1:-1]
        fixed = "\n".join(line for line in lines if line.split()[0].upper() not in parts)
        window = bench.measurement
        analysis = (window.step, window.stop, 0.0, largest_step or window.step)
        return cls(fixed, parts, np.concatenate([each.values for each in draws]), window.axis, analysis)

    @property
    def command(self) -> str:
        """The transient analysis, as a command for ngspice."""
        return f"tran {' '.join(map(str, self.analysis))}"

    def deck(self, row: NDArray, *cards: str) -> str:
        """Return the deck of one row of `values`, with further cards."""
        parts = (f"{name} {a} {b} {value}" for (name, (a, b)), value in zip(self.parts.items(), row, strict=True))
        return "\n".join(["* run", self.fixed, *parts, *cards, ".end", ""])


def timed_apart(peer: Callable[[Job], NDArray], job: Job) -> tuple[float, NDArray]:
    """Return a tool's seconds for each run and its waveforms, from a new process whose start-up is not timed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, peer, job).result()


def _timed(peer: Callable[[Job], NDArray], job: Job) -> tuple[float, NDArray]:
    logging.disable(logging.CRITICAL)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # spicelib's ngspice talks about every run
    peer(Job(job.fixed, job.parts, job.values[:2], job.axis, job.analysis))
    started = time.perf_counter()
    waveforms = peer(job)
    return (time.perf_counter() - started) / len(waveforms), waveforms


def _shared_ngspice() -> Any:
    from PySpice.Spice.NgSpice.Shared import NgSpiceShared

    NgSpiceShared.LIBRARY_PATH = library_path()
    return NgSpiceShared.new_instance()


def pyspice_bare(job: Job) -> NDArray:
    """Run the job in the leanest loop that PySpice allows: text in, one saved vector out."""
    ngspice, waveforms = _shared_ngspice(), []
    for row in job.values:
        ngspice.load_circuit(job.deck(row, ".options noinit", ".save v(out)", f".{job.command}"))
        ngspice.run()
        plot = ngspice.plot(None, ngspice.last_plot)
        waveforms.append(np.interp(job.axis, plot["time"]._data, plot["out"]._data))
        ngspice.destroy()
        ngspice.remove_circuit()
    return np.array(waveforms)


def pyspice_documented(job: Job) -> NDArray:
    """Run the job as PySpice's examples do, with a Circuit, its simulator, and `transient`."""
    from PySpice.Spice.Netlist import Circuit

    ngspice, waveforms = _shared_ngspice(), []
    for row in job.values:
        circuit = Circuit("run")
        circuit.raw_spice = job.fixed
        for (name, nodes), value in zip(job.parts.items(), row.tolist(), strict=True):
            getattr(circuit, name[0])(name[1:], *nodes, value)
        found = circuit.simulator(ngspice_shared=ngspice).transient(*job.analysis[:2])
        waveforms.append(np.interp(job.axis, np.asarray(found.time), np.asarray(found["out"])))
        ngspice.remove_circuit()
    return np.array(waveforms)


def spicefault(job: Job) -> NDArray:
    """Run as many boards as the job has through spicefault, which draws its own values."""
    from spicefault import Circuit, Experiment, SimulationConfig
    from spicefault.faults import ParametricFault
    from spicefault.variation import ToleranceVariation

    experiment = Experiment(
        Circuit(job.deck(np.median(job.values, axis=0)), name="filter"),
        config=SimulationConfig(analyses=(job.command,), outputs=("v(out)",)),
        faults=[ParametricFault("R1", deviation=0.5)],
        variations=[ToleranceVariation(name, 0.05 if name[0] == "R" else 0.1, "truncnorm") for name in job.parts],
        samples=len(job.values) // 2,
        seed=0,
    )
    plots = [sample.result.plot("tran") for sample in experiment.run(workers=2)]
    return np.array([np.interp(job.axis, plot["time"], plot["v(out)"]) for plot in plots])


def spicelib(job: Job) -> NDArray:
    """Run the job through spicelib, two runs at a time."""
    from spicelib import RawRead, SimRunner, SpiceEditor
    from spicelib.simulators.ngspice_simulator import NGspiceSimulator

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "filter.cir").write_text(job.deck(job.values[0], ".save v(out)", f".{job.command}").upper())
        netlist = SpiceEditor(Path(folder, "filter.cir"))
        runner, tasks = SimRunner(simulator=NGspiceSimulator, parallel_sims=2, output_folder=Path(folder, "runs")), []
        for row in job.values:
            netlist.set_component_values(**dict(zip(job.parts, map(str, row), strict=True)))
            tasks.append(runner.run(netlist))
        runner.wait_completion()
        plots = [RawRead(task.raw_file, dialect="ngspice", verbose=False) for task in tasks]
        return np.array([np.interp(job.axis, plot.get_wave("time"), plot.get_wave("v(out)")) for plot in plots])
