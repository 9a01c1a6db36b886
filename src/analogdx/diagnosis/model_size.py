"""Keeping a model's file small enough to pass around."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from analogdx.dataset import ranks_within
from analogdx.diagnosis.diagnoser import Diagnoser

# The arrays may take so many bytes, which leaves room for the text within 50 MB.
_MOST_BYTES = 47 * 10**6
FEWEST_STORED_RUNS = 5


def within_size(model: Diagnoser) -> Diagnoser:
    """Return the model with as many of its stored runs as there is room for. They only give a fit its start."""
    if not (circuit := model.circuit) or (excess := _bytes_of(model) - _MOST_BYTES) <= 0:
        return model
    ranks, each = ranks_within(circuit.classes), circuit.values[0].nbytes + circuit.waveforms[0].nbytes
    fitting = np.bincount(ranks).cumsum().searchsorted(len(ranks) - excess / each, "right")
    kept = ranks < max(fitting, FEWEST_STORED_RUNS)
    runs = {name: getattr(circuit, name)[kept] for name in ("classes", "values", "waveforms")}
    return replace(model, circuit=replace(circuit, **runs))


def _bytes_of(item: Any) -> int:
    """Return the size of all the arrays that an object holds."""
    if is_dataclass(item):
        return sum(_bytes_of(getattr(item, each.name)) for each in fields(item))
    if isinstance(item, dict | list | tuple):
        return sum(map(_bytes_of, item.values() if isinstance(item, dict) else item))
    return item.nbytes if isinstance(item, np.ndarray) else 0
