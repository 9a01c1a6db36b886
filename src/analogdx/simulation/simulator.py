"""A testbench together with an engine and solver settings for each class, ready to simulate any draws."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.dataset import Dataset, ranks_within
from analogdx.errors import SimulationError
from analogdx.measurement.adc import Channel
from analogdx.simulation.batches import Batch, run_batches
from analogdx.simulation.engines.base import Method
from analogdx.simulation.engines.registry import AUTO, REFERENCE, engine_named
from analogdx.simulation.engines.selection import EngineSelection, choose_engine, choose_methods, why_not_preferred
from analogdx.simulation.recording import set_up_channels
from analogdx.simulation.runs import Runs, Setup, Solver
from analogdx.simulation.shards import Shards
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

_ROWS_MOVED_AT_ONCE = 4096
_FEWEST_MEASURED = 5
# With fewer seconds than this, checking every class against the reference would take most of a stage's budget.
_BUDGET_FOR_CHECKS = 10


@dataclass(frozen=True)
class Responses:
    """The runs that gave a measurement, class after class, before the instrument records them."""

    waveforms: NDArray
    """Runs × probes × samples."""
    axis: NDArray[np.float64]
    """Runs × samples of times where each run has its own, and otherwise runs × 0."""
    ids: NDArray[np.uint64]
    """The id of each run's draw."""
    values: NDArray[np.float64]
    """Runs × parameters: the values that were drawn."""
    classes: NDArray[np.intp]
    """The index of each run's class among the testbench's faults."""
    by_class: list[Runs]
    """How all the runs of each class ended, the failed ones too. Their `waveforms` are no longer valid."""

    def take(self, rows: NDArray) -> Self:
        """Return only these rows. `by_class` still describes all the runs."""
        return type(self)(
            self.waveforms[rows], self.axis[rows], self.ids[rows], self.values[rows], self.classes[rows], self.by_class
        )

    @property
    def ranks(self) -> NDArray[np.intp]:
        """The position of each run within its class, counting from 0."""
        return ranks_within(self.classes)

    @property
    def shares(self) -> NDArray[np.float64]:
        """For each class, the share of its runs that gave a measurement, or 0 if those are too few to learn from."""
        measured = np.array([runs.measured.sum() for runs in self.by_class])
        sizes = np.array([max(len(runs.outcomes), 1) for runs in self.by_class])
        if measured[0] < _FEWEST_MEASURED or np.sum(measured >= _FEWEST_MEASURED) < 2:
            raise SimulationError(
                "too few runs could be simulated: the healthy circuit and at least one fault must each give"
                f" {_FEWEST_MEASURED} measurements or more"
            )
        return measured / sizes * (measured >= _FEWEST_MEASURED)


