"""K-fold cross-validation of regressors, each tuned on its own training rows, with bootstrap confidence intervals."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import KFold

from analogdx.evaluation.predictions import FitSummary
from analogdx.evaluation.scores import CONFIDENCE
from analogdx.models.search import SearchSpace, search
from analogdx.seeds import seed_for

_RESAMPLES = 2000
# This is more than any grid here holds, so every combination is tried.
_WHOLE_GRID = 1000


@dataclass(frozen=True)
class ComparedModel:
    """One model in a comparison: its title in the report, its estimator, and any parameters to search."""

    title: str
    estimator: BaseEstimator
    space: SearchSpace = field(default_factory=dict)

    @property
    def is_random(self) -> bool:
        """Whether the fit depends on a seed."""
        return "random_state" in self.estimator.get_params()

    def fit(
        self, X: NDArray, y: NDArray, seed: int, validation: tuple[NDArray, NDArray] | None = None
    ) -> tuple[BaseEstimator, FitSummary]:
        """Search the grid, fit a copy of the estimator to all rows, and return it with a summary.

        `validation` has the rows that the search fits on and those that it validates on, which by default are random.
        """
        model = clone(self.estimator)
        chosen = {}
        started = time.perf_counter()
        if self.is_random:
            model.set_params(random_state=seed)
        if self.space:
            chosen = dict(search(model, X, y, self.space, _WHOLE_GRID, seed, split=validation).parameters)
        model.set_params(**chosen).fit(X, y)
        return model, FitSummary(time.perf_counter() - started, chosen=chosen)


def cross_validate(
    models: Mapping[str, ComparedModel],
    features: BaseEstimator,
    X: NDArray,
    y: NDArray,
    folds: int,
    seed: int,
    tick: Callable[[], object] = lambda: None,
) -> pd.DataFrame:
    """Return a table of every model's prediction for every row, made by a fit that left that row's fold out.

    `features` is a transformer, which is also fitted anew for each fold. `tick` is called after each fold.
    """
    blocks = []
    for fold, (train, test) in enumerate(KFold(folds, shuffle=True, random_state=seed_for(seed, "folds")).split(X)):
        learnt = clone(features).fit(X[train])
        rows, new_rows = learnt.transform(X[train]), learnt.transform(X[test])
        for name, compared in models.items():
            model, fit = compared.fit(rows, y[train], seed_for(seed, "fit", fold))
            columns = {"row": test, "true": y[test], "predicted": model.predict(new_rows)}
            blocks.append(pd.DataFrame({"model": name, "fold": fold, **columns, "fit_seconds": fit.fit_seconds}))
        tick()
    return pd.concat(blocks, ignore_index=True)


def regression_scores(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return each model's errors, from the table that `cross_validate` gives.

    The intervals of the root mean squared error are percentile bootstraps over rows. The gap to the best model uses
    the same resamples for both, so every model's rows must come in the same order.
    """
    by_model = predictions.assign(error=(predictions.predicted - predictions.true).abs()).groupby("model", sort=False)
    errors = pd.DataFrame({name: block.error.to_numpy() for name, block in by_model})
    truth = by_model.get_group(errors.columns[0]).true.abs().to_numpy()
    squares = errors.to_numpy() ** 2
    rng = np.random.default_rng(0)
    resampled = np.sqrt([squares[rng.integers(len(truth), size=len(truth))].mean(axis=0) for _ in range(_RESAMPLES)])
    rmse = np.sqrt(squares.mean(axis=0))
    ends = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    low, high = np.quantile(resampled, ends, axis=0)
    gap_low, gap_high = np.quantile(resampled - resampled[:, [rmse.argmin()]], ends, axis=0)
    scores = {
        "rmse": rmse,
        "rmse_low": low,
        "rmse_high": high,
        "mae": errors.mean(),
        "mape": errors.div(truth, axis=0).mean() if truth.all() else np.nan,
        "largest_error": errors.max(),
        "gap_to_best": rmse - rmse.min(),
        "gap_low": gap_low,
        "gap_high": gap_high,
        "fit_seconds": by_model.fit_seconds.mean(),
    }
    return pd.DataFrame(scores, errors.columns.rename("model"))
