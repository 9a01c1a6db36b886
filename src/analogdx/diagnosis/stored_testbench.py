"""Rebuilding the testbench from the circuit that a model carries."""

from pathlib import Path

from pydantic import ValidationError

from analogdx.circuit.netlist.reader import read_portable
from analogdx.diagnosis.stored_circuit import TROUBLESHOOTING, StoredCircuit
from analogdx.errors import AnalogdxError, located
from analogdx.simulation.engines.base import Method
from analogdx.simulation.settings import CampaignSettings
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers


def rebuild_testbench(circuit: StoredCircuit, workers: Workers) -> tuple[Testbench, list[Method]]:
    """Return the stored circuit's testbench, and the method of each class. They pass every check that a file does."""
    keys = [key for key in circuit.settings if key != TROUBLESHOOTING]
    try:
        settings = CampaignSettings.model_validate({key: circuit.settings[key] for key in keys})
        with located("the circuit in this model"):
            methods = [Method.from_dict(each) for each in circuit.methods]
    except (ValidationError, KeyError, TypeError):
        raise AnalogdxError("the circuit in this model is damaged") from None
    with located("the circuit in this model"):
        testbench = Testbench.build(settings, workers, read_portable(circuit.netlist, Path(settings.netlist.name)))
        testbench.measurement.as_transient("a diagnoser reads captures in time")
    return testbench, methods
