"""Stage: the main models under each condition, compared split by split."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError
from analogdx.evaluation.predictions import FitSummary
from analogdx.evaluation.robustness import coarsen_search, matching_splits, subsample_training
from analogdx.evaluation.scores import compare_models
from analogdx.evaluation.settings import EvaluationSettings, ModelSettings
from analogdx.evaluation.splits import Split, make_splits
from analogdx.evaluation.training import as_rows, split_seed, tune_and_fit
from analogdx.files import write_csv
from analogdx.pipeline.exchange import read_fits
from analogdx.pipeline.result_tables import read_result_table
from analogdx.progress import progress_bar
from analogdx.seeds import uniforms
from analogdx.simulation.workers import Workers

_FIT_LOST = "its fit was killed or crashed; the usual cause is too little memory, so try fewer cores or runs"
_Part = tuple[Dataset, list[Split]]


def score_robustness(
    index: Path,
    fits: Sequence[Path],
    robustness: Path,
    models: dict[str, dict[str, Any]],
    training_size: Sequence[float],
    evaluation: dict[str, Any],
    seed: int,
    cores: int | None = None,
) -> None:
    """Each model is tuned and trained under the condition that it is tested in, but for swapped subcircuits."""
    plan, conditions = EvaluationSettings.model_validate(evaluation), read_result_table(index)
    data = [Dataset.load(index.with_name(name)) for name in conditions.file]
    own = [(each, make_splits(each.labels, each.draw_ids, plan.splits, plan.test_share)) for each in data]
    (usual, splits), cases = own[0], []
    lots = uniforms(usual.draw_ids, "training size", plan.splits).T
    for row, part in zip(conditions.itertuples(), own, strict=True):
        if row.axis == "subcircuits":
            cases.append((row, own[0], (part[0], matching_splits(splits, usual.draw_ids, part[0].draw_ids))))
        else:
            cases.append((row, part, part))
    for share in training_size:
        fewer = [subsample_training(each, usual.labels, share, lot) for each, lot in zip(splits, lots, strict=True)]
        cases.append((cases[0][0]._replace(axis="training_size", level=share), (usual, fewer), own[0]))

    chosen = {path.stem: next(iter(read_fits(path).values())) for path in fits}
    tasks = {
        partial(_accuracies, ModelSettings.model_validate(model), chosen[name], *case[1:], plan.evaluations, seed): (
            number,
            name,
        )
        for name, model in models.items()
        for number, case in enumerate(cases)
    }
    found = {}
    with progress_bar(len(tasks), "robustness", "fit") as bar, threadpool_limits(1):
        for task, result in Workers(cores).as_completed(deque(tasks), _FIT_LOST):
            if isinstance(result, Exception):
                raise AnalogdxError(f"models.{tasks[task][1]}: {result}")
            found[tasks[task]] = result
            bar.update()
    rows = [
        {"axis": row.axis, "level": row.level, "model": name, **scores, "train_runs": len(training[1][0].train)}
        | {"attainable": row.accuracy, "attainable_low": row.low, "attainable_high": row.high}
        for number, (row, training, testing) in enumerate(cases)
        for name, scores in compare_models({name: found[number, name] for name in models}, testing[1]).items()
    ]
    write_csv(pd.DataFrame(rows), robustness)


def _accuracies(
    settings: ModelSettings, fits: Sequence[FitSummary], training: _Part, testing: _Part, evaluations: int, seed: int
) -> NDArray[np.float64]:
    (known, known_splits), (tested, tested_splits), found = training, testing, []
    for number, (fit, split, test) in enumerate(zip(fits, known_splits, tested_splits, strict=True)):
        classes, codes = np.unique(known.labels[split.train], return_inverse=True)
        search = coarsen_search(settings, fit.chosen)
        pipeline, _ = tune_and_fit(search, known.waveforms[split.train], codes, evaluations, split_seed(seed, number))
        answers = np.ravel(pipeline.predict(as_rows(tested.waveforms[test.test]))).astype(int)
        found.append(np.mean(classes[answers] == tested.labels[test.test]))
    return np.array(found)
