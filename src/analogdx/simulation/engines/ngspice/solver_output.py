"""One call of ngspice: the text that it is given, and its output, checked to be complete.

ngspice reports few of its failures, so a call has succeeded only if its data are there and reach the end.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.circuit.stimulus import with_each_waveform
from analogdx.errors import SimulationError
from analogdx.measurement.measurements import AcSweep, Transient
from analogdx.simulation import ngspice
from analogdx.simulation.engines.ngspice.cost_model import WORK
from analogdx.simulation.runs import PHYSICAL_LIMIT, Outcome, Setup, TooSlowError, UnstableError
from analogdx.simulation.wiring import probe_node
from analogdx.simulation.workers import time_limit

_LEVEL_FOR_TIGHT_NEWTON, _FINEST_SAFER_LEVEL = 9, 6
_SAFER_OPTIONS = "method=gear itl1=1000 itl4=200 abstol=1e-7 rshunt=1e12"
# The rounding error of a capacitor's charge at some 10 V, in coulombs for each farad.
_CHARGE_ROUNDING = 5e-15
# ngspice's first step is this share of the one that `.tran` gives it.
_FIRST_STEP_SHARE = 0.01
_DEFAULT_ABSTOL, _LARGEST_ABSTOL = 1e-12, 1e-7
# A run that needs this many times the solver points that its pilots lead one to expect is stuck, and is stopped.
_STUCK = 10
# A period may be a million times the window. Past the first number of samples no affordable step resolves the window,
# so the truncation tolerance alone does, and the period takes the second number of steps.
_LONGEST_SAMPLED_PERIOD, _STEPS_PER_LONGER_PERIOD = 2000, 200


@dataclass(frozen=True)
class SolverOutput:
    """What one call of ngspice computed, at the solver's own points."""

    text: str
    """The deck that ngspice was given."""
    points: NDArray[np.float64]
    """The solver's own times or frequencies."""
    probes: NDArray
    """Probes × points."""
    vectors: dict[str, NDArray]
    """Everything that was saved, by ngspice's names."""
    level: int
    """The level that it was solved at. Settling may take a finer one than it was asked for."""
    time_zero: float = 0.0
    """The simulated time from which the window is counted. A settled run has some periods before it."""
    outcome: Outcome = Outcome.FINE

    @property
    def voltages(self) -> dict[str, NDArray]:
        """The saved voltages, by the name of their node."""
        # ngspice marks currents and inner nodes with #, and wraps a name that begins with a digit in V().
        nodes = (name for name in self.vectors if "#" not in name and name not in ("time", "frequency"))
        return {name[2:-1] if name.startswith("V(") else name: self.vectors[name] for name in nodes}

    def points_per_sample(self, window: Transient) -> float:
        """Return how many solver points this transient has, on average, between two samples of the window."""
        return float(len(self.points) * window.step / self.points[-1])

    def at(self, points: NDArray) -> NDArray:
        """Return probes × points, interpolated linearly at these times or frequencies."""
        return np.array([np.interp(points, self.points, probe) for probe in self.probes])


def operating_point_text(setup: Setup, deck: Deck, save_all: bool = False) -> str:
    """Return the deck as input for ngspice, with a DC operating point analysis."""
    return _text(setup, deck, "", ".op", save_all)


def transient_text(setup: Setup, deck: Deck, stop: float, restart: bool = False, save_all: bool = False) -> str:
    """Return the deck as input for ngspice, with a transient analysis until `stop` at the setup's solver level.

    With `restart` it begins from the deck's initial conditions, and not from its operating point. With `save_all` it
    saves every voltage and current, and not only the probes.
    """
    window = setup.measurement.as_transient()
    start = " uic" if restart or window.initial_conditions else ""
    if window.keeps_solver_points:
        return _text(setup, deck, "", f".tran {window.step!r} {float(stop)!r}{start}", save_all)
    if any(waveform.is_stepped_over for waveform in setup.drive.waveforms):
        deck = with_each_waveform(deck, lambda waveform: waveform.spelt_out(stop))
    first, largest, options = _step_control(setup, deck, window)
    analysis = f".tran {first!r} {float(stop)!r} 0 {largest!r}{start}"
    return _text(setup, deck, " ".join(f"{name}={value!r}" for name, value in options.items()), analysis, save_all)


