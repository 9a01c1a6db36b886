"""The deep belief network: restricted Boltzmann machines, stacked and then fine-tuned by back-propagation."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from analogdx.models.base import Classifier
from analogdx.models.hidden import HiddenLayer, sigmoid_in_place
from analogdx.models.scaling import Scaling, WaveformScaler
from analogdx.models.search import draw_seed

_BATCH = 128
_MOMENTUM = 0.5
_WEIGHT_DECAY = 2e-4


def train_rbm(data: NDArray, nodes: int, gaussian: bool, epochs: int, rng: np.random.Generator) -> HiddenLayer:
    """One-step contrastive divergence. Visible units are Gaussian with unit variance, or else binary."""
    # Gaussian units are unbounded, and waveforms vary together, so they need far smaller steps.
    rate = min(0.01, 1 / data.shape[1]) if gaussian else 0.1
    layer = HiddenLayer(0.01 * rng.standard_normal((data.shape[1], nodes), np.float32), np.zeros(nodes, np.float32))
    weights, hidden_bias, visible_bias = layer.weights, layer.biases, np.zeros(data.shape[1], np.float32)
    velocity = np.zeros_like(weights)
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(len(data)), -(-len(data) // _BATCH)):
            visible = data[rows]
            hidden = layer(visible)
            rebuilt = (rng.random(hidden.shape, np.float32) < hidden).astype(np.float32) @ weights.T + visible_bias
            rebuilt = rebuilt if gaussian else sigmoid_in_place(rebuilt)
            echo = layer(rebuilt)
            gradient = (visible.T @ hidden - rebuilt.T @ echo) / len(rows) - _WEIGHT_DECAY * weights
            velocity = _MOMENTUM * velocity + rate * gradient
            weights += velocity
            visible_bias += rate * (visible - rebuilt).mean(axis=0)
            hidden_bias += rate * (hidden - echo).mean(axis=0)
    return layer


class DBNClassifier(Classifier):
    """A Gaussian RBM, binary RBMs above it, and a softmax layer; then Adam on the whole network."""

    def __init__(
        self,
        layers: tuple[int, ...] = (100, 50),
        pretrain_epochs: int = 10,
        epochs: int = 100,
        learning_rate: float = 0.01,
        alpha: float = 1e-4,
        scaling: Scaling = "shared",
        random_state: Any = None,
    ) -> None:
        self.layers = layers
        self.pretrain_epochs = pretrain_epochs
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.alpha = alpha
        self.scaling = scaling
        self.random_state = random_state

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        seed = draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        self.scaler_ = WaveformScaler(self.scaling)
        data = scaled = self.scaler_.fit_transform(X).astype(np.float32)
        self.rbms_: list[HiddenLayer] = []
        for nodes in self.layers:
            self.rbms_.append(train_rbm(data, nodes, not self.rbms_, self.pretrain_epochs, rng))
            data = self.rbms_[-1](data)

        self.network_ = MLPClassifier(
            self.layers,
            activation="logistic",
            alpha=self.alpha,
            batch_size=min(_BATCH, len(X)),
            learning_rate_init=self.learning_rate,
            max_iter=1,
            n_iter_no_change=self.epochs,
            warm_start=True,
            random_state=seed,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            # One epoch builds the network, whose hidden layers then take the RBMs' weights.
            self.network_.fit(scaled, codes)
            self.network_.coefs_[:-1] = [rbm.weights.copy() for rbm in self.rbms_]
            self.network_.intercepts_[:-1] = [rbm.biases.copy() for rbm in self.rbms_]
            # The last fifth takes smaller steps, so that the result is no chance point of Adam's wandering.
            calm = self.epochs // 5
            for epochs, rate in ((self.epochs - calm, self.learning_rate), (calm, self.learning_rate / 10)):
                if epochs:
                    self.network_.set_params(max_iter=epochs, learning_rate_init=rate).fit(scaled, codes)

    def _predict(self, X: NDArray) -> NDArray:
        return self.network_.predict(self.scaler_.transform(X))
