"""A campaign: every class of a testbench, drawn, simulated and measured into a data set."""

import hashlib
import sys
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analogdx.dataset import Dataset
from analogdx.errors import SimulationError
from analogdx.measurement.analyses import AcSweep, Protocol
from analogdx.simulation import ngspice
from analogdx.simulation.batches import Batch, run_batches
from analogdx.simulation.engine_choice import Choice, Method, choose_engine, choose_methods, engine_named
from analogdx.simulation.recording import record
from analogdx.simulation.runs import Outcome, Runs
from analogdx.simulation.shards import Shards
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

_ROWS_MOVED_AT_ONCE = 4096


def run_campaign(
    testbench: Testbench,
    workers: Workers,
    protocol: Protocol = "bench",
    seed: int = 0,
    stream: str = "benchmark",
    shards: Shards | None = None,
) -> Dataset:
    faults, count, name = testbench.faults, testbench.runs, f"{testbench.netlist.path.stem} ({protocol})"
    testbench = testbench.under_paper_protocol() if protocol == "paper" else testbench
    choice = choose_engine(testbench, workers)
    if choice.reason:
        print(f"{name}: with ngspice, since {choice.reason}", file=sys.stderr)
    methods = choose_methods(testbench, choice, workers, seed, f"{name}: pilots", shards)

    setups = [testbench.setup(fault, choice.nominal.noise) for fault in faults]
    runs = Runs.empty(setups[0], len(faults) * count)
    batches = [
        Batch(
            engine_named(method.engine),
            replace(setup, solver=method.solver),
            testbench.draw(fault, count, seed, stream),
            runs.part(index * count, count),
        )
        for index, (fault, method, setup) in enumerate(zip(faults, methods, setups, strict=True))
    ]
    run_batches(batches, workers, name, shards)

    meta = _describe(testbench, choice, methods, batches)
    meta.update(protocol=protocol, seed=seed, stream=stream)
    kept = np.flatnonzero(runs.measured)
    if not len(kept):
        raise SimulationError(f"every run failed; the first because {meta['failed_runs'][0]['cause']}")
    waveforms = _close_up(runs.waveforms, kept)
    dataset = Dataset(
        waveforms=waveforms,
        noiseless=waveforms,
        axis=_close_up(runs.axis, kept) if protocol == "paper" else testbench.analysis.axis,
        axis_unit=np.array("Hz" if isinstance(testbench.analysis, AcSweep) else "s"),
        probes=np.array([probe.name for probe in testbench.probes]),
        units=np.array([probe.unit for probe in testbench.probes]),
        labels=np.array([fault.label for fault in faults])[kept // count],
        draw_ids=np.concatenate([batch.draws.ids for batch in batches])[kept],
        parts=np.array(batches[0].draws.parts, dtype=str),
        values=_close_up(np.concatenate([batch.draws.values for batch in batches]), kept),
        meta=meta,
    )
    return dataset if protocol == "paper" else record(dataset, testbench, choice.nominal, workers.cores)


def _close_up(array: NDArray, kept: NDArray[np.intp]) -> NDArray:
    """The kept rows, moved up in place: a copy would double the memory."""
    if len(kept) < len(array):
        for start in range(0, len(kept), _ROWS_MOVED_AT_ONCE):
            rows = kept[start : start + _ROWS_MOVED_AT_ONCE]
            array[start : start + len(rows)] = array[rows]
    return array[: len(kept)]


def deck_digest(testbench: Testbench) -> str:
    """Of the circuit on its bench, whatever its faults."""
    setup = testbench.setup(testbench.faults[0])
    return hashlib.sha256(f"{setup.deck.text()}{setup.analysis}".encode()).hexdigest()


def _describe(testbench: Testbench, choice: Choice, methods: list[Method], batches: list[Batch]) -> dict[str, Any]:
    classes = list(zip(testbench.faults, methods, (batch.runs for batch in batches), strict=True))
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
        "provenance": {
            "analogdx": version("analogdx"),
            "ngspice": ngspice.version(),
            "netlist": testbench.netlist.path.name,
            "deck_sha256": deck_digest(testbench),
        },
    }
