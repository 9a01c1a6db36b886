"""Simulating healthy boards on which one part's value is moved on purpose."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.parameters import Parameter
from analogdx.simulation.recording import as_real
from analogdx.simulation.simulator import Simulator


def drifting_parts(faults: Sequence[Fault]) -> list[Parameter]:
    """Return the parameters whose value a listed fault moves."""
    changes = (change for fault in faults for change in fault.changes if change.moves_value)
    return list(dict.fromkeys(change.parameter for change in changes if change.parameter.nominal))


def simulate_moved(
    simulator: Simulator, boards: Draws, parts: Sequence[Parameter], moves: NDArray, description: str | None = None
) -> tuple[NDArray, NDArray[np.bool_]]:
    """Return each board's response with its entry of `parts` at exp(move) times nominal, and whether it has one."""
    values, columns = boards.values.copy(), {part: column for column, part in enumerate(boards.parameters)}
    values[np.arange(len(boards)), [columns[part] for part in parts]] = [part.nominal for part in parts] * np.exp(moves)
    runs, _ = simulator.run([(0, replace(boards, values=values))], description)
    return as_real(runs.waveforms), runs.measured
