"""The check of an engine against ngspice, on a sample of classes and draws.

Boards are judged in a fixed random order until a share of the work's modelled time is spent. A miss shows that the
engine cannot be trusted on this circuit, so the sample then gives way to a check of every class.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from analogdx.errors import SimulationError
from analogdx.progress import announce, progress_bar, step
from analogdx.simulation.budget import Budget
from analogdx.simulation.engines.base import Engine, Pilots
from analogdx.simulation.engines.class_engines import engine_of_class
from analogdx.simulation.engines.ngspice.cost_model import WORK
from analogdx.simulation.engines.tuning import in_sample_order, pilots_of
from analogdx.simulation.engines.verdicts import Verdict, judge
from analogdx.simulation.nominal import Nominal, nominal_pilots
from analogdx.simulation.runs import shared_zeros
from analogdx.simulation.scheduling.isolated import with_allowance
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import TIMED_OUT, Workers

# The sample takes this share of the work's modelled time, but within these bounds in seconds.
_SHARE, _LEAST_SECONDS, _MOST_SECONDS = 0.1, 0.2, 10.0
# ngspice may take so many seconds for one board. Until as many are spent, the sample has at least so many boards.
_SECONDS_A_BOARD, _FEWEST_BOARDS = 2.0, 4
_BOARDS_A_TASK, _SECONDS_OF_CRASH = 8, 0.2
_VERDICTS = list(Verdict)

_Board = tuple[int, int] | None
"""The index of a class and the row of one of its pilots, or None for the nominal circuit."""


@dataclass(frozen=True)
class Finding:
    """What the check found on one board."""

    label: str
    """The board's class. It is empty for the nominal circuit."""
    verdict: Verdict
    difference: float
    """The distance from ngspice, as a share of the noise. It is NaN if none was measured."""
    seconds: float
    """The modelled processor time that judging it took."""

    @property
    def is_miss(self) -> bool:
        """Whether the engine's error is too large."""
        return self.verdict == Verdict.DIFFERS


@dataclass(frozen=True)
class Check:
    """Compares an engine with ngspice on the pilots of a testbench's classes."""

    testbench: Testbench
    engine: Engine
    nominal: Nominal
    seed: int

    @property
    def _boards(self) -> list[_Board]:
        """The nominal circuit, the severe end of every class, and then the mild end of every class."""
        order = in_sample_order(self.testbench.faults, self.seed)
        return [None, *((index, row) for row in (1, 0) for index in [*order[1:], order[0]])]

    def of_nominal(self, workers: Workers) -> Finding:
        """Return the finding on the nominal circuit."""
        with self._started([None], math.inf, workers) as findings:
            return findings()[0]

    @contextmanager
    def of_sample(self, work_seconds: float, workers: Workers) -> Iterator[Callable[[], list[Finding]]]:
        """Check a sample beside the block, which takes about `work_seconds`. Give a function that waits for it."""
        seconds = min(max(_SHARE * work_seconds, _LEAST_SECONDS), _MOST_SECONDS)
        with self._started(self._boards, seconds, workers) as findings:
            yield findings

    def of_the_rest(self, sample: Sequence[Finding], workers: Workers, budget: Budget) -> list[Finding]:
        """Return the findings on all the boards that the sample has left out, and charge them to the budget."""
        boards = self._boards[len(sample) :]
        seconds = len(boards) * float(np.median([each.seconds for each in sample]))
        budget.require(seconds, f"checking every class, since the {self.engine.name} engine and ngspice differ on one")
        announce(seconds, workers.cores, "Checking every class against ngspice")
        table = shared_zeros((len(boards), 3), float)
        starts = range(0, len(boards), _BOARDS_A_TASK)
        queue = deque(self._task(boards[at : at + _BOARDS_A_TASK], table[at : at + _BOARDS_A_TASK]) for at in starts)
        with progress_bar(len(boards), "checking", "board", delay=1) as bar:
            for task, result in workers.as_completed(queue):
                if self._skip_culprit(task.args[1], result):
                    queue.append(task)
                bar.update(np.count_nonzero(table[:, 2]) - bar.n)
        budget.spend(float(table[:, 2].sum()))
        return self._findings(boards, table)

    @contextmanager
    def _started(self, boards: list[_Board], seconds: float, workers: Workers) -> Iterator[Callable[[], list[Finding]]]:
        table = shared_zeros((len(boards), 3), float)
        task = self._task(boards, table, seconds)

        def findings() -> list[Finding]:
            with step("checking against ngspice"):
                result = wait()
                while self._skip_culprit(table, result):
                    [(_, result)] = workers.as_completed(deque([task]))
            return self._findings(boards, table)

        with workers.beside(task) as wait:
            yield findings

    def _task(self, boards: list[_Board], table: NDArray, seconds: float = math.inf) -> partial[None]:
        return partial(self._judge_in_turn, boards, table, seconds)

    def _judge_in_turn(self, boards: list[_Board], table: NDArray, seconds: float) -> None:
        """Fill in each empty row of the table with a verdict, a difference and a cost, until `seconds` are spent."""
        threadpool_limits(1)  # for as long as this worker lives
        for place in np.flatnonzero(table[:, 2] == 0).tolist():
            if table[:, 2].sum() >= (max(seconds, _SECONDS_A_BOARD) if place < _FEWEST_BOARDS else seconds):
                return
            board, fault = self._pilot(boards[place]), self.testbench.faults[(boards[place] or (0, 0))[0]]
            engine = engine_of_class(self.engine, self.testbench, fault)
            with WORK.within(board.setup.allowance) as by_ngspice:
                verdict, difference = judge(engine, board)
            own = engine.seconds_to_start(board.setup) + engine.lanes * self.nominal.seconds
            calls = 3 if board.setup.measurement.settle_period else 1
            table[place] = _VERDICTS.index(verdict), difference, by_ngspice() + calls * own + 1e-6

    def _pilot(self, board: _Board) -> Pilots:
        if board:
            pilots = pilots_of(self.testbench, self.testbench.faults[board[0]], self.nominal, self.seed)
            pilots = replace(pilots, draws=pilots.draws.take([board[1]]))
        else:
            pilots = nominal_pilots(self.testbench, self.nominal)
        return replace(pilots, setup=with_allowance(pilots.setup, _SECONDS_A_BOARD))

    def _skip_culprit(self, table: NDArray, result: SimulationError | None) -> bool:
        """Return whether a task was lost. If so, the board that it was judging is recorded as not compared."""
        if not result or table[:, 2].all():
            return False
        seconds = self._pilot(None).setup.timeout if str(result) == TIMED_OUT else _SECONDS_OF_CRASH
        table[np.argmin(table[:, 2] > 0)] = _VERDICTS.index(Verdict.NOT_COMPARED), math.nan, seconds
        return True

    def _findings(self, boards: list[_Board], table: NDArray) -> list[Finding]:
        labels = (self.testbench.faults[board[0]].label if board else "" for board in boards)
        rows = zip(labels, table.tolist(), strict=True)
        return [Finding(label, _VERDICTS[int(code)], *numbers) for label, (code, *numbers) in rows if numbers[1]]
