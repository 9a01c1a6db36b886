"""Monte Carlo draws: all that varies from one run to the next."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from analogdx.circuit.deck import Deck
from analogdx.circuit.faults import Fault
from analogdx.errors import located
from analogdx.seeds import uniforms
from analogdx.settings import Settings, Tolerance

_SIGMAS_AT_TOLERANCE = 3.0


class Tolerances(Settings):
    resistors: Tolerance = 0.05
    capacitors: Tolerance = 0.10
    inductors: Tolerance = 0.10
    parts: dict[str, Tolerance] = Field(default_factory=dict)
    distribution: Literal["normal", "uniform"] = "normal"

    def by_part(self, deck: Deck) -> dict[str, float]:
        by_kind = {"r": self.resistors, "c": self.capacitors, "l": self.inductors}
        with located("tolerances.parts"):
            named = {deck.valued_part(name).name: tolerance for name, tolerance in self.parts.items()}
        return {part.name: by_kind[part.kind] for part in deck.passives} | named


@dataclass(frozen=True)
class Draws:
    ids: NDArray[np.uint64]
    parts: tuple[str, ...]
    values: NDArray[np.float64]
    """Runs × parts."""
    delays: NDArray[np.float64]
    """How late the trigger is in each run, in seconds."""

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: slice | list[int] | NDArray[np.intp]) -> Self:
        return type(self)(self.ids[rows], self.parts, self.values[rows], self.delays[rows])


@dataclass(frozen=True)
class Population:
    """The boards that draws are taken from."""

    nominal: dict[str, float]
    tolerances: dict[str, float]
    distribution: str
    jitter: float

    @classmethod
    def of(cls, deck: Deck, tolerances: Tolerances, faults: list[Fault], jitter: float) -> Self:
        spreads = tolerances.by_part(deck)
        for fault in faults:
            for change in fault.changes:
                spreads.setdefault(change.target, 0.0)
        nominal = {name: deck.part(name).value or 0.0 for name in spreads}
        return cls(nominal, spreads, tolerances.distribution, jitter)

    def draw(self, fault: Fault, ids: NDArray[np.uint64]) -> Draws:
        # scipy.special takes longer to import than everything else that reads a config.
        from scipy.special import ndtr, ndtri

        chances = np.zeros((len(ids), len(self.nominal)))
        for column, part in enumerate(self.nominal):
            chances[:, column] = uniforms(ids, f"part {part.lower()}")[:, 0]
        if self.distribution == "normal":
            tail = ndtr(-_SIGMAS_AT_TOLERANCE)
            offsets = ndtri(tail + chances * (1 - 2 * tail)) / _SIGMAS_AT_TOLERANCE
        else:
            offsets = 2 * chances - 1
        factors = 1 + offsets * np.array(list(self.tolerances.values()))
        delays = self.jitter * (2 * uniforms(ids, "trigger")[:, 0] - 1)
        return self._with_fault(fault, ids, factors, chances, delays)

    def typical(self, fault: Fault) -> Draws:
        """One board with every part at nominal, and the fault in the middle of its range."""
        ones = np.ones((1, len(self.nominal)))
        return self._with_fault(fault, np.zeros(1, np.uint64), ones, ones / 2, np.zeros(1))

    def _with_fault(
        self, fault: Fault, ids: NDArray[np.uint64], factors: NDArray, chances: NDArray, delays: NDArray
    ) -> Draws:
        parts = tuple(self.nominal)
        for change in fault.changes:
            column = parts.index(change.target)
            near, far = change.factors
            if change.kind == "scale":
                factors[:, column] *= near
            elif change.kind == "set":
                factors[:, column] = near + (far - near) * chances[:, column]
            elif change.kind == "log_range":
                factors[:, column] = near * (far / near) ** chances[:, column]
        return Draws(ids, parts, factors * np.array(list(self.nominal.values())), delays)
