"""The engine for linear circuits, which computes each response from the circuit's state transition matrix."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analogdx.simulation.engines.base import Engine

NAME = "linear"


def load() -> "Engine":
    """Import the engine and return it."""
    from analogdx.simulation.engines.linear.engine import LinearEngine

    return LinearEngine()
