"""The features by which readings are compared with simulated runs, and the error of each.

A meter's reading is one feature, on the scale that `meter` gives it. A capture has about ten, which are made from its
signature. With the RMS value r of the alternating part, and the floor f below which the scope's range shows nothing,
its size is s = √(r² + f²). The features are its mean, log s, and its harmonics and skew as shares of s. So all but the
first two fade to zero as the signal sinks into the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import GROUND
from analogdx.diagnosis.fault_dictionary import TestPoints
from analogdx.troubleshooting.measures import Measure
from analogdx.troubleshooting.meter import SCALES
from analogdx.troubleshooting.signatures import harmonics_of, rms_of

Features = tuple[NDArray, NDArray]
"""Values and their variances. The features are along the last axis."""

LEAST_FLOOR = 1e-3
"""No scope shows a signal of fewer volts than this."""
# A scope's errors: of its gain, of its offset in volts, and of a shape as a share of its size.
_GAIN_ERROR, _OFFSET_ERROR, _SHAPE_ERROR = 0.015, 0.012, 0.025
# The floor of a capture that is yet to be made is this share of the trace's peak.
_FLOOR_SHARE = 0.007
# AC coupling has its corner at about this frequency.
_COUPLING_HZ = 7.0
# A gain is known to within the first share of itself, and not at all below the second share of the table's largest.
_BODE_ERROR, BODE_FLOOR_SHARE = 0.03, 0.003
# A meter's load is simulated at the operating point only, so its effect may be off by this share.
_LOADING_ERROR = 0.2


@dataclass(frozen=True)
class Resolution:
    """How a capture or a Bode table was taken."""

    floor: float
    """The least size that it shows."""
    input_floor: float | None = None
    """The same for the channel of the input, if there is one."""
    is_ac_coupled: bool = False


def scope_features(points: TestPoints, net: NDArray, source: NDArray | None, taken: Resolution | None) -> Features:
    """Return the features of a net's signatures, given those of the input if that is captured too.

    Without a resolution, each capture is taken to be on the range that suits it.
    """
    rms, mean = rms_of(net), net["mean"]
    floor = np.float32(taken.floor) if taken else _usual_floor(net)
    size = np.hypot(rms, floor)
    shares, faint = harmonics_of(net) / size[..., None], floor / size
    shape_error = _SHAPE_ERROR + 0.25 * faint
    if taken and taken.is_ac_coupled and points.period:
        shape_error = shape_error + 0.5 * _COUPLING_HZ * points.period
    columns = [
        (mean, np.hypot(_GAIN_ERROR * mean, _OFFSET_ERROR + floor + 0.01 * rms)),
        (np.log(size), 1.5 * _GAIN_ERROR + 0.3 * faint**2),
        ((net["skew"].astype("f4") / size) ** 3, 2.5 * shape_error),
        *((each, shape_error) for each in np.moveaxis(np.abs(shares), -1, 0)),
    ]
    if points.shot_harmonics:
        columns += [(part(shares[..., each]), 2 * shape_error) for each in range(2) for part in (np.real, np.imag)]
    elif not points.period:
        presence = rms**2 / (rms**2 + (4 * floor) ** 2)
        log_frequency = net["log_frequency"].astype("f4")
        columns.append((presence * np.where(log_frequency, log_frequency - points.log_frequency, 0), 0.015 + faint))
    elif source is not None:
        input_size = np.hypot(rms_of(source), (taken and taken.input_floor) or _usual_floor(source))
        relative = shares[..., 0] * harmonics_of(source)[..., 0].conj() / input_size
        columns += [(relative.real, shape_error), (relative.imag, shape_error), (np.log(input_size), 2 * _GAIN_ERROR)]
    values, errors = (np.stack(np.broadcast_arrays(mean, *each)[1:], axis=-1) for each in zip(*columns, strict=True))
    return values, errors**2


def _usual_floor(signatures: NDArray) -> NDArray:
    return LEAST_FLOOR + _FLOOR_SHARE * (np.abs(signatures["mean"]) + 1.5 * rms_of(signatures))


def bode_features(gains: NDArray, taken: Resolution | None) -> Features:
    """Return the features of complex gains at the dictionary's frequencies: each log size, and then each phase."""
    floor = taken.floor if taken else BODE_FLOOR_SHARE * np.abs(gains).max(axis=-1, keepdims=True) + 1e-4
    size = np.hypot(np.abs(gains), floor)
    # Neighbouring frequencies share their errors, so each counts for less.
    errors = 2 * (_BODE_ERROR + 0.4 * floor / size)
    return np.concatenate([np.log(size), gains.real / size, gains.imag / size], axis=-1), np.tile(errors**2, 3)


