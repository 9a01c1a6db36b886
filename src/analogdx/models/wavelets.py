"""Features from the wavelet-packet decomposition of each waveform."""

from typing import Literal, Self

import numpy as np
import pywt
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from analogdx.models.base import checked_rows


class WaveletPacket(TransformerMixin, BaseEstimator):
    """Split each waveform into frequency bands by a wavelet packet, and give their energies or coefficients.

    Each level applies the discrete wavelet transform, with periodic extension, to every band of the level before.
    The energy of a band is the sum of its squared coefficients. The bands come in the natural order of the tree.

    Parameters
    ----------
    wavelet : str, default="db3"
        The name of a wavelet in PyWavelets.
    level : int, default=4
        The depth of the tree, which gives 2**level bands for each probe.
    output : {"log_energy", "energy", "coefficients"}, default="log_energy"
        What to give for each band. The logarithm keeps a few opens and shorts from setting the scale.
    n_probes : int, default=1
        The number of waveforms, of equal length, that lie side by side in each row.
    """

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
        """Check the parameters and note the width of `X`, since there is nothing to learn. `y` is ignored."""
        if self.output not in ("log_energy", "energy", "coefficients"):
            raise ValueError(f"output must be log_energy, energy or coefficients, not {self.output!r}")
        validate_data(self, X)
        return self

    def transform(self, X: ArrayLike) -> NDArray:
        """Return the features of each row of `X`, probe by probe and band by band."""
        rows = checked_rows(self, X)
        bands = rows.reshape(len(rows), self.n_probes, 1, -1).copy()
        for _ in range(self.level):
            halves = np.stack(pywt.dwt(bands, self.wavelet, mode="periodization"), axis=3)
            bands = halves.reshape(len(rows), self.n_probes, -1, halves.shape[-1])
        if self.output == "coefficients":
            return bands.reshape(len(rows), -1)
        energies = np.square(bands).sum(axis=3).reshape(len(rows), -1)
        return energies if self.output == "energy" else np.log(np.maximum(energies, 1e-30))
