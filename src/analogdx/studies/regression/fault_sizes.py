"""Fault sizes as regression targets: how far a part has moved, given that it is the faulty one."""

import numpy as np
from numpy.typing import NDArray

from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError


def fault_sizes(dataset: Dataset) -> dict[str, tuple[NDArray, NDArray]]:
    """For each part with faults over a range: the rows that have them, and its value there in percent of nominal."""
    labels: dict[str, list[str]] = {}
    for fault in dataset.meta["faults"]:
        match fault["changes"]:
            case [{"kind": "set" | "log_range" | "scale", "parameter": part, "values": [low, high]}] if low != high:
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
