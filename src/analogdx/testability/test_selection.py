"""Choosing what to measure next, by greedy forward selection of probes and a trial of other stimuli and windows.

Modifications are ranked on the shared sample's draws. The best are then confirmed on other draws, because the winner of
a search scores too well on the draws that chose it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import AnalogdxError
from analogdx.evaluation.scores import Estimate
from analogdx.inference.ambiguity_groups import members
from analogdx.measurement.instrument import Load
from analogdx.measurement.probes import Probe
from analogdx.processes import in_threads
from analogdx.progress import progress_bar
from analogdx.simulation.board_sample import BoardSample
from analogdx.simulation.budget import FEWEST_RUNS, Budget, affordable, cost
from analogdx.simulation.settings import CampaignSettings
from analogdx.simulation.simulator import Simulator
from analogdx.simulation.testbench import Testbench
from analogdx.testability.bayes_accuracy import cross_validate, ranking_score
from analogdx.testability.modifications import Modification, allowed_probes, other_setups
from analogdx.testability.results import Advice, Search, Trial
from analogdx.testability.settings import TestabilitySettings
from analogdx.testability.survey import Survey

_PROBES_SHARE, _SETUPS_SHARE, _CONFIRMATION_SHARE = 0.15, 0.15, 0.25
_MOST_PROBES, _MOST_RUNS_TO_RANK, _MOST_RUNS_TO_CONFIRM = 100, 200, 800
# A smaller gain in accuracy is not worth the trouble. A probe that is harder to take must gain a twentieth more.
_WORTHWHILE, _TIE = 0.004, 0.05
# A test separates a group if it tells every two members apart this often.
_SEPARATED = 0.9
# A test must not gain by losing boards, as it would where a probe's load makes them oscillate.
_MOST_LOST = 0.02


def search_tests(
    simulator: Simulator, survey: Survey, groups: NDArray[np.intp], settings: TestabilitySettings, budget: Budget
) -> Search:
    """Return the modifications that raise the accuracy most. `groups` are the present test's ambiguity groups."""
    search = _Search(simulator, survey, settings, budget)
    probes, setup = list(search.best_probes()), search.best_setup()
    largest_sets = list({each.voltage_only: each for each in probes}.values())
    setups = [setup, *(each.with_setup_of(setup) for each in largest_sets)] if setup else []
    always_confirmed = largest_sets or setups
    finalists = {each.description: each for each in (*always_confirmed, *probes, *setups)}.values()
    seconds, confirmed = budget.seconds * _CONFIRMATION_SHARE / max(len(finalists), 1), []
    least_cost = cost(simulator, [FEWEST_RUNS] * len(groups))
    with progress_bar(len(finalists), "confirming" if finalists else None, "test") as bar:
        for modification in finalists:
            if modification in always_confirmed or least_cost <= max(seconds, budget.seconds - budget.spent):
                confirmed.append(search.confirm(modification, seconds, groups))
            else:
                search.untried.append(modification.description)
            bar.update()
    ranked = sorted(filter(None, confirmed), key=lambda each: -each.gain.mean)
    kept = [each for each in ranked if not any(_is_simpler_and_as_good(other, each) for other in ranked)]
    return Search(kept, sorted(search.trials, key=lambda each: -each.gain), search.untried)


def _is_simpler_and_as_good(advice: Advice, other: Advice) -> bool:
    steps, other_steps = ({*each.added_probes, each.setup} - {""} for each in (advice, other))
    return steps < other_steps and advice.gain.mean > other.gain.mean - _WORTHWHILE


