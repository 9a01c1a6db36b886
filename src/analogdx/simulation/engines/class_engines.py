"""The engine of one class. It is the campaign's, unless the class's fault makes a linear circuit nonlinear."""

from analogdx.circuit.faults.fault import Fault
from analogdx.simulation.engines.base import Engine, Method
from analogdx.simulation.engines.registry import REFERENCE, engine_named, engine_names
from analogdx.simulation.runs import Solver
from analogdx.simulation.testbench import Testbench


def engine_of_class(engine: Engine, testbench: Testbench, fault: Fault) -> Engine:
    """Return the engine for a fault of a testbench whose healthy circuit runs on `engine`.

    If that cannot run the fault, it is the first later engine that can.
    """
    if all(change.is_linear for change in fault.changes):
        return engine
    names, setup = engine_names(), testbench.setup(fault)
    later = map(engine_named, names[names.index(engine.name) :])
    return next((each for each in later if not each.why_unsupported(setup)), engine_named(REFERENCE))


def untuned_methods(engine: Engine, testbench: Testbench, solver: Solver) -> list[Method]:
    """Return the method of each class, which is its engine with these solver settings."""
    return [Method(engine_of_class(engine, testbench, fault).name, solver) for fault in testbench.faults]
