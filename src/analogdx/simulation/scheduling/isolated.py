"""Making runs that may hang or crash. Each task has a worker of its own, and each failed run is tried again."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import SimulationError
from analogdx.simulation.engines.base import Engine
from analogdx.simulation.engines.ngspice.engine import RefiningEngine
from analogdx.simulation.runs import Outcome, Setup, TooSlowError
from analogdx.simulation.scheduling.batch import Batch
from analogdx.simulation.shards import Shards
from analogdx.simulation.workers import TIMED_OUT, Workers

Rows = tuple[Batch, NDArray[np.intp]]
"""Some rows of a batch."""

TOO_SLOW = (TIMED_OUT, str(TooSlowError()))
"""The causes of a run that was given up for its time."""

# The attempts at a run: among others, alone, and alone with the safer solver options.
_FIRST, _AGAIN, _SAFER = range(3)
_TASKS_PER_CORE = 4
# A run that was handed over makes many calls of ngspice, which may take this share of the time-out in all.
_SHARE_OF_TIMEOUT = 0.25
# The time-out stops what the allowance cannot, a call that makes no progress. It is so many times as long.
_TIMEOUT_PER_ALLOWANCE = 3


@dataclass(frozen=True)
class _Task:
    """The rows of a batch that one worker simulates, with the engine and the setup that it uses for them."""

    batch: Batch
    engine: Engine
    setup: Setup
    rows: NDArray[np.intp]
    shards: Shards | None
    attempt: int = _FIRST

    @property
    def label(self) -> str:
        return self.batch.label

    def __call__(self) -> dict[int, str]:
        batch, setup = self.batch, self.setup.with_solver(safer=True) if self.attempt == _SAFER else self.setup
        causes = self.engine.simulate(setup, batch.draws, batch.runs, self.rows)
        self.save_finished()
        return causes

    def save_finished(self) -> None:
        is_open = np.isin(self.batch.runs.outcomes[self.rows], (Outcome.PENDING, Outcome.FAILED))
        self.save(self.rows[~is_open], [])

    def save(self, rows: NDArray[np.intp], causes: list[str]) -> None:
        if self.shards and len(rows):
            self.shards.save(self.batch.key, self.batch.runs, rows, causes)


def allowance_of(batch: Batch) -> float:
    """Return the modelled seconds that ngspice may take for an attempt at one of the batch's runs."""
    setup = batch.setup
    return setup.allowance if batch.engine.is_fragile else min(setup.allowance, _SHARE_OF_TIMEOUT * setup.timeout)


def with_allowance(setup: Setup, seconds: float) -> Setup:
    """Return the setup with this allowance, and with a time-out that is not far beyond it."""
    return replace(setup, allowance=seconds, timeout=min(setup.timeout, _TIMEOUT_PER_ALLOWANCE * max(seconds, 1)))


def run_isolated(work: Sequence[Rows], workers: Workers, shards: Shards | None, tick: Callable[[], object]) -> None:
    """Simulate these rows, which must be pending. Those that are marked as handed over go to ngspice.

    A run that fails is tried again alone, then with safer solver options, and is then recorded as failed.
    """
    fair_share = sum(len(rows) for _, rows in work) // (_TASKS_PER_CORE * workers.cores)
    queue = deque(task for batch, rows in work for task in _tasks(batch, rows, fair_share, shards))
    for task, result in workers.as_completed(queue, tick=tick):
        queue.extendleft(_what_is_left(task, result))


def _tasks(batch: Batch, rows: NDArray[np.intp], fair_share: int, shards: Shards | None) -> Iterator[_Task]:
    """Split rows into tasks of about `fair_share` runs, within the sizes that suit their engine."""
    engine, setup = batch.engine, batch.setup
    if batch.runs.handed_over[rows].any():
        engine = RefiningEngine()
    if engine.is_fragile:
        setup = with_allowance(setup, allowance_of(batch))
    if shards := None if engine.has_fixed_cost or not len(rows) else shards:
        batch.key  # noqa: B018 (it is worked out here once, and not in each worker)
    size = min(engine.runs_per_task, max(fair_share, engine.runs_per_task // 25, 1))
    return (_Task(batch, engine, setup, rows[start : start + size], shards) for start in range(0, len(rows), size))


def _what_is_left(task: _Task, result: dict[int, str] | SimulationError) -> list[_Task]:
    """Return what remains of a task that has ended: a retry of each failed run, and the runs that it did not reach."""
    runs, tasks = task.batch.runs, []
    pending = task.rows[runs.outcomes[task.rows] == Outcome.PENDING]
    if isinstance(result, SimulationError):
        # Runs are made in order, so the first unfinished one is the culprit.
        task.save_finished()
        if str(result) == TIMED_OUT:
            runs.seconds[pending[:1]] += task.setup.timeout
            runs.ngspice_seconds[pending[:1]] += task.setup.timeout
        result = dict.fromkeys(pending[:1].tolist(), str(result))
        pending = pending[1:]
    for row, cause in result.items():
        if task.attempt == _SAFER:
            runs.outcomes[row], runs.causes[row] = Outcome.FAILED, cause
            task.save(np.array([row]), [cause])
        else:
            # Another run or the system may have caused a crash, so the first retry changes no option.
            runs.outcomes[row] = Outcome.PENDING
            attempt = _SAFER if cause in TOO_SLOW else task.attempt + 1
            tasks.append(replace(task, rows=np.array([row]), attempt=attempt))
    return [*tasks, replace(task, rows=pending)] if len(pending) else tasks
