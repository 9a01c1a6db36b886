"""How long ngspice's work takes, reckoned from its size and not by a stopwatch, so that budgets repeat."""

from analogdx.circuit.deck import Deck

# Processor seconds on the machine of docs/performance.md.
_PER_CALL, _PER_PART_READ, _PER_POINT, _PER_PART_AND_POINT = 6e-4, 1e-5, 1.5e-6, 7e-8
# What a part costs beside a resistor, the further iterations of Newton's method included.
_WEIGHTS = {"d": 6, "q": 15, "j": 10, "z": 10, "m": 30, "b": 10, "a": 10, "t": 10, "o": 100}


class Meter:
    def __init__(self) -> None:
        self.seconds = 0.0

    def count(self, points: int, deck: Deck) -> None:
        size = sum(_WEIGHTS.get(key[0], 1) for key in deck.elements)
        self.seconds += _PER_CALL + _PER_PART_READ * size + points * (_PER_POINT + _PER_PART_AND_POINT * size)


METER = Meter()
"""Of this process. A worker reads it before and after its task."""
