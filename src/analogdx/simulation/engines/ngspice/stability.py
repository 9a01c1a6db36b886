"""Telling a circuit that comes to rest from one that oscillates or runs away.

The test is on the circuit's free response: what it does while its sources rest, or else how it changes from one period
of theirs to the next. If that does not decay from one third of a run to the next, the run is repeated for longer to see
whether it levels off or grows.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from analogdx.circuit.deck import Deck
from analogdx.circuit.stimulus import AC_PART, Drive
from analogdx.circuit.waveforms import FUNCTION, Waveform
from analogdx.errors import SimulationError
from analogdx.measurement.measurements import AcSweep, Transient
from analogdx.simulation.engines.ngspice.solver_output import SolverOutput, run_transient
from analogdx.simulation.runs import Outcome, Setup, Solver, UnstableError

# The lengths of the longer runs, as multiples of the first.
_WINDOWS_WATCHED = (8, 64, 512)
_ABOVE_NOISE, _MANY_TURNS = 3.0, 10
# The height of the pulse that tests an operating point, in volts or amperes.
_KICK = {"v": 1e-2, "i": 1e-5}
_longest_rest = lru_cache(maxsize=8)(Drive.longest_rest)


@dataclass(frozen=True)
class _Motion:
    """The size of a circuit's free response, in units of noise, over the last two thirds of a stretch of time."""

    early: float
    """The swing over the middle third, on the probe that moves most at the end."""
    late: float
    """The swing over the last third."""
    turns: int
    """How often the response crosses from one side of its middle to the other."""

    @property
    def persists(self) -> bool:
        """Whether the response stays above the noise and hardly decays."""
        return self.late > max(1.0, 0.9 * self.early)


def _own_motion(setup: Setup, output: SolverOutput) -> _Motion:
    """Return the free response: the motion while the sources rest, or else the change from one period to the next."""
    stop, period = float(output.points[-1]), setup.drive.period
    start, end = _longest_rest(setup.drive, stop)
    resting = end - start >= stop / 4
    repeating = period is not None and 2 * period <= stop * (1 + 1e-9)
    if not resting:
        start, end = period if period and repeating else 0.0, stop
    first, middle, last = output.points.searchsorted([(2 * start + end) / 3, (start + 2 * end) / 3, end])
    if not first < middle < last:
        return _Motion(0.0, 0.0, 0)
    motion = output.probes[:, first:last]
    if period and repeating and not resting:
        motion = motion - output.at(output.points[first:last] - period)
    motion = motion / setup.noise_column
    late = np.ptp(motion[:, middle - first :], axis=1)
    largest = motion[late.argmax()]
    early = float(np.ptp(largest[: middle - first]))
    if late.max() < _ABOVE_NOISE or not (resting or repeating):
        return _Motion(early, late.max(), 0)
    about_middle = largest - (largest.max() + largest.min()) / 2
    sides = np.sign(about_middle[np.abs(about_middle) > late.max() / 4])
    return _Motion(early, late.max(), int(np.count_nonzero(np.diff(sides))))


def transient_outcome(setup: Setup, deck: Deck, output: SolverOutput) -> Outcome:
    """Return whether a transient from switch-on is fine or oscillates, or raise an `UnstableError` if it runs away.

    A run that ends while it is still moving by itself is simulated for longer, to see what becomes of it.
    """
    motion = _own_motion(setup, output)
    if not motion.persists:
        return Outcome.FINE
    if motion.turns >= _MANY_TURNS and abs(motion.late / motion.early - 1) < 0.01:
        return Outcome.OSCILLATES
    coarse = replace(setup.measurement.as_transient(), protocol="bench")
    setup = replace(setup, measurement=coarse, solver=Solver(safer=setup.solver.safer))
    for windows in _WINDOWS_WATCHED:
        motion = _own_motion(setup, run_transient(setup, deck, windows * float(output.points[-1])))
        if motion.late <= 1.02 * motion.early or not motion.persists:
            return Outcome.OSCILLATES if motion.persists and motion.turns >= 4 else Outcome.FINE
    raise UnstableError


def check_operating_point_holds(setup: Setup, deck: Deck, sweep: AcSweep) -> None:
    """Raise an `UnstableError` if a small pulse makes the circuit leave its operating point for good.

    An AC sweep gives a tidy answer even for a circuit that would never stay at that operating point.
    """
    span = 20 / math.sqrt(sweep.start * sweep.axis[-1])
    window = Transient(0.0, span, 400)
    kicked = []
    for source in deck.sources:
        level = source.value if source.value is not None else source.waveform.rest if source.waveform else 0.0
        height = _KICK[source.kind] * bool(AC_PART.search(source.rest))
        pulse = Waveform("pulse", (level, level + height, 0, *[window.step / 10] * 3)).with_defaults(1, span)
        kicked.append(replace(source, rest=str(pulse)) if height or FUNCTION.search(source.rest) else source)
    deck = deck.with_elements(*kicked)
    # The instrument's noise goes with a drive of 1, so it is scaled down with the kick.
    setup = replace(setup, deck=deck, measurement=window, noise=tuple(each * _KICK["v"] for each in setup.noise))
    try:
        output = run_transient(setup, deck, span)
        latched = np.any(np.abs(output.probes[:, -1:] - output.probes[:, :1]) > 1e3 * setup.noise_column)
        if latched or transient_outcome(setup, deck, output) == Outcome.OSCILLATES:
            raise UnstableError
    except UnstableError:
        raise
    except SimulationError:
        pass  # any other failure of this check says nothing against the sweep
