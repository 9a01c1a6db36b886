"""Stage: the nominal circuit's parts, frequency responses and sensitivities."""

from pathlib import Path

import numpy as np
import pandas as pd

from analogdx.circuit.deck import PASSIVE_UNITS
from analogdx.circuit.stages import find_inverting_stages
from analogdx.config.circuit import load_circuit
from analogdx.errors import located
from analogdx.files import write_csv, write_json
from analogdx.simulation.responses import frequency_responses, sensitivities
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers


def describe(circuit: Path, parts: Path, frequency_response: Path, stages: Path, cores: int | None = None) -> None:
    with Workers(cores) as workers, located(circuit):
        testbench = Testbench.build(load_circuit(circuit), workers)
        nominal = testbench.nominal(workers)
        slopes = sensitivities(testbench, nominal, workers)
        frequencies, gains = frequency_responses(testbench, workers)

    population, probes = testbench.population, [probe.name for probe in testbench.probes]
    table = {
        "part": list(population.nominal),
        "nominal": list(population.nominal.values()),
        "unit": [PASSIVE_UNITS.get(testbench.deck.part(name).kind, "") for name in population.nominal],
        "tolerance": list(population.tolerances.values()),
        "sensitivity": np.sqrt(np.mean((slopes / nominal.noise) ** 2, axis=1)),
    }
    write_csv(pd.DataFrame(table), parts)

    labels = [fault.label for fault in testbench.faults]
    index = pd.MultiIndex.from_product([labels, probes, frequencies], names=["label", "probe", "frequency"])
    response = {"gain": np.abs(gains).ravel(), "phase_degrees": np.angle(gains, deg=True).ravel()}
    write_csv(pd.DataFrame(response, index).reset_index(), frequency_response)
    write_json(find_inverting_stages(testbench.netlist.statements, testbench.deck), stages)
