"""The unit of work that is scheduled: some draws of one class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.circuit.parameters import InstanceParameter
from analogdx.simulation.engines.base import Engine
from analogdx.simulation.runs import Outcome, Runs, Setup
from analogdx.simulation.shards import fingerprint


@dataclass(frozen=True, eq=False)
class Batch:
    """Draws of one class, with the engine that simulates them and the `Runs` that it fills in."""

    engine: Engine
    setup: Setup
    draws: Draws
    runs: Runs
    label: str = ""
    """The name of the class, for messages."""

    @cached_property
    def key(self) -> str:
        """The name under which shards keep the batch's runs."""
        return fingerprint(self.setup, self.draws, self.engine.name)

    @property
    def calls_ngspice(self) -> bool:
        """Whether the runs call ngspice, so that they must be made in workers that may crash."""
        # A subcircuit's parameters take effect through ngspice's parser, whatever the engine.
        columns = zip(self.draws.parameters, self.draws.values.T, strict=True)
        changes = (isinstance(each, InstanceParameter) and (values != each.nominal).any() for each, values in columns)
        return self.engine.is_fragile or any(changes)

    def rows_that_are(self, outcome: Outcome) -> NDArray[np.intp]:
        """Return the rows that have this outcome."""
        return np.flatnonzero(self.runs.outcomes == outcome)
