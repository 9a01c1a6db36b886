"""Processes that run ngspice, so that a hang or a crash costs one task and never the campaign."""

import multiprocessing
import os
import signal
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import pebble.concurrent

from analogdx.ctrl_c import deferring_ctrl_c
from analogdx.errors import SimulationError
from analogdx.processes import exit_with
from analogdx.progress import say
from analogdx.simulation import ngspice

T = TypeVar("T")
Task = TypeVar("Task", bound=Callable[[], Any])

TIMED_OUT = "it ran past the time-out"
# The limit is on processor time, so that a busy machine gives the same data. The clock is only a backstop.
_CLOCK_ALLOWANCE = 10
_TICK, _LONG_TASK, _MOST_NAMED = 0.2, 8.0, 5


def available_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """End this worker if the block takes more processor seconds, since a call into ngspice cannot be interrupted."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, _CLOCK_ALLOWANCE * seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


@pebble.concurrent.process(context=multiprocessing.get_context("fork"))  # type: ignore[call-overload]
def _start_worker(task: Callable[[], Any], parent: int) -> Any:
    for number in (signal.SIGALRM, signal.SIGPROF, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    exit_with(parent)
    # Some device models write a log where they run, and nothing can be written in a folder that is gone.
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
    return task()


class Workers:
    """Runs tasks in worker processes, at most `cores` at a time.

    Each task gets a new process, because ngspice leaks memory and does not recover from some errors. The processes are
    forked, which takes milliseconds and needs no `__main__` guard in a user's script.
    """

    def __init__(self, cores: int | None = None) -> None:
        self.cores = cores or available_cores()
        self._beside: list[Future[Any]] = []
        self._named: set[str] = set()
        ngspice.version()  # loaded here once, the library is ready in every worker

    def as_completed(
        self, queue: deque[Task], if_lost: str = "ngspice crashed", tick: Callable[[], object] | None = None
    ) -> Iterator[tuple[Task, Any]]:
        """Yield each task with its result, or with the SimulationError that ended it. The queue may grow meanwhile.

        `if_lost` is that error's message for a task whose process crashes or is killed. `tick` is called several times
        a second. A task that has a `label` is named to the user if it takes long.
        """
        running: dict[Future[Any], tuple[Task, float]] = {}
        try:
            while queue or running:
                beside = [future for future in self._beside if not future.done()]
                while queue and len(running) + len(beside) < self.cores:
                    task = queue.popleft()
                    with deferring_ctrl_c():
                        running[_start_worker(task, os.getpid())] = task, time.monotonic()
                done = wait([*running, *beside], _TICK, FIRST_COMPLETED).done
                for task, started in running.values():
                    if time.monotonic() - started > _LONG_TASK:
                        self.name_as_slow(getattr(task, "label", ""))
                if tick:
                    tick()
                for future in done.intersection(running):
                    yield running.pop(future)[0], _outcome(future, if_lost)
        finally:
            for future in running:
                future.cancel()

    @contextmanager
    def beside(self, task: Callable[[], T]) -> Iterator[Callable[[], T | SimulationError]]:
        """Run a task on one of the cores while the block does other work. Give a function that waits for its result.

        With a single core, the task starts only when that function is called.
        """
        if self.cores - len(self._beside) < 2:
            yield lambda: self._result(task)
            return
        with deferring_ctrl_c():
            self._beside.append(future := _start_worker(task, os.getpid()))
        try:
            yield lambda: _outcome(future, "ngspice crashed")
        finally:
            future.cancel()
            self._beside.remove(future)

    def name_as_slow(self, label: str) -> None:
        """Tell the user that the class with this label is slow, unless that has been said."""
        if label and label not in self._named and len(self._named) < _MOST_NAMED:
            self._named.add(label)
            say(f"note: the class '{label}' is slow to simulate")

    def _result(self, task: Callable[[], T]) -> T | SimulationError:
        [(_, result)] = self.as_completed(deque([task]))
        return result

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call the function in a worker and return its result. A crash or a time-out raises a `SimulationError`."""
        result = self._result(partial(function, *arguments))
        if isinstance(result, SimulationError):
            raise result
        return result


def _outcome(future: Future[T], if_lost: str) -> T | SimulationError:
    try:
        return future.result()
    except SimulationError as error:
        return error
    except pebble.ProcessExpired as death:
        return SimulationError(TIMED_OUT if death.exitcode in (-signal.SIGALRM, -signal.SIGPROF) else if_lost)
