"""The stage that maps accuracy over regularisation C and hidden nodes L, and embeds the learnt features in a plane."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analogdx.evaluation.representations import accuracy_surface, tsne_embeddings
from analogdx.evaluation.scores import corrected_interval, roughness
from analogdx.evaluation.settings import ModelSettings
from analogdx.evaluation.training import as_rows, rebuild, split_seed
from analogdx.files import write_csv
from analogdx.pipeline import exchange


def accuracy_surfaces(
    datasets: Sequence[Path],
    splits: Path,
    fits: Sequence[Path],
    surfaces: Path,
    smoothness: Path,
    codes: Path,
    models: dict[str, dict[str, Any]],
    C: Sequence[float],
    n_hidden: Sequence[int],
    seed: int,
) -> None:
    """Write each model's accuracy over the grid of `C` and `n_hidden`, and how rough that surface is.

    The other parameters stay as tuning chose them on each split, which `fits` records. `smoothness` also gets each
    model's difference in roughness from the first model. `codes` gets t-SNE embeddings of the last model's features,
    on the first split of the first data set.
    """
    all_splits = exchange.read_splits(splits)
    records = {path.stem: exchange.read_fits(path) for path in fits}
    grid = pd.MultiIndex.from_product([C, n_hidden], names=["C", "n_hidden"]).to_frame(index=False)
    points, summary = [], []
    maps: list[pd.DataFrame] = []
    for protocol, dataset in exchange.load_datasets(datasets).items():
        X, labels = as_rows(dataset.waveforms), dataset.labels
        used = all_splits[protocol]
        first_roughness = None
        for name, model in models.items():
            settings = ModelSettings.model_validate(model)
            pipelines = [
                rebuild(settings, fit, len(dataset.probes), split_seed(seed, index))
                for index, fit in enumerate(records[name][protocol])
            ]
            found = np.array(
                [
                    accuracy_surface(each, X, labels, split, C, n_hidden)
                    for each, split in zip(pipelines, used, strict=True)
                ]
            )
            mean, rough = found.mean(axis=0), roughness(found)
            first_roughness = rough if first_roughness is None else first_roughness
            change = corrected_interval(rough - first_roughness, used)
            points.append(grid.assign(protocol=protocol, model=name, accuracy=mean.ravel()))
            summary.append((protocol, name, mean.min(), mean.max(), rough.mean(), change.mean, change.low, change.high))
        if not maps and hasattr(pipelines[0][-1], "encode"):
            rows, views = tsne_embeddings(pipelines[0], X, labels, used[0], seed)
            shared = {"protocol": protocol, "model": name, "row": rows, "label": labels[rows]}
            maps = [pd.DataFrame({**shared, "view": view, "x": xy[:, 0], "y": xy[:, 1]}) for view, xy in views.items()]

    write_csv(pd.concat(points)[["protocol", "model", "C", "n_hidden", "accuracy"]], surfaces)
    columns = ["protocol", "model", "lowest", "highest", "roughness", "difference", "difference_low", "difference_high"]
    write_csv(pd.DataFrame(summary, columns=columns), smoothness)
    write_csv(pd.concat(maps) if maps else pd.DataFrame(columns=["view"]), codes)
