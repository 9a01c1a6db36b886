"""A campaign: every class of a testbench, drawn, simulated and measured into a data set."""

import hashlib
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from analogdx.circuit.draws import Draws
from analogdx.circuit.faults import Fault
from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.measurement.analyses import Protocol
from analogdx.measurement.instrument import set_channel
from analogdx.seeds import draw_ids
from analogdx.simulation import ngspice
from analogdx.simulation.batches import progress_bar, run_batches
from analogdx.simulation.convergence import Convergence, converge
from analogdx.simulation.engine import Runs, Solver
from analogdx.simulation.testbench import Nominal, Testbench
from analogdx.simulation.workers import Workers

MAX_STORED_SAMPLES = 2_000_000_000
_PILOTS = 2


def draw_runs(testbench: Testbench, fault: Fault, runs: int, seed: int, stream: str) -> Draws:
    circuit = testbench.netlist.path.stem
    return testbench.population.draw(fault, draw_ids(runs, seed, circuit, stream, fault.label.lower()))


def run_campaign(
    testbench: Testbench, workers: Workers, protocol: Protocol = "bench", seed: int = 0, stream: str = "benchmark"
) -> Dataset:
    faults, name = testbench.faults, f"{testbench.netlist.path.stem} ({protocol})"
    size = len(faults) * testbench.settings.runs * len(testbench.probes) * testbench.analysis.samples
    if size > MAX_STORED_SAMPLES:
        raise AnalogdxError(f"runs: the campaign has {size:,} samples, past the limit of {MAX_STORED_SAMPLES:,}")

    nominal = testbench.nominal(workers)
    draws = [draw_runs(testbench, fault, testbench.settings.runs, seed, stream) for fault in faults]
    if protocol == "paper":
        testbench = replace(testbench, analysis=replace(testbench.analysis, protocol="paper", settle_period=None))
        found = [Convergence(Solver(), None)] * len(faults)
    else:
        found = _converge_each_class(testbench, nominal, workers, seed, f"{name}: step size")
    setups = [testbench.setup(fault, each.solver) for fault, each in zip(faults, found, strict=True)]
    results = run_batches(list(zip(setups, draws, strict=True)), workers, name)

    meta = {
        "protocol": protocol,
        "seed": seed,
        "stream": stream,
        "runs": testbench.settings.runs,
        "nominal": testbench.population.nominal,
        "tolerances": testbench.population.tolerances,
        "jitter": testbench.population.jitter if protocol == "bench" else 0.0,
        "faults": [_describe(*each) for each in zip(faults, found, results, strict=True)],
        "failed_runs": [
            {"label": fault.label, "run": row, "cause": cause}
            for fault, runs in zip(faults, results, strict=True)
            for row, cause in sorted(runs.failures.items())
        ],
        "provenance": {
            "analogdx": version("analogdx"),
            "ngspice": workers.call(ngspice.version),
            "netlist": testbench.netlist.path.name,
            "deck_sha256": hashlib.sha256(testbench.deck.text().encode()).hexdigest(),
        },
    }
    dataset = _assemble(testbench, draws, results, meta)
    return dataset if protocol == "paper" else _measure(dataset, testbench, nominal)


def _converge_each_class(
    testbench: Testbench, nominal: Nominal, workers: Workers, seed: int, description: str
) -> list[Convergence]:
    """Class by class, so that adding a fault changes no other class's samples.

    All start from the nominal circuit's solver, so most classes share it.
    """
    shared = (nominal.noise, testbench.population.jitter)
    tasks = [
        (testbench.setup(fault, nominal.solver), draw_runs(testbench, fault, _PILOTS, seed, "pilot"), *shared)
        for fault in testbench.faults
    ]
    found = [Convergence(nominal.solver, None)] * len(tasks)
    with progress_bar(len(tasks), description, "class") as bar:
        for index, outcome in workers.as_completed(converge, tasks):
            if isinstance(outcome, Convergence):
                found[index] = outcome
            bar.update()
    return found


def _describe(fault: Fault, convergence: Convergence, runs: Runs) -> dict[str, Any]:
    return {**asdict(fault), "convergence": asdict(convergence), "rescued_runs": sorted(runs.rescued)}


def _assemble(testbench: Testbench, draws: list[Draws], results: list[Runs], meta: dict[str, Any]) -> Dataset:
    finished = np.concatenate([~np.isnan(runs.axis[:, 0]) for runs in results])
    if not finished.any():
        raise SimulationError(f"every run failed; the first because {meta['failed_runs'][0]['cause']}")
    waveforms = np.concatenate([runs.waveforms for runs in results])[finished]
    uneven = testbench.analysis.protocol == "paper"
    return Dataset(
        waveforms=waveforms,
        noiseless=waveforms,
        axis=np.concatenate([runs.axis for runs in results])[finished] if uneven else testbench.analysis.axis,
        axis_unit=np.array("s"),
        probes=np.array([probe.name for probe in testbench.probes]),
        units=np.array([probe.unit for probe in testbench.probes]),
        labels=np.repeat([fault.label for fault in testbench.faults], list(map(len, draws)))[finished],
        draw_ids=np.concatenate([each.ids for each in draws])[finished],
        parts=np.array(draws[0].parts, dtype=str),
        values=np.concatenate([each.values for each in draws])[finished],
        meta=meta,
    )


def _measure(dataset: Dataset, testbench: Testbench, nominal: Nominal) -> Dataset:
    measured, channels = np.empty_like(dataset.waveforms), []
    for index, probe in enumerate(testbench.probes):
        traces = dataset.waveforms[:, index]
        bits = testbench.settings.instrument.bits
        channel = set_channel(probe, nominal.noise[index], bits, nominal.waveforms[index], traces)
        measured[:, index] = channel.measure(traces, dataset.draw_ids)
        channels.append(asdict(channel))
    return replace(dataset, waveforms=measured, meta=dataset.meta | {"channels": channels})
