"""The settings, searches and splits for robustness curves, which score models as one condition is varied."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from analogdx.evaluation.settings import Dimension, ModelSettings
from analogdx.evaluation.splits import FEWEST_RUNS, Split
from analogdx.settings import OneOrMore, Percent, Positive, Settings

Axis = Literal["none", "noise", "fault_size", "tolerance", "training_size", "subcircuits"]
"""The condition that is varied. `none` is the circuit as its file describes it.

With `subcircuits`, the models are trained on that circuit, but tested on one whose subcircuits are replaced as the
circuit file's `testability.tested_with` says. The other conditions take their levels from `RobustnessSettings`.
"""
# No class is cut below one row to fit on and one to validate on. The third of its fewest runs is a test row.
_FEWEST_TRAINING_ROWS = FEWEST_RUNS - 1
_MOST_VALUES = 4


class RobustnessSettings(Settings):
    """The models that get robustness curves, and the levels of each condition at which they are scored."""

    models: OneOrMore[str] = Field(default_factory=list)
    """The models to tune, train and test under each condition. With none, there are no curves."""
    noise: OneOrMore[Positive] = Field(default_factory=list)
    """The noise levels to try, as multiples of the instrument's noise."""
    fault_size: OneOrMore[Annotated[Positive, Field(lt=1)]] = Field(default_factory=list)
    """The fault sizes to try, as multiples of each listed deviation. Each must be below 1."""
    tolerance: OneOrMore[Positive] = Field(default_factory=list)
    """The tolerances to try, as multiples of each passive part's own."""
    training_size: OneOrMore[Annotated[Percent, Field(gt=0, lt=1)]] = Field(default_factory=list)
    """The sizes of training set to try, as shares of the training runs."""


def coarsen_search(settings: ModelSettings, chosen: Mapping[str, Any]) -> ModelSettings:
    """Return the settings with each searched list thinned to at most four evenly spaced values.

    The value in `chosen`, which a full search found under the usual conditions, is always among those kept.
    """
    search = dict(settings.search)
    for name, dimension in settings.search.items():
        if (values := dimension.values) and chosen.get(name) in values:
            stride = math.ceil(len(values) / _MOST_VALUES)
            search[name] = Dimension(values=values[values.index(chosen[name]) % stride :: stride])
    return settings.model_copy(update={"search": search})


def subsample_training(split: Split, labels: NDArray, share: float, sort_keys: NDArray) -> Split:
    """Return the split with only `share` of each class's training rows: those with the lowest `sort_keys`.

    With the same random keys, a smaller share keeps a subset of the rows of a larger one.
    """
    rows = split.train[np.argsort(sort_keys[split.train])]
    by_class = (rows[labels[rows] == label] for label in np.unique(labels[rows]))
    kept = [each[: max(round(share * len(each)), _FEWEST_TRAINING_ROWS)] for each in by_class]
    return Split(np.sort(np.concatenate(kept)), split.test)


def matching_splits(splits: Sequence[Split], ids: NDArray, other_ids: NDArray) -> list[Split]:
    """Return the splits of another data set that put each draw on the same side as `splits` do.

    `ids` and `other_ids` are the draw ids of the rows of the two data sets.
    """
    return [
        Split(*(np.flatnonzero(np.isin(other_ids, ids[rows])) for rows in (each.train, each.test))) for each in splits
    ]
