"""The training and test rows that every model shares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import AnalogdxError
from analogdx.seeds import uniforms

# One row to fit on, one to validate on and one to test on.
FEWEST_RUNS = 3


@dataclass(frozen=True)
class Split:
    train: NDArray[np.intp]
    test: NDArray[np.intp]


def make_splits(labels: NDArray, draw_ids: NDArray[np.uint64], count: int, test_share: float) -> list[Split]:
    """Stratified random splits. They follow from the draws, so a new class moves no other class's rows."""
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
        # Runs of one board stay together.
        is_test = np.isin(draw_ids, draw_ids[is_test])
        for rows in (rows for rows in classes if np.sum(~is_test[rows]) < FEWEST_RUNS - 1):
            raise AnalogdxError(f"'{labels[rows[0]]}' is on too few boards to test on some and train on others")
        splits.append(Split(np.flatnonzero(~is_test), np.flatnonzero(is_test)))
    return splits
