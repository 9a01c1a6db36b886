"""A closer look at the hierarchical models: their accuracy over (C, L), and the codes that they learn."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.pipeline import Pipeline

from analogdx.evaluation.splits import Split
from analogdx.models.search import fit_predict_many

_MOST_POINTS_SHOWN = 1500


def accuracy_surface(
    pipeline: Pipeline, X: NDArray, labels: NDArray, split: Split, penalties: Sequence[float], sizes: Sequence[int]
) -> NDArray[np.float64]:
    """Return the test accuracy for each C in `penalties` (rows) and each `n_hidden` in `sizes` (columns).

    The surface is only for display. It uses test rows, so no parameter may be chosen from it.
    """
    grid = [{"model__C": C, "model__n_hidden": size} for C, size in product(penalties, sizes)]
    predicted = fit_predict_many(pipeline, X[split.train], labels[split.train], X[split.test], grid)
    return np.array([np.mean(each == labels[split.test]) for each in predicted]).reshape(len(penalties), -1)


def tsne_embeddings(
    pipeline: Pipeline, X: NDArray, labels: NDArray, split: Split, seed: int
) -> tuple[NDArray, dict[str, NDArray]]:
    """Fit the pipeline, and return the positions of some test rows with two t-SNE embeddings of them in a plane.

    `samples` embeds the model's input, and `code` embeds what its auto-encoders make of that. Neither uses the labels.
    """
    rows = split.test[:: math.ceil(len(split.test) / _MOST_POINTS_SHOWN)]
    pipeline.fit(X[split.train], labels[split.train])
    features = pipeline[:-1].transform(X[rows]) if len(pipeline) > 1 else X[rows]
    tsne = TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, random_state=seed)
    views = {"samples": features, "code": pipeline[-1].encode(features)}
    return rows, {name: tsne.fit_transform(view) for name, view in views.items()}
