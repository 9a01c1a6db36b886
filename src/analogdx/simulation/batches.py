"""Spreading runs over threads and worker processes, and trying each failed run again."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from analogdx.circuit.draws import Draws
from analogdx.errors import SimulationError
from analogdx.processes import in_threads
from analogdx.progress import progress_bar
from analogdx.simulation.engines.base import Engine
from analogdx.simulation.runs import Outcome, Runs, Setup, UnstableError
from analogdx.simulation.shards import Shards, fingerprint
from analogdx.simulation.workers import TIMED_OUT, Workers

# The attempts at a run: among others, alone, and alone with the safer solver options.
_FIRST, _AGAIN, _SAFER = range(3)
_TASKS_PER_CORE = 4


@dataclass(frozen=True)
class Batch:
    """Draws of one class, with the engine that simulates them and the `Runs` that it fills in."""

    engine: Engine
    setup: Setup
    draws: Draws
    runs: Runs


@dataclass(frozen=True)
class _Task:
    """The rows of a batch that one thread or worker simulates. `key` names the batch among the shards."""

    batch: Batch
    rows: NDArray[np.intp]
    shards: Shards | None
    key: str
    attempt: int = _FIRST

    @property
    def needs_process(self) -> bool:
        return self.batch.engine.needs_process(self.batch.setup)

    def __call__(self) -> dict[int, str]:
        batch, setup = self.batch, self.batch.setup
        if self.attempt == _SAFER:
            setup = setup.with_solver(safer=True)
        causes = batch.engine.simulate(setup, batch.draws, batch.runs, self.rows)
        self.save(self.rows[~np.isin(batch.runs.outcomes[self.rows], (Outcome.PENDING, Outcome.FAILED))], [])
        return causes

    def save(self, rows: NDArray[np.intp], causes: list[str]) -> None:
        if self.shards and len(rows):
            self.shards.save(self.key, self.batch.runs, rows, causes)


def run_batches(
    batches: Sequence[Batch], workers: Workers, description: str | None = None, shards: Shards | None = None
) -> None:
    """Simulate every run of these batches that is still pending.

    A run that fails in a worker is tried again alone, then with safer solver options, and is then recorded as failed. A
    `description` labels a progress bar. `shards` keep a fragile engine's finished runs, and give back those of an
    earlier call.
    """
    total = sum(len(batch.draws) for batch in batches)
    tasks = [task for batch in batches for task in _tasks(batch, total // (_TASKS_PER_CORE * workers.cores), shards)]
    queue = deque(task for task in tasks if task.needs_process)
    done = total - sum(len(task.rows) for task in tasks)
    with progress_bar(total, description, "run", initial=done) as bar, threadpool_limits(1):

        def run_here(task: _Task) -> None:
            task.batch.runs.causes.update(task())
            bar.update(len(task.rows))

        in_threads(run_here, [task for task in tasks if not task.needs_process], workers.cores)
        for task, result in workers.as_completed(queue):
            left = _what_is_left(task, result)
            queue.extendleft(left)
            bar.update(len(task.rows) - sum(len(each.rows) for each in left))
    for batch in batches:
        unstable = np.flatnonzero(batch.runs.outcomes == Outcome.UNSTABLE)
        batch.runs.causes.update(dict.fromkeys(unstable.tolist(), str(UnstableError())))


def run_alone(engine: Engine, setup: Setup, draws: Draws, workers: Workers) -> Runs:
    """Simulate the draws of a single setup, and return their runs."""
    batch = Batch(engine, setup, draws, Runs.empty(setup, len(draws)))
    run_batches([batch], workers)
    return batch.runs


def _tasks(batch: Batch, fair_share: int, shards: Shards | None) -> list[_Task]:
    """Split a batch's pending runs into tasks of about `fair_share` runs, within the sizes that suit its engine."""
    shards = shards if batch.engine.is_fragile else None
    key = fingerprint(batch.setup, batch.draws, batch.engine.name) if shards else ""
    if shards:
        shards.restore(key, batch.runs)
    rows = np.flatnonzero(batch.runs.outcomes == Outcome.PENDING)
    size = min(batch.engine.runs_per_task, max(fair_share, batch.engine.runs_per_task // 25))
    return [_Task(batch, rows[start : start + size], shards, key) for start in range(0, len(rows), size)]


def _what_is_left(task: _Task, result: dict[int, str] | SimulationError) -> list[_Task]:
    """Return what remains of a task that has ended: a retry of each failed run, and the runs that it did not reach."""
    runs, tasks = task.batch.runs, []
    pending = task.rows[runs.outcomes[task.rows] == Outcome.PENDING]
    if isinstance(result, SimulationError):
        # Runs are made in order, so the first unfinished one is the culprit.
        task.save(task.rows[np.isin(task.rows, pending, invert=True)], [])
        result = dict.fromkeys(pending[:1].tolist(), str(result))
        pending = pending[1:]
    for row, cause in result.items():
        if task.attempt == _SAFER:
            runs.outcomes[row], runs.causes[row] = Outcome.FAILED, cause
            task.save(np.array([row]), [cause])
        else:
            # Another run or the system may have caused a crash, so the first retry changes no option.
            runs.outcomes[row] = Outcome.PENDING
            attempt = _SAFER if cause == TIMED_OUT else task.attempt + 1
            tasks.append(replace(task, rows=np.array([row]), attempt=attempt))
    return [*tasks, replace(task, rows=pending)] if len(pending) else tasks
