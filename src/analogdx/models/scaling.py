"""Centring and scaling that are learnt from the training rows."""

from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import validate_data

from analogdx.models.base import checked_rows

Scaling = Literal["shared", "column", "range"]
SCALINGS = ("shared", "column")
"""The scalings between which the built-in searches choose."""
# A column is taken as constant if its standard deviation is below this share of its mean.
_ROUNDING = 1e-12
_ROWS_AT_ONCE = 256


class WaveformScaler(TransformerMixin, BaseEstimator):
    """Centre and scale the columns of flattened waveforms: x becomes (x − `mean_`) / `scale_`.

    Every row is treated alike. Scaling each row by its own size would erase the faults that change only the gain.

    Parameters
    ----------
    scaling : {"shared", "column", "range"}, default="shared"
        "shared" divides all of a probe's columns by one pooled standard deviation, which keeps a waveform's shape.
        "column" divides each column by its own, which also magnifies the columns that hold only noise.
        "range" maps each column onto [0, 1], as many papers do.
    n_probes : int, default=1
        The number of waveforms, of equal length, that lie side by side in each row.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The mean of each column, or its minimum under "range".
    scale_ : ndarray of shape (n_features,)
        The divisor of each column. It is 1 where the data are constant.
    """

    def __init__(self, scaling: Scaling = "shared", n_probes: int = 1) -> None:
        self.scaling = scaling
        self.n_probes = n_probes

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the offset and the divisor of each column of `X`, and return the scaler. `y` is ignored."""
        if self.scaling not in get_args(Scaling):
            raise ValueError(f"scaling must be one of {get_args(Scaling)}, not {self.scaling!r}")
        rows = validate_data(self, X, dtype=np.float64)
        if self.scaling == "range":
            self.mean_ = rows.min(axis=0)
            span = np.ptp(rows, axis=0)
            self.scale_ = np.where(span > 0, span, 1.0)
            return self
        self.mean_ = rows.mean(axis=0)
        variance = np.zeros(rows.shape[1])
        for block in gen_batches(len(rows), _ROWS_AT_ONCE):
            centred = rows[block] - self.mean_
            variance += np.einsum("ij,ij->j", centred, centred) / len(rows)
        if self.scaling == "shared":
            blocks = variance.reshape(self.n_probes, -1)
            variance = np.repeat(blocks.mean(axis=1), blocks.shape[1])
        spread = np.sqrt(variance)
        self.scale_ = np.where(spread > _ROUNDING * np.abs(self.mean_), spread, 1.0)
        return self

    def transform(self, X: ArrayLike) -> NDArray:
        """Return the rows of `X`, centred and scaled."""
        return self.scale(checked_rows(self, X))

    def scale(self, rows: NDArray, dtype: type = np.float64) -> NDArray:
        """Return what `transform` does, in the type `dtype`, for rows that have already been checked."""
        scaled: NDArray = np.subtract(rows, self.mean_, out=np.empty(rows.shape, dtype), casting="same_kind")
        scaled /= self.scale_.astype(dtype)
        return scaled
