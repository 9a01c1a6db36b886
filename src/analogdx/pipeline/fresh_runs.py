"""What the stages share that simulate many more boards than the campaign has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from analogdx.config.circuit import CircuitFile
from analogdx.dataset import Dataset
from analogdx.diagnosis.settings import DiagnoserSettings
from analogdx.errors import AnalogdxError
from analogdx.measurement.adc import Channel
from analogdx.ownership import check_output
from analogdx.simulation.board_sample import BoardSample
from analogdx.simulation.budget import Budget
from analogdx.simulation.first_runs import budgeted_simulator
from analogdx.simulation.recording import channels_of
from analogdx.simulation.simulator import Simulator
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers
from analogdx.testability.modifications import check_testability
from analogdx.testability.settings import TestabilitySettings


def budget_of(section: DiagnoserSettings | TestabilitySettings) -> Budget:
    """Return the budget of a stage's section of the circuit file. It is firm if the user has stated it."""
    return Budget(section.budget, is_firm="budget" in section.model_fields_set)


def fresh_simulator(
    settings: CircuitFile,
    bench: Sequence[Path],
    budget: Budget,
    seed: int,
    cores: int | None,
    sample: BoardSample | None = None,
) -> tuple[Simulator, list[Channel] | None]:
    """Return a simulator on the fastest sound engine, and the channels of the `bench` data set if one is given.

    That data set also saves running the pilots and the check again. The simulator charges all its work to the `budget`.
    The first runs of each class, from which it learns their costs, are kept in the stage's `sample`.
    """
    workers, dataset = Workers(cores), Dataset.load(bench[0]) if bench else None
    testbench = Testbench.build(settings, workers)
    check_testability(testbench, settings.testability, workers)
    simulator = budgeted_simulator(testbench, workers, seed, budget, sample or BoardSample(), dataset)
    return simulator, channels_of(dataset) if dataset else None


@contextmanager
def shared_sample(cache: Path | None, is_updated: bool, others: Sequence[Path | None] = ()) -> Iterator[BoardSample]:
    """Give the sample with the runs of the file `cache`. If it `is_updated`, write it back there with the new runs.

    `others` are the stage's other files, none of which `cache` may be.
    """
    if cache and is_updated:
        if cache.resolve() in (each.resolve() for each in others if each):
            raise AnalogdxError(f"{cache}: is given as the cache and as another file too")
        check_output(cache, is_same_kind=BoardSample.is_in)
    yield (sample := BoardSample(cache, will_be_saved=bool(cache and is_updated)))
    if cache and is_updated:
        sample.save(cache)
