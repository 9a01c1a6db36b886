"""Monte Carlo draws: the random values that differ from one run to the next.

Each value is a function of the run's identity and the parameter's name alone. So a run keeps its values when other
parts, faults or runs are added, and whichever process draws it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.distributions import quantile
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.parameters import Parameter
from analogdx.circuit.tolerances import Variation
from analogdx.seeds import uniforms


@dataclass(frozen=True)
class Draws:
    """The random values of several runs, with one row for each run."""

    ids: NDArray[np.uint64]
    """The identity of each run, from which all of its random numbers follow."""
    parameters: tuple[Parameter, ...]
    values: NDArray[np.float64]
    """The value of each parameter, as runs × parameters."""
    delays: NDArray[np.float64]
    """How late the trigger is in each run, in seconds."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def parts(self) -> tuple[str, ...]:
        """The name of the parameter in each column of `values`."""
        return tuple(parameter.name for parameter in self.parameters)

    def take(self, rows: slice | list[int] | NDArray[np.intp]) -> Self:
        """Return the draws of these rows only."""
        return type(self)(self.ids[rows], self.parameters, self.values[rows], self.delays[rows])

    def changed(self, row: int) -> list[tuple[Parameter, float]]:
        """Return each parameter that differs from its nominal value in one run, with its value there."""
        pairs = zip(self.parameters, self.values[row].tolist(), strict=True)
        return [(parameter, value) for parameter, value in pairs if value != parameter.nominal]


@dataclass(frozen=True)
class Population:
    """The distribution of healthy boards, from which every class's draws are made."""

    variations: Mapping[str, Variation]
    """The healthy range of each parameter, by name, in the order of a draw's columns."""
    jitter: float
    """The trigger is early or late by at most this many seconds, uniformly."""

    @classmethod
    def of(cls, variations: Mapping[str, Variation], faults: Iterable[Fault], jitter: float) -> Self:
        """Return the population with these variations, and a constant one for each other faulty parameter.

        All classes then have the same columns of values.
        """
        touched = (change.parameter for fault in faults for change in fault.changes)
        steady = {each.name: Variation.around(each) for each in touched if each.name not in variations}
        return cls({**variations, **steady}, jitter)

    @property
    def nominal(self) -> dict[str, float]:
        """The nominal value of each parameter, by name."""
        return {name: variation.parameter.nominal for name, variation in self.variations.items()}

    def draw(self, fault: Fault, ids: NDArray[np.uint64], severities: NDArray | None = None) -> Draws:
        """Return the draws of the runs `ids` of one class.

        Without `severities`, a fault's size is random within its range. With it, each run's fault lies at that quantile
        of the range, from 0 for the mild end to 1 for the severe one.
        """
        values = np.empty((len(ids), len(self.variations)))
        for column, (name, variation) in enumerate(self.variations.items()):
            shared = _fractions(ids, f"{variation.group} group" if variation.group else name)
            values[:, column] = quantile(variation.shape, variation.low, variation.high, shared)
            if variation.mismatch:
                most = np.sqrt(1 + variation.mismatch)
                values[:, column] *= quantile(variation.shape, 1 / most, most, _fractions(ids, name))
                ends = variation.low, variation.high
                values[:, column] = values[:, column].clip(min(ends), max(ends))
        delays = self.jitter * (2 * uniforms(ids, "trigger")[:, 0] - 1)
        return self.with_fault(fault, ids, values, delays, severities)

    def typical(self, fault: Fault) -> Draws:
        """Return one draw with every part at its nominal value, and the fault at the median of its range."""
        values = np.array([list(self.nominal.values())])
        return self.with_fault(fault, np.zeros(1, np.uint64), values, np.zeros(1), np.array([0.5]))

    def with_fault(
        self, fault: Fault, ids: NDArray[np.uint64], values: NDArray, delays: NDArray, severities: NDArray | None
    ) -> Draws:
        """Return the draws of healthy boards after the fault has been put into their `values`, in place."""
        for change in fault.changes:
            name = change.parameter.name
            column = list(self.variations).index(name)
            fractions = _fractions(ids, name) if severities is None else severities
            values[:, column] = change.draw(values[:, column], fractions)
        return Draws(ids, tuple(variation.parameter for variation in self.variations.values()), values, delays)


def _fractions(ids: NDArray[np.uint64], name: str) -> NDArray[np.float64]:
    """Return each run's uniform random number for the parameter or the group of this name."""
    return uniforms(ids, f"part {name.lower()}")[:, 0]