def _step_control(setup: Setup, deck: Deck, window: Transient) -> tuple[float, float, dict[str, float]]:
    """Return the first step, the largest step and the tolerances that the setup's solver level stands for.

    A smaller largest step alone would leave the error at the stimulus's edges. The truncation tolerance refines
    those, except for the very first step, which ngspice does not check.
    """
    level = min(setup.solver.level, _FINEST_SAFER_LEVEL) if setup.solver.safer else setup.solver.level
    period = window.settle_period or 0.0
    coarsest = window.step if period <= _LONGEST_SAMPLED_PERIOD * window.step else period / _STEPS_PER_LONGER_PERIOD
    largest = float(coarsest / 2 ** (level / 3))
    stated = " ".join(card for card in deck.cards if card.startswith(".options"))
    options = {"trtol": 7 / 4**level}
    if level >= _LEVEL_FOR_TIGHT_NEWTON and "reltol" not in stated:
        options = {"trtol": 70 / 4**level, "reltol": 1e-4}  # the same step, which follows their product
    # In a tiny step, the rounding of a large capacitor's charge is a current that Newton's method never settles.
    rounding = _CHARGE_ROUNDING * setup.largest_capacitance / _FIRST_STEP_SHARE
    first = min(max(float(window.step / 4**level), rounding / _LARGEST_ABSTOL), largest)
    if rounding / first > _DEFAULT_ABSTOL and "abstol" not in stated:
        options["abstol"] = min(rounding / first, _LARGEST_ABSTOL)
    return first, largest, options


def sweep_text(setup: Setup, deck: Deck, sweep: AcSweep, save_all: bool = False) -> str:
    """Return the deck as input for ngspice, with an AC analysis. With `save_all` it saves more than the probes."""
    # The sweep goes a little further, or rounding may cost ngspice the last point.
    stop = float(sweep.axis[-1]) * (1 + 1e-9)
    return _text(setup, deck, "", f".ac dec {sweep.points_per_decade} {sweep.start!r} {stop!r}", save_all)


def _text(setup: Setup, deck: Deck, options: str, analysis: str, save_all: bool) -> str:
    saved = "all" if save_all else " ".join(f"v({probe_node(index)})" for index in range(len(setup.probes)))
    options = f".options noinit {options} {_SAFER_OPTIONS if setup.solver.safer else ''}".strip()
    return deck.with_cards(options, f".save {saved}", analysis).text()


def run_operating_point(setup: Setup, deck: Deck, save_all: bool = False) -> SolverOutput:
    """Return the deck's DC operating point, as an output with one point at time zero. Call it in a worker."""
    text = operating_point_text(setup, deck, save_all)
    with time_limit(setup.timeout):
        vectors = ngspice.run(text)
    WORK.count(1, ngspice.iterations(), setup.deck)
    if not len(vectors.get(probe_node(0), ())):
        raise SimulationError(ngspice.complaint())
    return SolverOutput(text, np.zeros(1), _probes(setup, vectors), vectors, setup.solver.level)


def run_transient(setup: Setup, deck: Deck, stop: float, restart: bool = False, save_all: bool = False) -> SolverOutput:
    """Run the transient that `transient_text` describes, and return its output. Call it in a worker."""
    solver, most_points = setup.solver, 0
    if solver.density and not solver.safer:
        step = setup.measurement.as_transient().step
        most_points = round(_STUCK * solver.density * 4 ** (solver.level / 3) * stop / step) + 10_000
    return _run_until(setup, transient_text(setup, deck, stop, restart, save_all), stop, most_points)


def run_at_most(setup: Setup, deck: Deck, stop: float, most_points: int) -> SolverOutput:
    """Run a transient until `stop` or for so many solver points, and save every node. Call it in a worker."""
    output = _run_until(setup, transient_text(setup, deck, stop, save_all=True), 0.0, most_points)
    if output.points[-1] < stop * (1 - 1e-9) and len(output.points) < most_points:
        raise TooSlowError if WORK.is_used_up else SimulationError(f"it ended early: {ngspice.complaint()}")
    return output


def run_sweep(setup: Setup, deck: Deck, sweep: AcSweep, save_all: bool = False) -> SolverOutput:
    """Run the AC analysis that `sweep_text` describes, and return its output. Call it in a worker."""
    return _run_until(setup, sweep_text(setup, deck, sweep, save_all), sweep.axis[-1])


def _run_until(setup: Setup, text: str, end: float, most_points: int = 0) -> SolverOutput:
    """Run a transient or a sweep, and raise a `SimulationError` unless it reaches the time or frequency `end`."""
    affordable = min(WORK.points_left(setup.deck), most_points or math.inf)
    with time_limit(setup.timeout):
        vectors = ngspice.run(text, round(affordable) if math.isfinite(affordable) else 0)
    points = vectors.get("time", vectors.get("frequency", np.empty(0))).real
    WORK.count(len(points), ngspice.iterations(), setup.deck)
    if not len(points):
        raise SimulationError(ngspice.complaint())
    probes = _probes(setup, vectors)
    if "time" in vectors and np.any(np.abs(probes) > PHYSICAL_LIMIT):
        raise UnstableError
    if points[-1] < end * (1 - 1e-9) or ngspice.aborted() or not np.isfinite(probes).all():
        raise TooSlowError if WORK.is_used_up else SimulationError(f"it ended early: {ngspice.complaint()}")
    return SolverOutput(text, points, probes, vectors, setup.solver.level)


def _probes(setup: Setup, vectors: dict[str, NDArray]) -> NDArray:
    return np.array([vectors[probe_node(index)] for index in range(len(setup.probes))])
