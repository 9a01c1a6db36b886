"""All the analyses of one test, within one budget."""

from collections.abc import Sequence

import numpy as np

from analogdx.inference.ambiguity_groups import find_groups, members
from analogdx.measurement.adc import Channel
from analogdx.simulation.budget import Budget, affordable
from analogdx.simulation.recording import as_real
from analogdx.simulation.simulator import Simulator
from analogdx.testability.advice import search_tests
from analogdx.testability.attainable import METHOD, attainable
from analogdx.testability.detection import assess_detection
from analogdx.testability.part_groups import find_part_groups
from analogdx.testability.results import Assessment, Effort, Search
from analogdx.testability.settings import TestabilitySettings
from analogdx.testability.survey import STREAM, Survey

_SURVEY_SHARE = 0.3
# Of one class, for each second of the budget. Judging a run takes the longer, the more runs its class has.
_MOST_RUNS_A_SECOND = 40
_HEALTHY_FOR_SCATTER = 200
# Above this accuracy no change could show a gain.
_NOTHING_TO_GAIN = 0.998


def assess(
    simulator: Simulator, settings: TestabilitySettings, channels: Sequence[Channel] | None = None
) -> Assessment:
    """`channels` are those of a campaign that has been run. Without them the survey sets its own ranges."""
    budget, faults = Budget(settings.budget), simulator.testbench.faults
    counts = affordable(simulator, budget.seconds * _SURVEY_SHARE, round(_MOST_RUNS_A_SECOND * budget.seconds))
    responses = simulator.sample(counts, STREAM, "survey")
    budget.charge(simulator, counts)
    survey, healthy = Survey.of(simulator, responses, channels), responses.waveforms[responses.classes == 0]
    healthy = as_real(healthy[:_HEALTHY_FOR_SCATTER]).copy()
    del responses

    full, thinned = survey.learning_curve(simulator.workers.cores)
    groups, best = find_groups(full), attainable(full, thinned)
    labels, measured = np.array([fault.label for fault in faults]), survey.priors > 0
    part_groups = find_part_groups(simulator, survey.lens.channels, healthy, groups)
    detection = assess_detection(simulator, survey, settings.false_alarms, budget)
    worth_searching = best.reached < _NOTHING_TO_GAIN
    search = search_tests(simulator, survey, groups, settings, budget) if worth_searching else Search([], [], [])
    grouped = (faults[index] for each in members(groups) for index in each)
    swings = zip(survey.lens.channels, np.ptp(survey.lens.centre, axis=1).tolist(), strict=True)
    return Assessment(
        part_groups=part_groups,
        fault_groups=[sorted(labels[each].tolist()) for each in members(groups)],
        hidden_faults=labels[groups == 0][1:].tolist(),
        unmeasured_faults=labels[~measured].tolist(),
        states=int(measured.sum()),
        distinct_states=len(set(groups[measured])),
        parts_of={fault.label: [change.target for change in fault.changes] for fault in grouped},
        steps={channel.probe: channel.step / swing for channel, swing in swings if swing > channel.noise},
        attainable=best,
        attainable_by_group=attainable(full, thinned, groups),
        method=METHOD,
        detection=detection,
        search=search,
        effort=Effort(budget.seconds, round(budget.spent, 1), simulator.selection.engine, sum(counts), min(counts)),
    )
