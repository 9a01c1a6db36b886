"""Running all the analyses of one test, within one budget."""

from collections.abc import Sequence

import numpy as np

from analogdx.inference.ambiguity_groups import find_groups, members
from analogdx.measurement.adc import Channel
from analogdx.simulation.board_sample import BoardSample
from analogdx.simulation.budget import Budget, affordable
from analogdx.simulation.recording import as_real
from analogdx.simulation.simulator import Simulator
from analogdx.testability.bayes_accuracy import METHOD, attainable, learning_curve
from analogdx.testability.detection import assess_detection, healthy_runs_needed
from analogdx.testability.part_groups import find_part_groups
from analogdx.testability.results import Assessment, Effort, Search
from analogdx.testability.settings import TestabilitySettings
from analogdx.testability.survey import Survey
from analogdx.testability.test_selection import search_tests

_SURVEY_SHARE = 0.3
# This limits one class, for each second of the budget, since scoring a run takes longer the more runs its class has.
_MOST_RUNS_A_SECOND = 40
# Above this accuracy no change to the test could show a gain.
_NOTHING_TO_GAIN = 0.998


def survey_counts(simulator: Simulator, settings: TestabilitySettings) -> list[int]:
    """Return how many boards of each class the analyses take from the shared sample."""
    counts = affordable(simulator, settings.budget * _SURVEY_SHARE, round(_MOST_RUNS_A_SECOND * settings.budget))
    return [counts[0] + healthy_runs_needed(simulator, settings), *counts[1:]]


def assess(
    simulator: Simulator, settings: TestabilitySettings, sample: BoardSample, channels: Sequence[Channel] | None = None
) -> Assessment:
    """Find what the test can tell apart and detect. Without a campaign's `channels`, it sets its own ranges."""
    budget, faults, counts = Budget(settings.budget), simulator.testbench.faults, survey_counts(simulator, settings)
    responses = sample.responses(simulator, counts, "survey")
    budget.charge(simulator, counts)
    channels = channels or simulator.channels(responses)
    survey = Survey.of(simulator, responses, channels)
    curve = learning_curve(survey.runs, survey.priors, simulator.workers.cores)
    groups, best = find_groups(curve[0]), attainable(curve)
    part_groups = find_part_groups(simulator, channels, responses, groups)
    detection = assess_detection(simulator, responses, channels, settings.false_alarms, budget)
    del responses  # the search simulates as much again
    worth_searching = best.reached < _NOTHING_TO_GAIN
    search = search_tests(simulator, survey, groups, settings, budget) if worth_searching else Search([], [], [])

    labels, is_measured = np.array([fault.label for fault in faults]), survey.priors > 0
    grouped = (faults[index] for each in members(groups) for index in each)
    swings = zip(channels, np.ptp(as_real(simulator.selection.nominal.waveforms), axis=1).tolist(), strict=True)
    return Assessment(
        part_groups=part_groups,
        fault_groups=[sorted(labels[each].tolist()) for each in members(groups)],
        hidden_faults=labels[groups == 0][1:].tolist(),
        unmeasured_faults=labels[~is_measured].tolist(),
        states=int(is_measured.sum()),
        distinct_states=len(set(groups[is_measured])),
        parts_of={fault.label: [change.target for change in fault.changes] for fault in grouped},
        steps={channel.probe: channel.step / swing for channel, swing in swings if swing > channel.noise},
        attainable=best,
        attainable_by_group=attainable(curve, groups),
        method=METHOD,
        detection=detection,
        search=search,
        effort=Effort(budget.seconds, round(budget.spent, 1), simulator.selection.engine, sum(counts), min(counts)),
    )
