"""The stage that simulates a circuit's campaign and returns it as a data set."""

from pathlib import Path

from analogdx.config.arguments import check_arguments
from analogdx.config.circuit import load_circuit
from analogdx.config.circuit_source import CircuitLike, CircuitSource
from analogdx.dataset import Dataset
from analogdx.errors import located
from analogdx.ownership import check_output
from analogdx.pipeline.paths import with_paths
from analogdx.progress import step
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.shards import Shards
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers


@with_paths
def simulate(
    circuit: CircuitLike,
    dataset: Path | None = None,
    protocol: str = "bench",
    runs: int | None = None,
    seed: int = 0,
    cores: int | None = None,
    engine: str | None = None,
) -> Dataset:
    """Simulate every class of the circuit, and return the data set. `runs` and `engine` replace the circuit's own.

    Without `dataset`, nothing is written. With it, the data set is stored at that path, and a call resumes where an
    interrupted one stopped.
    """
    source, given = CircuitSource.of(circuit), check_arguments(protocol=protocol, seed=seed, cores=cores)
    if dataset:
        check_output(dataset, [source.path], is_same_kind=Dataset.is_simulated_in)
    settings, workers = load_circuit(source, runs=runs, engine=engine), Workers(given.cores)
    shards = Shards(dataset) if dataset else None
    with step("making the data set"):
        with located(source):
            testbench = Testbench.build(settings, workers)
            result = run_campaign(testbench, workers, given.protocol, given.seed, shards=shards)
        if dataset and shards:
            result.save(dataset)
            shards.discard()
    return result
