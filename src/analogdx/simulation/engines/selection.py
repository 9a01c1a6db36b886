"""Which engine runs each class of a campaign, and how."""

from collections import deque
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.circuit.faults.fault import HEALTHY
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.measurement.measurements import AcSweep, Transient
from analogdx.progress import progress_bar
from analogdx.simulation.engines.linear.costs import why_not_linear
from analogdx.simulation.engines.ngspice import engine as ngspice_engine
from analogdx.simulation.engines.ngspice.convergence import ERROR_SHARE_OF_NOISE, converge
from analogdx.simulation.engines.ngspice.steady_state import find_slow_parts
from analogdx.simulation.nominal import Nominal, find_nominal
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Engine, Setup, Solver
from analogdx.simulation.shards import Shards, fingerprint
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

EngineName = Literal["ngspice", "linear"]
# A fault with a range has a pilot at each end of it, and one between.
_PILOT_SEVERITIES = np.array([0.0, 1.0, 0.5])
_CHECK_LEVELS = (3, 6, 8, 10, 12)
# A response far above the nominal one is checked to this share of its own peak.
_CHECK_SHARE_OF_PEAK = 1e-3


@dataclass(frozen=True)
class Method:
    """How one class is simulated."""

    engine: EngineName
    solver: Solver
    error: float | None = None
    """The largest error of its pilots as a share of the noise, against ngspice at a finer step."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Method":
        solver = Solver(**stored["solver"] | {"slow_parts": tuple(stored["solver"]["slow_parts"])})
        return cls(stored["engine"], solver, stored["error"])


@dataclass(frozen=True)
class EngineSelection:
    engine: EngineName
    reason: str
    """Why it is not the linear engine, where `auto` was asked for."""
    nominal: Nominal


def engine_named(name: EngineName) -> Engine:
    if name == "ngspice":
        return ngspice_engine.NGSPICE
    from analogdx.simulation.engines.linear.engine import LINEAR  # numba takes half a second to load

    return LINEAR


def choose_engine(testbench: Testbench, workers: Workers) -> EngineSelection:
    asked, setup, reason = testbench.settings.engine, testbench.setup(HEALTHY), ""
    if asked != "ngspice" and (reason := why_not_linear(setup, must_be_faster=asked == "auto")):
        if asked == "linear":
            raise AnalogdxError(f"the linear engine cannot run this: {reason}")
    elif asked != "ngspice":
        from analogdx.simulation.engines.linear.engine import warm_up

        draw = testbench.population.typical(HEALTHY)
        warm_up(setup, draw)
        try:
            nominal = find_nominal(testbench, engine_named("linear"), workers)
            if asked == "linear":
                return EngineSelection("linear", "", nominal)
            error = workers.call(_check_linear, replace(setup, noise=nominal.noise), draw, nominal.limits)
            if error is None or error <= ERROR_SHARE_OF_NOISE:
                return EngineSelection("linear", "", nominal)
            reason = f"on the nominal circuit the linear engine is {error:.2g} times the noise from ngspice"
        except SimulationError:
            if asked == "linear":
                raise
            reason = "the linear engine's nominal response could not be confirmed"
    return EngineSelection("ngspice", reason, find_nominal(testbench, ngspice_engine.NGSPICE, workers))


def choose_methods(
    testbench: Testbench, choice: EngineSelection, workers: Workers, seed: int, description: str, shards: Shards | None
) -> list[Method]:
    """Class by class, so that adding a fault changes no other class's samples."""
    analysis, nominal = testbench.analysis, choice.nominal
    methods = [Method(choice.engine, nominal.solver)] * len(testbench.faults)
    if isinstance(analysis, Transient) and analysis.protocol == "paper":
        return [Method("ngspice", Solver())] * len(methods)
    if testbench.settings.engine == "linear":
        return methods
    tasks = {}
    for index, fault in enumerate(testbench.faults):
        setup = replace(testbench.setup(fault, nominal.noise), solver=nominal.solver)
        count = 3 if fault.has_range else 2
        pilots = testbench.draw(fault, count, seed, "pilot", _PILOT_SEVERITIES[:count])
        details = (choice.engine, testbench.population.jitter, nominal.limits)
        key = fingerprint(setup, pilots, *details)
        if shards and (stored := shards.noted(key)):
            methods[index] = Method.from_dict(stored)
        else:
            tasks[partial(_try_pilots, setup, pilots, *details)] = index, key
    with progress_bar(len(methods), description, "class", initial=len(methods) - len(tasks)) as bar:
        for task, method in workers.as_completed(deque(tasks)):
            index, key = tasks[task]
            methods[index] = method if isinstance(method, Method) else methods[index]
            if shards:
                shards.note(key, asdict(methods[index]))
            bar.update()
    return methods


def _try_pilots(setup: Setup, pilots: Draws, engine: EngineName, jitter: float, limits: NDArray) -> Method:
    if engine == "linear":
        error = _check_linear(setup, pilots, limits)
        if error is None or error <= ERROR_SHARE_OF_NOISE:
            return Method("linear", Solver(), error)
    found = converge(setup, pilots, jitter, limits)
    return Method("ngspice", found.solver, found.error)


def _check_linear(setup: Setup, pilots: Draws, limits: NDArray) -> float | None:
    """How near ngspice comes as its step shrinks, as a share of the noise. None if no pilot is stable in both."""
    from analogdx.simulation.engines.linear.engine import respond

    errors = []
    for row in range(len(pilots)):
        [exact], [is_stable] = respond(setup, pilots.take([row]))
        if is_stable:
            with suppress(SimulationError):
                errors.append(_nearest_approach(setup, pilots, row, exact, limits))
        # The engine has no step to tune, so the last pilot only stands in for one that is unstable.
        if len(errors) >= max(len(pilots) - 1, 1):
            break
    return max(errors, default=None)


def _nearest_approach(setup: Setup, pilots: Draws, row: int, exact: NDArray, limits: NDArray) -> float:
    deck, delay, slow_parts = deck_of(setup, pilots, row), float(pilots.delays[row]), setup.solver.slow_parts
    if isinstance(setup.analysis, Transient) and setup.analysis.settle_period:
        slow_parts = find_slow_parts(setup, deck)
    peaks = np.abs(exact).max(axis=1, keepdims=True)
    off_screen = peaks > np.abs(limits).max(axis=1, keepdims=True)
    scale = np.maximum(setup.noise_column, off_screen * peaks * _CHECK_SHARE_OF_PEAK / ERROR_SHARE_OF_NOISE)
    nearest, density = np.inf, 0.0
    for level in _CHECK_LEVELS:
        trial = replace(setup, solver=Solver(level, slow_parts, density))
        try:
            trace = ngspice_engine.respond(trial, deck, abs(delay))
        except SimulationError:
            if density:
                break
            raise
        density = density or trace.density(setup.analysis)
        found = ngspice_engine.sample(trial, trace, delay)
        nearest = min(nearest, float((np.abs(found - exact) / scale).max()))
        if nearest <= ERROR_SHARE_OF_NOISE or isinstance(setup.analysis, AcSweep):
            break
    return nearest
