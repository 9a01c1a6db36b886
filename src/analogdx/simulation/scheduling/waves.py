"""Keeping ngspice's runs within a limit of modelled time, although their cost is known only once they are made.

The runs are made in waves. A wave takes the earliest runs of every class, as many as half of the time that is left
is expected to pay for. All decisions fall between waves, so they depend neither on the cores nor on a clock.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.budget import FEWEST_RUNS
from analogdx.simulation.runs import Outcome, TooSlowError
from analogdx.simulation.scheduling.batch import Batch
from analogdx.simulation.scheduling.isolated import TOO_SLOW, Rows, allowance_of

TRIAL_RUNS = 2
"""The runs of a class that ngspice makes before its cost counts as known."""
SLOW_FACTOR = 20
"""A class is slow if its runs take so many times as long as those of the median class."""
# After so many runs, their mean cost stands for that of a class that has had none.
_RUNS_FOR_MEAN = 8
# Under a limit, a wave multiplies the runs of a class by at most this, since few runs may hold no slow one.
_GROWTH = 3


@dataclass(frozen=True)
class Limit:
    """What one call of `run_batches` may spend."""

    seconds: float = math.inf
    """The modelled processor time of all its runs. Only those by ngspice are left out to keep within it."""
    ngspice_runs: float = math.inf
    """The most runs of a batch that ngspice makes."""


@dataclass
class _Queue:
    """The rows of a batch that need ngspice, and how many of them have been made."""

    batch: Batch
    rows: NDArray[np.intp]
    made: int = 0

    @property
    def seconds(self) -> NDArray[np.float64]:
        return self.batch.runs.ngspice_seconds[self.rows[: self.made]]

    @property
    def is_hopeless(self) -> bool:
        """Whether every trial run was given up for its time."""
        causes = (self.batch.runs.causes.get(row) for row in self.rows[:TRIAL_RUNS].tolist())
        return self.made >= TRIAL_RUNS and all(cause in TOO_SLOW for cause in causes)

    def next_rows(self, limit: Limit) -> NDArray[np.intp]:
        """Return the rows that may join the next wave."""
        is_on_trial = self.made < TRIAL_RUNS and math.isfinite(allowance_of(self.batch))
        end = TRIAL_RUNS if is_on_trial else len(self.rows)
        if math.isfinite(limit.seconds):
            end = min(end, max(_GROWTH * self.made, FEWEST_RUNS))
        return self.rows[self.made : int(min(end, limit.ngspice_runs))]

    def close(self, outcome: Outcome, cause: str) -> None:
        """End the rows that have not been made. A result that was restored for one is dropped, as if never stored."""
        runs, rest = self.batch.runs, self.rows[self.made :]
        runs.seconds[rest] -= runs.ngspice_seconds[rest]
        runs.outcomes[rest], runs.ngspice_seconds[rest], runs.rescued[rest] = outcome, 0.0, False
        runs.causes.update(dict.fromkeys(rest.tolist(), cause))
        self.rows = self.rows[: self.made]


def in_waves(batches: Sequence[Batch], limit: Limit) -> Iterator[list[Rows]]:
    """Yield the pending rows of each wave, which the caller must simulate. Rows past the limit are marked as skipped.

    If a class's trial runs are all too slow, its other runs are not tried, and count as failed.
    """
    queues = [_Queue(each, np.flatnonzero(each.runs.handed_over | each.engine.is_fragile)) for each in batches]
    queues = [queue for queue in queues if len(queue.rows)]
    if not queues:
        return
    seconds = limit.seconds - round(sum((each.runs.seconds - each.runs.ngspice_seconds).sum() for each in batches), 6)
    while wave := _next_wave(queues, limit, seconds):
        yield [(queue.batch, rows[queue.batch.runs.outcomes[rows] == Outcome.PENDING]) for queue, rows in wave]
        for queue, rows in wave:
            queue.made += len(rows)
            if math.isfinite(allowance_of(queue.batch)) and queue.is_hopeless:
                queue.close(Outcome.FAILED, str(TooSlowError()))
    for queue in queues:
        queue.close(Outcome.SKIPPED, "the budget did not pay for it")


def _next_wave(queues: list[_Queue], limit: Limit, seconds: float) -> list[tuple[_Queue, NDArray[np.intp]]]:
    """Return the next wave, which is empty if no run is waiting or ngspice's `seconds` have been spent."""
    waiting = [(queue, rows) for queue in queues if len(rows := queue.next_rows(limit))]
    known = np.concatenate([queue.seconds for queue in queues])
    if not waiting or math.isinf(seconds):
        return waiting
    if (left := seconds - known.sum()) <= 0:
        return []
    places, costs = [], []
    for queue, rows in waiting:
        unknown = known.mean() if len(known) >= _RUNS_FOR_MEAN else allowance_of(queue.batch)
        costs.append(np.full(len(rows), queue.seconds.mean() if queue.made else unknown))
        # The fewest runs of every class come first. After those, all classes advance by the same share.
        places.append(np.where(rows < FEWEST_RUNS, rows - FEWEST_RUNS, rows / len(queue.batch.draws)))
    order = np.concatenate(places).argsort(kind="stable")
    count = max(int(np.concatenate(costs)[order].cumsum().searchsorted(left / 2)), 1)
    owners = np.repeat(np.arange(len(waiting)), [len(rows) for _, rows in waiting])
    taken = np.bincount(owners[order[:count]], minlength=len(waiting))
    return [(queue, rows[:number]) for (queue, rows), number in zip(waiting, taken, strict=True) if number]
