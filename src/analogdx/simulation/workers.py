"""Processes that run ngspice, so that a hang or a crash costs one task and never the campaign."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import pebble

from analogdx.errors import SimulationError
from analogdx.simulation.ngspice import library_path

T = TypeVar("T")

# How soon pebble notices that a worker has finished, and starts the next.
pebble.CONSTS.sleep_unit = 0.005


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """End this worker if the block takes longer: a call into ngspice cannot be interrupted."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _prepare_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()


class Workers:
    """Each task gets a new process, because ngspice leaks memory and does not recover from some errors.

    They are forked: that takes milliseconds, and asks for no `__main__` guard in a user's script.
    """

    def __init__(self, cores: int | None = None) -> None:
        library_path()
        self._pool = pebble.ProcessPool(
            max_workers=cores or available_cores(),
            max_tasks=1,
            initializer=_prepare_worker,
            initargs=[os.getpid()],
            context=multiprocessing.get_context("fork"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.stop()
        self._pool.join()

    def as_completed(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]
    ) -> Iterator[tuple[int, T | SimulationError]]:
        """Each task's position with its result, or with the reason that it has none."""
        positions: dict[Future[T], int] = {self._pool.schedule(function, list(task)): i for i, task in enumerate(tasks)}
        for future in as_completed(positions):
            position = positions.pop(future)
            try:
                yield position, future.result()
            except SimulationError as error:
                yield position, error
            except pebble.ProcessExpired as death:
                timed_out = death.exitcode == -signal.SIGALRM
                yield (position, SimulationError("it ran past the time-out" if timed_out else "ngspice crashed"))

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        [(_, result)] = self.as_completed(function, [arguments])
        if isinstance(result, SimulationError):
            raise result
        return result
