"""Sparse LU factorisation with one order of pivots for all boards, recorded on a tape.

A branch's current and one of its nodes are eliminated first, on the entries of ±1 that tie them together. That leaves
nodal equations, whose diagonal is safe to pivot on, and those are ordered by Markowitz's rule. A pivot that is poor for
some board only slows Newton's method, since that works on the residual.
"""

from collections.abc import Mapping, Sequence

from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.tape import Value


class Factorisation:
    """The factors of a matrix whose entries are given by row and column.

    `branches` gives the nodes of each unknown that is a current.
    """

    def __init__(
        self, size: int, entries: Mapping[tuple[int, int], Value], branches: Mapping[int, Sequence[int]]
    ) -> None:
        self._rows: dict[int, dict[int, Value]] = {index: {} for index in range(size)}
        self._columns: dict[int, set[int]] = {index: set() for index in range(size)}
        # Each step has the pivot's row, column and reciprocal, the multipliers below it, and the rest of its row.
        self._steps: list[tuple[int, int, Value, dict[int, Value], dict[int, Value]]] = []
        for (row, column), value in entries.items():
            self._rows[row][column] = value
            self._columns[column].add(row)
        merged: dict[int, int] = {}
        for branch, nodes in branches.items():
            ends = [_representative(merged, node) for node in nodes]
            usable = [end for end in ends if end in self._rows[branch] and branch in self._rows.get(end, ())]
            if usable and ends[0] != ends[1]:
                node = min(usable, key=self._fill_in)
                self._eliminate(node, branch)
                self._eliminate(branch, node)
                merged[node] = ends[0] + ends[1] - node
        while self._rows:
            if not (diagonal := [index for index, row in self._rows.items() if index in row]):
                raise UnsupportedError("its voltage sources form a loop")
            pivot = min(diagonal, key=self._fill_in)
            self._eliminate(pivot, pivot)

    def solve(self, right_side: Sequence[Value]) -> list[Value]:
        """Return the solution for a right-hand side, by forward and back substitution."""
        reduced, solution = list(right_side), list(right_side)
        for row, _, _, multipliers, _ in self._steps:
            for other, multiplier in multipliers.items():
                reduced[other] -= multiplier * reduced[row]
        for row, column, reciprocal, _, rest in reversed(self._steps):
            for other, entry in rest.items():
                reduced[row] -= entry * solution[other]
            solution[column] = reduced[row] * reciprocal
        return solution

    def _fill_in(self, index: int) -> int:
        return (len(self._rows[index]) - 1) * (len(self._columns[index]) - 1)

    def _eliminate(self, row: int, column: int) -> None:
        rest = self._rows.pop(row)
        if (pivot := rest.pop(column, 0.0)) == 0:
            raise UnsupportedError("its equations have no solution")
        reciprocal, multipliers = 1.0 / pivot, {}
        for other in rest:
            self._columns[other].discard(row)
        for below in sorted(self._columns.pop(column) - {row}):
            entries = self._rows[below]
            multipliers[below] = multiplier = entries.pop(column) * reciprocal
            for other, entry in rest.items():
                entries[other] = entries.get(other, 0.0) - multiplier * entry
                self._columns[other].add(below)
        self._steps.append((row, column, reciprocal, multipliers, rest))


def _representative(merged: Mapping[int, int], node: int) -> int:
    """Return the node whose equation has taken in this one's, through the branches between them."""
    while node in merged:
        node = merged[node]
    return node
