"""Fault sizes as regression targets: how far a part has moved, given that it is the faulty one."""

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.kinds import change_type
from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError


def fault_sizes(dataset: Dataset) -> dict[str, tuple[NDArray, NDArray]]:
    """Return, for each part whose faults span a range of values, the rows with those faults and their targets.

    A target is the part's value in that run, in percent of its nominal value.
    """
    labels: dict[str, list[str]] = {}
    for fault in dataset.meta["faults"]:
        match fault["changes"]:
            case [{"parameter": part, "values": [low, high]} as change] if (
                low != high and change_type(change).moves_value
            ):
                labels.setdefault(part, []).append(fault["label"])
    sizes = {}
    if dataset.parts is not None and dataset.values is not None:
        for part in filter(dataset.meta["nominal"].get, labels):
            rows = np.flatnonzero(np.isin(dataset.labels, labels[part]))
            values = dataset.values[rows, dataset.parts.tolist().index(part)]
            sizes[part] = rows, 100 * values / dataset.meta["nominal"][part]
    if not sizes:
        raise AnalogdxError("no fault has a size to estimate; give the circuit faults such as 'between: [+5%, +50%]'")
    return sizes
