"""A testbench with an engine and a solver step for each class: ready to run any draws."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.dataset import ranks_within
from analogdx.errors import SimulationError
from analogdx.measurement.adc import Channel
from analogdx.seeds import seed_for
from analogdx.simulation.batches import Batch, run_batches
from analogdx.simulation.cost_model import METER
from analogdx.simulation.engines.linear.costs import linear_seconds, why_not_linear
from analogdx.simulation.engines.selection import EngineSelection, Method, choose_engine, choose_methods, engine_named
from analogdx.simulation.recording import set_up_channels
from analogdx.simulation.runs import Runs, Setup, Solver
from analogdx.simulation.shards import Shards
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

_ROWS_MOVED_AT_ONCE = 4096
_FEWEST_MEASURED = 5


@dataclass(frozen=True)
class Responses:
    """The runs that gave a measurement, class after class, before the instrument."""

    waveforms: NDArray
    axis: NDArray[np.float64]
    ids: NDArray[np.uint64]
    values: NDArray[np.float64]
    classes: NDArray[np.intp]
    """Each run's place in the testbench's faults."""
    by_class: list[Runs]
    """How each class's runs ended, the failed ones too. Their waveforms have moved."""

    def take(self, rows: NDArray) -> Self:
        arrays = (self.waveforms, self.axis, self.ids, self.values, self.classes)
        waveforms, axis, ids, values, classes = (each[rows] for each in arrays)
        return type(self)(waveforms, axis, ids, values, classes, self.by_class)

    @property
    def ranks(self) -> NDArray[np.intp]:
        return ranks_within(self.classes)

    @property
    def shares(self) -> NDArray[np.float64]:
        """For each class: the share of its runs that gave a measurement, and 0 if those are too few to learn from."""
        measured, sizes = np.array([(runs.measured.sum(), max(len(runs.outcomes), 1)) for runs in self.by_class]).T
        if measured[0] < _FEWEST_MEASURED or np.sum(measured >= _FEWEST_MEASURED) < 2:
            raise SimulationError("the healthy circuit and at least one fault must give measurements")
        return measured / sizes * (measured >= _FEWEST_MEASURED)


