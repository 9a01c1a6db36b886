"""Simulating batches: first on their own engines, and then on ngspice the runs that those have left."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from analogdx.circuit.draws import Draws
from analogdx.progress import announce, progress_bar
from analogdx.simulation.engines.base import Engine
from analogdx.simulation.runs import Outcome, Runs, Setup, UnstableError
from analogdx.simulation.scheduling.batch import Batch
from analogdx.simulation.scheduling.isolated import Rows, run_isolated
from analogdx.simulation.scheduling.pooled import run_pooled
from analogdx.simulation.scheduling.waves import SLOW_FACTOR, Limit, in_waves
from analogdx.simulation.shards import Shards
from analogdx.simulation.workers import Workers
from analogdx.wording import listing

_NO_LIMIT = Limit()
_SECONDS_A_TICK = 0.2
# A slow class is worth naming once it has taken so many seconds.
_WORTH_NAMING = 3.0


def run_batches(
    batches: Sequence[Batch],
    workers: Workers,
    description: str | None = None,
    shards: Shards | None = None,
    limit: Limit = _NO_LIMIT,
    hands_over: bool = True,
    stays_here: bool = False,
) -> None:
    """Simulate every run of these batches that is still pending, as far as the `limit` allows.

    A `description` labels a progress bar. `shards` keep finished runs, and give back those of an earlier call. Unless
    it `hands_over`, the runs that an engine leaves stay unsolved. With `stays_here`, only ngspice's runs are made in
    other processes, so that an engine keeps what it has cached.
    """
    if shards and shards.has_runs:
        for batch in (each for each in batches if not each.engine.has_fixed_cost):
            shards.restore(batch.key, batch.runs)
    total, next_tick = sum(len(batch.draws) for batch in batches), 0.0

    def finished() -> int:
        outcomes = np.concatenate([np.zeros(0), *(batch.runs.outcomes for batch in batches)])
        return int(np.sum((outcomes != Outcome.PENDING) & (outcomes != Outcome.UNSOLVED)))

    with progress_bar(total, description, "run", initial=finished()) as bar, threadpool_limits(1):

        def tick(is_last: bool = False) -> None:
            nonlocal next_tick
            if description and (is_last or time.monotonic() >= next_tick):
                next_tick = time.monotonic() + _SECONDS_A_TICK
                with bar.get_lock():
                    bar.update(max(finished() - bar.n, 0))
                if limit == _NO_LIMIT:  # a budget has named its slow classes already
                    _name_slow_classes(batches, workers)

        _run_on_own_engines([each for each in batches if not each.engine.is_fragile], workers, shards, tick, stays_here)
        for batch in batches if hands_over else ():
            _hand_over(batch)
        for number, wave in enumerate(in_waves(batches, limit)):
            if description and number and limit == _NO_LIMIT:
                _announce(wave, workers)
            run_isolated(wave, workers, shards, tick)
        tick(is_last=True)
    for batch in batches:
        batch.runs.causes.update(dict.fromkeys(batch.rows_that_are(Outcome.UNSTABLE).tolist(), str(UnstableError())))


def run_alone(engine: Engine, setup: Setup, draws: Draws, workers: Workers) -> Runs:
    """Simulate the draws of a single setup, and return their runs."""
    batch = Batch(engine, setup, draws, Runs.empty(setup, len(draws)))
    run_batches([batch], workers)
    return batch.runs


def _run_on_own_engines(
    batches: Sequence[Batch], workers: Workers, shards: Shards | None, tick: Callable[[], object], stays_here: bool
) -> None:
    """Simulate the pending runs of batches that are not on ngspice."""
    by_engine: dict[tuple[str, bool], list[Rows]] = defaultdict(list)
    for batch in batches:
        if len(rows := batch.rows_that_are(Outcome.PENDING)):
            by_engine[batch.engine.name, batch.calls_ngspice].append((batch, rows))
    for (_, needs_isolation), work in by_engine.items():
        if needs_isolation:
            run_isolated(work, workers, shards, tick)
        else:
            run_pooled(work, workers, shards, tick, stays_here)
        if (first := work[0][0]).engine.has_fixed_cost:
            seconds = first.engine.estimate_seconds(first.setup)
            for batch, rows in work:
                batch.runs.seconds[rows] = seconds


def _hand_over(batch: Batch) -> None:
    """Make the unsolved runs pending again, and mark them for ngspice."""
    runs, rows = batch.runs, batch.rows_that_are(Outcome.UNSOLVED)
    runs.outcomes[rows], runs.handed_over[rows], runs.errors[rows] = Outcome.PENDING, True, np.nan


def _name_slow_classes(batches: Sequence[Batch], workers: Workers) -> None:
    """Name each class whose runs so far have taken far longer than those of most classes."""
    spent = {batch.label: batch.runs.seconds for batch in batches if not batch.engine.has_fixed_cost}
    means = {label: seconds[seconds > 0].mean() for label, seconds in spent.items() if seconds.any()}
    least = SLOW_FACTOR * np.median(list(means.values())) if means else 0.0
    for label, mean in means.items():
        if mean > least and spent[label].sum() > _WORTH_NAMING:
            workers.name_as_slow(label)


def _announce(wave: Sequence[Rows], workers: Workers) -> None:
    """Say how long a wave will take and which classes are the slowest, from the runs that ngspice has made of each."""
    seconds = {}
    for batch, rows in wave:
        known = batch.runs.ngspice_seconds[batch.runs.ngspice_seconds > 0]
        seconds[batch.label] = len(rows) * known.sum() / max(len(known), 1)
    slowest, count = sorted(seconds, key=lambda label: -seconds[label]), sum(len(rows) for _, rows in wave)
    announce(sum(seconds.values()), workers.cores, f"The {count:,} runs of {listing(slowest)} that are left to ngspice")
