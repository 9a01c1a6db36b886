"""The leak audit, which looks for two ways in which a data set can give a classifier an unearned score.

The sampling times may carry the label. To test that, a forest of extremely randomised trees is trained on the time
steps alone, and the data leak if its accuracy is above chance. Or test rows may repeat training rows. To test that,
rows are compared by their draws, and by their part values or else their samples.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier

from analogdx.dataset import Dataset
from analogdx.evaluation.scores import binomial_interval, chance_accuracy, split_accuracies
from analogdx.evaluation.splits import Split

_TREES = 30
_MOST_ROWS_TO_FIT = 5000
# A board that recurs with another fault differs in at most two parts, so one of three blocks of parts is unchanged.
_BLOCKS = 3


@dataclass(frozen=True)
class LeakCheck:
    """The result of one check of the audit. Its fields are the columns of the audit's table."""

    check: str
    """The name of the check: `time_grid`, `shared_draws`, `shared_parts` or `shared_samples`."""
    leaks: bool
    value: float
    """For `time_grid`, the accuracy from the time steps alone. Otherwise, the share of test rows found in training."""
    low: float
    """With `high`, the confidence interval of that accuracy, or the range of that share over the splits."""
    high: float
    honest: float
    """What the value would be without a leak."""


def audit_dataset(dataset: Dataset, splits: Sequence[Split], seed: int = 0) -> list[LeakCheck]:
    """Return the result of each leak check that applies to this data set and these splits."""
    checks = [_check_time_grid(dataset, splits, seed)]
    for name, keys in _duplicate_keys(dataset):
        shares = [_duplicated_share(keys, split) for split in splits]
        checks.append(LeakCheck(name, max(shares) > 0, float(np.mean(shares)), min(shares), max(shares), 0.0))
    return checks


def _duplicated_share(keys: list[NDArray], split: Split) -> float:
    """Return the share of test rows that equal some training row in any of the `keys`."""
    return float(np.any([np.isin(key[split.test], key[split.train]) for key in keys], axis=0).mean())


def _check_time_grid(dataset: Dataset, splits: Sequence[Split], seed: int) -> LeakCheck:
    """Test whether the sampling times alone predict the label better than chance."""
    labels = dataset.labels
    chance = chance_accuracy(labels, splits)
    grids = np.diff(dataset.axis, prepend=0, axis=1) if dataset.axis.ndim == 2 else np.zeros((len(labels), 0))
    grids = np.nan_to_num(np.column_stack([grids, dataset.meta.get("capture_grids", grids[:, :0])]))
    grids = grids[:, np.ptp(grids, axis=0) > 0]
    if not grids.size:
        return LeakCheck("time_grid", False, chance, chance, chance, chance)
    # Trees work in single precision, and would miss differences as small as time steps.
    grids = (grids - grids.mean(axis=0)) / grids.std(axis=0)
    predicted = []
    for split in splits:
        rows = split.train[:: math.ceil(len(split.train) / _MOST_ROWS_TO_FIT)]
        forest = ExtraTreesClassifier(_TREES, random_state=seed).fit(grids[rows], labels[rows])
        predicted.append(forest.predict(grids[split.test]))
    # An interval from the scatter of two or three splits would be wide enough to hide even a gross leak.
    found = binomial_interval(split_accuracies(labels, splits, predicted), splits)
    return LeakCheck("time_grid", bool(found.low > chance), found.mean, found.low, found.high, chance)


def _duplicate_keys(dataset: Dataset) -> Iterator[tuple[str, list[NDArray]]]:
    """Yield the name of each check for duplicates, with arrays of keys in which duplicated rows are equal."""
    yield "shared_draws", [dataset.draw_ids]
    if dataset.values is None:
        rows = dataset.waveforms.reshape(len(dataset.labels), -1)
        # Flat traces are left out, since two different dead boards can give the same one.
        yield "shared_samples", [_row_keys(rows, np.ptp(dataset.waveforms, axis=2).any(axis=1))]
        return
    values = dataset.values
    # A value does not identify a board if its whole class has it, or if it was clipped to the end of its range.
    drawn = (values > values.min(axis=0)) & (values < values.max(axis=0))
    for label in dataset.classes:
        drawn[dataset.labels == label] &= np.ptp(values[dataset.labels == label], axis=0) > 0
    blocks = (block for block in np.array_split(np.flatnonzero(drawn.any(axis=0)), _BLOCKS) if len(block))
    if keys := [_row_keys(values[:, block], drawn[:, block].any(axis=1)) for block in blocks]:
        yield "shared_parts", keys


def _row_keys(rows: NDArray, is_comparable: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return a number for each row that is equal for equal rows, but unique for a row that is not comparable."""
    first: dict[bytes, int] = {}
    return np.array(
        [first.setdefault(row.tobytes(), index) if is_comparable[index] else index for index, row in enumerate(rows)]
    )