@dataclass
class _Search:
    simulator: Simulator
    survey: Survey
    settings: TestabilitySettings
    budget: Budget
    trials: list[Trial] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)
    present_accuracies: dict[tuple[int, ...], Estimate] = field(default_factory=dict)

    def best_probes(self) -> Iterator[Modification]:
        """Yield the best single probe, the best set of probes, and the best set of voltages."""
        allowed = allowed_probes(self.simulator.testbench, self.settings)
        score = self._score_of_probes(allowed[:_MOST_PROBES]) if allowed else None
        self.untried += [f"add {name}" for name in allowed[_MOST_PROBES if score else 0 :]]
        if not score:
            return
        allowed = allowed[:_MOST_PROBES]
        chosen = self._select_forward(score, allowed, (), _WORTHWHILE)
        # Voltages are easy to measure, so the best of them is confirmed however little it promises.
        voltages = [name for name in allowed if Probe.parse(name).unit == "V"]
        best_voltage = self._select_forward(score, voltages, (), -np.inf)[:1]
        for names in filter(None, (chosen[:1], chosen, self._select_forward(score, voltages, best_voltage, 0.0))):
            yield Modification(names)
        self.trials += [Trial(f"add {name}", score((name,)) - score(())) for name in sorted(allowed)]

    def _score_of_probes(self, names: list[str]) -> Callable[[tuple[str, ...]], float] | None:
        """Simulate with every probe at once, and return the ranking score of any set of them, if the budget allows."""
        testbench, seconds = self.simulator.testbench, self.budget.seconds * _PROBES_SHARE
        # All probes together would load the circuit more than a few do. The confirmation has the true load.
        unloaded = {"instrument": testbench.settings.instrument.model_copy(update={"load": Load()}), "runs": 1}
        simulator = self._simulator_for(
            Modification(tuple(names)).apply(testbench.settings.model_copy(update=unloaded))
        )
        counts = affordable(simulator, seconds, _MOST_RUNS_TO_RANK) if simulator else []
        if not simulator or cost(simulator, counts) > 3 * seconds:
            return None
        self.budget.charge(simulator, counts)
        responses = BoardSample().responses(simulator, counts, "probes")
        channels, in_use = simulator.channels(responses, testbench.runs), len(testbench.probes)
        present = Survey.of(simulator, responses, channels, slice(in_use))
        added = {
            name: Survey.of(simulator, responses, channels, slice(index, index + 1)).runs
            for index, name in enumerate(names, in_use)
        }
        return cache(
            lambda chosen: ranking_score(present.runs.joined([added[each] for each in chosen]), present.priors)
        )

    def _select_forward(
        self, score: Callable[[tuple[str, ...]], float], pool: list[str], chosen: tuple[str, ...], least_gain: float
    ) -> tuple[str, ...]:
        """Add the best probe of the pool to those chosen, for as long as that gains enough."""
        while len(chosen) < min(self.settings.added_probes, len(pool)) and score(chosen) < 1 - _WORTHWHILE:
            options = [(*chosen, name) for name in pool if name not in chosen]
            gains = np.array(in_threads(score, options, self.simulator.workers.cores)) - score(chosen)
            if gains.max() <= least_gain:
                break
            chosen = options[np.argmax(gains >= gains.max() - _TIE * abs(gains.max()))]
        return chosen

    def best_setup(self) -> Modification | None:
        """Return the stimulus or window that gains the most, if any gains enough."""
        testbench, seconds = self.simulator.testbench, self.budget.seconds * _SETUPS_SHARE
        setups, best, best_gain = other_setups(testbench, self.settings), None, _WORTHWHILE
        counts = affordable(self.simulator, seconds / max(len(setups), 1), _MOST_RUNS_TO_RANK)
        before = ranking_score(self.survey.first_runs(counts), self.survey.priors)
        limit = self.budget.spent + 1.01 * seconds
        with progress_bar(len(setups), "stimuli and windows", "test") as bar:
            for setup in setups:
                if self.budget.spent + cost(self.simulator, counts) > limit:
                    self.untried.append(setup.description)
                elif survey := self._survey(self._simulator_for(setup.apply(testbench.settings)), counts):
                    self.trials.append(Trial(setup.description, ranking_score(survey.runs, survey.priors) - before))
                    if self.trials[-1].gain > best_gain:
                        best, best_gain = setup, self.trials[-1].gain
                bar.update()
        return best

    def confirm(self, modification: Modification, seconds: float, groups: NDArray) -> Advice | None:
        """Score a modification on fresh draws, against the present test on as many runs."""
        settings, faults = self.simulator.testbench.settings, self.simulator.testbench.faults
        if not (simulator := self._simulator_for(modification.apply(settings))):
            return None
        surveyed = np.maximum(np.bincount(self.survey.runs.classes, minlength=len(faults)), FEWEST_RUNS)
        counts = np.minimum(affordable(simulator, seconds, _MOST_RUNS_TO_CONFIRM), surveyed).tolist()
        if not (survey := self._survey(simulator, counts, is_fresh=True)):
            return None
        held_out = cross_validate(survey.runs, survey.priors, simulator.workers.cores)
        if (key := tuple(counts)) not in self.present_accuracies:
            present = cross_validate(self.survey.first_runs(counts), self.survey.priors, simulator.workers.cores)
            self.present_accuracies[key] = present.accuracy()
        before, after, pairwise = self.present_accuracies[key], held_out.accuracy(), held_out.pairwise_accuracy()
        np.fill_diagonal(pairwise, 1.0)
        gain = after.mean - before.mean  # with Newcombe's interval for a difference of two shares
        low = gain - math.hypot(after.mean - after.low, before.high - before.mean)
        high = gain + math.hypot(after.high - after.mean, before.mean - before.low)
        separated = (each for each in members(groups) if pairwise[np.ix_(each, each)].min() >= _SEPARATED)
        return Advice(
            change=modification.description,
            yaml=modification.yaml(settings),
            voltage_only=modification.voltage_only,
            added_probes=list(modification.added_probes),
            setup=modification.setup,
            runs=counts[0],
            accuracy=after,
            gain=Estimate(gain, low, high),
            separates=[sorted(faults[index].label for index in each) for each in separated],
        )

    def _simulator_for(self, settings: CampaignSettings) -> Simulator | None:
        """Return a simulator for other settings, or None where the circuit cannot take that test."""
        present = self.simulator
        try:
            return present.varied(Testbench.build(settings, present.workers, present.testbench.netlist))
        except AnalogdxError:
            return None

    def _survey(self, simulator: Simulator | None, counts: list[int], is_fresh: bool = False) -> Survey | None:
        """Survey another test, or return None if too many of its runs give no measurement."""
        if not simulator:
            return None
        self.budget.charge(simulator, counts)
        try:
            found = simulator.sample(counts, "confirmation") if is_fresh else BoardSample().responses(simulator, counts)
            survey = Survey.of(simulator, found, simulator.channels(found))
        except AnalogdxError:
            return None
        return survey if survey.priors.sum() >= (1 - _MOST_LOST) * self.survey.priors.sum() else None
