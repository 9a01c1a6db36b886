"""Judging whether a simulated board reproduces the readings, and looking for such a board among the stored runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.troubleshooting.cases import SHRINKAGE, Moments
from analogdx.troubleshooting.design import BOARDS
from analogdx.troubleshooting.features import Features
from analogdx.troubleshooting.posterior import Evidence, Posterior
from analogdx.troubleshooting.records import Records

LARGEST_MISFIT = 4.0
"""A board reproduces the readings if none of their features is more standard deviations off than this."""


@dataclass(frozen=True, eq=False)
class Target:
    """The readings that a board of one hypothesis must reproduce."""

    pair: NDArray[np.intp]
    """The hypothesis's two cases."""
    evidence: list[Evidence]
    predicted: list[Moments]
    """What the dictionary predicts for each reading."""

    @classmethod
    def of(cls, posterior: Posterior, row: int) -> Self:
        """Return the target of the hypothesis in this row, which leaves out a reading that it takes for a mistake."""
        hypotheses = posterior.hypotheses
        rows = np.array([0, hypotheses.first[row], hypotheses.second[row]])
        evidence = [each for index, each in enumerate(posterior.evidence) if index != hypotheses.mistaken[row]]
        return cls(rows[1:], evidence, [each.moments[rows].together(np.array([1]), np.array([2])) for each in evidence])

    @cached_property
    def observed(self) -> NDArray[np.float64]:
        """The features of all the readings."""
        return np.concatenate([each.observed for each in self.evidence])

    @cached_property
    def model(self) -> Moments:
        """The dictionary's prediction of those features."""
        return Moments.side_by_side(self.predicted)

    def features(self, records: Records, rows: Sequence[NDArray]) -> Features:
        """Return boards × features of simulated boards, where `rows` holds the runs that stand for each reading.

        The variances include those of the tolerances that the dictionary's few boards do not span.
        """
        found = []
        for each, moments, own in zip(self.evidence, self.predicted, rows, strict=True):
            reading = each.reading
            if reading.measure.kind == "lift":  # a lifted part needs no simulation
                found.append([array.repeat(len(own), axis=0) for array in (moments.means, moments.total_variances)])
            else:
                arrays = records.features([reading.measure], own, reading.taken)
                found.append([array[:, 0, ~np.isnan(reading.features)] for array in arrays])
        values, variances = map(np.hstack, zip(*found, strict=True))
        unspanned = SHRINKAGE / (1 - SHRINKAGE) * np.square(self.model.factors[0, :, :BOARDS]).sum(axis=1)
        return values, variances + unspanned

    def misfits(self, values: NDArray, variances: NDArray) -> NDArray[np.float64]:
        """Return the distance of each board's worst feature, in standard deviations. It is NaN for a failed run."""
        return np.sqrt(np.max(np.square(self.observed - values) / variances, axis=-1))


def is_reproduced_by_stored_run(posterior: Posterior, row: int) -> bool:
    """Return whether one of the dictionary's own runs has the fault of this hypothesis, and reproduces the readings."""
    cases, target = posterior.cases, Target.of(posterior, row)
    if target.pair[1] or not target.evidence:
        return not target.evidence
    cell = cases.cells[target.pair[0]]
    runs = np.append(cases.design.corners[cell], cases.design.varied[cell][: 0 if cases.is_lean[cell] else None])
    return bool(
        (target.misfits(*target.features(cases.records, [runs] * len(target.evidence))) <= LARGEST_MISFIT).any()
    )
