"""Sharing one budget among the analyses of a test.

Each step of an analysis has a least cost, below which it would say nothing, and a largest cost that is of any use.
Analyses are admitted in order of importance while their least costs fit. Every admitted step then gets the same share
of the way from its least cost to its largest, and what it does not spend passes to the later steps.
"""

import math
from dataclasses import dataclass
from itertools import groupby

from analogdx.diagnosis.run_counts import MOST_OVERRUN
from analogdx.simulation.budget import Budget
from analogdx.testability.results import Analysis, LeftOut

# A larger budget also pays for more checks of the engine, so the budget that an analysis needs has this margin.
_MARGIN = 1.15


@dataclass(frozen=True)
class Step:
    """A piece of work, with its least and its largest cost in processor seconds."""

    least: float
    most: float
    analysis: Analysis | None = None
    """The analysis that is left out without it. Neighbouring steps of one analysis are admitted together."""
    requires: str | None = None
    """The name of a step that it cannot do without."""


class Schedule:
    """The named `steps` that fit in `seconds` of the budget. The most important comes first, and always runs."""

    def __init__(self, budget: Budget, seconds: float, steps: dict[str, Step]) -> None:
        self.budget, self.seconds, self._steps = budget, seconds, steps
        self.left_out: list[LeftOut] = []
        self._waiting: dict[str, Step] = {}
        self._needs: dict[Analysis | None, float] = {}
        needed = budget.spent
        for analysis, group in groupby(steps.items(), key=lambda item: item[1].analysis):
            own = dict(group)
            least = sum(step.least for step in own.values())
            needed = self._needs[analysis] = needed + least
            is_possible = all(step.requires in (None, *self._waiting) for step in own.values())
            if not self._waiting or (is_possible and least <= self._spare):
                self._waiting |= own
            elif analysis:
                self.leave_out(analysis)

    def __contains__(self, name: str) -> bool:
        return name in self._waiting

    @property
    def expected_seconds(self) -> float:
        """About how much processor time the waiting steps will take."""
        least, most = (sum(getattr(step, end) for step in self._waiting.values()) for end in ("least", "most"))
        return max(min(most, self.seconds - self.budget.spent), least)

    def slack(self, analysis: Analysis) -> float:
        """Return the most seconds that a started step of an analysis may take, if it is dearer than was predicted.

        It may pass the budget a little, and take the time of less important analyses.
        """
        ahead = (step for step in self._waiting.values() if self._needs[step.analysis] <= self._needs[analysis])
        return MOST_OVERRUN * self.budget.seconds - self.budget.spent - sum(step.least for step in ahead)

    def allowance(self, *names: str) -> float:
        """Return the seconds that these steps may take together, which is 0 if none of them is waiting."""
        growth = {name: max(step.most - step.least, 1e-3) for name, step in self._waiting.items()}
        share = max(self._spare, 0) / sum(growth.values()) if growth else 0
        return sum(self._waiting[name].least + share * growth[name] for name in names if name in growth)

    def start(self, *names: str) -> float:
        """Return the `allowance` of these steps, and stop keeping time back for them."""
        seconds = self.allowance(*names)
        self._waiting = {name: step for name, step in self._waiting.items() if name not in names}
        return seconds

    def revise(self, steps: dict[str, Step]) -> None:
        """Take better estimates of the costs of those steps that are still waiting."""
        self._waiting = {name: steps.get(name, step) for name, step in self._waiting.items()}

    def can_start(self, name: str) -> bool:
        """Return whether a step was admitted and can still be paid for. If it cannot, it is left out."""
        step = self._waiting.get(name)
        if step and step.analysis and self.slack(step.analysis) < 0:
            self.leave_out(step.analysis, step.least)
        return name in self

    def leave_out(self, analysis: Analysis, seconds: float = 0.0) -> None:
        """Drop an analysis and those that require it. `seconds` is its cost, if that became known only as it began."""
        needed = max(self._needs[analysis], self.seconds - self._spare + seconds if seconds else 0)
        others = [each for each in self.left_out if each.analysis != analysis]
        self.left_out = [*others, LeftOut(analysis, math.ceil(_MARGIN * needed))]
        self.start(*(dropped := [name for name, step in self._steps.items() if step.analysis == analysis]))
        for step in list(self._waiting.values()):
            if step.requires in dropped and step.analysis:
                self.leave_out(step.analysis)

    def cancel(self, *analyses: Analysis) -> None:
        """Drop analyses that turn out to have no use, so that they neither wait nor count as left out."""
        self.left_out = [each for each in self.left_out if each.analysis not in analyses]
        self.start(*(name for name, step in self._steps.items() if step.analysis in analyses))

    @property
    def _spare(self) -> float:
        return self.seconds - self.budget.spent - sum(step.least for step in self._waiting.values())
