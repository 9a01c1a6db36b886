"""Monte Carlo draws: all that varies from one run to the next."""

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
    ids: NDArray[np.uint64]
    parameters: tuple[Parameter, ...]
    values: NDArray[np.float64]
    """Runs × parameters."""
    delays: NDArray[np.float64]
    """How late the trigger is in each run, in seconds."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    def take(self, rows: slice | list[int] | NDArray[np.intp]) -> Self:
        return type(self)(self.ids[rows], self.parameters, self.values[rows], self.delays[rows])

    def changed(self, row: int) -> list[tuple[Parameter, float]]:
        """What differs from nominal in one run."""
        pairs = zip(self.parameters, self.values[row].tolist(), strict=True)
        return [(parameter, value) for parameter, value in pairs if value != parameter.nominal]


@dataclass(frozen=True)
class Population:
    """The boards that draws are taken from."""

    variations: Mapping[str, Variation]
    jitter: float

    @classmethod
    def of(cls, variations: Mapping[str, Variation], faults: Iterable[Fault], jitter: float) -> Self:
        touched = (change.parameter for fault in faults for change in fault.changes)
        steady = {each.name: Variation.around(each) for each in touched if each.name not in variations}
        return cls({**variations, **steady}, jitter)

    @property
    def nominal(self) -> dict[str, float]:
        return {name: variation.parameter.nominal for name, variation in self.variations.items()}

    def draw(self, fault: Fault, ids: NDArray[np.uint64], severities: NDArray | None = None) -> Draws:
        """`severities` places each run's fault in its range, from 0 to 1, in place of chance."""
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
        return self._with_fault(fault, ids, values, delays, severities)

    def typical(self, fault: Fault) -> Draws:
        """One board with every part at nominal, and the fault in the middle of its range."""
        values = np.array([list(self.nominal.values())])
        return self._with_fault(fault, np.zeros(1, np.uint64), values, np.zeros(1), np.array([0.5]))

    def _with_fault(
        self, fault: Fault, ids: NDArray[np.uint64], values: NDArray, delays: NDArray, severities: NDArray | None
    ) -> Draws:
        for change in fault.changes:
            name = change.parameter.name
            column = list(self.variations).index(name)
            fractions = _fractions(ids, name) if severities is None else severities
            values[:, column] = change.draw(values[:, column], fractions)
        return Draws(ids, tuple(variation.parameter for variation in self.variations.values()), values, delays)


def _fractions(ids: NDArray[np.uint64], name: str) -> NDArray[np.float64]:
    """Return each run's uniform random number for the parameter or the group of this name."""
    return uniforms(ids, f"part {name.lower()}")[:, 0]
