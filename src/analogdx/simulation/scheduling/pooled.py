"""Making runs that can neither hang nor crash: in this process, in threads, or in one worker for each core."""

import multiprocessing
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from multiprocessing.sharedctypes import Synchronized

import numpy as np

from analogdx.errors import SimulationError
from analogdx.processes import in_threads
from analogdx.simulation.runs import Outcome, Runs
from analogdx.simulation.scheduling.batch import Batch
from analogdx.simulation.scheduling.isolated import Rows
from analogdx.simulation.shards import Shards
from analogdx.simulation.workers import Workers

_TASKS_PER_CORE = 4
# Less work than this, in seconds, is done sooner than other threads or processes are started.
_WORTH_THREADS, _WORTH_PROCESSES = 0.005, 0.1


@dataclass(frozen=True, eq=False)
class _Task:
    """Rows for one call of an engine. Their batches share a setup, and the parameters of their draws."""

    pieces: list[Rows]

    @property
    def first(self) -> Batch:
        return self.pieces[0][0]

    @cached_property
    def size(self) -> int:
        return sum(len(rows) for _, rows in self.pieces)

    def run(self, shards: Shards | None) -> dict[int, str]:
        """Simulate the rows. A failure's cause is returned by its place among them."""
        (first, rows), *others = self.pieces
        if others:
            causes = self._run_together()
        else:
            by_row = first.engine.simulate(first.setup, first.draws, first.runs, rows)
            causes = {int(rows.searchsorted(row)): cause for row, cause in by_row.items()}
        if shards and not first.engine.has_fixed_cost and not causes:
            for batch, rows in self.pieces:
                shards.save(batch.key, batch.runs, rows[batch.runs.outcomes[rows] != Outcome.UNSOLVED], [])
        return causes

    def _run_together(self) -> dict[int, str]:
        first, parts = self.first, [batch.draws.take(rows) for batch, rows in self.pieces]
        ids, values, delays = map(np.concatenate, zip(*((d.ids, d.values, d.delays) for d in parts), strict=True))
        joined = replace(first.draws, ids=ids, values=values, delays=delays)
        runs, start = Runs.empty(first.setup, self.size, shared=False), 0
        causes = first.engine.simulate(first.setup, joined, runs, np.arange(self.size))
        for batch, rows in self.pieces:
            batch.runs.fill(rows, runs.part(start, len(rows)).arrays)
            start += len(rows)
        return causes

    def record(self, causes: dict[int, str]) -> None:
        places = [(batch, row) for batch, rows in self.pieces for row in rows.tolist()] if causes else []
        for place, cause in causes.items():
            batch, row = places[place]
            batch.runs.causes[row] = cause


def run_pooled(
    work: Sequence[Rows], workers: Workers, shards: Shards | None, tick: Callable[[], object], stays_here: bool
) -> None:
    """Simulate these rows, which must all be on one engine. With `stays_here`, no other process is used.

    An engine with several lanes gets the runs of classes that share a setup in one call, so that its lanes are full.
    """
    first, total = work[0][0], sum(len(rows) for _, rows in work)
    engine, per_run = first.engine, first.engine.estimate_seconds(first.setup)
    size = min(engine.runs_per_task, max(total // (_TASKS_PER_CORE * workers.cores), engine.runs_per_task // 8, 1))
    tasks = list(_tasks(work, size))
    seconds = per_run * sum(max(task.size, engine.lanes) for task in tasks)
    seconds += engine.seconds_to_start(first.setup) * (len(tasks) - 1)
    shards = shards if shards and seconds >= shards.least_seconds else None

    def run_here(task: _Task) -> None:
        task.record(task.run(shards))
        tick()

    cores = min(workers.cores, len(tasks))
    if engine.releases_lock or stays_here:
        in_threads(run_here, tasks, cores if seconds > _WORTH_THREADS else 1)
    elif cores == 1 or seconds < _WORTH_PROCESSES:
        in_threads(run_here, tasks, 1)
    else:
        take_turns = partial(_take_turns, tasks, multiprocessing.get_context("fork").Value("q", 0), shards)
        for _, result in workers.as_completed(deque([take_turns] * cores), "a worker process was killed", tick):
            if isinstance(result, SimulationError):
                raise result
            causes, cache = result
            engine.import_cache(cache)
            for index, found in causes.items():
                tasks[index].record(found)


def _tasks(work: Sequence[Rows], size: int) -> Iterator[_Task]:
    """Yield tasks of at most `size` runs."""
    groups: dict[object, list[Rows]] = defaultdict(list)
    for batch, rows in work:
        groups[id(batch.setup) if batch.engine.lanes > 1 else batch].append((batch, rows))
    for group in groups.values():
        pieces: list[Rows] = []
        room = size
        for batch, rows in group:
            while len(rows):
                pieces.append((batch, rows[:room]))
                rows, room = rows[room:], max(room - len(rows), 0)
                if not room:
                    yield _Task(pieces)
                    pieces, room = [], size
        if pieces:
            yield _Task(pieces)


def _take_turns(
    tasks: list[_Task], taken: Synchronized, shards: Shards | None
) -> tuple[dict[int, dict[int, str]], object]:
    """Run tasks that no worker has taken until none is left. Return the failures by task, and the engine's cache."""
    causes: dict[int, dict[int, str]] = {}
    while True:
        with taken.get_lock():
            index, taken.value = taken.value, taken.value + 1
        if index >= len(tasks):
            return causes, tasks[0].first.engine.export_cache()
        if found := tasks[index].run(shards):
            causes[index] = found
