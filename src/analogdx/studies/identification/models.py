"""The models that identify a plant: Li and Sun's three as they set them, and what they leave out."""

import math

from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from analogdx.models.elm import ELMRegressor
from analogdx.studies.regression.cross_validation import ComparedModel

_EPOCHS = 1000


def identification_models(n_hidden: int, rows: int, inputs: int) -> dict[str, ComparedModel]:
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
        # But for C, these are LIBSVM's defaults.
        "svr": ComparedModel("ε-SVR", SVR(C=1000, epsilon=0.1, gamma="auto")),
        "svr_tuned": ComparedModel(
            "ε-SVR, tuned", SVR(), {"C": (1, 10, 100, 1000), "epsilon": (0.001, 0.01, 0.1), "gamma": (0.01, 0.1, 1.0)}
        ),
        "arx": ComparedModel("Linear ARX", LinearRegression()),
    }
