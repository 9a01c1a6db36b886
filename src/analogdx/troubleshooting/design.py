"""The design of a fault's simulated runs, and the cells that are made of them.

A fault has up to two axes of size. Its *knots* are boards with nominal parts on an even grid of sizes. Its *varied
boards* have tolerances too, and each lies on a knot, so that its difference from that knot is the effect of the
tolerances alone. All faults use the same few boards for this. These are common random numbers: a fault that changes
nothing at a net is exactly as likely there as a healthy board.

A *cell* is the stretch of sizes between neighbouring knots. It takes each board's run that lies nearest to it.

A *lean* design has only knots, and borrows the healthy circuit's varied boards. It costs a fraction of the time.
"""

from dataclasses import dataclass, fields
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

BOARDS = 13
"""The number of boards that all faults share. With three knots they fill the 16 lanes of the nonlinear engine."""
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Design:
    """The runs and the cells of one or more circuits. In each circuit, the knots come before the varied boards."""

    sizes: NDArray[np.float64]
    """Runs × 2: the fault's place along each axis, from 0 for the mild end to 1 for the severe one."""
    boards: NDArray[np.intp]
    """For each run: the number of its board, or −1 for a knot."""
    knot_rows: NDArray[np.intp]
    """For each run: the row of the knot that it lies on."""
    corners: NDArray[np.intp]
    """Cells × 4: the rows of the knots at a cell's corners, with the second axis running fastest."""
    varied: NDArray[np.intp]
    """Cells × boards: the rows of a cell's varied boards."""

    @classmethod
    def joined(cls, designs: NDArray) -> tuple[Self, NDArray[np.intp]]:
        """Return the design of several circuits in a row, and the first cell of each with the total at the end."""
        each = [design_of(*row) for row in designs.tolist()]
        starts = np.cumsum([0, *(len(one.boards) for one in each)]).tolist()
        columns = (
            np.concatenate([one._moved(field.name, start) for one, start in zip(each, starts, strict=False)])
            for field in fields(cls)
        )
        return cls(*columns), np.cumsum([0, *(len(one.corners) for one in each)])

    def _moved(self, name: str, start: int) -> NDArray:
        """Return a field as it is if the runs begin at this row. The healthy circuit's must come first of all."""
        is_borrowed = name == "varied" and (self.boards < 0).all()
        return getattr(self, name) + (0 if is_borrowed or name in ("sizes", "boards") else start)

    @property
    def knot_numbers(self) -> NDArray[np.intp]:
        """For each run: the number of its knot, counting knots only."""
        return (np.cumsum(self.boards < 0) - 1)[self.knot_rows]


@cache
def design_of(first: int, second: int, varied: int) -> Design:
    """Return the design with so many knots along each axis, and so many varied boards in all."""
    axes = [np.linspace(0, 1, count) if count > 1 else np.array([0.5]) for count in (first, second)]
    grid = np.arange(first * second).reshape(first, second)
    knots = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    numbers = np.arange(varied)
    places = grid[
        ((numbers + 0.5) / max(varied, 1) * first).astype(int), (numbers * _GOLDEN_RATIO % 1 * second).astype(int)
    ]
    ends = [[slice(0, max(count - 1, 1)), slice(min(1, count - 1), count)] for count in (first, second)]
    corners = np.column_stack([grid[one, other].ravel() for one in ends[0] for other in ends[1]])
    distances = np.linalg.norm(knots[corners].mean(axis=1)[:, None] - knots[places], axis=2)
    rows = np.tile(1 + np.arange(BOARDS), (len(corners), 1))
    if varied:
        rows = grid.size + distances.reshape(len(corners), -1, BOARDS).argmin(axis=1) * BOARDS + np.arange(BOARDS)
    # A fault that has one size gains nothing from using a board twice, so its further runs are further boards.
    boards = numbers if grid.size == 1 else numbers % BOARDS
    return Design(
        np.concatenate([knots, knots[places]]),
        np.concatenate([np.full(grid.size, -1), boards]),
        np.concatenate([grid.ravel(), places]),
        corners,
        rows,
    )
