"""How much processor time ngspice takes. It is worked out from sizes and not from a clock, so that budgets repeat.

One call costs a + b s + n (c + d s), for n solver points and a deck of size s. The size counts a resistor as 1, and a
nonlinear device as several.
"""

from analogdx.circuit.deck import Deck
from analogdx.simulation.runs import Setup

# a, b, c and d, in processor seconds on the machine of docs/performance.md.
_PER_CALL, _PER_PART_READ, _PER_POINT, _PER_PART_AND_POINT = 6e-4, 1e-5, 1.5e-6, 7e-8
# The size of each kind of part, which includes the further iterations of Newton's method that it causes.
_WEIGHTS = {"d": 6, "q": 15, "j": 10, "z": 10, "m": 30, "b": 10, "a": 10, "t": 10, "o": 100}
# Processor seconds where the solver points are not yet known, fitted to benchmarks/ladder.py.
_PER_RUN, _PER_PART_AND_SAMPLE = 2e-3, 1.2e-7
_CALLS_TO_SETTLE = 4


class WorkCounter:
    """A running total of the processor time that calls of ngspice are worth."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def count(self, points: int, deck: Deck) -> None:
        """Add one call that solved the deck at so many points."""
        size = sum(_WEIGHTS.get(key[0], 1) for key in deck.elements)
        self.seconds += _PER_CALL + _PER_PART_READ * size + points * (_PER_POINT + _PER_PART_AND_POINT * size)


WORK = WorkCounter()
"""The total of this process. A worker reads it before and after its task."""


def seconds_from_size(setup: Setup) -> float:
    """Return about how long a run takes, from its numbers of parts and samples alone."""
    calls = _CALLS_TO_SETTLE if setup.measurement.is_settled else 1
    return calls * (_PER_RUN + _PER_PART_AND_SAMPLE * len(setup.deck.elements) * setup.measurement.samples)
