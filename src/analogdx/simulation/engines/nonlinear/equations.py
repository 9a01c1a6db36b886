"""A circuit's equations by modified nodal analysis, f(x, t) + d q(x)/dt = 0, recorded on a tape.

The unknowns x are node voltages and branch currents. A device gives its currents f and charges q as functions of a few
*controls*, each a voltage between two nodes or a branch's current. The Jacobians G = ∂f/∂x and C = ∂q/∂x follow by
symbolic differentiation. Only a depletion charge brings its own derivative, which is the junction's capacitance.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from analogdx.circuit.deck import GROUND
from analogdx.simulation.engines.nonlinear.tape import Signal, Stage, Tape, Value, derivatives, select

Pins = Sequence[str]
"""Two names of unknowns. A current flows from the first to the second, and a voltage is the first less the second."""


@dataclass(frozen=True)
class Control:
    """A quantity that devices depend on."""

    value: Value
    signs: Mapping[int, float]
    """The unknowns that it is the sum of, each with its sign."""
    excess: Value = 0.0
    """How far the true value lies beyond `value`, where Newton's step was limited."""
    opposite: "Control | None" = None
    """For the voltage from ground to a node, that from the node to ground. The tape may drop the negation between."""


@dataclass(frozen=True)
class Storage:
    """One charge or flux: the rows of q that it adds to, its value, and its derivative by each unknown."""

    signs: Mapping[int, float]
    value: Value
    gradient: Mapping[int, Value]
    stated: Value | None = None
    """The value that the part's own `IC=` gives it in a run from initial conditions, or None if it has none."""


