"""How much processor time the nonlinear engine takes. It follows from counts and not from a clock, so budgets repeat.

Each price is for one board while all lanes are busy, on the machine of docs/performance.md with both cores at work.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.runs import Setup

if TYPE_CHECKING:
    from analogdx.simulation.engines.nonlinear.program import Program

_PER_PASS, _PER_INSTRUCTION, _PER_SENSITIVITY_INSTRUCTION, _PER_UNKNOWN = 4e-8, 1.6e-10, 2.3e-10, 9e-10
_PER_RUN, _PER_RESULT, _PER_SAMPLE, _PER_SAMPLED_VALUE = 5e-6, 6e-8, 4e-8, 4e-9
_PER_RETENTION, _PER_CUBED_STORAGE = 1e-8, 9e-10
_PER_CALL, _PER_RECORDED_INSTRUCTION = 2.5e-3, 5e-6
# Before a deck is recorded, each kind of part stands for so many instructions and storages.
_INSTRUCTIONS = {"q": 190, "d": 65, "j": 170, "m": 280, "a": 60, "b": 25, "s": 25, "w": 25}
_STORAGES = {"c": 1, "l": 1, "d": 1, "q": 2, "j": 2, "m": 4}
_OTHER_INSTRUCTIONS, _SENSITIVITY_INSTRUCTIONS_A_PART = 5, 4
# These are the usual passes at rest, from switch-on, for a settled circuit and for a free-running one.
_PASSES_AT_REST, _PASSES_FROM_SWITCH_ON, _PASSES_TO_SETTLE, _PASSES_TO_RUN_FREELY = 50, 400, 400, 3000


def _pass_seconds(instructions: int, for_sensitivities: NDArray | int, unknowns: int) -> NDArray[np.float64]:
    iterations = _PER_PASS + 2 * _PER_INSTRUCTION * instructions + _PER_UNKNOWN * unknowns
    return iterations + _PER_SENSITIVITY_INSTRUCTION * np.asarray(for_sensitivities)


def pass_seconds(program: "Program", sensitivities: NDArray) -> NDArray[np.float64]:
    """Return the cost of one pass for boards with so many sensitivities."""
    return _pass_seconds(
        len(program.for_iteration), sensitivities * len(program.for_sensitivity), len(program.unknowns)
    )


def results_seconds(program: "Program", sensitivities: NDArray, samples: int, probes: int) -> NDArray[np.float64]:
    """Return the cost of gathering and using the results of one run through the kernel."""
    each = _PER_RESULT * (len(program.unknowns) + len(program.charges)) + _PER_SAMPLED_VALUE * samples * probes
    return _PER_RUN + _PER_SAMPLE * samples + (2 + sensitivities) * each


def linearising_seconds(program: "Program", frequencies: int) -> float:
    """Return the cost of linearising a board, and of its response at so many frequencies."""
    storages = len(program.charges)
    instructions = len(program.for_iteration) + storages * len(program.for_sensitivity)
    return _PER_INSTRUCTION * (instructions + frequencies * len(program.for_frequency)) + _PER_RETENTION * storages**2


def stability_seconds(storages: int) -> float:
    """Return the cost of finding whether a linearised board is stable."""
    return _PER_RUN + _PER_CUBED_STORAGE * storages**3


def _instructions(setup: Setup) -> int:
    return sum(_INSTRUCTIONS.get(key[0], _OTHER_INSTRUCTIONS) for key in setup.deck.elements)


def seconds_to_start(setup: Setup) -> float:
    """Return about how long it takes to turn the setup's deck into a program, and to call that."""
    return _PER_CALL + _PER_RECORDED_INSTRUCTION * _instructions(setup)


def seconds_from_size(setup: Setup) -> float:
    """Return about how long a run takes, from the parts of its deck and its measurement alone."""
    measurement, kinds = setup.measurement, [key[0] for key in setup.deck.elements]
    passes, sensitivities = (_PASSES_FROM_SWITCH_ON, 1) if measurement.is_time_stepped else (_PASSES_AT_REST, 0)
    if measurement.is_settled:
        passes = _PASSES_TO_SETTLE if measurement.settle_period else _PASSES_TO_RUN_FREELY
        sensitivities += kinds.count("c") + kinds.count("l")
    passes += 4 * measurement.samples * measurement.is_small_signal
    for_sensitivities = sensitivities * _SENSITIVITY_INSTRUCTIONS_A_PART * len(kinds)
    stability = stability_seconds(sum(_STORAGES.get(kind, 0) for kind in kinds)) * (1 + measurement.is_settled)
    samples = measurement.samples * (_PER_SAMPLE + _PER_SAMPLED_VALUE * len(setup.probes) * (2 + sensitivities))
    return float(passes * _pass_seconds(_instructions(setup), for_sensitivities, len(kinds)) + stability + samples)