@dataclass(frozen=True)
class Simulator:
    testbench: Testbench
    selection: EngineSelection
    methods: list[Method]
    workers: Workers
    seed: int
    origin: "Simulator | None" = None
    """The simulator whose pilots this one relies on."""

    @classmethod
    def prepare(
        cls, testbench: Testbench, workers: Workers, seed: int, name: str, shards: Shards | None = None
    ) -> Self:
        choice = choose_engine(testbench, workers)
        methods = choose_methods(testbench, choice, workers, seed, f"{name}: pilots", shards)
        return cls(testbench, choice, methods, workers, seed)

    def varied(self, testbench: Testbench) -> "Simulator":
        """For the same classes under another test. Only the nominal circuit gets a new pilot."""
        stays_linear = self.selection.engine == "linear" and not why_not_linear(
            testbench.setup(testbench.faults[0]), True
        )
        settings = testbench.settings.model_copy(update={"engine": "linear" if stays_linear else "ngspice"})
        choice = choose_engine(replace(testbench, settings=settings), self.workers)
        methods = [
            method if stays_linear else Method("ngspice", _finer_of(method.solver, choice.nominal.solver))
            for method in self.methods
        ]
        return Simulator(testbench, choice, methods, self.workers, self.seed, self)

    def run(
        self, jobs: Sequence[tuple[int, Draws]], description: str | None = None, shards: Shards | None = None
    ) -> tuple[Runs, list[Runs]]:
        """Each job is a class and its draws. Gives all the runs, and each job's part of them."""
        ends = np.cumsum([len(draws) for _, draws in jobs]).tolist()
        plans = [(engine_named(self.methods[index].engine), self._setup(index)) for index, _ in jobs]
        runs = Runs.empty(plans[0][1], ends[-1], shared=any(engine.needs_process(setup) for engine, setup in plans))
        batches = [
            Batch(*plan, draws, runs.part(end - len(draws), len(draws)))
            for plan, (_, draws), end in zip(plans, jobs, ends, strict=True)
        ]
        run_batches([batch for batch in batches if len(batch.draws)], self.workers, description, shards)
        return runs, [batch.runs for batch in batches]

    def sample(
        self,
        counts: Sequence[int],
        stream: str,
        description: str | None = None,
        shards: Shards | None = None,
        stratify_below: int = 0,
    ) -> Responses:
        """Simulate so many random boards of each class.

        Where a single fault has fewer runs than `stratify_below`, its sizes cover its range evenly and leave no gap.
        """
        draws = []
        for fault, count in zip(self.testbench.faults, counts, strict=True):
            rng = np.random.default_rng(seed_for(self.seed, stream, fault.label.lower()))
            severities = (
                (rng.permutation(count) + rng.random(count)) / count
                if count < stratify_below and len(fault.changes) == 1
                else None
            )
            draws.append(self.testbench.draw(fault, count, self.seed, stream, severities))
        runs, by_class = self.run(list(enumerate(draws)), description, shards)
        kept = np.flatnonzero(runs.measured)
        if not len(kept):
            raise SimulationError(f"every run failed; the first because {by_class[0].causes[0]}")
        return Responses(
            _close_up(runs.waveforms, kept),
            _close_up(runs.axis, kept),
            np.concatenate([each.ids for each in draws])[kept],
            _close_up(np.concatenate([each.values for each in draws]), kept),
            np.repeat(np.arange(len(draws)), counts)[kept],
            by_class,
        )

    def channels(self, responses: Responses, runs: int | None = None) -> list[Channel]:
        """Ranged on as many `runs` of each class as the campaign has, so that more of them get no wider range."""
        first = responses.ranks < (runs or self.testbench.runs)
        waveforms = responses.waveforms if first.all() else responses.waveforms[first]
        return set_up_channels(self.testbench, self.selection.nominal, waveforms)

    @cached_property
    def seconds(self) -> NDArray[np.float64]:
        """About how much processor time a run of each class takes."""
        if self.origin:
            return self.origin.seconds * self._time([0])[0] / self.origin.seconds[0]
        return self._time(range(len(self.methods)))

    def _time(self, classes: Sequence[int]) -> NDArray[np.float64]:
        population, faults = self.testbench.population, self.testbench.faults
        seconds = np.full(len(classes), linear_seconds(self._setup(0)) if self.selection.engine == "linear" else 0.0)
        tasks = {
            partial(_time_ngspice, self._setup(index), population.typical(faults[index])): position
            for position, index in enumerate(classes)
            if self.methods[index].engine == "ngspice"
        }
        for task, found in self.workers.as_completed(deque(tasks)):
            seconds[tasks[task]] = self.testbench.settings.timeout if isinstance(found, SimulationError) else found
        return seconds

    def _setup(self, index: int) -> Setup:
        setup = self.testbench.setup(self.testbench.faults[index], self.selection.nominal.noise)
        return replace(setup, solver=self.methods[index].solver)


def _time_ngspice(setup: Setup, draw: Draws) -> float:
    before = METER.seconds
    engine_named("ngspice").simulate(setup, draw, Runs.empty(setup, 1), np.arange(1))
    return METER.seconds - before


def _finer_of(own: Solver, nominal: Solver) -> Solver:
    slow_parts = tuple(sorted({*own.slow_parts, *nominal.slow_parts}))
    return Solver(max(own.level, nominal.level), slow_parts, max(own.density, nominal.density))


def _close_up(array: NDArray, kept: NDArray[np.intp]) -> NDArray:
    """The kept rows, moved up in place: a copy would double the memory."""
    if len(kept) < len(array):
        for start in range(0, len(kept), _ROWS_MOVED_AT_ONCE):
            rows = kept[start : start + _ROWS_MOVED_AT_ONCE]
            array[start : start + len(rows)] = array[rows]
    return array[: len(kept)]
