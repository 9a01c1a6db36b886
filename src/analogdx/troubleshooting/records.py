"""The features that simulated runs give for any measure, with the load that the instrument puts on the board."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import GROUND
from analogdx.diagnosis.fault_dictionary import TestPoints
from analogdx.troubleshooting.features import Features, Resolution, bode_features, scope_features
from analogdx.troubleshooting.measures import Measure
from analogdx.troubleshooting.meter import PULL_VOLTS, SCALES, WARM_JUNCTION
from analogdx.troubleshooting.signatures import harmonics_of, rms_of

# A meter's load is simulated at the operating point only, so its effect may be off by this share.
_LOADING_ERROR = 0.2
# A net begins to count as floating from the first yield, and does so fully from the second.
_FLOATING_YIELDS = (0.12, 0.35)
# What an instrument shows on a floating net may be off by its RMS value and so many volts in level, and by these
# amounts in the logarithm of its size and in its shape.
_FLOATING_VOLTS, _FLOATING_SIZE, _FLOATING_SHAPE = 0.15, 2.0, 0.5


@dataclass(frozen=True, eq=False)
class _Lead:
    """Runs × measures of what one lead is on: the net's signature, and what `meter_loading` records of it."""

    signatures: NDArray
    resting_level: NDArray
    resting_shift: NDArray
    up: NDArray
    down: NDArray

    @cached_property
    def shift(self) -> NDArray:
        """How far a meter to ground moves the running net. Well off ground, that is the same share as at rest."""
        mean, level = self.signatures["mean"], self.resting_level
        is_alike = (np.abs(level) > PULL_VOLTS) & (mean * level > 0)
        return self.resting_shift * np.divide(mean, level, out=np.ones_like(level), where=is_alike)

    @cached_property
    def floating(self) -> NDArray:
        """How far the net floats, from 0 to 1. The instrument and stray leakage then decide what it shows."""
        least, most = _FLOATING_YIELDS
        return ((np.maximum(self.up, self.down) - least) / (most - least)).clip(0, 1)

    @property
    def level_variance(self) -> NDArray:
        """The variance that floating adds to the net's mean voltage. One that yields both ways rectifies nothing."""
        variances, floats = np.zeros_like(self.floating), self.floating > 0
        shares = self.floating[floats] * (1 - np.minimum(self.up[floats], self.down[floats]))
        variances[floats] = np.square(shares * (rms_of(self.signatures[floats]) + _FLOATING_VOLTS))
        return variances


@dataclass(frozen=True, eq=False)
class Records:
    """The records of some simulated runs, from which the features of any measure follow."""

    points: TestPoints
    arrays: dict[str, NDArray]
    knot_numbers: NDArray[np.intp]
    """For each run: its row in the records that hold only knots."""
    further_tests: dict[Measure, NDArray] = field(default_factory=dict)
    """Knots × 2 for each unpowered test that is not among the test points'."""
    is_loaded: bool = False
    """Whether the runs were made with the instrument on the board, so that its load is not to be added."""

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
            return self._scope(measures, rows, _pick(signatures, rows, self._columns(measures, 0)), source, taken)
        values, variances = getattr(self, f"_{'unpowered' if kind in ('ohms', 'diode') else kind}")(measures, rows)
        return values[..., None], (variances + SCALES[kind].error(values) ** 2)[..., None]

    def unpowered_extremes(self, measure: Measure, knot: int) -> NDArray[np.float64]:
        """Return the least and the greatest feature that meters give for one unpowered test on one knot."""
        if measure.key in self.further_tests:
            return self.further_tests[measure.key][knot].astype(float)
        return self.arrays["unpowered"][knot, self._tests[measure.key]].astype(float)

    def unpowered_error(self, measure: Measure, features: NDArray) -> NDArray:
        """Return the error of an unpowered test's features, from the meter and from the parts' tolerances."""
        return np.hypot(SCALES[measure.kind].error(features), self._tolerance * (measure.kind == "ohms"))

    def _lead(self, measures: Sequence[Measure], rows: NDArray | slice, lead: int) -> "_Lead":
        columns = self._columns(measures, lead)
        signatures = _pick(self.arrays["running"], rows, columns)
        loading = _pick(self.arrays["loading"], self.knot_numbers[rows], columns).astype("f4")
        signatures[:, columns < 0], loading[:, columns < 0] = 0, 0
        return _Lead(signatures, *np.moveaxis(loading, -1, 0))

    def _scope(
        self,
        measures: Sequence[Measure],
        rows: NDArray | slice,
        net: NDArray,
        source: NDArray | None,
        taken: Resolution | None,
    ) -> Features:
        """Return the features of captures, with the probe's load taken for a meter's."""
        lead = self._lead(measures, rows, 0)
        net["mean"] += lead.shift * (not self.is_loaded)
        with np.errstate(invalid="ignore"):  # a failed run has NaN
            values, variances = scope_features(self.points, net, source, taken)
        variances[..., 0] += np.square(_LOADING_ERROR * lead.shift) + lead.level_variance
        variances[..., 1] += np.square(_FLOATING_SIZE * lead.floating)
        variances[..., 2:] += np.square(_FLOATING_SHAPE * lead.floating)[..., None]
        return values, variances

    def _dc(self, measures: Sequence[Measure], rows: NDArray | slice) -> Features:
        """Return the mean voltages with the meter's load. Between two nets, each yields towards the other."""
        red, black = (self._lead(measures, rows, lead) for lead in (0, 1))
        volts, is_pair = red.signatures["mean"] - black.signatures["mean"], self._columns(measures, 1) >= 0
        kept = np.where(volts > 0, (1 - red.down) * (1 - black.up), (1 - red.up) * (1 - black.down))
        change = np.where(is_pair, (kept - 1) * volts, red.shift)
        # A junction may stop a net that is pulled further than was tried.
        untried = is_pair * (1 - kept) * np.maximum(np.abs(volts) - PULL_VOLTS, 0) / 2
        error = _LOADING_ERROR * np.minimum(np.abs(change), np.abs(volts + change)) + untried
        variances = np.square(error) + red.level_variance + black.level_variance
        return volts + change * (not self.is_loaded), variances

    def _ac(self, measures: Sequence[Measure], rows: NDArray | slice) -> Features:
        """Return the RMS voltages. Between two nets, what lies outside their harmonics may add or may cancel."""
        leads = [self._lead(measures, rows, lead) for lead in (0, 1)]
        red, black = (each.signatures for each in leads)
        known = np.linalg.norm(harmonics_of(red) - harmonics_of(black), axis=-1)
        rests = red["rest"].astype("f4"), black["rest"].astype("f4")
        least, most = (SCALES["ac"].feature(np.hypot(known, rests[0] + sign * rests[1])) for sign in (-1, 1))
        values, variances = _between(least, most)
        return values, variances + np.square(_FLOATING_SIZE * np.maximum(leads[0].floating, leads[1].floating))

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
        least, most = ends[..., 0], ends[..., 1]
        if measures[0].kind != "ohms":
            return _between(least, most)
        # Where meters differ, a junction conducts, and only the nominal one was simulated.
        values, variances = _between(least - np.log(WARM_JUNCTION) * np.minimum(most - least, 1), most)
        return values, variances + self._tolerance**2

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
