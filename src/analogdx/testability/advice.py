"""What to measure next: changes to the test are ranked on some draws, and the best are confirmed on others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import AnalogdxError
from analogdx.evaluation.scores import Estimate
from analogdx.inference.ambiguity_groups import members
from analogdx.inference.coordinates import Cloud
from analogdx.measurement.instrument import Load
from analogdx.measurement.probes import Probe
from analogdx.processes import in_threads
from analogdx.progress import progress_bar
from analogdx.simulation.budget import FEWEST_RUNS, Budget, affordable, cost
from analogdx.simulation.settings import CampaignSettings
from analogdx.simulation.simulator import Simulator
from analogdx.simulation.testbench import Testbench
from analogdx.testability.bayes_rule import judge, judge_quickly
from analogdx.testability.candidates import Modification, allowed_probes, other_setups
from analogdx.testability.results import Advice, Search, Trial
from analogdx.testability.settings import TestabilitySettings
from analogdx.testability.survey import STREAM, Survey

SEPARATED = 0.9
MAX_SEARCHED_PROBES = 100
_PROBES_SHARE, _SETUPS_SHARE, _CONFIRMATION_SHARE = 0.15, 0.15, 0.25
_MOST_RUNS_TO_RANK, _MOST_RUNS_TO_CONFIRM = 200, 800
# In accuracy: a gain that is worth the trouble. A probe that is harder to take must gain a twentieth more.
_WORTHWHILE, _TIE = 0.004, 0.05
# A test must not gain by losing boards, as it would where a probe's load makes them oscillate.
_MOST_LOST = 0.02


@dataclass
class _Adviser:
    simulator: Simulator
    survey: Survey
    settings: TestabilitySettings
    budget: Budget
    trials: list[Trial] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)
    _accuracies: dict[tuple[int, ...], Estimate] = field(default_factory=dict)

    def simulator_for(self, settings: CampaignSettings) -> Simulator | None:
        """None where the circuit cannot take that test."""
        try:
            return self.simulator.varied(
                Testbench.build(settings, self.simulator.workers, self.simulator.testbench.netlist)
            )
        except AnalogdxError:
            return None

    def survey_of(self, simulator: Simulator, counts: list[int], stream: str) -> Survey | None:
        self.budget.charge(simulator, counts)
        try:
            survey = Survey.of(simulator, simulator.sample(counts, stream))
        except AnalogdxError:
            return None
        return survey if survey.priors.sum() >= (1 - _MOST_LOST) * self.survey.priors.sum() else None

    def present(self, counts: list[int]) -> Cloud:
        """The test as it is, on as few runs."""
        cloud = self.survey.cloud
        return cloud.take(cloud.ranks < np.array(counts)[cloud.classes] * self.survey.priors[cloud.classes])

    def best_probes(self) -> Iterator[Modification]:
        """One probe and then each further one, of all and of the voltages. A single simulation serves them all."""
        testbench, allowed = self.simulator.testbench, allowed_probes(self.simulator.testbench, self.settings)
        self.untried += [f"add {name}" for name in allowed[MAX_SEARCHED_PROBES:]]
        if not (allowed := allowed[:MAX_SEARCHED_PROBES]):
            return
        # The load of every probe at once is not what a few would give. The confirmation has the true one.
        unloaded = testbench.settings.instrument.model_copy(update={"load": Load()})
        settings = (
            Modification(tuple(allowed))
            .apply(testbench.settings)
            .model_copy(update={"instrument": unloaded, "runs": 1})
        )
        simulator = self.simulator_for(settings)
        counts = affordable(simulator, self.budget.seconds * _PROBES_SHARE, _MOST_RUNS_TO_RANK) if simulator else []
        if not simulator or cost(simulator, counts) > 3 * _PROBES_SHARE * self.budget.seconds:
            self.untried += [f"add {name}" for name in allowed]
            return
        self.budget.charge(simulator, counts)
        responses, cores = simulator.sample(counts, STREAM, "probes"), simulator.workers.cores
        channels, own = simulator.channels(responses, testbench.runs), len(testbench.probes)
        columns = [slice(own), *(slice(index, index + 1) for index in range(own, len(channels)))]
        base, *others = in_threads(lambda each: Survey.of_probes(simulator, responses, channels, each), columns, cores)
        clouds = {name: each.cloud for name, each in zip(allowed, others, strict=True)}
        scores: dict[tuple[str, ...], float] = {}

        def score(names: tuple[str, ...]) -> float:
            if names not in scores:
                scores[names] = _rank(Cloud.join([base.cloud, *map(clouds.__getitem__, names)]), base.priors)
            return scores[names]

        voltages = [name for name in allowed if Probe.parse(name).unit == "V"]
        # Voltages are cheap, so the best of them go to be confirmed however little they promise.
        for pool, least_gain in ((allowed, _WORTHWHILE), (voltages, 0.0)):
            chosen: tuple[str, ...] = ()
            while len(chosen) < min(self.settings.added_probes, len(pool)) and score(chosen) < 1 - _WORTHWHILE:
                options = [(*chosen, name) for name in pool if name not in chosen]
                gains = np.array(in_threads(score, options, cores)) - score(chosen)
                if gains.max() <= least_gain and (chosen or pool is allowed):
                    break
                chosen = options[np.argmax(gains >= gains.max() - _TIE * abs(gains.max()))]
                if len(chosen) == 1 and pool is allowed:
                    yield Modification(chosen)
            if chosen:
                yield Modification(chosen)
        singles = [names for names in scores if len(names) == 1]
        self.trials += [Trial(Modification(each).description, scores[each] - score(())) for each in sorted(singles)]

    def best_setup(self) -> Modification | None:
        testbench, allowance = self.simulator.testbench, self.budget.seconds * _SETUPS_SHARE
        candidates, best, best_gain = other_setups(testbench, self.settings), None, _WORTHWHILE
        counts = affordable(self.simulator, allowance / max(len(candidates), 1), _MOST_RUNS_TO_RANK)
        before, limit = _rank(self.present(counts), self.survey.priors), self.budget.spent + 1.01 * allowance
        with progress_bar(len(candidates), "stimuli and windows", "test") as bar:
            for candidate in candidates:
                bar.update()
                if self.budget.spent + cost(self.simulator, counts) > limit:
                    self.untried.append(candidate.description)
                elif (simulator := self.simulator_for(candidate.apply(testbench.settings))) and (
                    survey := self.survey_of(simulator, counts, STREAM)
                ):
                    self.trials.append(Trial(candidate.description, _rank(survey.cloud, survey.priors) - before))
                    if self.trials[-1].gain > best_gain:
                        best, best_gain = candidate, self.trials[-1].gain
        return best

    def accuracy_now(self, counts: list[int]) -> Estimate:
        if (key := tuple(counts)) not in self._accuracies:
            self._accuracies[key] = judge(
                self.present(counts), self.survey.priors, self.simulator.workers.cores
            ).accuracy()
        return self._accuracies[key]

    def confirm(self, candidate: Modification, seconds: float, groups: NDArray) -> Advice | None:
        settings, faults = self.simulator.testbench.settings, self.simulator.testbench.faults
        if not (simulator := self.simulator_for(candidate.apply(settings))):
            return None
        surveyed = np.maximum(np.bincount(self.survey.cloud.classes, minlength=len(faults)), FEWEST_RUNS)
        counts = np.minimum(affordable(simulator, seconds, _MOST_RUNS_TO_CONFIRM), surveyed).tolist()
        if not (survey := self.survey_of(simulator, counts, "confirmation")):
            return None
        before = self.accuracy_now(counts)
        verdicts = judge(survey.cloud, survey.priors, simulator.workers.cores)
        after, pairwise = verdicts.accuracy(), verdicts.pairwise()
        np.fill_diagonal(pairwise, 1.0)
        gain = after.mean - before.mean
        low = gain - math.hypot(after.mean - after.low, before.high - before.mean)
        high = gain + math.hypot(after.high - after.mean, before.mean - before.low)
        separated = (each for each in members(groups) if pairwise[np.ix_(each, each)].min() >= SEPARATED)
        return Advice(
            change=candidate.description,
            yaml=candidate.yaml(settings),
            voltage_only=candidate.voltage_only,
            added_probes=list(candidate.added_probes),
            setup=candidate.setup,
            runs=counts[0],
            accuracy=after,
            gain=Estimate(gain, low, high),
            separates=[sorted(faults[index].label for index in each) for each in separated],
        )


def _rank(cloud: Cloud, priors: NDArray) -> float:
    return judge_quickly(cloud, priors).belief_in_truth()


def search_tests(
    simulator: Simulator, survey: Survey, groups: NDArray[np.intp], settings: TestabilitySettings, budget: Budget
) -> Search:
    adviser = _Adviser(simulator, survey, settings, budget)
    first, others = _finalists(list(adviser.best_probes()), adviser.best_setup())
    finalists, advice, least = [*first, *others], [], cost(simulator, [FEWEST_RUNS] * len(groups))
    share = budget.seconds * _CONFIRMATION_SHARE / max(len(finalists), 1)
    with progress_bar(len(finalists), "confirming" if finalists else None, "test") as bar:
        for candidate in finalists:
            if candidate in first or least <= max(share, budget.seconds - budget.spent):
                advice.append(adviser.confirm(candidate, share, groups))
            else:
                adviser.untried.append(candidate.description)
            bar.update()
    ranked = sorted(filter(None, advice), key=lambda each: -each.gain.mean)
    kept = [each for each in ranked if not any(_is_as_good(other, each) for other in ranked)]
    return Search(kept, sorted(adviser.trials, key=lambda each: -each.gain), adviser.untried)


def _is_as_good(simpler: Advice, advice: Advice) -> bool:
    """Whether a part of the `advice` does as much as the whole."""
    steps = [{*each.added_probes, each.setup} - {""} for each in (simpler, advice)]
    return steps[0] < steps[1] and simpler.gain.mean > advice.gain.mean - _WORTHWHILE


def _finalists(
    probes: Sequence[Modification], setup: Modification | None
) -> tuple[list[Modification], list[Modification]]:
    """The most probes of each kind, or else the setup. Then the rest: fewer probes, and the setup with and without."""
    fullest = list({each.voltage_only: each for each in probes}.values())
    setups = [setup, *(each.with_setup_of(setup) for each in fullest)] if setup else []
    first = fullest or setups
    return first, list({each.description: each for each in (*probes, *setups) if each not in first}.values())
