"""Stage: a circuit file becomes a data set."""

from pathlib import Path

from analogdx.config.circuit import load_circuit
from analogdx.dataset import Dataset
from analogdx.errors import located
from analogdx.measurement.measurements import Protocol
from analogdx.ownership import check_output
from analogdx.pipeline.paths import with_paths
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.shards import Shards
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers


@with_paths
def simulate(
    circuit: Path,
    dataset: Path,
    protocol: Protocol = "bench",
    runs: int | None = None,
    seed: int = 0,
    cores: int | None = None,
    engine: str | None = None,
) -> Dataset:
    """Run the circuit file's campaign, store it at `dataset` and return it.

    A call resumes where an interrupted one with the same `dataset` stopped.
    """
    check_output(dataset, [circuit], is_same_kind=Dataset.is_simulated_in)
    settings, workers, shards = load_circuit(circuit, runs=runs, engine=engine), Workers(cores), Shards(dataset)
    with located(circuit):
        testbench = Testbench.build(settings, workers)
        result = run_campaign(testbench, workers, protocol, seed, shards=shards)
    result.save(dataset)
    shards.discard()
    return result
