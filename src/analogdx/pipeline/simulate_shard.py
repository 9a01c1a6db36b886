"""Stage: one job's share of a campaign, left where `simulate` resumes from."""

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
    """Shard `2-of-8` takes every eighth class from the second on, since neighbours cost about the same."""
    number, count = map(int, shard.split("-of-"))
    settings, workers = load_circuit(circuit, runs=runs), Workers(cores)
    with located(circuit):
        testbench = Testbench.build(settings, workers)
        labels = run_ahead(testbench, workers, protocol, seed, slice(number - 1, None, count), Shards(for_dataset))
    write_json(labels, receipt)
