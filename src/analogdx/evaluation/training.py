"""Tuning and fitting a model on each split. Test rows reach nothing but the final `predict`."""

import time
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from analogdx.errors import AnalogdxError
from analogdx.evaluation.estimators import build_pipeline, config_name, pipeline_name, search_space
from analogdx.evaluation.predictions import FitSummary, Predictions
from analogdx.evaluation.settings import ModelSettings
from analogdx.evaluation.splits import Split
from analogdx.models.search import search
from analogdx.seeds import seed_for


def as_rows(waveforms: NDArray) -> NDArray:
    return waveforms.reshape(len(waveforms), -1)


def split_seed(seed: int, split: int) -> int:
    """The same for every model, so that all of them validate on the same rows."""
    return seed_for(seed, "fit", split)


def tune_and_fit(
    settings: ModelSettings, waveforms: NDArray, codes: NDArray, evaluations: int, seed: int
) -> tuple[Pipeline, FitSummary]:
    pipeline = build_pipeline(settings, waveforms.shape[1], seed)
    space, X = search_space(settings, pipeline), as_rows(waveforms)
    started, choices = time.perf_counter(), []
    if space:
        budget = settings.evaluations or evaluations
        choices.append(search(pipeline, X, codes, space, budget, seed, settings.optimiser))
        pipeline.set_params(**choices[0].parameters)
    pipeline.fit(X, codes)
    seconds = time.perf_counter() - started

    # A self-tuning classifier searches inside its fit, and so once more for each parameters of ours.
    inner = getattr(pipeline[-1], "search_result_", None)
    spent = sum(choice.evaluations for choice in choices)
    if inner:
        choices.append(inner)
        spent = (spent + 1) * inner.evaluations
    chosen = {config_name(name): value for choice in choices for name, value in choice.parameters.items()}
    return pipeline, FitSummary(seconds, spent, choices[-1].score if choices else None, chosen)


def rebuild(settings: ModelSettings, fit: FitSummary, n_probes: int, seed: int) -> Pipeline:
    """An unfitted pipeline with the parameters that the search chose."""
    chosen = {pipeline_name(name): fit.chosen[name] for name in settings.search}
    return build_pipeline(settings, n_probes, seed).set_params(**chosen)


def cross_predict(
    settings: ModelSettings,
    waveforms: NDArray,
    labels: NDArray,
    splits: Sequence[Split],
    evaluations: int,
    seed: int,
    tick: Callable[[], object] = lambda: None,
) -> Predictions:
    predicted, fits = [], []
    for index, split in enumerate(splits):
        # Numbered classes suit libraries that take no text labels.
        classes, codes = np.unique(labels[split.train], return_inverse=True)
        pipeline, fit = tune_and_fit(settings, waveforms[split.train], codes, evaluations, split_seed(seed, index))
        answers = np.ravel(pipeline.predict(as_rows(waveforms[split.test])))
        if len(answers) != len(split.test) or not np.isin(answers, codes).all():
            raise AnalogdxError("predict must return one of the training labels for each row")
        predicted.append(classes[answers.astype(int)])
        fits.append(fit)
        tick()
    return Predictions(predicted, fits)


train = tune_and_fit
