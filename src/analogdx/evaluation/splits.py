"""The training and test rows that every model shares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import AnalogdxError
from analogdx.seeds import uniforms

# A class needs one row to fit on, one to validate on and one to test on.
FEWEST_RUNS = 3


@dataclass(frozen=True)
class Split:
    """The positions of the training rows and of the test rows in a data set."""

    train: NDArray[np.intp]
    test: NDArray[np.intp]


def make_splits(labels: NDArray, draw_ids: NDArray[np.uint64], count: int, test_share: float) -> list[Split]:
    """Return `count` stratified random splits, each of which tests on about `test_share` of every class.

    The random order comes from each row's draw id, so adding a class does not move the rows of any other.
    A class of fewer than `FEWEST_RUNS` runs is never tested.
    """
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    classes = [rows for rows in classes if len(rows) >= FEWEST_RUNS]
    if len(classes) < 2:
        raise AnalogdxError(f"a benchmark needs at least two classes of {FEWEST_RUNS} or more runs")
    splits = []
    for sort_keys in uniforms(draw_ids, "split", count).T:
        is_test = np.zeros(len(labels), dtype=bool)
        for rows in classes:
            size = min(max(1, round(test_share * len(rows))), len(rows) - 2)
            is_test[rows[np.argsort(sort_keys[rows])[:size]]] = True
        # All runs of one board go to the same side, or the test would be on boards that the model has seen.
        is_test = np.isin(draw_ids, draw_ids[is_test])
        for rows in classes:
            if np.sum(~is_test[rows]) < FEWEST_RUNS - 1:
                raise AnalogdxError(
                    f"the class '{labels[rows[0]]}' is on too few boards to test on some and train on others"
                )
        splits.append(Split(np.flatnonzero(~is_test), np.flatnonzero(is_test)))
    return splits
