"""The interpreter that runs a program's instructions in all lanes, and the analyses that need no time steps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear import lanes as v
from analogdx.simulation.engines.nonlinear.lanes import WIDTH, compiled, entry_point, load, store
from analogdx.simulation.engines.nonlinear.program import Program
from analogdx.simulation.engines.nonlinear.tape import Operation
from analogdx.simulation.engines.nonlinear.workspace import aligned_lanes


@compiled
def execute(instructions: NDArray[np.int32], registers: NDArray[np.float64]) -> None:
    """Carry out a stage's instructions on registers × lanes."""
    for index in range(len(instructions)):
        operation = instructions[index, 0]
        a, b = load(registers, instructions[index, 2]), load(registers, instructions[index, 3])
        if operation == Operation.MULTIPLY:
            result = a * b
        elif operation == Operation.MULTIPLY_SUBTRACT:
            result = v.multiply_add(a * -1.0, b, load(registers, instructions[index, 4]))
        elif operation == Operation.MULTIPLY_ADD:
            result = v.multiply_add(a, b, load(registers, instructions[index, 4]))
        elif operation == Operation.SUBTRACT:
            result = a - b
        elif operation == Operation.ADD:
            result = a + b
        elif operation == Operation.SELECT:
            result = v.select(a, b, load(registers, instructions[index, 4]))
        elif operation == Operation.DIVIDE:
            result = a / b
        elif operation == Operation.EXP:
            result = v.exp(a)
        elif operation == Operation.LOG:
            result = v.log(a)
        elif operation == Operation.SQRT:
            result = v.sqrt(a)
        elif operation == Operation.SIN:
            result = v.sin(a)
        else:
            result = a
        store(registers, instructions[index, 1], result)


def new_registers(program: Program) -> NDArray[np.float64]:
    """Return registers × lanes, with the program's constants in place."""
    registers = aligned_lanes(program.constants.shape)
    registers[:] = program.constants[:, None]
    return registers


@dataclass(frozen=True)
class Linearisation:
    """The circuit about one state of each board. The first axis of each array is the board."""

    initial_charges: NDArray[np.float64]
    capacitances: NDArray[np.float64]
    retention: NDArray[np.float64]
    """Storages × storages: where a unit added to the first is after one backward Euler step."""
    phasors: NDArray[np.complex128]
    """Frequencies × probes × 2, for the response and its error."""


def linearise(
    program: Program, given: NDArray, steps: NDArray, frequencies: NDArray[np.float64] | None = None
) -> Linearisation:
    """Linearise each board. A row of `given` has its parameters, its unknowns, the sources' levels and the time.

    `steps` holds the length of each board's Euler step, and `frequencies` are in hertz.
    """
    count, storages = len(given), len(program.charges)
    angular = np.zeros(0) if frequencies is None else 2 * np.pi * frequencies
    inputs = np.concatenate([program.parameters, program.unknowns, program.levels, program.step_inputs[[0, 2]]])
    outputs = np.zeros((count, storages + 2, storages))
    phasors = np.zeros((count, len(angular), len(program.phasors)))
    _linearise(program, new_registers(program), inputs, np.column_stack([given, 1 / steps]), angular, outputs, phasors)
    by_probe = phasors.view(complex).reshape(count, len(angular), len(program.phasors) // 4, 2)
    return Linearisation(outputs[:, -2], np.abs(outputs[:, -1]), outputs[:, :-2], by_probe)


@compiled
def _read(registers: NDArray, port: NDArray, results: NDArray, first: int, place: int) -> None:
    """Copy a port's registers to one `place` in the results of the boards from `first` on."""
    for lane in range(min(WIDTH, len(results) - first)):
        for column, register in enumerate(port):
            results[first + lane, place, column] = registers[register, lane]


@entry_point
def _linearise(
    program: Program,
    registers: NDArray,
    inputs: NDArray,
    given: NDArray,
    angular: NDArray,
    outputs: NDArray,
    phasors: NDArray,
) -> None:
    storages = len(program.charges)
    store(registers, program.step_inputs[1], v.spread(1.0))
    for first in range(0, len(given), WIDTH):
        for lane in range(min(WIDTH, len(given) - first)):
            for column, register in enumerate(inputs):
                registers[register, lane] = given[first + lane, column]
        for row, register in enumerate(program.previous):
            store(registers, register, load(registers, program.unknowns[row]))
        execute(program.for_board, registers)
        execute(program.for_iteration, registers)
        _read(registers, program.initial_charges, outputs, first, storages)
        _read(registers, program.capacitances, outputs, first, storages + 1)
        for storage, register in enumerate(program.history_changes):
            store(registers, register, 0.0 - load(registers, program.step_inputs[2]))
            execute(program.for_sensitivity, registers)
            _read(registers, program.charge_changes, outputs, first, storage)
            store(registers, register, v.spread(0.0))
        for index, frequency in enumerate(angular):
            store(registers, program.frequency[0], v.spread(frequency))
            execute(program.for_frequency, registers)
            _read(registers, program.phasors, phasors, first, index)
