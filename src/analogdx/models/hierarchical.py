"""Stacks of ELM auto-encoders under an ELM classifier: H-SELM, H-DELM and ML-ELM.

An auto-encoder passes the previous code through random layers to get H, and solves for the weights that rebuild a
target X from it. The transpose of those weights then gives the next code:

    β = (HᵀH + I/C)⁻¹ HᵀX,    code = g(Xβᵀ).

Here g is the logistic sigmoid. The first auto-encoder takes the scaled input in place of a previous code.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analogdx.models.elm import ELMClassifier, Precision, RowLookup
from analogdx.models.hidden import HiddenLayer, sigmoid_in_place
from analogdx.models.ridge import solve_ridge
from analogdx.models.scaling import Scaling

# Xβᵀ is scaled to this standard deviation. Unscaled, it grows with C and saturates the sigmoid.
CODE_GAIN = 0.3
_RANDOM_LAYER_GAIN = 1.0


@dataclass(frozen=True)
class AutoEncoder:
    """A fitted ELM auto-encoder. Calling it on rows of its target X returns the code g(Xβᵀ), standardised."""

    beta: NDArray
    """The weights β that rebuild X from the last random layer."""
    stretch: float
    """The factor that gives Xβᵀ the standard deviation `CODE_GAIN` on the training rows."""
    mean: NDArray
    """The mean of each column of the code on the training rows."""
    spread: float
    """The standard deviation of the centred code, over all its columns."""

    @classmethod
    def fit(
        cls, source: NDArray, target: NDArray, widths: tuple[int, ...], C: float, random: np.random.RandomState
    ) -> tuple[Self, NDArray]:
        """Return the auto-encoder that rebuilds `target` from `source`, and its code for these rows.

        `widths` has the number of nodes in each of its random layers.
        """
        H = source
        for width in widths:
            H = HiddenLayer.draw(H.shape[1], width, _RANDOM_LAYER_GAIN, random)(H)
        beta = solve_ridge(H, target, C).coef
        z = target @ beta.T.astype(target.dtype)
        stretch = CODE_GAIN / (float(z.std()) or 1.0)
        code = sigmoid_in_place(z * stretch)
        mean = code.mean(axis=0, dtype=np.float64)
        code -= mean
        spread = float(code.std()) or 1.0
        return cls(beta, stretch, mean, spread), code / spread

    def __call__(self, target: NDArray) -> NDArray:
        """Return the code of each row."""
        return (sigmoid_in_place(target @ self.beta.T * self.stretch) - self.mean) / self.spread


class HSELMClassifier(ELMClassifier):
    """H-SELM: a stack of single-layer ELM auto-encoders under an ELM classifier.

    Each auto-encoder puts one random layer H on the previous code, and solves β = (HᵀH + I/C)⁻¹ HᵀX, where X is always
    the original input. Its code is g(Xβᵀ). An `ELMClassifier` classifies the last code, and gives the probabilities.

    Parameters
    ----------
    layers : tuple, default=(200, 150)
        For each auto-encoder, the width of its random layer, or a tuple of widths for several random layers.
    n_hidden : int, default=100
        The number of hidden nodes of the final ELM, which the paper calls L.
    C : float, default=1e4
        The inverse of the ridge penalty, in every auto-encoder and in the final ELM.
    gain : float, default=0.3
        The gain of the final ELM: see `ELMClassifier`.
    scaling : {"shared", "column", "range"}, default="shared"
        How the columns of X are centred and scaled: see `WaveformScaler`.
    precision, random_state
        As in `ELMClassifier`.

    Attributes
    ----------
    encoders_ : list of AutoEncoder
        The fitted auto-encoders, in order. The other attributes are those of `ELMClassifier`.

    References
    ----------
    Tan and Wang, "Analog circuit fault diagnosis based on representation learning".
    """

    _solved_together = ("n_hidden",)
    _rebuilds_original = True

    def __init__(
        self,
        layers: tuple[Any, ...] = (200, 150),
        n_hidden: int = 100,
        C: float = 1e4,
        gain: float = 0.3,
        scaling: Scaling = "shared",
        precision: Precision = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(n_hidden, C, gain, scaling, precision, random_state)
        self.layers = layers

    def encode(self, X: ArrayLike) -> NDArray:
        """Return the last auto-encoder's code for each row of `X`."""
        return self.hidden_input(X)

    def _fit_encoding(self, X: NDArray, dtype: type, random: np.random.RandomState) -> RowLookup:
        self.encoders_ = []
        code = scaled = self.scaler_.scale(X, dtype)
        for widths in self.layers:
            target = scaled if self._rebuilds_original else code
            encoder, code = AutoEncoder.fit(code, target, tuple(np.atleast_1d(widths)), self.C, random)
            self.encoders_.append(encoder)
        return code.__getitem__

    def _encode(self, scaled: NDArray) -> NDArray:
        # Where every β acts on the original input, the earlier auto-encoders are needed only to fit the last.
        for encoder in self.encoders_[-1:] if self._rebuilds_original else self.encoders_:
            scaled = encoder(scaled)
        return scaled


class HDELMClassifier(HSELMClassifier):
    """H-DELM: a stack of two-layer ELM auto-encoders under an ELM classifier.

    Each auto-encoder puts a wide and then a narrow random layer on the previous code to get H, and solves
    β = (HᵀH + I/C)⁻¹ HᵀX for the original input X. Its code is g(Xβᵀ). An ELM classifies the last code.

    Parameters
    ----------
    layers : tuple, default=((400, 200), (300, 150))
        For each auto-encoder, the widths of its random layers. The default is the paper's.
    n_hidden, C, gain, scaling, precision, random_state
        As in `HSELMClassifier`, which also lists the attributes.

    References
    ----------
    Tan and Wang, "Analog circuit fault diagnosis based on representation learning".
    """

    def __init__(
        self,
        layers: tuple[Any, ...] = ((400, 200), (300, 150)),
        n_hidden: int = 100,
        C: float = 1e4,
        gain: float = 0.3,
        scaling: Scaling = "shared",
        precision: Precision = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(layers, n_hidden, C, gain, scaling, precision, random_state)


class MLELMClassifier(HSELMClassifier):
    """Multi-layer ELM: the plain stack of ELM auto-encoders, which is the ablation of H-SELM.

    Each auto-encoder rebuilds its own input Z, the previous code, in place of the original input:
    β = (HᵀH + I/C)⁻¹ HᵀZ, and the next code is g(Zβᵀ).

    Parameters
    ----------
    layers, n_hidden, C, gain, scaling, precision, random_state
        As in `HSELMClassifier`, which also lists the attributes.
    """

    _rebuilds_original = False
