"""Ranking sets of probes by greedy forward selection, from one simulation that records every allowed probe."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from analogdx.errors import SimulationError
from analogdx.measurement.adc import Channel
from analogdx.measurement.probes import Probe
from analogdx.simulation.simulator import Responses, Simulator
from analogdx.testability.bayes_accuracy import ranking_score
from analogdx.testability.search_costs import Ranking
from analogdx.testability.survey import Survey

T = TypeVar("T")
R = TypeVar("R")

WORTHWHILE = 0.004
"""The least gain in accuracy that is worth the trouble of changing a test."""
# A probe that is harder to take must gain this share more.
_TIE = 0.05


class ProbeRanking:
    """The ranking scores of sets of the probes `names`, which are the last of the simulator's probes."""

    def __init__(
        self,
        simulator: Simulator,
        responses: Responses,
        channels: Sequence[Channel],
        names: list[str],
        ranking: Ranking,
    ) -> None:
        self.names, self.ranking, self._workers = names, ranking, simulator.workers
        survey, in_use = partial(Survey.of, simulator, responses, channels), len(channels) - len(names)
        self._present = survey(slice(in_use), ranking.coordinates)
        added = self._in_workers(
            lambda at: survey(slice(at, at + 1), ranking.coordinates).runs, range(in_use, len(channels))
        )
        self._added = dict(zip(names, added, strict=True))
        self._scores: dict[tuple[str, ...], float] = {}
        self._score([(), *((name,) for name in names)])

    def gain(self, name: str) -> float:
        """Return what one probe adds to the score."""
        return self._scores[name,] - self._scores[()]

    def best_sets(self, most: int) -> Iterator[tuple[str, ...]]:
        """Yield the best single probe, the best set of at `most` so many probes, and the best set of voltages."""
        chosen = self._select_forward(self.names, (), most, WORTHWHILE)
        # Voltages are easy to measure, so the best of them is confirmed however little it promises.
        voltages = [name for name in self.names if Probe.parse(name).unit == "V"]
        best_voltage = self._select_forward(voltages, (), min(most, 1), -np.inf)
        yield from filter(None, (chosen[:1], chosen, self._select_forward(voltages, best_voltage, most, 0.0)))

    def _select_forward(
        self, pool: list[str], chosen: tuple[str, ...], most: int, least_gain: float
    ) -> tuple[str, ...]:
        """Add the best probe of the pool to those chosen, for as long as that gains enough."""
        shortlist = sorted(pool, key=lambda name: -self.gain(name))[: self.ranking.shortlist]
        while len(chosen) < min(most, len(shortlist)) and self._scores[chosen] < 1 - WORTHWHILE:
            options = [(*chosen, name) for name in pool if name not in chosen and (name in shortlist or not chosen)]
            gains = np.array(self._score(options)) - self._scores[chosen]
            if gains.max() <= least_gain:
                break
            chosen = options[np.argmax(gains >= gains.max() - _TIE * abs(gains.max()))]
        return chosen

    def _score(self, sets: list[tuple[str, ...]]) -> list[float]:
        def score(names: tuple[str, ...]) -> float:
            runs = self._present.runs.joined([self._added[name] for name in names], self.ranking.coordinates)
            return ranking_score(runs, self._present.priors)

        new = [names for names in sets if names not in self._scores]
        self._scores.update(zip(new, self._in_workers(score, new), strict=True))
        return [self._scores[names] for names in sets]

    def _in_workers(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Return `function` of each item. This is not for threads, since small fits hold the interpreter's lock."""
        cores = min(self._workers.cores, len(items))
        if cores <= 1:
            return list(map(function, items))
        tasks: list[Callable[[], list[R]]] = [
            partial(list, map(function, items[start::cores])) for start in range(cores)
        ]
        results = dict(self._workers.as_completed(deque(tasks), "a process that ranked the probes was killed"))
        for result in results.values():
            if isinstance(result, SimulationError):
                raise result
        return [results[tasks[index % cores]][index // cores] for index in range(len(items))]
