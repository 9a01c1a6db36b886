"""The models that a system identification compares.

`elm_pinv`, `bp` and `svr` are set as in Li and Sun's paper on identifying thermal systems by ELM. The ridge ELM, the
tuned SVR and the linear ARX model are baselines that the paper leaves out.
"""

import math

from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from analogdx.models.elm import ELMRegressor
from analogdx.studies.regression.cross_validation import ComparedModel

_EPOCHS = 1000


def identification_models(n_hidden: int, rows: int, inputs: int) -> dict[str, ComparedModel]:
    """Return the models by name, for a training matrix of `rows` × `inputs` and networks of `n_hidden` nodes."""
    network = MLPRegressor(
        hidden_layer_sizes=(n_hidden,),
        activation="logistic",
        batch_size=rows,
        learning_rate_init=0.01,
        max_iter=_EPOCHS,
        n_iter_no_change=_EPOCHS,
    )
    return {
        "elm": ComparedModel(
            "ELM",
            ELMRegressor(n_hidden),
            {"gain": (0.03, 0.1, 0.3, 1.0), "C": [10.0**power for power in range(-2, 9)]},
        ),
        # This gain spreads the weights evenly over [−1, 1].
        "elm_pinv": ComparedModel(
            "ELM, pseudo-inverse", ELMRegressor(n_hidden, math.inf, math.sqrt(inputs / 3), "range")
        ),
        "bp": ComparedModel("BP network", network),
        # Apart from C, these are libsvm's defaults.
        "svr": ComparedModel("ε-SVR", SVR(C=1000, epsilon=0.1, gamma="auto")),
        "svr_tuned": ComparedModel(
            "ε-SVR, tuned", SVR(), {"C": (1, 10, 100, 1000), "epsilon": (0.001, 0.01, 0.1), "gamma": (0.01, 0.1, 1.0)}
        ),
        "arx": ComparedModel("Linear ARX", LinearRegression()),
    }
