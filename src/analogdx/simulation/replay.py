"""Writing out the exact deck of one run of a data set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analogdx.circuit.draws import Draws
from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError, SimulationError, unknown
from analogdx.measurement.probes import Probe
from analogdx.progress import say, step
from analogdx.simulation.batches import run_alone
from analogdx.simulation.campaign import deck_digest
from analogdx.simulation.engines.base import Method
from analogdx.simulation.engines.ngspice.analyses import analysis_for
from analogdx.simulation.engines.ngspice.cost_model import WORK
from analogdx.simulation.engines.ngspice.steady_state import find_slow_parts
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Setup, Solver
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.wiring import probe_node
from analogdx.simulation.workers import Workers

# The solver level for the deck of a run that another engine made, for which no step was chosen.
_FINE_LEVEL = 8
# ngspice cannot take the first, tiny steps of that level on every circuit. These are tried in turn.
_FINE_SOLVERS = (Solver(_FINE_LEVEL), Solver(6), Solver(6, safer=True), Solver(3, safer=True))
_SAME_SHARE_OF_NOISE, _SHARE_OF_TIMEOUT = 0.01, 0.25
_STARTS_UP = "starts at switch-on, since ngspice could not bring the board to its steady state in time"
UNSETTLED = f"This deck {_STARTS_UP}"
"""The comment on a deck that could not be settled."""


def run_of_row(dataset: Dataset, row: int) -> tuple[str, int]:
    """Return the class of a data set's row, and its number among that class's runs, counting the failed ones too."""
    if not 0 <= row < len(dataset.labels):
        raise AnalogdxError(f"there is no row {row}; the data set has rows 0 to {len(dataset.labels) - 1}")
    label = str(dataset.labels[row])
    failed = [run["run"] for run in dataset.meta["failed_runs"] if run["label"] == label]
    return label, int(np.delete(np.arange(dataset.meta["runs"]), failed)[np.sum(dataset.labels[:row] == label)])


def deck_of_run(testbench: Testbench, dataset: Dataset, label: str, run: int, workers: Workers) -> str:
    """Return the deck of one run of a class, for ngspice. It is an error if the circuit no longer gives that run."""
    meta, faults = dataset.meta, {fault.label: fault for fault in testbench.faults}
    described = {fault["label"]: fault for fault in meta["faults"]}
    if "seed" not in meta:
        raise AnalogdxError("its runs were made under altered conditions, which the circuit file does not describe")
    if label not in described:
        raise unknown("class", label, described)
    if not 0 <= run < meta["runs"]:
        raise AnalogdxError(f"there is no run {run}; each class has runs 0 to {meta['runs'] - 1}")
    testbench = testbench.under_paper_protocol() if meta["protocol"] == "paper" else testbench
    changed = AnalogdxError("the circuit file or its netlist has changed since this data set was made")
    if label not in faults or testbench.population.jitter != meta["jitter"]:
        raise changed
    fault = faults[label].as_recorded(described[label], testbench.deck)
    draw = testbench.draw(fault, run + 1, meta["seed"], meta["stream"]).take([run])
    if dataset.parts is None or dataset.values is None:
        raise AnalogdxError("the data set has no part values, so its runs cannot be made again")
    for stored in dataset.values[dataset.draw_ids == draw.ids[0]]:
        drawn = dict(zip(draw.parts, draw.values[0], strict=True))
        if not np.allclose([drawn.get(part, meta["nominal"][part]) for part in dataset.parts], stored, 1e-12, 0):
            raise changed

    method = Method.from_dict(described[label]["method"])
    solver = replace(method.solver, safer=run in described[label]["rescued_runs"])
    setup = replace(testbench.setup(fault, tuple(meta["noise"])), solver=solver)
    is_same_text = deck_digest(testbench) == meta["provenance"]["deck_sha256"]
    if not (is_same_text or _gives_stored_samples(setup, draw, method, dataset, workers)):
        raise AnalogdxError(f"{changed}, or another version of analogdx read it differently")
    failed = any((each["label"], each["run"]) == (label, run) for each in meta["failed_runs"])
    zero: float | None
    if failed:
        text, zero = workers.call(_deck_of_draw, setup, draw, not method.is_reference, True)
    else:
        limited = setup if method.is_reference else replace(setup, allowance=_SHARE_OF_TIMEOUT * setup.timeout)
        with step("settling the board on ngspice"):
            text, zero = deck_or_start_up(limited, draw, not method.is_reference, label, workers)
    timing = [UNSETTLED] if zero is None else []
    if setup.measurement.has_trigger and zero is not None:
        timing.append(f"The samples lie at the data set's axis plus {zero + float(draw.delays[0])!r} s")
    return with_comments(text, f"Run {run} of the class {label}", testbench.probes, timing)


def with_comments(text: str, heading: str, probes: Sequence[Probe], timing: Sequence[str]) -> str:
    """Return a deck's text with comments below its title, which say what it is and how to read its output."""
    notes = [heading, *(f"v({probe_node(index)}) is {probe.name}" for index, probe in enumerate(probes)), *timing]
    title, body = text.split("\n", 1)
    return "\n".join([title, *(f"* {' '.join(note.split())}" for note in notes), body])


