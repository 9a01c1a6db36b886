"""A command's budget of processor time, and how many runs an amount of it pays for.

All times are modelled, from sizes and from counts of work. No clock is read, so results repeat.

Runs are shared among the classes by optimal (Neyman) allocation with unequal costs. A class with the need w and the
cost c of one run gets a number of runs in proportion to w / √c, which minimises the sum of w² / runs for the time
spent. Where that would pass a class's bounds, the other classes make up the difference.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analogdx.errors import AnalogdxError
from analogdx.progress import say

if TYPE_CHECKING:
    from analogdx.simulation.simulator import Simulator

FEWEST_RUNS = 10
"""The runs of each class that a budget pays for before any others."""
# However large the budget, the waveforms of one simulation take no more memory than this.
_MOST_BYTES = 2 * 10**9
# Work that cannot be done without may pass a budget by so many seconds, which is about what starting up takes.
_GRACE = 2.0
# A budget that has to be raised is raised to so many times the need, which leaves room for the analyses.
_ROOM = 1.4
_BISECTIONS = 60


class BudgetError(AnalogdxError):
    """The budget is too small for any sound result."""


@dataclass
class Budget:
    """The processor seconds that a command may spend, and how many it has spent."""

    seconds: float = math.inf
    is_firm: bool = True
    """Whether the user has set it. A default budget is raised if it cannot pay for what is indispensable."""
    spent: float = 0.0

    @property
    def left(self) -> float:
        """The seconds that have not been spent."""
        return max(self.seconds - self.spent, 0.0)

    @property
    def left_at_most(self) -> float:
        """The seconds that indispensable work may still take, which is unlimited unless the budget is firm."""
        return max(self.seconds + _GRACE - self.spent, 0.0) if self.is_firm else math.inf

    def spend(self, seconds: float) -> None:
        """Add modelled seconds to what has been spent."""
        self.spent += float(seconds)

    def require(self, seconds: float, purpose: str, remark: str = "") -> None:
        """Make sure that so many more seconds can be spent, by raising a default budget or else by a `BudgetError`.

        `purpose` says what they are for, as in "10 runs of each class". `remark` is added as a sentence of its own.
        """
        needed = self.spent + seconds
        enough = float(f"{math.ceil(_ROOM * needed):.2g}")
        if self.is_firm and needed > self.seconds + _GRACE:
            raise BudgetError(
                f"the budget of {self.seconds:g} s does not pay for {purpose}; give --budget {enough:.0f} or more, or"
                f" list fewer faults{remark and f'. {remark}'}"
            )
        if not self.is_firm and needed > self.seconds:
            say(f"note: the budget is raised from {self.seconds:g} s to {enough:.0f} s, to pay for {purpose}")
            self.seconds = enough

    def run_allowance(self, usual: float) -> float:
        """Return the seconds after which one run is given up, where one alone takes the `usual` seconds.

        It is a power of four, so that stages with similar budgets make the same runs and can share them.
        """
        if math.isinf(self.seconds):
            return math.inf
        return 4.0 ** math.floor(math.log(max(self.seconds / 10, 40 * usual, 1), 4))


def affordable(
    simulator: "Simulator",
    seconds: float,
    most: ArrayLike,
    needs: NDArray | float = 1.0,
    use: NDArray | float = 0.0,
) -> list[int]:
    """Return how many runs of each class these processor `seconds` pay for, if using a run takes `use` seconds more.

    `needs` weighs the classes against each other. A class gets at most `most` runs, but always `FEWEST_RUNS`.
    """
    costs = np.maximum(simulator.seconds + use, 1e-9)
    seconds -= simulator.start_up_seconds(range(len(costs)))
    shares, most = needs / np.sqrt(costs), np.maximum(most, FEWEST_RUNS)
    most_runs = _MOST_BYTES / simulator.selection.nominal.waveforms.nbytes
    low, high = 0.0, 2 * float(np.max(most / shares))
    for _ in range(_BISECTIONS):
        counts = np.clip((middle := (low + high) / 2) * shares, FEWEST_RUNS, most)
        low, high = (middle, high) if counts @ costs <= seconds and counts.sum() <= most_runs else (low, middle)
    return np.clip(low * shares, FEWEST_RUNS, most).astype(int).tolist()


def cost(simulator: "Simulator", counts: Sequence[int]) -> float:
    """Return the processor seconds that so many runs of each class take. `counts` may cover only the first classes."""
    start_up = simulator.start_up_seconds(np.flatnonzero(counts).tolist())
    return float(simulator.seconds[: len(counts)] @ counts) + start_up
