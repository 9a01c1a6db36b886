"""Planning an assessment: which analyses its budget pays for, and how large its survey is."""

import numpy as np
from numpy.typing import ArrayLike

from analogdx.diagnosis.run_counts import (
    most_runs,
    require_fewest_runs,
    runs_within,
    samples_of,
    seconds_to_use,
    simulation_seconds,
)
from analogdx.inference.ambiguity_groups import ENOUGH_RUNS
from analogdx.inference.workload import Workload
from analogdx.simulation.budget import FEWEST_RUNS
from analogdx.simulation.simulator import Simulator
from analogdx.testability.bayes_accuracy import learning_curve_seconds
from analogdx.testability.detection import (
    FEWEST_HEALTHY,
    detection_seconds,
    enough_healthy,
    fitted_workload,
    healthy_runs_needed,
)
from analogdx.testability.detection_limits import limits_seconds
from analogdx.testability.isolation_budget import LeanIsolation
from analogdx.testability.part_groups import PART_GROUPS, part_groups_seconds
from analogdx.testability.schedule import Schedule, Step
from analogdx.testability.search_costs import SearchCosts, without_slow_classes
from analogdx.testability.settings import TestabilitySettings
from analogdx.troubleshooting.settings import TroubleshootingSettings

DETECTION, LIMITS, ISOLATION, _SURVEY, _ENOUGH = "detection", "limits", "isolation", "survey", "enough runs"
# Without a stated budget, an assessment aims at so many processor seconds, and the isolation figures may
# bring that up to the second number.
_USUAL_SECONDS, _USUAL_WITH_ISOLATION = 36.0, 80.0
# This is the largest share of the budget for simulating the survey.
_SURVEY_SHARE = 0.3
# This limits one class, for each second of the budget, since scoring a run takes longer the more runs its class has.
_MOST_RUNS_A_SECOND = 40


class AssessmentPlan:
    """The `schedule` of an assessment's analyses.

    The survey is always made. Next in importance come detection, the advice on probes, the groups of parts, the
    smallest deviations, `ENOUGH_RUNS` of each class, the isolation figures, and last the trial of other stimuli and
    windows. The isolation figures are planned only if the settings of `troubleshooting` are given.
    """

    def __init__(
        self,
        simulator: Simulator,
        settings: TestabilitySettings,
        troubleshooting: TroubleshootingSettings | None = None,
    ) -> None:
        self.simulator, self.settings, budget = simulator, settings, simulator.budget
        require_fewest_runs(simulator, lambda counts: self._seconds(counts, False))
        most = most_runs(simulator, budget.seconds * _SURVEY_SHARE, round(_MOST_RUNS_A_SECOND * budget.seconds))
        self._is_healthy, fewest = np.arange(len(most)) == 0, np.full(len(most), FEWEST_RUNS)
        self._most = most + self._is_healthy * healthy_runs_needed(simulator, settings)
        self._enough = ENOUGH_RUNS + self._is_healthy * min(enough_healthy(settings), self._most[0] - most[0])
        least, costs = self._seconds(fewest, False), SearchCosts(without_slow_classes(simulator), settings)
        detecting = self._seconds(fewest + self._is_healthy * FEWEST_HEALTHY, True)
        enough, largest = (self._seconds(each, True) for each in (self._enough, np.maximum(self._most, self._enough)))
        steps = {
            _SURVEY: Step(least, least + largest - detecting),
            DETECTION: Step(detecting - least, detecting - least, "detection"),
            **costs.probe_steps(),
            **self._later_steps(Workload.of(self._enough, samples_of(simulator))),
            _ENOUGH: Step(enough - detecting, enough - detecting),
        }
        seconds = seconds_to_use(budget, _USUAL_SECONDS, sum(step.least for step in steps.values()))
        is_swept = simulator.testbench.measurement.is_small_signal
        self.isolation = LeanIsolation.of(simulator, troubleshooting) if troubleshooting and not is_swept else None
        if self.isolation:
            steps[ISOLATION] = Step(self.isolation.least, self.isolation.most, "isolation")
            # Without a stated budget it has a time of its own, so that the other analyses lose none.
            own = min(self.isolation.most, _USUAL_WITH_ISOLATION - seconds)
            if not budget.is_firm and own >= self.isolation.least:
                steps[ISOLATION], seconds = Step(own, own, "isolation"), seconds + own
        self.schedule = Schedule(budget, seconds, steps | costs.setup_steps())

    def survey_counts(self) -> list[int]:
        """Return how many boards of each class the analyses take from the shared sample."""
        detects = DETECTION in self.schedule
        seconds = self.schedule.allowance(_SURVEY, DETECTION, _ENOUGH) * (1 + 1e-9)
        fewest = FEWEST_RUNS + self._is_healthy * FEWEST_HEALTHY * detects
        return runs_within(seconds, lambda counts: self._seconds(counts, detects), self._most, self._enough, fewest)

    def end_survey(self, survey: Workload) -> SearchCosts:
        """Charge the survey's analysis, and revise the other costs by its true size. Return those of the search."""
        self.simulator.budget.spend(survey.projection_seconds() + learning_curve_seconds(survey))
        self.schedule.start(_SURVEY, _ENOUGH)
        costs = SearchCosts(without_slow_classes(self.simulator), self.settings, survey.coordinates)
        detecting = detection_seconds(survey)
        steps = costs.probe_steps() | costs.setup_steps() | self._later_steps(survey)
        self.schedule.revise(steps | {DETECTION: Step(detecting, detecting, "detection")})
        return costs

    def start_isolation(self) -> float:
        """Return the seconds for the isolation figures, or 0 if they are left out.

        Without a stated budget, they give way where the other analyses have cost more than was predicted.
        """
        if not (self.isolation and self.schedule.can_start(ISOLATION)):
            return 0.0
        budget, seconds = self.simulator.budget, self.schedule.start(ISOLATION)
        if budget.is_firm:
            return seconds
        if (left := _USUAL_WITH_ISOLATION - budget.spent) < self.isolation.least:
            self.schedule.leave_out("isolation", self.isolation.least)
            return 0.0
        return min(seconds, left)

    def _later_steps(self, survey: Workload) -> dict[str, Step]:
        return {
            PART_GROUPS: Step(*part_groups_seconds(self.simulator), "part_groups"),
            LIMITS: Step(*limits_seconds(self.simulator, fitted_workload(survey)), "limits", requires=DETECTION),
        }

    def _seconds(self, counts: ArrayLike, with_detection: bool) -> float:
        """Return the cost of simulating and analysing a survey."""
        work = Workload.of(counts, samples_of(self.simulator))
        analysis = work.projection_seconds() + learning_curve_seconds(work) + with_detection * detection_seconds(work)
        return simulation_seconds(self.simulator, counts) + analysis