class Equations:
    """The terms of f, q, G and C, which devices add to."""

    def __init__(self) -> None:
        self.tape = Tape()
        self.time, self.is_new_step = self.tape.input(Stage.ITERATION), self.tape.input(Stage.ITERATION)
        self.indices: dict[str, int] = {}
        self.unknowns: list[Signal] = []
        self.previous: list[Signal] = []
        """The unknowns at the last accepted time."""
        self.branches: dict[int, list[int]] = {}
        """The two nodes of each unknown that is a current, where ground is −1."""
        self.outer_nodes: dict[int, int] = {}
        """The pin that each inner node of a device lies behind, where ground is −1."""
        self.unchecked: set[int] = set()
        """The unknowns that are neither a voltage nor a branch's current. They may jump, and have no tolerance."""
        self.currents: dict[int, list[Value]] = defaultdict(list)
        self.conductances: dict[tuple[int, int], list[Value]] = defaultdict(list)
        self.storages: list[Storage] = []
        self.remembered: dict[Signal, Value] = {}
        """Each limited voltage, by the input that carries it to the next iteration."""
        self.excesses: list[Value] = []
        self.bends: list[float] = []
        """The times at which an exponential source or a formula is known to bend or to jump."""
        self.has_formula_of_time = False
        """Whether a formula has the time in it, so that it may change in ways that no waveform foretells."""

    def index(self, name: str) -> int:
        """Return the number of an unknown, and add it if it is new. Ground is −1."""
        if name != GROUND and name not in self.indices:
            self.indices[name] = len(self.unknowns)
            self.unknowns.append(self.tape.input(Stage.ITERATION))
            self.previous.append(self.tape.input(Stage.ITERATION))
        return self.indices.get(name, -1)

    def inner_node(self, name: str, pin: str) -> str:
        """Add a device's inner node, which lies behind the node `pin`, and return its name."""
        outer = self.index(pin)
        self.outer_nodes[self.index(name)] = outer
        return name

    def across(self, pins: Pins) -> Control:
        """Return the voltage between two nodes."""
        opposite = self.across(pins[::-1]) if pins[0] == GROUND != pins[1] else None
        return Control(self._difference(self.unknowns, pins), self._signs(pins), opposite=opposite)

    def through(self, key: str) -> Control:
        """Return the current in the branch of the element with this key."""
        return self.across(branch_pins(key))

    def limited(self, pins: Pins, limit: Callable[[Value, Value], Value]) -> Control:
        """Return the voltage between two nodes, limited so that Newton's method does not overshoot a steep curve.

        `limit` takes the voltage that Newton's method asks for and that of the iteration before, and returns the one at
        which the device is linearised.
        """
        voltage = self.across(pins)
        if not voltage.signs:
            return voltage
        last = self.tape.input(Stage.ITERATION)
        limited = limit(voltage.value, select(self.is_new_step, self._difference(self.previous, pins), last))
        self.remembered[last] = limited
        self.excesses.append(voltage.value - limited)
        return Control(limited, voltage.signs, self.excesses[-1])

    def auxiliary(self, name: str) -> tuple[Pins, Control]:
        """Add an unknown that is neither a voltage nor a branch's current, and return its pins and its value.

        It is like a node with 1 Ω to ground, so it equals the current that is driven from the first pin to the second.
        """
        self.unchecked.add(self.index(name))
        self.add_resistance((name, GROUND), 1.0)
        return (GROUND, name), self.across((name, GROUND))

    def add_current(self, pins: Pins, current: Value, *controls: Control) -> None:
        """Add a current between two nodes, which is a function of the controls."""
        value, gradient = _linearised(current, controls)
        for row, sign in self._signs(pins).items():
            self.currents[row].append(sign * value)
            for column, slope in gradient.items():
                self.conductances[row, column].append(sign * slope)

    def add_charge(
        self,
        pins: Pins,
        charge: Value,
        *controls: Control,
        stated: Value | None = None,
        depletion: tuple[Value, Value] = (0.0, 0.0),
    ) -> None:
        """Add a charge between two nodes, which is a function of the controls. `stated` is its initial condition.

        `depletion` is a further charge that depends on the first control alone, and its derivative.
        """
        value, gradient = _linearised(charge, controls, depletion)
        if gradient and self._signs(pins):
            self.storages.append(Storage(self._signs(pins), value, gradient, stated))

    def add_voltage(self, key: str, pins: Pins, voltage: Value, *controls: Control) -> None:
        """Add a branch that holds a voltage between two nodes, and whose current is a new unknown."""
        current, across = self.through(key), self.across(pins)
        self.branches[self.index(branch_pins(key)[0])] = [self.index(pin) for pin in pins]
        self.add_current(pins, current.value, current)
        self.add_current(branch_pins(key), across.value, across)
        self.add_current(branch_pins(key), -voltage, *controls)

    def add_resistance(self, pins: Pins, ohms: Value) -> None:
        """Add a linear resistor."""
        voltage = self.across(pins)
        self.add_current(pins, voltage.value / ohms, voltage)

    def behind(self, name: str, pin: str, ohms: Value) -> str:
        """Add a pin's series resistance if it has one, and return the node behind it, which is then called `name`."""
        if ohms == 0:
            return pin
        self.add_resistance((pin, self.inner_node(name, pin)), ohms)
        return name

    def _signs(self, pins: Pins) -> dict[int, float]:
        plus, minus = map(self.index, pins)
        return {index: sign for index, sign in ((plus, 1.0), (minus, -1.0)) if index >= 0 and plus != minus}

    def _difference(self, values: Sequence[Signal], pins: Pins) -> Value:
        plus, minus = (values[index] if index >= 0 else 0.0 for index in map(self.index, pins))
        return 0.0 if plus is minus else plus - minus


def branch_pins(key: str) -> Pins:
    """Return the pins that stand for the current, and for the equation, of an element's branch."""
    return f"{key}#branch", GROUND


def _linearised(
    function: Value, controls: Sequence[Control], further: tuple[Value, Value] = (0.0, 0.0)
) -> tuple[Value, dict[int, Value]]:
    """Return a function's value, continued in a straight line beyond any limited control, and its gradient.

    `further` is a term to add, and its derivative by the first control.
    """
    variables = (each.opposite or each for each in controls)
    by_node = {each.value: each for each in variables if isinstance(each.value, Signal)}
    slopes = derivatives(function, list(by_node))
    if controls and controls[0].signs:
        function += further[0]
        slopes[0] += -further[1] if controls[0].opposite else further[1]
    gradient: dict[int, Value] = {}
    for control, slope in zip(by_node.values(), slopes, strict=True):
        if slope != 0:
            function += slope * control.excess
            for column, sign in control.signs.items():
                gradient[column] = gradient.get(column, 0.0) + sign * slope
    return function, gradient
