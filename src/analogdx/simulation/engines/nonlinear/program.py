"""Recording a circuit's Newton iteration, its sensitivities and its small-signal solution as one program.

One Newton iteration of an implicit step solves (G + a C) Δ = f + a q + h, and takes x − Δ for the new unknowns. The
kernel supplies the coefficient a and the history h, so that a q + h is its formula for dq/dt.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear.assembly import assemble
from analogdx.simulation.engines.nonlinear.elements import CircuitEquations
from analogdx.simulation.engines.nonlinear.factorisation import Factorisation
from analogdx.simulation.engines.nonlinear.tape import Stage, Value, total

# This conductance to ground gives a voltage to a node that only capacitors reach.
_LEAK = 1e-15

Matrix = Mapping[tuple[int, int], Any]


class Program(NamedTuple):
    """The instructions of each `Stage`, and then the registers through which the kernel feeds and reads them.

    A *storage* is one device's charge or flux.
    """

    for_board: NDArray[np.int32]
    for_iteration: NDArray[np.int32]
    for_sensitivity: NDArray[np.int32]
    for_frequency: NDArray[np.int32]
    constants: NDArray[np.float64]
    """The first content of every register."""
    parameters: NDArray[np.int32]
    step_inputs: NDArray[np.int32]
    """The time, whether this is a step's first iteration, the coefficient a, a conductance to the last x, and one to
    the voltages of `.ic` cards."""
    levels: NDArray[np.int32]
    """The present level of each waveform that is made of straight lines."""
    unknowns: NDArray[np.int32]
    previous: NDArray[np.int32]
    histories: NDArray[np.int32]
    """h, for each storage."""
    updates: NDArray[np.int32]
    """Δ."""
    charges: NDArray[np.int32]
    """Each storage at x − Δ."""
    limiting: NDArray[np.int32]
    """One value, which is above zero if any junction's voltage was limited."""
    initial_charges: NDArray[np.int32]
    """Each storage at x, or else what its own initial condition makes it."""
    capacitances: NDArray[np.int32]
    """Each storage's derivative by its first unknown."""
    history_changes: NDArray[np.int32]
    """A small change of h, from which the sensitivity stage computes the next two."""
    unknown_changes: NDArray[np.int32]
    charge_changes: NDArray[np.int32]
    frequency: NDArray[np.int32]
    """The angular frequency, if the program is for a sweep."""
    phasors: NDArray[np.int32]
    """For each probe, the real and the imaginary part of its response, and then those of its rounding error."""


def record_program(equations: CircuitEquations, swept_probes: Sequence[int] = ()) -> Program:
    """Return the program of these equations. It solves for small signals too if there are `swept_probes`."""
    tape, size, storages = equations.tape, len(equations.unknowns), equations.storages
    coefficient, damping, holding = (tape.input(Stage.ITERATION) for _ in range(3))
    histories = [tape.input(Stage.ITERATION) for _ in storages]
    history_changes = [tape.input(Stage.SENSITIVITY) for _ in storages]
    nodes = [index for index in range(size) if index not in equations.branches and index not in equations.unchecked]
    for node in nodes:
        equations.currents[node].append(_LEAK * equations.unknowns[node])
        equations.conductances[node, node].append(_LEAK)
    conductances = {place: total(terms) for place, terms in equations.conductances.items()}
    incidence = {(row, index): sign for index, each in enumerate(storages) for row, sign in each.signs.items()}
    gradients = {
        (index, column): slope for index, each in enumerate(storages) for column, slope in each.gradient.items()
    }
    capacitances = _sums(
        ((row, column), sign * slope)
        for (row, index), sign in incidence.items()
        for column, slope in storages[index].gradient.items()
    )

    jacobian, residuals = dict(conductances), [total(equations.currents[row]) for row in range(size)]
    for place, capacitance in capacitances.items():
        jacobian[place] = jacobian.get(place, 0.0) + coefficient * capacitance
    flows = [coefficient * each.value + history for each, history in zip(storages, histories, strict=True)]
    for row, flow in enumerate(_product(incidence, flows, size)):
        residuals[row] += flow
    for node in nodes:
        jacobian[node, node] += damping
        residuals[node] += damping * (equations.unknowns[node] - equations.previous[node])
    for node, volts in equations.held.items():
        jacobian[node, node] += holding
        residuals[node] += holding * (equations.unknowns[node] - volts)
    factors = Factorisation(size, jacobian, equations.branches)
    updates = factors.solve(residuals)
    unknown_changes = factors.solve(
        _product({place: -sign for place, sign in incidence.items()}, history_changes, size)
    )
    charge_updates = _product(gradients, updates, len(storages))
    frequency = tape.input(Stage.FREQUENCY)

    ports: dict[str, Sequence[Value]] = {
        "parameters": equations.inputs,
        "step_inputs": [equations.time, equations.is_new_step, coefficient, damping, holding],
        "levels": [level for level, _ in equations.lines],
        "unknowns": equations.unknowns,
        "previous": equations.previous,
        "histories": histories,
        "updates": updates,
        "charges": [each.value - update for each, update in zip(storages, charge_updates, strict=True)],
        "limiting": [total(excess * excess for excess in equations.excesses)],
        "initial_charges": [each.value if each.stated is None else each.stated for each in storages],
        "capacitances": [next(iter(each.gradient.values())) for each in storages],
        "history_changes": history_changes,
        "unknown_changes": unknown_changes,
        "charge_changes": _product(gradients, unknown_changes, len(storages)),
        "frequency": [frequency],
        "phasors": _phasors(equations, conductances, capacitances, frequency, swept_probes) if swept_probes else [],
    }
    assembly = assemble(tape, ports, equations.remembered)
    for_board, for_iteration, for_sensitivity, for_frequency = assembly.stages
    return Program(for_board, for_iteration, for_sensitivity, for_frequency, assembly.constants, **assembly.ports)


