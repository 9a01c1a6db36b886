"""The stage that simulates one job's share of a campaign, so that a cluster can divide the work."""

from pathlib import Path

from analogdx.config.circuit import load_circuit
from analogdx.errors import located
from analogdx.files import write_json
from analogdx.measurement.measurements import Protocol
from analogdx.simulation.campaign import run_ahead
from analogdx.simulation.shards import Shards
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers


def simulate_shard(
    circuit: Path, for_dataset: Path, receipt: Path, shard: str, protocol: Protocol, runs: int, seed: int, cores: int
) -> None:
    """Simulate some classes, and leave their runs where `simulate` resumes the data set `for_dataset` from.

    The `shard` 2-of-8 takes every eighth class from the second on, since neighbouring classes cost about the same.
    Their labels are written to `receipt`.
    """
    number, count = map(int, shard.split("-of-"))
    settings, workers = load_circuit(circuit, runs=runs), Workers(cores)
    with located(circuit):
        testbench = Testbench.build(settings, workers)
        shards = Shards(for_dataset, least_seconds=0)
        labels = run_ahead(testbench, workers, protocol, seed, slice(number - 1, None, count), shards)
    write_json(labels, receipt)