def _gives_stored_samples(setup: Setup, draw: Draws, method: Method, dataset: Dataset, workers: Workers) -> bool:
    """Return whether simulating the draw again gives the samples that the data set holds for it.

    This decides where the deck's checksum differs, since another version may write the same circuit differently.
    """
    rows = np.flatnonzero(dataset.draw_ids == draw.ids[0])
    if dataset.noiseless is None or not len(rows):
        return False
    runs = run_alone(engine_named(method.engine), setup, draw, workers)
    found, stored = runs.waveforms[0], dataset.noiseless[rows[0]]
    if setup.measurement.is_small_signal:
        found, stored = np.abs(found), 10 ** (stored[::2] / 20)
    if not runs.measured[0] or found.shape != stored.shape:
        return False
    return bool((np.abs(found - stored) <= _SAME_SHARE_OF_NOISE * setup.noise_column).all())


def deck_or_start_up(
    setup: Setup, draw: Draws, needs_step: bool, label: str, workers: Workers
) -> tuple[str, float | None]:
    """Return the ngspice deck of one draw of the class `label`, and the time from which its window is counted.

    If ngspice cannot settle the board within the setup's allowance, the deck starts at switch-on and the time is None.
    """

    def settled() -> tuple[str, float]:
        with WORK.within(setup.allowance):
            return _deck_of_draw(setup, draw, needs_step, False)

    try:
        return workers.call(settled)
    except AnalogdxError:
        say(f"note: the deck of {label} {_STARTS_UP}")
        return workers.call(_deck_of_draw, setup, draw, needs_step, True)[0], None


def _deck_of_draw(setup: Setup, draw: Draws, needs_step: bool, failed: bool) -> tuple[str, float]:
    """Return the ngspice deck of one draw, and the time from which its window is counted. Call it in a worker.

    `needs_step` says that the setup's solver settings were not chosen for ngspice, so a fine step is used. A settled
    run is simulated here to find its initial conditions, or its trigger if it runs freely. If it `failed`, its deck
    begins at switch-on.
    """
    deck, analysis = deck_of(setup, draw, 0), analysis_for(setup)
    jitter = abs(float(draw.delays[0]))
    settles = setup.measurement.is_settled and not failed
    if not settles:
        return analysis.text(setup.with_solver(level=_FINE_LEVEL) if needs_step else setup, deck, jitter), 0.0
    for solver in _FINE_SOLVERS if needs_step else [setup.solver]:
        try:
            if needs_step and setup.measurement.settle_period:
                solver = replace(solver, slow_parts=find_slow_parts(setup.with_solver(safer=solver.safer), deck))
            output = analysis.solve(replace(setup, solver=solver), deck, jitter)
        except SimulationError as error:
            cause = error
        else:
            return output.text, output.time_zero
    raise AnalogdxError(f"this version of ngspice cannot make the run again: {cause}")
