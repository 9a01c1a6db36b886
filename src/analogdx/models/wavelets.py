"""Wavelet-packet features."""

from typing import Literal, Self

import numpy as np
import pywt
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from analogdx.models.base import checked_rows


class WaveletPacket(TransformerMixin, BaseEstimator):
    """Split each probe's waveform into 2**level bands, and give their energies or their coefficients."""

    def __init__(
        self,
        wavelet: str = "db3",
        level: int = 4,
        output: Literal["log_energy", "energy", "coefficients"] = "log_energy",
        n_probes: int = 1,
    ) -> None:
        self.wavelet = wavelet
        self.level = level
        self.output = output
        self.n_probes = n_probes

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        if self.output not in ("log_energy", "energy", "coefficients"):
            raise ValueError(f"output must be log_energy, energy or coefficients, not {self.output!r}")
        validate_data(self, X)
        return self

    def transform(self, X: ArrayLike) -> NDArray:
        rows = checked_rows(self, X)
        bands = rows.reshape(len(rows), self.n_probes, 1, -1).copy()
        for _ in range(self.level):
            halves = np.stack(pywt.dwt(bands, self.wavelet, mode="periodization"), axis=3)
            bands = halves.reshape(len(rows), self.n_probes, -1, halves.shape[-1])
        if self.output == "coefficients":
            return bands.reshape(len(rows), -1)
        energies = np.square(bands).sum(axis=3).reshape(len(rows), -1)
        return energies if self.output == "energy" else np.log(np.maximum(energies, 1e-30))
