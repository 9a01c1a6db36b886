"""Ways for a score to be unearned: a time grid that carries the label, and test rows that are training rows again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier

from analogdx.dataset import Dataset
from analogdx.evaluation.scores import binomial_interval, chance_accuracy, split_accuracies
from analogdx.evaluation.splits import Split

_TREES, _MOST_ROWS_TO_FIT = 30, 5000
# A board that comes again with other faults differs in two parts at most, so one of three blocks of parts is whole.
_BLOCKS = 3


@dataclass(frozen=True)
class LeakCheck:
    check: str
    leaks: bool
    value: float
    """For `time_grid` the accuracy from the grid alone. For the rest, the share of test rows with a twin."""
    low: float
    high: float
    honest: float
    """What the value would be without a leak."""


def audit_dataset(dataset: Dataset, splits: Sequence[Split], seed: int = 0) -> list[LeakCheck]:
    checks = [_time_grid(dataset, splits, seed)]
    for name, tags in _tags(dataset):
        twins = [np.any([np.isin(each[s.test], each[s.train]) for each in tags], axis=0).mean() for s in splits]
        checks.append(
            LeakCheck(name, bool(max(twins) > 0), float(np.mean(twins)), float(min(twins)), float(max(twins)), 0.0)
        )
    return checks


def _time_grid(dataset: Dataset, splits: Sequence[Split], seed: int) -> LeakCheck:
    labels, chance = dataset.labels, chance_accuracy(dataset.labels, splits)
    grids = np.diff(dataset.axis, prepend=0, axis=1) if dataset.axis.ndim == 2 else np.zeros((len(labels), 0))
    grids = np.nan_to_num(np.column_stack([grids, dataset.meta.get("capture_grids", grids[:, :0])]))
    grids = grids[:, np.ptp(grids, axis=0) > 0]
    if not grids.size:
        return LeakCheck("time_grid", False, chance, chance, chance, chance)
    # Trees work in single precision, and take small differences for none.
    grids = (grids - grids.mean(axis=0)) / grids.std(axis=0)
    predicted = []
    for split in splits:
        rows = split.train[:: -(-len(split.train) // _MOST_ROWS_TO_FIT)]
        forest = ExtraTreesClassifier(_TREES, random_state=seed).fit(grids[rows], labels[rows])
        predicted.append(forest.predict(grids[split.test]))
    # By counting alone: the scatter of two or three splits would hide even a gross leak.
    found = binomial_interval(split_accuracies(labels, splits, predicted), splits)
    return LeakCheck("time_grid", bool(found.low > chance), found.mean, found.low, found.high, chance)


def _tags(dataset: Dataset) -> Iterator[tuple[str, list[NDArray]]]:
    """For each check, ways to tag the rows so that twins have equal tags."""
    yield "shared_draws", [dataset.draw_ids]
    if dataset.values is None:
        rows = dataset.waveforms.reshape(len(dataset.labels), -1)
        # Two dead boards give the same flat trace in all honesty.
        yield "shared_samples", [_tag(rows, np.ptp(dataset.waveforms, axis=2).any(axis=1))]
        return
    values = dataset.values
    # A value says nothing where its whole class has it, or where it was cut off at the end of its range.
    drawn = (values > values.min(axis=0)) & (values < values.max(axis=0))
    for label in dataset.classes:
        drawn[dataset.labels == label] &= np.ptp(values[dataset.labels == label], axis=0) > 0
    blocks = (block for block in np.array_split(np.flatnonzero(drawn.any(axis=0)), _BLOCKS) if len(block))
    if tags := [_tag(values[:, block], drawn[:, block].any(axis=1)) for block in blocks]:
        yield "shared_parts", tags


def _tag(rows: NDArray, counts: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Equal for equal rows, but unique where a row does not count."""
    first: dict[bytes, int] = {}
    return np.array(
        [first.setdefault(row.tobytes(), index) if counts[index] else index for index, row in enumerate(rows)]
    )