@dataclass(frozen=True)
class Simulator:
    """Simulates any boards of a testbench's classes, each class by the method that its pilots chose."""

    testbench: Testbench
    selection: EngineSelection
    methods: list[Method]
    """The engine and the solver settings of each class."""
    workers: Workers
    seed: int
    origin: "Simulator | None" = None
    """The simulator whose pilots this one relies on, if it was made by `varied`."""

    @classmethod
    def prepare(
        cls, testbench: Testbench, workers: Workers, seed: int, name: str, shards: Shards | None = None
    ) -> Self:
        """Choose an engine, run the pilots of each class, and return the simulator. `name` labels the progress bar."""
        choice = choose_engine(testbench, workers)
        methods = choose_methods(testbench, choice, workers, seed, f"{name}: pilots", shards)
        return cls(testbench, choice, methods, workers, seed)

    @classmethod
    def on_fastest_engine(
        cls, testbench: Testbench, workers: Workers, seed: int, budget: float, campaign: Dataset | None = None
    ) -> Self:
        """Return a simulator for a stage that needs many more runs than the campaign has.

        It takes a faster engine wherever the reference confirms one, even if the settings name the reference. If the
        testbench's finished `campaign` ran on the same engine, its methods are used, and no pilots are run. They are
        also left out if they would only be a check, and the stage's `budget` of processor seconds is small.
        """
        if testbench.settings.engine == REFERENCE:
            testbench = testbench.with_engine(AUTO)
        choice = choose_engine(testbench, workers)
        if campaign and engine_named(campaign.meta["engine"]["name"]).name == choice.engine:
            methods = [Method.from_dict(fault["method"]) for fault in campaign.meta["faults"]]
        elif budget < _BUDGET_FOR_CHECKS and not engine_named(choice.engine).tunes_solver:
            methods = choice.unchecked_methods(len(testbench.faults))
        else:
            methods = choose_methods(testbench, choice, workers, seed, "pilots", None)
        return cls(testbench, choice, methods, workers, seed)

    def varied(self, testbench: Testbench) -> "Simulator":
        """Return a simulator for the same classes under another test, such as other probes or another stimulus.

        Only the nominal circuit gets a new pilot. The engine stays the same, unless the reference suits the new test
        better. On the reference, each class takes the finer of its own step and the new nominal circuit's.
        """
        name = self.selection.engine
        if why_not_preferred(engine_named(name), testbench.setup(testbench.faults[0])):
            name = REFERENCE
        choice = choose_engine(testbench.with_engine(name), self.workers)
        methods = self.methods
        if name == REFERENCE:
            methods = [Method(name, _finer_of(method.solver, choice.nominal.solver)) for method in methods]
        return Simulator(testbench, choice, methods, self.workers, self.seed, self)

    def run(
        self,
        jobs: Sequence[tuple[int, Draws]],
        description: str | None = None,
        shards: Shards | None = None,
        restore: Callable[[Batch], None] | None = None,
    ) -> tuple[Runs, list[Runs]]:
        """Simulate jobs, each the index of a class and its draws. Return all the runs, and each job's part of them.

        A `description` labels a progress bar, and `shards` keep finished runs in case of an interruption. `restore` is
        called on each job's batch first, and may fill in runs that are already known, which are then not simulated.
        """
        ends = np.cumsum([len(draws) for _, draws in jobs]).tolist()
        engines = [engine_named(self.methods[index].engine) for index, _ in jobs]
        setups = [self._setup(index) for index, _ in jobs]
        is_shared = any(engine.needs_process(setup) for engine, setup in zip(engines, setups, strict=True))
        runs = Runs.empty(setups[0], ends[-1], is_shared)
        batches = [
            Batch(engine, setup, draws, runs.part(end - len(draws), len(draws)))
            for engine, setup, (_, draws), end in zip(engines, setups, jobs, ends, strict=True)
        ]
        if restore:
            for batch in batches:
                restore(batch)
        run_batches([batch for batch in batches if len(batch.draws)], self.workers, description, shards)
        return runs, [batch.runs for batch in batches]

    def sample(
        self, counts: Sequence[int], stream: str, description: str | None = None, shards: Shards | None = None
    ) -> Responses:
        """Draw so many random boards of each class, and return their `responses`.

        `stream` names the random numbers, so samples of different streams are independent.
        """
        classes = zip(self.testbench.faults, counts, strict=True)
        draws = [self.testbench.draw(fault, count, self.seed, stream) for fault, count in classes]
        return self.responses(draws, description, shards)

    def responses(
        self,
        draws: Sequence[Draws],
        description: str | None = None,
        shards: Shards | None = None,
        restore: Callable[[Batch], None] | None = None,
    ) -> Responses:
        """Simulate the draws of each class, and return the runs that gave a measurement. See `run` for the rest."""
        runs, by_class = self.run(list(enumerate(draws)), description, shards, restore)
        kept = np.flatnonzero(runs.measured)
        if not len(kept):
            raise SimulationError(f"every run failed, the first of them because {by_class[0].causes[0]}")
        return Responses(
            _close_up(runs.waveforms, kept),
            _close_up(runs.axis, kept),
            np.concatenate([each.ids for each in draws])[kept],
            _close_up(np.concatenate([each.values for each in draws]), kept),
            np.repeat(np.arange(len(draws)), [len(each) for each in draws])[kept],
            by_class,
        )

    def channels(self, responses: Responses, runs: int | None = None) -> list[Channel]:
        """Return a channel for each probe, with a range that covers these responses.

        Only the first `runs` of each class count, by default as many as the campaign has, so that a larger sample does
        not get a wider range.
        """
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
        """Return the cost of a run of each of these classes. A class whose trial run fails costs the time-out."""
        population, faults = self.testbench.population, self.testbench.faults
        fixed_cost = cache(lambda name: engine_named(name).estimate_seconds(self._setup(0)))
        seconds, trials = np.empty(len(classes)), {}
        for position, index in enumerate(classes):
            engine = engine_named(self.methods[index].engine)
            if engine.has_fixed_cost:
                seconds[position] = fixed_cost(engine.name)
            else:
                trials[partial(engine.trial_seconds, self._setup(index), population.typical(faults[index]))] = position
        for task, result in self.workers.as_completed(deque(trials)):
            seconds[trials[task]] = self.testbench.settings.timeout if isinstance(result, SimulationError) else result
        return seconds

    def _setup(self, index: int) -> Setup:
        setup = self.testbench.setup(self.testbench.faults[index], self.selection.nominal.noise)
        return replace(setup, solver=self.methods[index].solver)


def _finer_of(own: Solver, nominal: Solver) -> Solver:
    """Return solver settings that are at least as fine as both of these."""
    slow_parts = tuple(sorted({*own.slow_parts, *nominal.slow_parts}))
    return Solver(max(own.level, nominal.level), slow_parts, max(own.density, nominal.density))


def _close_up(array: NDArray, kept: NDArray[np.intp]) -> NDArray:
    """Return the kept rows, moved to the top of the array in place, since a copy would double the memory."""
    if len(kept) < len(array):
        for start in range(0, len(kept), _ROWS_MOVED_AT_ONCE):
            rows = kept[start : start + _ROWS_MOVED_AT_ONCE]
            array[start : start + len(rows)] = array[rows]
    return array[: len(kept)]
