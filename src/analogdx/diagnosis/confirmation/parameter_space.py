"""The boards that belong to one class, as a box in standardised coordinates."""

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.change import Change
from analogdx.diagnosis.confirmation.board_simulator import BenchChange, BoardSimulator

# A real fault that is listed at one value may be this factor from it, and at most halfway back to nominal.
_NEAR_LISTED = 1.35
# An input's channel shows the generator's amplitude to within this share.
_AMPLITUDE_ERROR = 0.03


class ParameterSpace:
    """The coordinates of the class with that `index`. Only the parameters in `columns` vary, and have a coordinate.

    A coordinate is a parameter's distance from the middle of its range in standard deviations, between −`bounds` and
    `bounds`. A range that does not hold zero is on a log scale.
    """

    def __init__(self, simulator: BoardSimulator, index: int, change: BenchChange) -> None:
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
        self.is_wider_than_training = any(ranges[name] != each.values for name, each in faulty.items())

        ends = np.array(list(ranges.values()), float)
        self.fixed = np.where(ends[:, 0] == ends[:, 1], ends[:, 0], simulator.nominal)
        self.columns = np.flatnonzero(ends[:, 0] != ends[:, 1])
        ends, varying = ends[self.columns], [names[column] for column in self.columns]
        self.is_faulty = np.array([name in faulty for name in varying], bool)
        is_normal = np.array([name in variations and variations[name].shape == "normal" for name in varying], bool)
        # A normal tolerance ends at three standard deviations, and a uniform range at √3.
        self.bounds = np.where(is_normal & ~self.is_faulty, 3.0, np.sqrt(3))
        self._signs = np.where(ends.prod(axis=1) > 0, np.sign(ends[:, 0]), 0)  # 0 for a linear scale
        self._middles = self._to_scale(ends.T).mean(axis=0)
        self.deviations = np.ptp(self._to_scale(ends.T), axis=0) / (2 * self.bounds)
        self._matched: dict[tuple[str, float], list[int]] = {}
        for name, variation in variations.items():
            if variation.group and name not in faulty:
                self._matched.setdefault((variation.group, variation.mismatch), []).append(names.index(name))

    def coordinates(self, values: NDArray) -> NDArray[np.float64]:
        """Return boards × coordinates for boards × parameters. A value outside its range is moved to the nearer end."""
        scaled = self._to_scale(values[:, self.columns])
        return ((scaled - self._middles) / self.deviations).clip(-self.bounds, self.bounds)

    def values(self, coordinates: NDArray) -> NDArray[np.float64]:
        """Return boards × parameters, with each coordinate within its bounds and matched parts kept together."""
        scaled = self._middles + coordinates.clip(-self.bounds, self.bounds) * self.deviations
        values = np.tile(self.fixed, (len(coordinates), 1))
        values[:, self.columns] = np.where(self._signs, self._signs * np.exp(scaled * np.abs(self._signs)), scaled)
        for (_, mismatch), members in self._matched.items():
            factors = values[:, members] / self.fixed[members]
            common, most = factors.mean(axis=1, keepdims=True), np.sqrt(1 + mismatch)
            values[:, members] = self.fixed[members] * factors.clip(common / most, common * most)
        return values

    def _to_scale(self, values: NDArray) -> NDArray[np.float64]:
        return np.where(self._signs, np.log(np.maximum(np.abs(values), 1e-300)), values)


def _range_of(change: Change) -> tuple[float, float]:
    (first, last), nominal = change.values, change.parameter.nominal
    if change.has_range or first * nominal <= 0 or not change.moves_value:
        return first, last
    outward = _NEAR_LISTED if first / nominal > 1 else 1 / _NEAR_LISTED
    return min(first / outward, (first + nominal) / 2, key=lambda end: abs(end - first)), first * outward
