"""The derived ELM, in which each hidden node also gives the derivatives of its sigmoid as columns of H.

H is the hidden layer's output, with a row for each input row, and the output weights are fitted to it as in `elm`.
`hidden.HiddenLayer` computes the derivatives. The classes here only offer `derivatives` as a parameter, which the plain
ELM fixes at 0.

Each class lists the plain estimator first among its bases, so that its methods and scikit-learn's mixins come first.
That estimator has no `__init__` of its own, so Python finds the one of `_DerivedELM` before that of their shared base
`_ELM`. scikit-learn reads the parameters from that signature.
"""

from typing import Any

from analogdx.models.elm import _ELM, ELMClassifier, ELMRegressor, Precision
from analogdx.models.scaling import Scaling


class _DerivedELM(_ELM):
    """The parameters that the derived classifier and the derived regressor share."""

    def __init__(
        self,
        n_hidden: int = 40,
        derivatives: int = 2,
        C: float = 1e3,
        gain: float = 1.0,
        scaling: Scaling = "column",
        precision: Precision = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(n_hidden, C, gain, scaling, precision, random_state)
        self.derivatives = derivatives


class DerivedELMClassifier(ELMClassifier, _DerivedELM):
    """Derived extreme learning machine for classification.

    For its input z = xW + b, each hidden node gives the columns g(z), g'(z), g''(z) and so on, where g is the sigmoid.
    Each derivative is rescaled to span [0, 1]. The rest is as in `ELMClassifier`.

    Parameters
    ----------
    n_hidden : int, default=40
        The number of hidden nodes. H has `n_hidden` × (`derivatives` + 1) columns.
    derivatives : int, default=2
        The number of derivatives of each node, which the paper calls Z.
    C, gain, scaling, precision, random_state
        As in `ELMClassifier`.

    References
    ----------
    Wang et al. (2021), doi:10.16078/j.tribology.2020027. Their "DELM" is this model, and not the deep ELM of H-DELM.
    """


class DerivedELMRegressor(ELMRegressor, _DerivedELM):
    """Derived extreme learning machine for regression.

    This is `ELMRegressor` with the hidden layer of `DerivedELMClassifier`.

    Parameters
    ----------
    n_hidden, derivatives, C, gain, scaling, precision, random_state
        As in `DerivedELMClassifier`.
    """