@dataclass(frozen=True, eq=False)
class _Complex:
    """A complex number whose parts are recorded on a tape. The other operand may be real."""

    real: Value
    imaginary: Value

    def __add__(self, other: Any) -> "_Complex":
        other = _as_complex(other)
        return _Complex(self.real + other.real, self.imaginary + other.imaginary)

    def __sub__(self, other: Any) -> "_Complex":
        other = _as_complex(other)
        return _Complex(self.real - other.real, self.imaginary - other.imaginary)

    def __rsub__(self, other: float) -> "_Complex":
        return _as_complex(other) - self

    def __mul__(self, other: "_Complex") -> "_Complex":
        real = self.real * other.real - self.imaginary * other.imaginary
        return _Complex(real, self.real * other.imaginary + self.imaginary * other.real)

    def __rtruediv__(self, other: float) -> "_Complex":
        if self.imaginary == 0:
            return _Complex(other / self.real, 0.0)
        scale = other / (self.real * self.real + self.imaginary * self.imaginary)
        return _Complex(self.real * scale, -self.imaginary * scale)


def _as_complex(value: Any) -> _Complex:
    return value if isinstance(value, _Complex) else _Complex(value, 0.0)


def _phasors(
    equations: CircuitEquations, conductances: Matrix, capacitances: Matrix, frequency: Value, probes: Sequence[int]
) -> list[Value]:
    """Solve (G + jωC) x = b with one step of iterative refinement, whose size is the estimate of the error."""
    size = len(equations.unknowns)
    matrix: Matrix = {
        place: _Complex(conductances.get(place, 0.0), frequency * capacitances.get(place, 0.0))
        for place in {**conductances, **capacitances}
    }
    drive: list[Any] = [_Complex(0.0, 0.0)] * size
    for row, terms in equations.small_signal.items():
        drive[row] = _Complex(-total(real for real, _ in terms), -total(imaginary for _, imaginary in terms))
    factors = Factorisation(size, matrix, equations.branches)
    rough: list[Any] = factors.solve(drive)
    for (row, column), entry in matrix.items():
        drive[row] -= entry * rough[column]
    errors: list[Any] = factors.solve(drive)
    pairs = ((rough[probe] + errors[probe], errors[probe]) for probe in probes)
    return [part for pair in pairs for each in pair for part in (each.real, each.imaginary)]


def _sums(terms: Iterable[tuple[object, Value]]) -> dict:
    by_key = defaultdict(list)
    for key, term in terms:
        by_key[key].append(term)
    return {key: total(each) for key, each in by_key.items()}


def _product(matrix: Matrix, vector: Sequence[Value], size: int) -> list[Value]:
    result: list[Value] = [0.0] * size
    for (row, column), entry in matrix.items():
        result[row] += entry * vector[column]
    return result
