"""The boards that belong to one class, as a box in standardised coordinates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.change import Change
from analogdx.diagnosis.confirmation.board_simulator import AS_STATED, BenchChange, BoardSimulator

# A real fault that is listed at one value may be this factor from it, and at most halfway back to nominal.
_NEAR_LISTED = 1.35
# How well an input's channel shows the generator's amplitude.
_AMPLITUDE_ERROR = 0.03


@dataclass(frozen=True)
class ParameterSpace:
    """A coordinate is a parameter's distance from the middle of its range, in standard deviations.

    A range that does not hold zero is on a log scale. Parameters that do not vary have no coordinate.
    """

    fixed: NDArray[np.float64]
    """The value of every parameter of the simulator, for those that do not vary."""
    columns: NDArray[np.intp]
    """The parameters that do. The arrays below have an entry for each."""
    signs: NDArray[np.float64]
    """1 or -1 for a log scale, and 0 for a linear one."""
    middles: NDArray[np.float64]
    deviations: NDArray[np.float64]
    bounds: NDArray[np.float64]
    """Each coordinate lies between minus and plus this."""
    is_faulty: NDArray[np.bool_]
    matched: list[tuple[list[int], float]]
    """The columns of each group of matched parts, and how far the parts may differ."""
    is_wider_than_training: bool
    """Whether the fault is listed at one value, so that no training run has the other values that it may take."""

    @classmethod
    def of(cls, simulator: BoardSimulator, index: int, change: BenchChange = AS_STATED) -> Self:
        """Return the space of the class with that index, on a bench that may be changed."""
        variations, names = simulator.testbench.population.variations, [each.name for each in simulator.parameters]
        ranges = {each.name: (each.nominal, each.nominal) for each in simulator.parameters}
        ranges |= {name: (each.low, each.high) for name, each in variations.items()}
        if change.amplitude != 1:
            slack = change.amplitude * _AMPLITUDE_ERROR
            ranges[simulator.amplitude.name] = change.amplitude - slack, change.amplitude + slack
        if change.is_unpowered:
            ranges |= {each.name: (0.0, 0.0) for each in simulator.supplies}
        faulty = {each.parameter.name: each for each in simulator.faults[index].changes}
        ranges |= {name: _range_of(each) for name, each in faulty.items()}
        is_wider = any(ranges[name] != each.values for name, each in faulty.items())

        ends = np.array(list(ranges.values()), float)
        columns = np.flatnonzero(ends[:, 0] != ends[:, 1])
        signs = np.where(ends[columns].prod(axis=1) > 0, np.sign(ends[columns, 0]), 0)
        scaled = _to_scale(ends[columns].T, signs)
        is_faulty = np.array([names[column] in faulty for column in columns], bool)
        is_normal = [names[each] in variations and variations[names[each]].shape == "normal" for each in columns]
        bounds = np.where(np.array(is_normal, bool) & ~is_faulty, 3.0, np.sqrt(3))
        groups: dict[tuple[str, float], list[int]] = {}
        for name, variation in variations.items():
            if variation.group and name not in faulty:
                groups.setdefault((variation.group, variation.mismatch), []).append(names.index(name))
        matched = [(members, mismatch) for (_, mismatch), members in groups.items()]
        deviations = np.ptp(scaled, axis=0) / (2 * bounds)
        return cls(
            np.where(ends[:, 0] == ends[:, 1], ends[:, 0], simulator.nominal),
            columns,
            signs,
            scaled.mean(axis=0),
            deviations,
            bounds,
            is_faulty,
            matched,
            is_wider,
        )

    def coordinates(self, values: NDArray) -> NDArray[np.float64]:
        """Return boards × coordinates for boards × parameters. A value outside its range is moved to the nearer end."""
        scaled = _to_scale(values[:, self.columns], self.signs)
        return ((scaled - self.middles) / self.deviations).clip(-self.bounds, self.bounds)

    def values(self, coordinates: NDArray) -> NDArray[np.float64]:
        """Return boards × parameters, with each coordinate within its bounds and matched parts kept together."""
        scaled = self.middles + coordinates.clip(-self.bounds, self.bounds) * self.deviations
        values = np.tile(self.fixed, (len(coordinates), 1))
        values[:, self.columns] = np.where(self.signs, self.signs * np.exp(scaled * np.abs(self.signs)), scaled)
        for members, mismatch in self.matched:
            factors = values[:, members] / self.fixed[members]
            common, most = factors.mean(axis=1, keepdims=True), np.sqrt(1 + mismatch)
            values[:, members] = self.fixed[members] * factors.clip(common / most, common * most)
        return values


def _range_of(change: Change) -> tuple[float, float]:
    (first, last), nominal = change.values, change.parameter.nominal
    if change.has_range or first * nominal <= 0 or not change.moves_value:
        return first, last
    outward = _NEAR_LISTED if first / nominal > 1 else 1 / _NEAR_LISTED
    return min(first / outward, (first + nominal) / 2, key=lambda end: abs(end - first)), first * outward


def _to_scale(values: NDArray, signs: NDArray) -> NDArray[np.float64]:
    return np.where(signs, np.log(np.maximum(np.abs(values), 1e-300)), values)
