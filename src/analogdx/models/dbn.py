"""The deep belief network: restricted Boltzmann machines, stacked and then fine-tuned by back-propagation."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from analogdx.models.base import Classifier, checked_rows
from analogdx.models.hidden import HiddenLayer, sigmoid_in_place
from analogdx.models.scaling import Scaling, WaveformScaler
from analogdx.models.search import draw_seed

_BATCH = 128
_MOMENTUM = 0.5
_WEIGHT_DECAY = 2e-4


def train_rbm(data: NDArray, nodes: int, gaussian: bool, epochs: int, rng: np.random.Generator) -> HiddenLayer:
    """Train a restricted Boltzmann machine (RBM) with `nodes` hidden units, and return its hidden layer.

    The method is one-step contrastive divergence with momentum and weight decay. For a batch v, the hidden
    probabilities are h = g(vW + b). A binary sample of h rebuilds v' and then h', and W moves along vᵀh − v'ᵀh'.
    The visible units are Gaussian with unit variance if `gaussian` is true, and binary otherwise.
    """
    # Gaussian units are unbounded and the samples of a waveform are correlated, so they need far smaller steps.
    rate = min(0.01, 1 / data.shape[1]) if gaussian else 0.1
    layer = HiddenLayer(0.01 * rng.standard_normal((data.shape[1], nodes), np.float32), np.zeros(nodes, np.float32))
    # These are the layer's own arrays, which the loop updates in place.
    weights, hidden_bias = layer.weights, layer.biases
    visible_bias = np.zeros(data.shape[1], np.float32)
    velocity = np.zeros_like(weights)
    for _ in range(epochs):
        for rows in np.array_split(rng.permutation(len(data)), math.ceil(len(data) / _BATCH)):
            visible = data[rows]
            hidden = layer(visible)
            rebuilt = (rng.random(hidden.shape, np.float32) < hidden).astype(np.float32) @ weights.T + visible_bias
            rebuilt = rebuilt if gaussian else sigmoid_in_place(rebuilt)
            rebuilt_hidden = layer(rebuilt)
            gradient = (visible.T @ hidden - rebuilt.T @ rebuilt_hidden) / len(rows) - _WEIGHT_DECAY * weights
            velocity = _MOMENTUM * velocity + rate * gradient
            weights += velocity
            visible_bias += rate * (visible - rebuilt).mean(axis=0)
            hidden_bias += rate * (hidden - rebuilt_hidden).mean(axis=0)
    return layer


class DBNClassifier(Classifier):
    """Deep belief network (DBN).

    Restricted Boltzmann machines (RBMs) are pre-trained one after another without labels, the first with Gaussian
    inputs and the others with binary ones. Their weights start a sigmoid network with a softmax output, which Adam
    then fine-tunes on the cross-entropy.

    The network's own softmax can be far too confident on new rows, and calibrating it would take a second fit. So it
    offers `decision_function` and no `predict_proba`. Scikit-learn's `CalibratedClassifierCV` can add probabilities.

    Parameters
    ----------
    layers : tuple of int, default=(100, 50)
        The number of units in each hidden layer.
    pretrain_epochs : int, default=10
        The number of passes over the training rows for each RBM.
    epochs : int, default=100
        The number of passes in fine-tuning.
    learning_rate : float, default=0.01
        The step size of Adam. The last fifth of the epochs uses a tenth of it.
    alpha : float, default=1e-4
        The strength of the L2 penalty in fine-tuning.
    scaling : {"shared", "column", "range"}, default="shared"
        How the columns of X are centred and scaled: see `WaveformScaler`.
    random_state : int, RandomState or None, default=None
        The seed of the first weights, the batches and the samples of the RBMs.

    Attributes
    ----------
    rbms_ : list of HiddenLayer
        The hidden layers after pre-training.
    network_ : sklearn.neural_network.MLPClassifier
        The fine-tuned network.
    """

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

    def decision_function(self, X: ArrayLike) -> NDArray:
        """Return the input of the softmax layer for each class and each row of `X`. The predicted class's is highest.

        With two classes there is one value for each row, which is positive for the second class.
        """
        rows = checked_rows(self, X)
        hidden = self.scaler_.transform(rows)
        *hidden_layers, (output_weights, output_biases) = zip(
            self.network_.coefs_, self.network_.intercepts_, strict=True
        )
        for weights, biases in hidden_layers:
            hidden = HiddenLayer(weights, biases)(hidden)
        logits = hidden @ output_weights + output_biases
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        seed = draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        self.scaler_ = WaveformScaler(self.scaling)
        data = scaled = self.scaler_.fit_transform(X).astype(np.float32)
        self.rbms_: list[HiddenLayer] = []
        for nodes in self.layers:
            is_first = not self.rbms_
            self.rbms_.append(train_rbm(data, nodes, is_first, self.pretrain_epochs, rng))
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
            # The last fifth takes smaller steps, so that the weights settle.
            slow_epochs = self.epochs // 5
            for epochs, rate in (
                (self.epochs - slow_epochs, self.learning_rate),
                (slow_epochs, self.learning_rate / 10),
            ):
                if epochs:
                    self.network_.set_params(max_iter=epochs, learning_rate_init=rate).fit(scaled, codes)

    def _predict(self, X: NDArray) -> NDArray:
        return self.network_.predict(self.scaler_.transform(X))
