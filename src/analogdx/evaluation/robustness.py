"""Models under other conditions than the benchmark's."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from analogdx.evaluation.settings import Dimension, ModelSettings
from analogdx.evaluation.splits import FEWEST_RUNS, Split
from analogdx.settings import OneOrMore, Percent, Positive, Settings

Axis = Literal["none", "noise", "fault_size", "tolerance", "training_size", "subcircuits"]
_MOST_VALUES = 4


class RobustnessSettings(Settings):
    models: OneOrMore[str] = Field(default_factory=list)
    """Those to try under other conditions. With none, there are no curves."""
    noise: OneOrMore[Positive] = Field(default_factory=list)
    """Multiples of the instrument's."""
    fault_size: OneOrMore[Annotated[Positive, Field(lt=1)]] = Field(default_factory=list)
    """Multiples of each listed deviation."""
    tolerance: OneOrMore[Positive] = Field(default_factory=list)
    """Multiples of each passive's."""
    training_size: OneOrMore[Annotated[Percent, Field(gt=0, lt=1)]] = Field(default_factory=list)
    """Shares of the training runs."""


def coarsen_search(settings: ModelSettings, chosen: Mapping[str, Any]) -> ModelSettings:
    """The same search over the same ranges, on at most four values of each list. `chosen` is among them."""
    search = dict(settings.search)
    for name, dimension in settings.search.items():
        if (values := dimension.values) and chosen.get(name) in values:
            stride = -(-len(values) // _MOST_VALUES)
            search[name] = Dimension(values=values[values.index(chosen[name]) % stride :: stride])
    return settings.model_copy(update={"search": search})


def subsample_training(split: Split, labels: NDArray, share: float, sort_keys: NDArray) -> Split:
    """Each class keeps the share of its training rows that drew the lowest `sort_keys`."""
    rows = split.train[np.argsort(sort_keys[split.train])]
    by_class = (rows[labels[rows] == label] for label in np.unique(labels[rows]))
    kept = [each[: max(round(share * len(each)), FEWEST_RUNS - 1)] for each in by_class]
    return Split(np.sort(np.concatenate(kept)), split.test)


def matching_splits(splits: Sequence[Split], ids: NDArray, other_ids: NDArray) -> list[Split]:
    """The rows of another data set that have the same draws."""
    return [
        Split(*(np.flatnonzero(np.isin(other_ids, ids[rows])) for rows in (each.train, each.test))) for each in splits
    ]


coarser, on_other_data, with_less_training = coarsen_search, matching_splits, subsample_training
