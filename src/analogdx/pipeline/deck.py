"""The stage that writes the ngspice deck of one run of a data set."""

from pathlib import Path

from analogdx.config.circuit import load_circuit
from analogdx.config.circuit_source import CircuitLike, CircuitSource
from analogdx.errors import AnalogdxError, located
from analogdx.files import write_text
from analogdx.ownership import check_output
from analogdx.pipeline.inputs import DatasetLike, dataset_name, file_of, open_dataset
from analogdx.pipeline.paths import with_paths
from analogdx.simulation.replay import deck_of_run, run_of_row
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers


@with_paths
def deck(circuit: CircuitLike, dataset: DatasetLike, output: Path, number: int, label: str | None = None) -> None:
    """Write the ngspice deck of one run of a data set to `output`.

    `number` is a row of the data set. With a `label` it counts the runs of that class, the failed ones too.
    """
    data = open_dataset(dataset)
    if not data.is_simulated:
        raise AnalogdxError(f"{dataset_name(dataset)}: was not simulated by analogdx, so its runs have no decks")
    source = CircuitSource.of(circuit)
    settings, workers = load_circuit(source), Workers(1)
    with located(source):
        testbench = Testbench.build(settings, workers)
    check_output(output, [source.path, file_of(dataset), *testbench.netlist.files], is_same_kind=_is_deck)
    with located(dataset_name(dataset)):
        label, run = (label, number) if label else run_of_row(data, number)
        text = deck_of_run(testbench, data, label, run, workers)
    write_text(text, output)


def _is_deck(path: Path) -> bool:
    return b"\n.end" in path.read_bytes()
