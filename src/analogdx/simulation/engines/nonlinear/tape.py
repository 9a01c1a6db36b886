"""Arithmetic that is recorded and not done, so that the kernel can repeat it for many boards.

Device models are written as ordinary Python on `Signal` objects. Each operation adds a node to a `Tape`, which drops
work on constants and shares repeated work. The tape differentiates symbolically, and is finally turned into a list of
instructions. That list is data, so no circuit has to be compiled.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray


class Operation(IntEnum):
    """An instruction's code. With the operands a, b and c, the last three are a·b + c, c − a·b, and b if a > 0 or c."""

    INPUT = 0
    COPY = 1
    ADD = 2
    SUBTRACT = 3
    MULTIPLY = 4
    DIVIDE = 5
    EXP = 6
    LOG = 7
    SQRT = 8
    SIN = 9
    MULTIPLY_ADD = 10
    MULTIPLY_SUBTRACT = 11
    SELECT = 12


class Stage(IntEnum):
    """How often a node is computed: once for a board, in each Newton iteration, or for each sensitivity."""

    BOARD = 0
    ITERATION = 1
    SENSITIVITY = 2


class Signal:
    """A node of a tape, which stands for one number in each lane."""

    __slots__ = ("operands", "operation", "stage", "tape")

    def __init__(self, tape: "Tape", operation: Operation, operands: tuple["Value", ...], stage: int) -> None:
        self.tape, self.operation, self.operands, self.stage = tape, operation, operands, stage

    def __add__(self, other: "Value") -> "Value":
        if _is_negation(other):
            return self - other.operands[1]  # type: ignore[union-attr]
        return self if other == 0 else self.tape.record(Operation.ADD, self, other)

    def __sub__(self, other: "Value") -> "Value":
        if _is_negation(other):
            return self + other.operands[1]  # type: ignore[union-attr]
        return self if other == 0 else self.tape.record(Operation.SUBTRACT, self, other)

    def __rsub__(self, other: float) -> "Value":
        return (
            self.operands[1] if other == 0 and _is_negation(self) else self.tape.record(Operation.SUBTRACT, other, self)
        )

    def __neg__(self) -> "Value":
        return 0.0 - self

    def __mul__(self, other: "Value") -> "Value":
        if not isinstance(other, Signal) and other in (-1, 0, 1):
            return self if other == 1 else -self if other else 0.0
        return self.tape.record(Operation.MULTIPLY, self, other)

    def __truediv__(self, other: "Value") -> "Value":
        # A reciprocal is shared by every division by the same number, and may belong to an earlier stage.
        return self * (1.0 / other)

    def __rtruediv__(self, other: float) -> "Value":
        return self.tape.record(Operation.DIVIDE, 1.0, self) * other

    __radd__, __rmul__ = __add__, __mul__


Value: TypeAlias = Signal | float


def _is_negation(value: Value) -> bool:
    return isinstance(value, Signal) and value.operation is Operation.SUBTRACT and value.operands[0] == 0


def _function(operation: Operation, plain: Callable[[float], float]) -> Callable[[Value], Value]:
    return lambda x: x.tape.record(operation, x) if isinstance(x, Signal) else plain(x)


exp, log = _function(Operation.EXP, math.exp), _function(Operation.LOG, math.log)
sqrt, sin = _function(Operation.SQRT, math.sqrt), _function(Operation.SIN, math.sin)


def select(condition: Value, positive: Value, otherwise: Value) -> Value:
    """Return `positive` where the condition is above zero, and elsewhere `otherwise`. Both are always computed."""
    if not isinstance(condition, Signal):
        return positive if condition > 0 else otherwise
    return (
        positive if positive == otherwise else condition.tape.record(Operation.SELECT, condition, positive, otherwise)
    )


def maximum(one: Value, other: Value) -> Value:
    """Return the larger of two values."""
    return select(one - other, one, other)


def minimum(one: Value, other: Value) -> Value:
    """Return the smaller of two values."""
    return select(one - other, other, one)


def power(base: Value, exponent: Value) -> Value:
    """Return a positive base to any power."""
    return sqrt(base) if exponent == 0.5 else exp(exponent * log(base))


def total(terms: Iterable[Value]) -> Value:
    """Return the sum, with the terms of earlier stages added first so that their sum is computed less often."""
    return sum(sorted(terms, key=lambda term: term.stage if isinstance(term, Signal) else -1), 0.0)


def derivatives(value: Value, variables: Sequence[Signal]) -> list[Value]:
    """Return the partial derivative of `value` by each of `variables`, which may be any nodes, by the chain rule."""

    def by_variable(known: dict[Signal, Value], node: Value) -> Value:
        if not isinstance(node, Signal) or (node.stage == Stage.BOARD and node not in known):
            return 0.0
        if node not in known:
            slopes = [by_variable(known, each) for each in node.operands]
            known[node] = _chain_rule(node, slopes) if any(slope != 0 for slope in slopes) else 0.0
        return known[node]

    return [by_variable({each: float(each is variable) for each in variables}, value) for variable in variables]


