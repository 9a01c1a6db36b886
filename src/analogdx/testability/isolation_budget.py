"""The isolation figures within an assessment's budget, from the leanest fault dictionary."""

from dataclasses import dataclass

import numpy as np

from analogdx.simulation.budget import BudgetError
from analogdx.simulation.simulator import Simulator
from analogdx.testability.isolation import FEWEST_BOARDS, USUAL_ANSWERS, answer_seconds, measure_isolation
from analogdx.testability.results import Isolation
from analogdx.troubleshooting.design import design_of
from analogdx.troubleshooting.dictionary_building import build_dictionary, extended, least_runs, shape_of
from analogdx.troubleshooting.settings import TroubleshootingSettings
from analogdx.troubleshooting.test_points import choose_test_points

# Time is planned for so many boards. What the other analyses leave of a stated budget may pay for the second number.
_USUAL_BOARDS, _MOST_BOARDS = 150, 500
# A run of the dictionary, with its share of the meter's tests, costs so many of the survey's runs and so many seconds.
_RUNS_A_RUN, _SECONDS_A_RUN = 2.0, 1e-3
# A new board has a deck and every unpowered test to itself, so it costs so many runs of the dictionary.
_RUNS_A_BOARD = 15.0
_CHUNKS = 6


@dataclass(frozen=True)
class LeanIsolation:
    """The analysis of isolation for a circuit that has no trained model, and its costs in modelled seconds."""

    simulator: Simulator
    settings: TroubleshootingSettings
    dictionary_seconds: float
    board_seconds: float

    @classmethod
    def of(cls, simulator: Simulator, settings: TroubleshootingSettings) -> "LeanIsolation":
        """Predict the costs from those of the survey's runs."""
        testbench = simulator.testbench
        designs = [design_of(*shape_of(each, -1)) for each in testbench.faults[1:]]
        runs = least_runs(testbench)
        seconds = float(np.dot(runs, _RUNS_A_RUN * simulator.seconds + _SECONDS_A_RUN))
        measures, cases = len(choose_test_points(testbench, settings).costs), sum(len(each.corners) for each in designs)
        board = _RUNS_A_BOARD * seconds / sum(runs) + USUAL_ANSWERS * answer_seconds(measures, cases)
        return cls(simulator, settings, seconds, board)

    @property
    def least(self) -> float:
        """The cost of the fewest boards that give a figure, with a margin."""
        return self.dictionary_seconds + 1.4 * FEWEST_BOARDS * self.board_seconds

    @property
    def most(self) -> float:
        """The cost of the usual number of boards."""
        return self.dictionary_seconds + _USUAL_BOARDS * self.board_seconds

    def run(self, seconds: float) -> Isolation:
        """Return the figures, and charge them to the budget. It is a `BudgetError` if these seconds are too few."""
        simulator, testbench = self.simulator, self.simulator.testbench
        points, faults = choose_test_points(testbench, self.settings), testbench.faults[1:]
        dictionary, measurer = build_dictionary(
            testbench, points, simulator.methods[0], simulator.workers, simulator.seed, 0.0, has_rare_faults=False
        )
        try:
            size = max(-(-len(faults) // _CHUNKS), 16)
            for start in range(0, len(faults), size):
                dictionary = extended(dictionary, measurer, faults[start : start + size])
                if measurer.simulator.spent > seconds:
                    raise BudgetError("the budget does not pay for the fault dictionary")
            wanted = _MOST_BOARDS if simulator.budget.is_firm else _USUAL_BOARDS
            return measure_isolation(dictionary, measurer, wanted, seconds - measurer.simulator.spent)
        finally:
            simulator.budget.spend(measurer.simulator.spent)
