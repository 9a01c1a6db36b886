"""Whether the linear engine understands a deck, and would be the faster on it."""

from analogdx.measurement.measurements import AcSweep, Analysis
from analogdx.simulation.engines.linear.equations import Equations, equations_of
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.runs import Setup

# Seconds, fitted to benchmarks/ladder.py.
_PER_STATE_CUBED, _PER_UNKNOWN_SQUARED = 1.3e-9, 3e-9
_NGSPICE_PER_PART_AND_SAMPLE, _NGSPICE_PER_RUN = 1.2e-7, 2e-3


def why_not_linear(setup: Setup, must_be_faster: bool) -> str:
    """Empty if nothing speaks against it. Sizes decide and not a stopwatch, so that the choice repeats."""
    try:
        equations, _ = equations_of(setup, setup.deck, {})
    except UnsupportedError as error:
        return str(error)
    analysis = setup.analysis
    shots = 1 if isinstance(analysis, AcSweep) or not analysis.settle_period else 4
    theirs = shots * (_NGSPICE_PER_RUN + _NGSPICE_PER_PART_AND_SAMPLE * len(setup.deck.elements) * analysis.samples)
    slower = must_be_faster and _seconds(equations, analysis) > theirs
    return f"with {equations.physical_states} capacitors and inductors ngspice is the faster" if slower else ""


def linear_seconds(setup: Setup) -> float:
    """About how long one run takes."""
    return _seconds(equations_of(setup, setup.deck, {})[0], setup.analysis)


def _seconds(equations: Equations, analysis: Analysis) -> float:
    passes = analysis.samples / 15 if isinstance(analysis, AcSweep) else 1
    return passes * _PER_STATE_CUBED * len(equations.states) ** 3 + _PER_UNKNOWN_SQUARED * equations.size**2
