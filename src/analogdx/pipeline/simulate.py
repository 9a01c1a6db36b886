"""Stage: a circuit file becomes a data set."""

from pathlib import Path

from analogdx.config.circuit import load_circuit
from analogdx.dataset import Dataset
from analogdx.errors import located
from analogdx.measurement.analyses import Protocol
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers


def simulate(
    circuit: Path,
    dataset: Path,
    protocol: Protocol = "bench",
    runs: int | None = None,
    seed: int = 0,
    cores: int | None = None,
) -> Dataset:
    settings = load_circuit(circuit, runs)
    with Workers(cores) as workers, located(circuit):
        result = run_campaign(Testbench.build(settings, workers), workers, protocol, seed)
    result.save(dataset)
    return result
