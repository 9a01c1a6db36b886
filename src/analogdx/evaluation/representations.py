"""A closer look at the hierarchical models: their accuracy over (C, L), and the codes that they learn."""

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
    """C × L of accuracy on the test rows. It is for looking at: nothing is chosen from it."""
    grid = [{"model__C": C, "model__n_hidden": size} for C, size in product(penalties, sizes)]
    predicted = fit_predict_many(pipeline, X[split.train], labels[split.train], X[split.test], grid)
    return np.array([np.mean(each == labels[split.test]) for each in predicted]).reshape(len(penalties), -1)


def tsne_embeddings(
    pipeline: Pipeline, X: NDArray, labels: NDArray, split: Split, seed: int
) -> tuple[NDArray, dict[str, NDArray]]:
    """Test rows, and their t-SNE maps as samples and as the model's code. Labels play no part in the maps."""
    rows = split.test[:: -(-len(split.test) // _MOST_POINTS_SHOWN)]
    pipeline.fit(X[split.train], labels[split.train])
    features = pipeline[:-1].transform(X[rows]) if len(pipeline) > 1 else X[rows]
    tsne = TSNE(perplexity=min(30, len(rows) / 4), max_iter=500, random_state=seed)
    views = {"samples": features, "code": pipeline[-1].encode(features)}
    return rows, {name: tsne.fit_transform(view) for name, view in views.items()}


code_views = tsne_embeddings