@dataclass(frozen=True, eq=False)
class Records:
    """The records of some simulated runs, from which the features of any measure follow."""

    points: TestPoints
    arrays: dict[str, NDArray]
    knot_numbers: NDArray[np.intp]
    """For each run: its row in the records that hold only knots."""
    further_tests: dict[Measure, NDArray] = field(default_factory=dict)
    """Knots × 2 for each unpowered test that is not among the test points'."""

    def has(self, measure: Measure) -> bool:
        """Return whether the records hold what this measure needs."""
        if measure.kind in ("ohms", "diode"):
            return measure.key in self._tests or measure.key in self.further_tests
        return measure.kind != "bode" or "bode" in self.arrays

    def features(self, measures: Sequence[Measure], rows: NDArray | slice, taken: Resolution | None = None) -> Features:
        """Return rows × measures × features, for measures that are all of one kind."""
        kind, points = measures[0].kind, self.points
        if kind == "bode":
            return bode_features(self.arrays["bode"][rows][:, self._columns(measures, 0)], taken)
        if kind == "scope":
            signatures = self.arrays["shot" if points.shot_harmonics else "running"]
            has_input = points.input and (taken.input_floor if taken else points.channels > 1)
            source = signatures[:, [points.nets.index(points.input)]][rows] if has_input else None
            return scope_features(points, _pick(signatures, rows, self._columns(measures, 0)), source, taken)
        values, variances = getattr(self, f"_{'unpowered' if kind in ('ohms', 'diode') else kind}")(measures, rows)
        return values[..., None], (variances + SCALES[kind].error(values) ** 2)[..., None]

    def _dc(self, measures: Sequence[Measure], rows: NDArray | slice) -> Features:
        """Return the mean voltages with the meter's load. Between two nets, that pulls as it does towards ground."""
        knots, ends = self.knot_numbers[rows], []
        for columns in (self._columns(measures, lead) for lead in (0, 1)):
            levels, shifts = (
                _pick(self.arrays["running"]["mean"], rows, columns),
                _pick(self.arrays["loading"], knots, columns),
            )
            ends.append((levels * (columns >= 0), shifts * (columns >= 0)))
        (red, red_shift), (black, _) = ends
        kept = np.prod([1 - np.minimum(np.abs(shift) / (np.abs(level) + 1e-3), 1) for level, shift in ends], axis=0)
        change = np.where(self._columns(measures, 1) < 0, red_shift, (kept - 1) * (red - black))
        return red - black + change, np.square(_LOADING_ERROR * change * (1 + 2 * (self._columns(measures, 1) >= 0)))

    def _ac(self, measures: Sequence[Measure], rows: NDArray | slice) -> Features:
        """Return the RMS voltages. Between two nets, what lies outside their harmonics may add or may cancel."""
        red, black = (_pick(self.arrays["running"], rows, self._columns(measures, lead)) for lead in (0, 1))
        black[:, self._columns(measures, 1) < 0] = 0
        known = np.linalg.norm(harmonics_of(red) - harmonics_of(black), axis=-1)
        rests = red["rest"].astype("f4"), black["rest"].astype("f4")
        least, most = (SCALES["ac"].feature(np.hypot(known, rests[0] + sign * rests[1])) for sign in (-1, 1))
        return _between(least, most)

    def _amps(self, measures: Sequence[Measure], rows: NDArray | slice) -> Features:
        columns = np.array([len(self.points.nets) + self.points.rails.index(each.targets[0]) for each in measures])
        values = SCALES["amps"].feature(_pick(self.arrays["running"]["mean"], rows, columns))
        return values, np.zeros_like(values)

    def _unpowered(self, measures: Sequence[Measure], rows: NDArray | slice) -> Features:
        knots = self.knot_numbers[rows]
        if measures[0].key in self.further_tests:
            ends = np.stack([self.further_tests[each.key][knots] for each in measures], axis=1)
        else:
            ends = _pick(self.arrays["unpowered"], knots, np.array([self._tests[each.key] for each in measures]))
        values, variances = _between(ends[..., 0], ends[..., 1])
        return values, variances + self._tolerance**2 * (measures[0].kind == "ohms")

    def _columns(self, measures: Sequence[Measure], lead: int) -> NDArray[np.intp]:
        """Return the column of the net that each measure's lead is on, or −1 for ground."""
        return np.array([self._nets.get((*each.targets, GROUND)[lead], -1) for each in measures])

    @cached_property
    def _nets(self) -> dict[str, int]:
        return {net: column for column, net in enumerate(self.points.nets)}

    @cached_property
    def _tests(self) -> dict[Measure, int]:
        return {Measure.parse(text): column for column, text in enumerate(self.points.unpowered)}

    @cached_property
    def _tolerance(self) -> float:
        """The relative error that tolerances give a resistance. Unpowered tests are simulated on nominal parts only."""
        resistors = (each for each in self.points.parts.values() if each["unit"] == "Ω" and each["high"])
        return max(
            (abs((each["high"] - each["low"]) / (each["high"] + each["low"])) / 2.5 for each in resistors), default=0.0
        )


def _pick(array: NDArray, rows: NDArray | slice, columns: NDArray) -> NDArray:
    """Return a copy of these rows and columns. The selection that is likely to leave less is made first."""
    if isinstance(rows, slice) or len(columns) == 1:
        return array.take(columns, axis=1)[rows]
    return array.take(rows, axis=0).take(columns, axis=1)


def _between(least: NDArray, most: NDArray) -> Features:
    """Return the mean and the variance of a feature that is likely to be near one of these two ends."""
    return (least + most) / 2, np.square((most - least) / 2)
