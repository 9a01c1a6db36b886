"""The reference engine, which runs each board through ngspice."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analogdx.simulation.engines.base import Engine

NAME = "ngspice"


def load() -> "Engine":
    """Import the engine and return it."""
    from analogdx.simulation.engines.ngspice.engine import NgspiceEngine

    return NgspiceEngine()
