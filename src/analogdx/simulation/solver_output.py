"""One call of ngspice, judged by its data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.circuit.stimulus import with_each_waveform
from analogdx.errors import SimulationError
from analogdx.measurement.measurements import AcSweep, Analysis, Transient
from analogdx.simulation import ngspice
from analogdx.simulation.cost_model import METER
from analogdx.simulation.runs import PHYSICAL_LIMIT, Outcome, Setup, UnstableError
from analogdx.simulation.wiring import probe_node
from analogdx.simulation.workers import time_limit

_LEVEL_FOR_TIGHT_NEWTON, _FINEST_SAFER_LEVEL = 9, 6
_SAFER_OPTIONS = "method=gear itl1=1000 itl4=200 abstol=1e-7 rshunt=1e12"
# Coulombs for each farad at some 10 V, and ngspice's first step as a share of the one that it is given.
_CHARGE_ROUNDING, _FIRST_STEP_SHARE, _LARGEST_ABSTOL = 5e-15, 0.01, 1e-7
_STUCK = 10
# A period may be a million times the window. Past the first number of samples no affordable step resolves the window,
# so the truncation tolerance alone does, and the period takes the second number of steps.
_LONGEST_SAMPLED_PERIOD, _STEPS_PER_LONGER_PERIOD = 2000, 200


@dataclass(frozen=True)
class SolverOutput:
    text: str
    """The deck that gave it."""
    points: NDArray[np.float64]
    """The solver's own times or frequencies."""
    probes: NDArray
    vectors: dict[str, NDArray]
    level: int
    """The solver's. Settling may take a finer one than it was asked for."""
    lead: float = 0.0
    """The time at which the window's clock starts."""
    outcome: Outcome = Outcome.FINE

    @property
    def voltages(self) -> dict[str, NDArray]:
        """By node. ngspice wraps a name that begins with a digit, and marks currents and inner nodes with #."""
        nodes = (name for name in self.vectors if "#" not in name and name not in ("time", "frequency"))
        return {name[2:-1] if name.startswith("V(") else name: self.vectors[name] for name in nodes}

    def density(self, analysis: Analysis) -> float:
        """Solver points for each sample."""
        return float(len(self.points) * analysis.step / self.points[-1]) if isinstance(analysis, Transient) else 1.0

    def at(self, points: NDArray) -> NDArray:
        return np.array([np.interp(points, self.points, probe) for probe in self.probes])


def transient_text(setup: Setup, deck: Deck, stop: float, restart: bool = False, save_all: bool = False) -> str:
    """With `restart` it begins from the deck's initial conditions, and not from its operating point."""
    window, level = setup.analysis, min(setup.solver.level, _FINEST_SAFER_LEVEL if setup.solver.safer else 99)
    assert isinstance(window, Transient)
    start = " uic" * (restart or window.initial_conditions)
    if window.protocol == "paper":
        return _text(setup, deck, "", f".tran {window.step!r} {float(stop)!r}{start}", save_all)
    if any(waveform.is_stepped_over for waveform in setup.drive.waveforms):
        deck = with_each_waveform(deck, lambda waveform: waveform.spelt_out(stop))
    # A smaller largest step alone stalls at the error on the stimulus's edges. The truncation
    # tolerance refines those, and the first argument of .tran sets the first, unchecked, step.
    period = window.settle_period or 0.0
    pace = window.step if period <= _LONGEST_SAMPLED_PERIOD * window.step else period / _STEPS_PER_LONGER_PERIOD
    first, largest = float(window.step / 4**level), float(pace / 2 ** (level / 3))
    options, stated = {"trtol": 7 / 4**level}, " ".join(card for card in deck.cards if card.startswith(".options"))
    if level >= _LEVEL_FOR_TIGHT_NEWTON and "reltol" not in stated:
        options = {"trtol": 70 / 4**level, "reltol": 1e-4}  # the same step, which follows their product
    # In a tiny step, the rounding of a large capacitor's charge is a current that Newton's method never settles.
    rounding = _CHARGE_ROUNDING * setup.largest_capacitance / _FIRST_STEP_SHARE
    first = min(max(first, rounding / _LARGEST_ABSTOL), largest)
    if rounding / first > 1e-12 and "abstol" not in stated:
        options["abstol"] = min(rounding / first, _LARGEST_ABSTOL)
    analysis = f".tran {first!r} {float(stop)!r} 0 {largest!r}{start}"
    return _text(setup, deck, " ".join(f"{name}={value!r}" for name, value in options.items()), analysis, save_all)


def sweep_text(setup: Setup, deck: Deck, save_all: bool = False) -> str:
    sweep = setup.analysis
    assert isinstance(sweep, AcSweep)
    # A hair further, or rounding may cost ngspice the last point.
    stop = float(sweep.axis[-1]) * (1 + 1e-9)
    return _text(setup, deck, "", f".ac dec {sweep.points_per_decade} {sweep.start!r} {stop!r}", save_all)


def _text(setup: Setup, deck: Deck, options: str, analysis: str, save_all: bool) -> str:
    saved = "all" if save_all else " ".join(f"v({probe_node(index)})" for index in range(len(setup.probes)))
    options = f".options noinit {options} {_SAFER_OPTIONS * setup.solver.safer}".strip()
    return deck.with_cards(options, f".save {saved}", analysis).text()


def run_transient(setup: Setup, deck: Deck, stop: float, restart: bool = False, save_all: bool = False) -> SolverOutput:
    return solve(setup, transient_text(setup, deck, stop, restart, save_all), stop)


def solve(setup: Setup, text: str, end: float) -> SolverOutput:
    solver, most_points = setup.solver, 0
    if isinstance(setup.analysis, Transient) and solver.density and not solver.safer:
        most_points = round(_STUCK * solver.density * 4 ** (solver.level / 3) * end / setup.analysis.step) + 10_000
    with time_limit(setup.timeout):
        vectors = ngspice.run(text, most_points)
    points = vectors.get("time", vectors.get("frequency", np.empty(0))).real
    METER.count(len(points), setup.deck)
    if not len(points):
        raise SimulationError(ngspice.complaint())
    probes = np.array([vectors[probe_node(index)] for index in range(len(setup.probes))])
    if "time" in vectors and np.any(np.abs(probes) > PHYSICAL_LIMIT):
        raise UnstableError
    if points[-1] < end * (1 - 1e-9) or ngspice.aborted() or not np.isfinite(probes).all():
        raise SimulationError(f"it ended early: {ngspice.complaint()}")
    return SolverOutput(text, points, probes, vectors, solver.level)


def find_operating_point(setup: Setup) -> None:
    with time_limit(setup.timeout):
        vectors = ngspice.run(_text(setup, setup.deck, "", ".op", save_all=False))
    if not len(vectors.get(probe_node(0), ())):
        raise SimulationError(ngspice.complaint())
