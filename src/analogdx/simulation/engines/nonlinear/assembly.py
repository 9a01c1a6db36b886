"""Turning a tape into lists of instructions: dead code is dropped, products are fused, and registers are allocated.

The instructions are ordered by their depth in the graph, so that neighbours do not wait for each other's results. That
nearly doubles the speed of the interpreter.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear.lanes import entry_point
from analogdx.simulation.engines.nonlinear.tape import Operation, Signal, Stage, Tape, Value

# The columns of a tape's table.
_OPERATION, _STAGE, _OPERANDS = 0, 1, 2


@dataclass(frozen=True)
class Assembly:
    """The instructions of a tape, and the registers that they work on."""

    stages: list[NDArray[np.int32]]
    """For each `Stage`, rows of an operation, the register of its result and those of three operands."""
    constants: NDArray[np.float64]
    """The first content of every register."""
    ports: dict[str, NDArray[np.int32]]
    """The registers of the values that were asked for."""


def assemble(tape: Tape, ports: Mapping[str, Sequence[Value]], remembered: Mapping[Signal, Value]) -> Assembly:
    """Return the instructions that compute the values of `ports`, each of which keeps a register of its own.

    Each iteration ends by copying the values of `remembered` to the inputs that key them.
    """
    named = {name: [tape.number(each) for each in port] for name, port in ports.items()}
    copies = np.array([(to.number, tape.number(each)) for to, each in remembered.items()], np.intp).reshape(-1, 2)
    table = tape.table
    uses, depths = np.zeros((2, len(table)), np.int64)
    is_kept = np.zeros(len(table), bool)
    is_kept[[0, *copies.flat, *(number for port in named.values() for number in port)]] = True
    _simplify(table, is_kept, uses, depths)

    steps = np.flatnonzero(((uses > 0) | is_kept) & (table[:, _OPERATION] != Operation.INPUT))
    steps = steps[np.lexsort((table[steps, _OPERATION], depths[steps], table[steps, _STAGE]))]
    registers = np.where(is_kept, np.cumsum(is_kept) - 1, -1)
    _allocate(table, steps, is_kept, uses, registers, np.empty(len(table), np.int64))

    rows = np.column_stack([table[steps, _OPERATION], registers[steps], registers[table[steps, _OPERANDS:]]])
    stages = [rows[table[steps, _STAGE] == stage] for stage in Stage]
    copying = np.zeros((len(copies), 5), int)
    copying[:, 0], copying[:, 1:3] = Operation.COPY, registers[copies]
    stages[Stage.ITERATION] = np.vstack([stages[Stage.ITERATION], copying])
    constants = np.zeros(registers.max() + 2)  # the last takes the constants that nothing uses
    constants[registers[list(tape.constants.values())]] = list(tape.constants)
    numbers = {name: registers[port].astype(np.int32) for name, port in named.items()}
    return Assembly([np.ascontiguousarray(each, np.int32) for each in stages], constants, numbers)


@entry_point
def _simplify(table: NDArray, is_kept: NDArray, uses: NDArray, depths: NDArray) -> None:
    """Count the uses of each node, join each product to the one sum that uses it, and find each node's depth.

    An input, and a result that a later stage needs, is marked to be kept.
    """
    for node in range(len(table) - 1, -1, -1):
        if uses[node] or is_kept[node]:
            for column in range(_OPERANDS, 5):
                operand = table[node, column]
                uses[operand] += 1
                if table[operand, _OPERATION] == Operation.INPUT or table[operand, _STAGE] < table[node, _STAGE]:
                    is_kept[operand] = True
    for node in range(len(table)):
        operation = table[node, _OPERATION]
        if not (uses[node] or is_kept[node]) or operation == Operation.INPUT:
            continue
        for side in range(2 if operation == Operation.ADD else 1 if operation == Operation.SUBTRACT else 0):
            product, other = table[node, _OPERANDS + 1 - side], table[node, _OPERANDS + side]
            if table[product, _OPERATION] == Operation.MULTIPLY and uses[product] == 1 and not is_kept[product]:
                fused = Operation.MULTIPLY_ADD if operation == Operation.ADD else Operation.MULTIPLY_SUBTRACT
                table[node, _OPERATION], table[node, _OPERANDS + 2], uses[product] = fused, other, 0
                for column in (_OPERANDS, _OPERANDS + 1):
                    table[node, column] = table[product, column]
                break
        for column in range(_OPERANDS, 5):
            if table[table[node, column], _STAGE] == table[node, _STAGE]:
                depths[node] = max(depths[node], depths[table[node, column]] + 1)


@entry_point
def _allocate(
    table: NDArray, steps: NDArray, is_kept: NDArray, uses: NDArray, registers: NDArray, free: NDArray
) -> None:
    """Give a register to each step that has none, and use it again once its value is no longer needed."""
    count, free_count = 0, 0
    for kept in is_kept:
        count += kept
    for node in steps:
        for column in range(_OPERANDS, 5):
            operand = table[node, column]
            uses[operand] -= 1
            if not (uses[operand] or is_kept[operand]):
                free[free_count] = registers[operand]
                free_count += 1
        if is_kept[node]:
            continue
        if free_count:
            free_count -= 1
            registers[node] = free[free_count]
        else:
            registers[node] = count
            count += 1
