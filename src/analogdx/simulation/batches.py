"""Spreading runs over the workers, and giving each failed run further chances."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from analogdx.circuit.draws import Draws
from analogdx.errors import SimulationError
from analogdx.simulation.engine import UNBOUNDED, Runs, Setup, simulate
from analogdx.simulation.workers import Workers

_RUNS_PER_TASK = 50


def progress_bar(total: int, description: str | None, unit: str) -> tqdm:
    """Hidden without a description. In a log it adds a line only now and then."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(total=total, desc=description, unit=unit, mininterval=interval, disable=description is None)


def run_batches(batches: Sequence[tuple[Setup, Draws]], workers: Workers, description: str | None = None) -> list[Runs]:
    """The runs of each batch. A failure is tried again alone, then with safer options, then recorded."""
    results = [Runs.empty(setup, len(draws)) for setup, draws in batches]
    pending = [
        (index, np.arange(start, min(start + _RUNS_PER_TASK, len(draws))))
        for index, (_, draws) in enumerate(batches)
        for start in range(0, len(draws), _RUNS_PER_TASK)
    ]
    with progress_bar(sum(len(draws) for _, draws in batches), description, "run") as bar:
        # The second try is alone and unchanged, so that no run's data depends on a neighbour's crash.
        for safer in (False, False, True):
            tasks = [(_with_safety(batches[i][0], safer), batches[i][1].take(rows)) for i, rows in pending]
            failed = []
            for position, outcome in workers.as_completed(simulate, tasks):
                index, rows = pending[position]
                causes = _store(results[index], rows, outcome, safer)
                again = [row for row, cause in causes.items() if cause != UNBOUNDED and not safer]
                failed += [(index, np.array([row])) for row in again]
                bar.update(len(rows) - len(again))
            pending = failed
    return results


def _with_safety(setup: Setup, safer: bool) -> Setup:
    return replace(setup, solver=replace(setup.solver, safer=safer))


def _store(result: Runs, rows: np.ndarray, outcome: Runs | SimulationError, safer: bool) -> dict[int, str]:
    """Put a task's outcome in its place, and return the causes of its failures by row."""
    if isinstance(outcome, SimulationError):
        causes = dict.fromkeys(rows.tolist(), str(outcome))
    else:
        result.waveforms[rows], result.axis[rows] = outcome.waveforms, outcome.axis
        causes = {int(rows[row]): cause for row, cause in outcome.failures.items()}
    for row in rows.tolist():
        result.failures.pop(row, None)
        if safer and row not in causes:
            result.rescued.append(row)
    result.failures.update(causes)
    return causes
