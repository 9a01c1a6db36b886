"""Running pilots in workers, and counting what they cost."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from analogdx.errors import SimulationError
from analogdx.simulation.engines.base import Engine, Method, Pilots
from analogdx.simulation.engines.ngspice.cost_model import WORK
from analogdx.simulation.scheduling.isolated import with_allowance
from analogdx.simulation.workers import TIMED_OUT, Workers


@dataclass(frozen=True, eq=False)
class Tuning:
    """The task of running the pilots of the class with this `label`, within their setup's allowance."""

    engine: Engine
    pilots: Pilots
    label: str

    @property
    def bounded(self) -> Pilots:
        """The pilots with a time-out that suits their allowance."""
        return replace(self.pilots, setup=with_allowance(self.pilots.setup, self.pilots.setup.allowance))

    def __call__(self) -> tuple[Method, float]:
        """Return the class's method, and the modelled seconds that its pilots took."""
        with WORK.within(self.pilots.setup.allowance) as seconds:
            return self.engine.run_pilots(self.bounded), seconds()


def tuned(tasks: Iterable[Tuning], workers: Workers) -> Iterator[tuple[Tuning, Method, float]]:
    """Yield each task as it ends, with its method and its modelled seconds. One that fails keeps its setup's solver."""
    for task, result in workers.as_completed(deque(tasks)):
        setup = task.bounded.setup
        if isinstance(result, SimulationError):
            result = Method(task.engine.name, setup.solver), setup.timeout * (str(result) == TIMED_OUT)
        yield task, result[0], result[1] + task.engine.seconds_to_start(setup)
