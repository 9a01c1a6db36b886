"""The healthy boards of a fault dictionary, whose devices also differ from their models as real ones do."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.devices import device_settings
from analogdx.circuit.draws import Population
from analogdx.circuit.faults.fault import HEALTHY
from analogdx.circuit.parameters import DeviceParameter
from analogdx.circuit.selection import board_parts
from analogdx.circuit.tolerances import Variation
from analogdx.seeds import draw_ids
from analogdx.simulation.testbench import Testbench
from analogdx.troubleshooting.design import BOARDS

HEALTHY_BOARDS = 10 * BOARDS
"""So many healthy boards give the limits of each reading."""
# A saturation current may be off by this factor, which is about 20 mV, and a breakdown voltage by this share.
_SATURATION_FACTOR, _BREAKDOWN_SHARE = 2.0, 0.05
# Two devices of one type may differ in saturation current by this share.
_MISMATCH = 0.1


def healthy_variations(testbench: Testbench) -> dict[str, Variation]:
    """Return what varies among healthy boards: all that the circuit file states, and the devices' junction voltages."""
    stated = {name: each for name, each in testbench.population.variations.items() if each.low != each.high}
    return {each.parameter.name: each for each in _device_variations(testbench)} | stated


def _device_variations(testbench: Testbench) -> Iterator[Variation]:
    for part in (each for each in board_parts(testbench.deck) if each.kind in "dq"):
        settings, model = device_settings(testbench.deck, part), part.rest.partition(" ")[0]
        if amperes := settings.get("is", ("", 0.0))[1]:
            parameter = DeviceParameter(f"{part.name}.is", amperes, "", part.key, "is")
            ends = amperes / _SATURATION_FACTOR, amperes * _SATURATION_FACTOR
            yield Variation(parameter, *ends, "log", f"{model} model", _MISMATCH)
        if part.kind == "d" and (volts := settings.get("bv", ("", 0.0))[1]):
            yield Variation.around(DeviceParameter(f"{part.name}.bv", volts, "", part.key, "bv"), _BREAKDOWN_SHARE)


def draw_boards(variations: dict[str, Variation], seed: int) -> NDArray[np.float64]:
    """Return the values of the healthy boards, and last those of the nominal one, so that its number is −1.

    The boards that all faults share are a Latin hypercube, so that even these few span each parameter's range evenly.
    Matched parts stay as they were drawn.
    """
    population = Population(variations, 0.0)
    values = population.draw(HEALTHY, draw_ids(HEALTHY_BOARDS, seed, "fault dictionary")).values
    quantiles = np.quantile(values, (np.arange(BOARDS) + 0.5) / BOARDS, axis=0)
    strata = np.take_along_axis(quantiles, values[:BOARDS].argsort(axis=0).argsort(axis=0), axis=0)
    values[:BOARDS] = np.where([bool(each.group) for each in variations.values()], values[:BOARDS], strata)
    return np.vstack([values, list(population.nominal.values())])
