"""Choosing the engine of a campaign."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.simulation.engines.base import Engine
from analogdx.simulation.engines.check import Check, Finding
from analogdx.simulation.engines.registry import AUTO, REFERENCE, engine_named, engine_names
from analogdx.simulation.nominal import Nominal, find_nominal
from analogdx.simulation.runs import Setup
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

# An engine gives way to a later one only if its runs take so many seconds, and that one is so many times as fast.
_SLOW_RUN, _CLEARLY_FASTER = 2e-3, 1.5


@dataclass(frozen=True)
class EngineSelection:
    """The engine that a campaign runs on, and the response of the nominal circuit on it."""

    engine: str
    """The name of the engine."""
    reason: str
    """Why `auto` passed over the engines that it would have preferred. Empty if it passed over none."""
    nominal: Nominal


def choose_engine(testbench: Testbench, workers: Workers) -> EngineSelection:
    """Return what `first_choice` does, unless that is `auto`'s and ngspice contradicts it on the nominal circuit."""
    choice = first_choice(testbench, workers)
    if testbench.settings.engine == AUTO and choice.engine != REFERENCE:
        finding = Check(testbench, engine_named(choice.engine), choice.nominal, 0).of_nominal(workers)
        if finding.is_miss:
            return overruled(choice, finding, testbench, workers)
    return choice


def first_choice(testbench: Testbench, workers: Workers, allowance: float = math.inf) -> EngineSelection:
    """Return the engine that the settings ask for, and run the nominal circuit on it within `allowance` seconds.

    `auto` takes the first engine that supports the circuit, is faster than the reference, is not far slower than a
    later engine, and gives a nominal response. If there is none, it takes the reference. Nothing is checked here.
    """
    asked, setup = testbench.settings.engine, testbench.setup(HEALTHY)
    reasons: list[str] = []
    for name in engine_names() if asked == AUTO else ():
        if name != REFERENCE:
            engine = engine_named(name)
            if not (reason := why_not_preferred(engine, setup) or _why_outdone(engine, setup, testbench.runs)):
                with suppress(SimulationError):
                    nominal = find_nominal(testbench, engine, workers, allowance)
                    return EngineSelection(name, "; ".join(dict.fromkeys(reasons)), nominal)
            reason = re.sub(r"^it\b", f"the {name} engine", reason)
            reasons.append(reason or f"the {name} engine's nominal response could not be confirmed")
    engine = engine_named(REFERENCE if asked == AUTO else asked)
    if reason := engine.why_unsupported(setup):
        raise AnalogdxError(f"the {engine.name} engine cannot run this: {reason}")
    nominal = find_nominal(testbench, engine, workers, allowance)
    return EngineSelection(engine.name, "; ".join(dict.fromkeys(reasons)), nominal)


def overruled(
    choice: EngineSelection, miss: Finding, testbench: Testbench, workers: Workers, allowance: float = math.inf
) -> EngineSelection:
    """Return the reference in place of a choice that the check has rejected. `miss` is the finding that says why."""
    where = f"the class '{miss.label}'" if miss.label else "the nominal circuit"
    reason = f"on {where} the {choice.engine} engine is {miss.difference:.2g} times the noise from {REFERENCE}"
    nominal = find_nominal(testbench, engine_named(REFERENCE), workers, allowance)
    return EngineSelection(REFERENCE, "; ".join(filter(None, [choice.reason, reason])), nominal)


def why_not_preferred(engine: Engine, setup: Setup) -> str:
    """Return why the engine should not run this setup, or an empty string if it should."""
    if reason := engine.why_unsupported(setup):
        return reason
    if engine.estimate_seconds(setup) > engine_named(REFERENCE).estimate_seconds(setup):
        return f"with {engine.describe_size(setup)} the {engine.name} engine is slower than {REFERENCE}"
    return ""


def _why_outdone(engine: Engine, setup: Setup, runs: int) -> str:
    """Return which later engine would make a class of so many runs much sooner, or an empty string if none would."""

    def seconds(each: Engine) -> float:
        return each.seconds_to_start(setup) + runs * each.estimate_seconds(setup)

    names = engine_names()
    later = names[names.index(engine.name) + 1 :] if engine.estimate_seconds(setup) > _SLOW_RUN else []
    for other in map(engine_named, later):
        if _CLEARLY_FASTER * seconds(other) < seconds(engine) and not other.why_unsupported(setup):
            return f"with {engine.describe_size(setup)} the {engine.name} engine is slower than the {other.name} one"
    return ""