def _chain_rule(node: Signal, slopes: list[Value]) -> Value:
    first = node.operands[0]
    rules: dict[Operation, Callable[[], Value]] = {
        Operation.ADD: lambda: slopes[0] + slopes[1],
        Operation.SUBTRACT: lambda: slopes[0] - slopes[1],
        Operation.MULTIPLY: lambda: slopes[0] * node.operands[1] + first * slopes[1],
        Operation.DIVIDE: lambda: -(node * node * slopes[1]),
        Operation.EXP: lambda: node * slopes[0],
        Operation.LOG: lambda: slopes[0] / first,
        Operation.SQRT: lambda: slopes[0] * (0.5 / node),
        Operation.SIN: lambda: sin(first + math.pi / 2) * slopes[0],
        Operation.SELECT: lambda: select(first, slopes[1], slopes[2]),
    }
    return rules[node.operation]()


class Tape:
    """The recorded nodes, in an order in which they can be computed."""

    def __init__(self) -> None:
        self._nodes: dict[object, Signal] = {}

    def input(self, stage: Stage) -> Signal:
        """Return a new node whose value the kernel sets before it runs that stage."""
        return self._nodes.setdefault(len(self._nodes), Signal(self, Operation.INPUT, (), stage))

    def record(self, operation: Operation, *operands: Value) -> Signal:
        """Return the node for an operation, which is an earlier node if that did the same."""
        if (node := self._nodes.get(key := (operation, *operands))) is None:
            stage = max(each.stage for each in operands if isinstance(each, Signal))
            node = self._nodes[key] = Signal(self, operation, operands, stage)
        return node

    def assemble(
        self, kept: Iterable[Value], remembered: Mapping[Signal, Value]
    ) -> tuple[list[NDArray[np.int32]], dict[Value, int]]:
        """Return each stage's instructions, and the register of every kept value and every constant.

        An instruction is its operation, the register of its result and those of three operands. Only what the `kept`
        values need is computed. Each iteration ends by copying the values of `remembered` to the inputs that key them.
        """
        kept = [*kept, *remembered, *remembered.values()]
        steps = self._needed_steps(kept)
        registers = {value: index for index, value in enumerate(dict.fromkeys([0.0, *kept]))}
        for node, (_, operands) in steps.items():
            for each in operands:  # constants, inputs and the results of earlier stages stay in their registers
                if not isinstance(each, Signal) or each not in steps or each.stage < node.stage:
                    registers.setdefault(each, len(registers))
        count, stages = len(registers), []
        for stage in Stage:
            own = [(node, *step) for node, step in steps.items() if node.stage == stage]
            uses = Counter(each for _, _, operands in own for each in operands)
            places, free, instructions = dict(registers), [], []
            for node, operation, operands in own:
                for each in operands:
                    uses[each] -= 1
                    if not uses[each] and each not in registers:
                        free.append(places[each])
                if node not in places:
                    places[node], count = (free.pop(), count) if free else (count, count + 1)
                instructions.append((operation, places[node], *(places[each] for each in (*operands, 0.0, 0.0)[:3])))
            if stage == Stage.ITERATION:
                instructions += [(Operation.COPY, places[to], places[value], 0, 0) for to, value in remembered.items()]
            stages.append(np.array(instructions, np.int32).reshape(-1, 5))
        return stages, registers

    def _needed_steps(self, kept: Sequence[Value]) -> dict[Signal, tuple[Operation, tuple[Value, ...]]]:
        """Return the operation and operands of each needed node. A product joins the one sum that uses it."""
        uses = Counter(kept)
        for node in reversed(self._nodes.values()):
            if node in uses:
                uses.update(node.operands)
        steps: dict[Signal, tuple[Operation, tuple[Value, ...]]] = {}
        for node in self._nodes.values():
            if node not in uses or node.operation is Operation.INPUT:
                continue
            steps[node] = node.operation, node.operands
            for fused, position in _FUSIONS.get(node.operation, ()):
                product = node.operands[position]
                is_product = isinstance(product, Signal) and product.operation is Operation.MULTIPLY
                if isinstance(product, Signal) and is_product and uses[product] == 1 and product.stage == node.stage:
                    steps[node] = fused, (*steps.pop(product)[1], node.operands[1 - position])
                    break
        return steps


# For a sum or a difference: the instruction that takes in a product, and the operand that the product may be.
_FUSIONS = {
    Operation.ADD: ((Operation.MULTIPLY_ADD, 1), (Operation.MULTIPLY_ADD, 0)),
    Operation.SUBTRACT: ((Operation.MULTIPLY_SUBTRACT, 1),),
}
