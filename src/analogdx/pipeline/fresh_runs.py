"""A simulator for the stages that draw many more boards than the campaign has."""

from collections.abc import Sequence
from pathlib import Path

from analogdx.config.circuit import CircuitFile
from analogdx.dataset import Dataset
from analogdx.measurement.adc import Channel
from analogdx.simulation.engines.selection import Method, choose_engine, choose_methods
from analogdx.simulation.recording import channels_of
from analogdx.simulation.simulator import Simulator
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers
from analogdx.testability.candidates import check_testability

# With fewer seconds than this, checking every class of a linear circuit against ngspice would take most of them.
_BUDGET_FOR_CHECKS = 10


def fresh_simulator(
    settings: CircuitFile, bench: Sequence[Path], budget: float, seed: int, cores: int | None
) -> tuple[Simulator, list[Channel] | None]:
    """On the linear engine wherever ngspice confirms it. A `bench` data set saves the pilots and gives the channels."""
    workers, dataset = Workers(cores), Dataset.load(bench[0]) if bench else None
    engine = "linear" if settings.engine == "linear" else "auto"
    testbench = Testbench.build(settings.model_copy(update={"engine": engine}), workers)
    check_testability(testbench, settings.testability, workers)
    choice = choose_engine(testbench, workers)
    if dataset and dataset.meta["engine"]["name"] == choice.engine:
        methods = [Method.from_dict(fault["method"]) for fault in dataset.meta["faults"]]
    elif choice.engine == "linear" and budget < _BUDGET_FOR_CHECKS:
        methods = [Method("linear", choice.nominal.solver)] * len(testbench.faults)
    else:
        methods = choose_methods(testbench, choice, workers, seed, "pilots", None)
    return Simulator(testbench, choice, methods, workers, seed), channels_of(dataset) if dataset else None
