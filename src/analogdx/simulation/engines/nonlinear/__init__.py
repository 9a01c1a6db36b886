"""The engine for nonlinear circuits, which steps many boards through time at once in the processor's SIMD lanes."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analogdx.simulation.engines.base import Engine

NAME = "nonlinear"


def load() -> "Engine":
    """Import the engine and return it."""
    from analogdx.simulation.engines.nonlinear.engine import NonlinearEngine

    return NonlinearEngine()
