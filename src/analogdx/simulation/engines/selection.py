"""Choosing the engine of a campaign, and then the engine and solver settings of each class."""

from collections import deque
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.progress import progress_bar
from analogdx.simulation.engines.base import Engine, Method, Pilots
from analogdx.simulation.engines.registry import AUTO, REFERENCE, engine_named, engine_names
from analogdx.simulation.nominal import Nominal, find_nominal, nominal_pilots
from analogdx.simulation.runs import Setup
from analogdx.simulation.shards import Shards, fingerprint
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

# A fault with a range has a pilot at each end of it, and one in the middle.
_PILOT_SEVERITIES = np.array([0.0, 1.0, 0.5])


@dataclass(frozen=True)
class EngineSelection:
    """The engine that a campaign runs on, and the response of the nominal circuit on it."""

    engine: str
    """The name of the engine."""
    reason: str
    """Why `auto` passed over the engines that it would have preferred. Empty if it passed over none."""
    nominal: Nominal

    def unchecked_methods(self, classes: int) -> list[Method]:
        """Return a method for each of so many classes without running pilots: that of the nominal circuit."""
        return [Method(self.engine, self.nominal.solver)] * classes


def choose_engine(testbench: Testbench, workers: Workers) -> EngineSelection:
    """Return the engine that the testbench's settings ask for, and run the nominal circuit on it.

    `auto` takes the first engine that supports the circuit, is faster than the reference, and agrees with the
    reference on the nominal circuit. If there is none, it takes the reference.
    """
    asked, setup = testbench.settings.engine, testbench.setup(HEALTHY)
    reasons: list[str] = []
    if asked == AUTO:
        others = (engine_named(name) for name in engine_names() if name != REFERENCE)
        for engine in (each for each in others if each.is_automatic):
            if not (reason := why_not_preferred(engine, setup)):
                nominal, reason = _confirmed_nominal(testbench, engine, workers)
                if nominal:
                    return EngineSelection(engine.name, "; ".join(reasons), nominal)
            reasons.append(reason)
    engine = engine_named(REFERENCE if asked == AUTO else asked)
    if reason := engine.why_unsupported(setup):
        raise AnalogdxError(f"the {engine.name} engine cannot run this: {reason}")
    return EngineSelection(engine.name, "; ".join(reasons), find_nominal(testbench, engine, workers))


def why_not_preferred(engine: Engine, setup: Setup) -> str:
    """Return why the reference should run this setup in place of the engine, or an empty string if it should not."""
    if reason := engine.why_unsupported(setup):
        return reason
    if engine.estimate_seconds(setup) > engine_named(REFERENCE).estimate_seconds(setup):
        return f"with {engine.describe_size(setup)} {REFERENCE} is the faster"
    return ""


def _confirmed_nominal(testbench: Testbench, engine: Engine, workers: Workers) -> tuple[Nominal | None, str]:
    """Return the engine's nominal response if the reference agrees with it, and otherwise None and the reason."""
    try:
        nominal = find_nominal(testbench, engine, workers)
        method = workers.call(engine.run_pilots, nominal_pilots(testbench, nominal))
    except SimulationError:
        return None, f"the {engine.name} engine's nominal response could not be confirmed"
    if method.misses_error_bound:
        distance = f"{method.error:.2g} times the noise from {REFERENCE}"
        return None, f"on the nominal circuit the {engine.name} engine is {distance}"
    return nominal, ""


def choose_methods(
    testbench: Testbench, choice: EngineSelection, workers: Workers, seed: int, description: str, shards: Shards | None
) -> list[Method]:
    """Run the pilots of each class, and return how each class is to be simulated.

    Every class is decided on its own, so that adding a fault changes no other class's samples. `description` labels
    the progress bar. With `shards`, each result is stored, and those of an earlier call are used again.
    """
    engine, nominal = engine_named(choice.engine), choice.nominal
    methods = choice.unchecked_methods(len(testbench.faults))
    # Whoever names an engine that has nothing to tune has chosen to do without the check.
    if testbench.measurement.keeps_solver_points or not (engine.tunes_solver or testbench.settings.engine == AUTO):
        return methods
    tasks = {}
    for index, fault in enumerate(testbench.faults):
        setup = replace(testbench.setup(fault, nominal.noise), solver=nominal.solver)
        count = 3 if fault.has_range else 2
        draws = testbench.draw(fault, count, seed, "pilot", _PILOT_SEVERITIES[:count])
        pilots = Pilots(setup, draws, testbench.population.jitter, nominal.limits)
        key = fingerprint(setup, draws, engine.name, pilots.jitter, pilots.limits)
        if shards and (stored := shards.noted(key)):
            methods[index] = Method.from_dict(stored)
        else:
            tasks[partial(_try_pilots, engine, pilots)] = index, key
    with progress_bar(len(methods), description, "class", initial=len(methods) - len(tasks)) as bar:
        for task, result in workers.as_completed(deque(tasks)):
            index, key = tasks[task]
            if not isinstance(result, SimulationError):
                methods[index] = result
            if shards:
                shards.note(key, asdict(methods[index]))
            bar.update()
    return methods


def _try_pilots(engine: Engine, pilots: Pilots) -> Method:
    """Return the engine's method for a class, or the reference's if the engine's error is too large."""
    method = engine.run_pilots(pilots)
    if method.misses_error_bound and not method.is_reference:
        return engine_named(REFERENCE).run_pilots(pilots)
    return method
