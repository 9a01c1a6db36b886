"""Fitting each model to the early rows of a plant's record, and scoring it on those and on the later rows."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from analogdx.progress import progress_bar
from analogdx.seeds import seed_for
from analogdx.studies.identification.models import identification_models
from analogdx.studies.identification.record import PlantRecord
from analogdx.studies.identification.settings import IdentificationSettings

# The ELMs are also fitted with these multiples of n_hidden, to show how their errors depend on it.
_SWEEP = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1, 1.2, 1.5)
SWEPT = ("elm", "elm_pinv")
"""The models whose number of hidden nodes is swept."""


@dataclass(frozen=True)
class IdentificationResults:
    """The tables that an identification study produces."""

    titles: dict[str, str]
    """Each model's title for the report, by its name."""
    runs: pd.DataFrame
    """The mean squared errors, the time to fit and the chosen parameters, for each model and run."""
    predictions: pd.DataFrame
    """The measured output and the predictions of the first run, for each model and row."""
    nodes: pd.DataFrame
    """The errors of the ELMs for each number of hidden nodes, averaged over the runs."""

    @property
    def scores(self) -> pd.DataFrame:
        """The errors and the time of each model, averaged over the runs."""
        return self.runs.drop(columns=["run", "chosen"]).groupby("model", sort=False).mean()


def run_experiment(
    record: PlantRecord, settings: IdentificationSettings, seed: int, label: str | None = None
) -> IdentificationResults:
    """Fit and score every model `settings.runs` times, and return the results. `label` names the progress bar."""
    models = identification_models(settings.n_hidden, *record.X.shape)
    sizes = sorted({max(1, round(share * settings.n_hidden)) for share in _SWEEP})
    rows = np.concatenate([record.train, record.test])
    runs, predictions, nodes = [], [], []

    def errors(predict: Callable) -> dict[str, float]:
        parts = {"train_mse": record.train, "test_mse": record.test}
        return {name: record.error(record.one_step(predict, part), part) for name, part in parts.items()}

    with progress_bar(len(models) * settings.runs, label, "fit") as bar, warnings.catch_warnings():
        # The BP network is meant to stop at its last epoch.
        warnings.simplefilter("ignore", ConvergenceWarning)
        for name, run in product(models, range(settings.runs)):
            # A deterministic model would only repeat its first run, so that fit is kept.
            if run == 0 or models[name].is_random:
                model, fit = models[name].fit(record.X, record.y, seed_for(seed, "identify", run), record.validation)
                free_run = record.free_run(model.predict)
            scores = errors(model.predict) | {"free_run_mse": record.error(free_run, record.test)}
            runs.append(
                {"model": name, "run": run, **scores, "fit_seconds": fit.fit_seconds, "chosen": json.dumps(fit.chosen)}
            )
            if run == 0:
                columns = {
                    "row": rows + 1,
                    "role": np.where(rows < record.test[0], "train", "test"),
                    "measured": record.values[rows, -1],
                    "one_step": record.one_step(model.predict, rows),
                    "free_run": np.concatenate([np.full(len(record.train), np.nan), free_run]),
                }
                predictions.append(pd.DataFrame({"model": name, **columns}))
            for size in sizes if name in SWEPT else []:
                resized = clone(model).set_params(n_hidden=size).fit(record.X, record.y)
                nodes.append({"model": name, "n_hidden": size, **errors(resized.predict)})
            bar.update()
    sweep = pd.DataFrame(nodes).groupby(["model", "n_hidden"], sort=False, as_index=False).mean()
    return IdentificationResults(
        {name: each.title for name, each in models.items()}, pd.DataFrame(runs), pd.concat(predictions), sweep
    )
