"""Telling a circuit that comes to rest from one that oscillates or runs away."""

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

_WINDOWS_WATCHED = (8, 64, 512)
_LOUD, _MANY_TURNS = 3.0, 10
_KICK = {"v": 1e-2, "i": 1e-5}
_longest_rest = lru_cache(maxsize=8)(Drive.longest_rest)


@dataclass(frozen=True)
class _Motion:
    """What the circuit does of its own accord, in units of noise, over the last two thirds of a stretch."""

    early: float
    late: float
    turns: int

    @property
    def persists(self) -> bool:
        return self.late > max(1.0, 0.9 * self.early)


def _own_motion(setup: Setup, trace: SolverOutput) -> _Motion:
    """While the sources rest, or else as the change from one period of theirs to the next."""
    stop, period = float(trace.points[-1]), setup.drive.period
    start, end = _longest_rest(setup.drive, stop)
    resting, repeating = end - start >= stop / 4, period is not None and 2 * period <= stop * (1 + 1e-9)
    if not resting:
        start, end = period if period and repeating else 0.0, stop
    first, middle, last = trace.points.searchsorted([(2 * start + end) / 3, (start + 2 * end) / 3, end])
    if not first < middle < last:
        return _Motion(0.0, 0.0, 0)
    motion = trace.probes[:, first:last]
    if period and repeating and not resting:
        motion = motion - trace.at(trace.points[first:last] - period)
    motion = motion / setup.noise_column
    late = np.ptp(motion[:, middle - first :], axis=1)
    loudest = motion[late.argmax()]
    early = float(np.ptp(loudest[: middle - first]))
    if late.max() < _LOUD or not (resting or repeating):
        return _Motion(early, late.max(), 0)
    about_middle = loudest - (loudest.max() + loudest.min()) / 2
    sides = np.sign(about_middle[np.abs(about_middle) > late.max() / 4])
    return _Motion(early, late.max(), int(np.count_nonzero(np.diff(sides))))


def transient_outcome(setup: Setup, deck: Deck, trace: SolverOutput) -> Outcome:
    """Where a run ends while still moving, follow it for longer to see what becomes of it."""
    motion = _own_motion(setup, trace)
    if not motion.persists:
        return Outcome.FINE
    if motion.turns >= _MANY_TURNS and abs(motion.late / motion.early - 1) < 0.01:
        return Outcome.OSCILLATES
    coarse = replace(setup.measurement.as_transient(), protocol="bench")
    setup = replace(setup, measurement=coarse, solver=Solver(safer=setup.solver.safer))
    for windows in _WINDOWS_WATCHED:
        motion = _own_motion(setup, run_transient(setup, deck, windows * float(trace.points[-1])))
        if motion.late <= 1.02 * motion.early or not motion.persists:
            return Outcome.OSCILLATES if motion.persists and motion.turns >= 4 else Outcome.FINE
    raise UnstableError


def check_operating_point_holds(setup: Setup, deck: Deck, sweep: AcSweep) -> None:
    """An AC sweep gives a tidy answer for a circuit that would never stay at its operating point."""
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
        trace = run_transient(setup, deck, span)
        latched = np.any(np.abs(trace.probes[:, -1:] - trace.probes[:, :1]) > 1e3 * setup.noise_column)
        if latched or transient_outcome(setup, deck, trace) == Outcome.OSCILLATES:
            raise UnstableError
    except SimulationError as error:
        if isinstance(error, UnstableError):
            raise  # any other failure of this check says nothing against the sweep
