"""The stage that finds what a circuit's test can tell apart, how well, and how to improve it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from analogdx.config.circuit import load_circuit
from analogdx.config.circuit_source import CircuitLike, CircuitSource
from analogdx.errors import located
from analogdx.ownership import check_output
from analogdx.pipeline.fresh_runs import budget_of, fresh_simulator, shared_sample
from analogdx.pipeline.paths import with_paths
from analogdx.processes import one_blas_thread
from analogdx.progress import step
from analogdx.testability.assessment import assess
from analogdx.testability.results import Assessment, Section


@with_paths
def testability(
    circuit: CircuitLike,
    assessment: Path | None = None,
    bench: Sequence[Path] = (),
    budget: float | None = None,
    runs: int | None = None,
    seed: int = 0,
    cores: int | None = None,
    cache: Path | None = None,
    updates_cache: bool = False,
    show: Callable[[Section, Assessment], None] | None = None,
    with_isolation: bool = True,
) -> Assessment:
    """Return the assessment of the circuit's test, and write it to `assessment` as JSON if that is given.

    With the circuit's `bench` data set, the instrument has exactly that campaign's ranges. Runs that are in the file
    `cache` are not simulated again, and `updates_cache` adds the new ones to it. `show` is called with each
    section as soon as it is known. The workflow does without the isolation figures where it has a model to give them.
    """
    source = CircuitSource.of(circuit)
    if assessment:
        check_output(assessment, [source.path, *bench], suffix=".json")
    settings = load_circuit(source, runs=runs).within(budget)
    with step("analysing the test"), shared_sample(cache, updates_cache, [source.path, assessment]) as sample:
        with located(source), one_blas_thread():
            simulator, channels = fresh_simulator(settings, bench, budget_of(settings.testability), seed, cores, sample)
            troubleshooting = settings.troubleshooting if with_isolation else None
            found = assess(simulator, settings.testability, sample, channels, show, troubleshooting)
        if assessment:
            found.save(assessment)
    return found
