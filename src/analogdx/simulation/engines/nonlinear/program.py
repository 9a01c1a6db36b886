"""Assembling a circuit's equations into the instructions and register numbers that the kernel runs.

One Newton iteration of an implicit step solves (G + a C) Δ = f + a q + h, and takes x − Δ for the new unknowns. The
kernel supplies the coefficient a and the history h, so that a q + h is its formula for dq/dt.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear.elements import CircuitEquations
from analogdx.simulation.engines.nonlinear.factorisation import Factorisation
from analogdx.simulation.engines.nonlinear.tape import Signal, Stage, Value, total

# This conductance to ground gives a voltage to a node that only capacitors reach.
_LEAK = 1e-15


class Program(NamedTuple):
    """The instructions of each `Stage`, and then the registers through which the kernel feeds and reads them."""

    for_board: NDArray[np.int32]
    for_iteration: NDArray[np.int32]
    for_sensitivity: NDArray[np.int32]
    constants: NDArray[np.float64]
    """The first content of every register."""
    parameters: NDArray[np.int32]
    step_inputs: NDArray[np.int32]
    """The time, whether this is a step's first iteration, the coefficient a, and a conductance to the last x."""
    levels: NDArray[np.int32]
    """The present level of each waveform that is made of straight lines."""
    unknowns: NDArray[np.int32]
    previous: NDArray[np.int32]
    histories: NDArray[np.int32]
    """h, for the rows of q that hold any charge."""
    updates: NDArray[np.int32]
    """Δ."""
    charges: NDArray[np.int32]
    """q at x − Δ."""
    limiting: int
    """This is above zero if any junction's voltage was limited."""
    history_changes: NDArray[np.int32]
    """A small change of h, from which the sensitivity stage computes the next two."""
    unknown_changes: NDArray[np.int32]
    charge_changes: NDArray[np.int32]
    exports: NDArray[np.int32]
    """The values that are saved at the end of a run, for `Layout` to unpack."""


@dataclass(frozen=True)
class Linearisation:
    """The equations about one state of each board. The first axis of each array is the board."""

    conductances: NDArray[np.float64]
    """G."""
    stored: NDArray[np.float64]
    """The value of each storage, which is one device's charge or flux."""
    gradients: NDArray[np.float64]
    """Storages × unknowns, of each storage's derivative."""


@dataclass(frozen=True)
class Layout:
    """What the rows and the exported values of a program stand for."""

    incidence: NDArray[np.float64]
    """Unknowns × storages of ±1, which adds the storages up to q."""
    charged_rows: NDArray[np.intp]
    conductance_places: NDArray[np.intp]
    gradient_places: NDArray[np.intp]

    def unpack(self, exports: NDArray) -> Linearisation:
        """Return the linearisation of each board from its exported values."""
        size, storages = self.incidence.shape
        entries, stored, slopes = np.split(exports, np.cumsum([len(self.conductance_places), storages]), axis=1)
        conductances, gradients = np.zeros((len(exports), size, size)), np.zeros((len(exports), storages, size))
        conductances[:, *self.conductance_places.T] = entries
        gradients[:, *self.gradient_places.T] = slopes
        return Linearisation(conductances, stored, gradients)


def assemble(equations: CircuitEquations) -> tuple[Program, Layout]:
    """Record a Newton iteration and a step of the sensitivities, and return them as a program."""
    tape, size, storages = equations.tape, len(equations.unknowns), equations.storages
    coefficient, damping = tape.input(Stage.ITERATION), tape.input(Stage.ITERATION)
    nodes = [index for index in range(size) if index not in equations.branches]
    for node in nodes:
        equations.currents[node].append(_LEAK * equations.unknowns[node])
        equations.conductances[node, node].append(_LEAK)
    conductances = {place: total(terms) for place, terms in equations.conductances.items()}
    charges = _sums((row, sign * each.value) for each in storages for row, sign in each.signs.items())
    capacitances = _sums(
        ((row, column), sign * slope)
        for each in storages
        for row, sign in each.signs.items()
        for column, slope in each.gradient.items()
    )
    histories = {row: tape.input(Stage.ITERATION) for row in charges}
    history_changes = {row: tape.input(Stage.SENSITIVITY) for row in charges}

    jacobian, residuals = dict(conductances), [total(equations.currents[row]) for row in range(size)]
    for place, capacitance in capacitances.items():
        jacobian[place] = jacobian.get(place, 0.0) + coefficient * capacitance
    for row, charge in charges.items():
        residuals[row] += coefficient * charge + histories[row]
    for node in nodes:
        jacobian[node, node] += damping
        residuals[node] += damping * (equations.unknowns[node] - equations.previous[node])
    factors = Factorisation(size, jacobian, equations.branches)
    updates = factors.solve(residuals)
    unknown_changes = factors.solve([-history_changes.get(row, 0.0) for row in range(size)])
    charge_updates = _product(capacitances, updates)
    gradients = {
        (index, column): slope for index, each in enumerate(storages) for column, slope in each.gradient.items()
    }
    stored_updates = _product(gradients, updates)

    ports: dict[str, Sequence[Value]] = {
        "parameters": equations.inputs,
        "step_inputs": [equations.time, equations.is_new_step, coefficient, damping],
        "levels": [level for level, _ in equations.lines],
        "unknowns": equations.unknowns,
        "previous": equations.previous,
        "histories": list(histories.values()),
        "updates": updates,
        "charges": [charge - charge_updates[row] for row, charge in charges.items()],
        "history_changes": list(history_changes.values()),
        "unknown_changes": unknown_changes,
        "charge_changes": list(map(_product(capacitances, unknown_changes).__getitem__, charges)),
        "exports": [
            *conductances.values(),
            *(each.value - stored_updates[index] for index, each in enumerate(storages)),
            *gradients.values(),
        ],
    }
    limiting = total(excess * excess for excess in equations.excesses)
    stages, registers = tape.assemble(
        [limiting, *(each for port in ports.values() for each in port)], equations.remembered
    )
    constants = np.zeros(max(len(registers), *(int(stage[:, 1].max(initial=0)) + 1 for stage in stages)))
    for value, register in registers.items():
        constants[register] = 0.0 if isinstance(value, Signal) else value
    numbers = {name: np.array([registers[each] for each in port], np.int32) for name, port in ports.items()}
    incidence = np.zeros((size, len(storages)))
    for index, storage in enumerate(storages):
        incidence[list(storage.signs), index] = list(storage.signs.values())
    places = (np.array(list(each), np.intp).reshape(-1, 2) for each in (conductances, gradients))
    program = Program(stages[0], stages[1], stages[2], constants, limiting=registers[limiting], **numbers)
    return program, Layout(incidence, np.array(list(charges), np.intp), *places)


def _sums(terms: Iterable[tuple[object, Value]]) -> dict:
    by_key = defaultdict(list)
    for key, term in terms:
        by_key[key].append(term)
    return {key: total(each) for key, each in by_key.items()}


def _product(matrix: Mapping[tuple[int, int], Value], vector: Sequence[Value]) -> dict[int, Value]:
    return _sums((row, entry * vector[column]) for (row, column), entry in matrix.items())
