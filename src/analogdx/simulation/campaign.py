"""A campaign: every class of a testbench is drawn, simulated and recorded, to give a data set."""

import hashlib
import sys
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from analogdx.dataset import Dataset
from analogdx.measurement.measurements import Protocol
from analogdx.simulation import ngspice
from analogdx.simulation.engines.base import Method
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import EngineSelection, choose_engine, choose_methods
from analogdx.simulation.memory import campaign_bytes, check_memory
from analogdx.simulation.recording import record
from analogdx.simulation.runs import Outcome, Runs
from analogdx.simulation.shards import Shards
from analogdx.simulation.simulator import Responses, Simulator
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

_BENCHMARK = "benchmark"


def run_campaign(
    testbench: Testbench,
    workers: Workers,
    protocol: Protocol = "bench",
    seed: int = 0,
    stream: str = _BENCHMARK,
    shards: Shards | None = None,
) -> Dataset:
    """Simulate every class of the testbench, and return the runs as the `protocol` measures them.

    With `shards`, finished runs are stored as they come, and those of an interrupted campaign are used again.
    """
    check_memory(campaign_bytes(testbench))
    testbench, name = _under(protocol, testbench)
    simulator = Simulator.prepare(testbench, workers, seed, name, shards)
    if simulator.selection.reason:
        print(f"{name}: with {simulator.selection.engine}, since {simulator.selection.reason}", file=sys.stderr)
    responses = simulator.sample([testbench.runs] * len(testbench.faults), stream, name, shards)
    dataset = as_dataset(simulator, responses)
    dataset.meta.update(protocol=protocol, seed=seed, stream=stream)
    if protocol == "paper":
        return dataset
    return record(dataset, simulator.channels(responses), simulator.selection.nominal, workers.cores)


def run_ahead(
    testbench: Testbench, workers: Workers, protocol: Protocol, seed: int, classes: slice, shards: Shards
) -> list[str]:
    """Do the slow work of some classes ahead of `run_campaign`, store it in `shards`, and return their labels.

    That work is the pilots, and the runs of a fragile engine. Other engines' runs are quicker to make than to store.
    """
    testbench, name = _under(protocol, testbench)
    if not (faults := testbench.faults[classes]):
        return []
    choice = choose_engine(testbench, workers)
    share = replace(testbench, faults=faults)
    methods = choose_methods(share, choice, workers, seed, f"{name}: pilots", shards)
    jobs = [
        (index, share.draw(fault, share.runs, seed, _BENCHMARK))
        for index, fault in enumerate(faults)
        if engine_named(methods[index].engine).is_fragile
    ]
    if jobs:
        Simulator(share, choice, methods, workers, seed).run(jobs, name, shards)
    return [fault.label for fault in faults]


def _under(protocol: Protocol, testbench: Testbench) -> tuple[Testbench, str]:
    """Return the testbench as the protocol measures it, and the campaign's name for messages."""
    name = f"{testbench.netlist.path.stem} ({protocol})"
    return testbench.under_paper_protocol() if protocol == "paper" else testbench, name


def as_dataset(simulator: Simulator, responses: Responses) -> Dataset:
    """Return the responses as a data set without noise, which `recording.record` can put through the instrument."""
    testbench = simulator.testbench
    return Dataset(
        waveforms=responses.waveforms,
        noiseless=responses.waveforms,
        axis=responses.axis if responses.axis.size else testbench.measurement.axis,
        axis_unit=np.array(testbench.measurement.axis_unit),
        probes=np.array([probe.name for probe in testbench.probes]),
        units=np.array([probe.unit for probe in testbench.probes]),
        labels=np.array([fault.label for fault in testbench.faults])[responses.classes],
        draw_ids=responses.ids,
        parts=np.array(list(testbench.population.variations), dtype=str),
        values=responses.values,
        meta=_describe(testbench, simulator.selection, simulator.methods, responses.by_class),
    )


def deck_digest(testbench: Testbench) -> str:
    """Return a checksum of the healthy circuit with its stimulus, probes and measurement."""
    setup = testbench.setup(testbench.faults[0])
    return hashlib.sha256(f"{setup.deck.text()}{setup.measurement}".encode()).hexdigest()


def _describe(
    testbench: Testbench, choice: EngineSelection, methods: list[Method], by_class: list[Runs]
) -> dict[str, Any]:
    """Return a data set's `meta`: its classes, how each was simulated, and how its runs ended."""
    classes = list(zip(testbench.faults, methods, by_class, strict=True))
    errors = [method.error for method in methods if method.error is not None]
    return {
        "runs": testbench.runs,
        "nominal": testbench.population.nominal,
        "healthy_ranges": {name: [each.low, each.high] for name, each in testbench.population.variations.items()},
        "jitter": testbench.population.jitter,
        "noise": choice.nominal.noise,
        "engine": {"name": choice.engine, "reason": choice.reason, "error": max(errors, default=None)},
        "faults": [
            fault.describe()
            | {
                "method": asdict(method),
                "oscillating_runs": np.flatnonzero(runs.outcomes == Outcome.OSCILLATES).tolist(),
                "unsettled_runs": np.flatnonzero(runs.outcomes == Outcome.UNSETTLED).tolist(),
                "rescued_runs": np.flatnonzero(runs.rescued).tolist(),
            }
            for fault, method, runs in classes
        ],
        "failed_runs": [
            {"label": fault.label, "run": row, "cause": cause}
            for fault, _, runs in classes
            for row, cause in sorted(runs.causes.items())
        ],
        "provenance": provenance(testbench),
    }


def provenance(testbench: Testbench) -> dict[str, Any]:
    """Return what a data set or a model was made from: the programs' versions, the netlist's name and its checksum."""
    return {
        "analogdx": version("analogdx"),
        "ngspice": ngspice.version(),
        "netlist": testbench.netlist.path.name,
        "deck_sha256": deck_digest(testbench),
    }
