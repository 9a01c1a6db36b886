"""The stage that runs the negative controls, with the same tuning as the benchmark.

In these experiments the labels cannot be learnt, so a score above chance shows a leak.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.evaluation.scores import accuracy_interval, chance_accuracy, split_accuracies
from analogdx.evaluation.settings import EvaluationSettings, ModelSettings
from analogdx.evaluation.splits import make_splits
from analogdx.evaluation.training import cross_predict
from analogdx.files import write_csv
from analogdx.pipeline.exchange import load_datasets
from analogdx.seeds import uniforms


def run_controls(
    datasets: Sequence[Path],
    scores: Path,
    kind: Literal["shuffled_labels", "twin_test"],
    models: dict[str, dict[str, Any]],
    evaluation: dict[str, Any],
    seed: int,
) -> None:
    """Write each model's accuracy in one control, beside the accuracy of guessing.

    `shuffled_labels` permutes the labels at random. `twin_test` keeps only the faulty classes, which in the twin test's
    circuit have the same true output.
    """
    plan, rows = EvaluationSettings.model_validate(evaluation), []
    for protocol, dataset in load_datasets(datasets).items():
        waveforms, labels, ids = dataset.waveforms, dataset.labels, dataset.draw_ids
        if kind == "shuffled_labels":
            labels = labels[np.argsort(uniforms(ids, "shuffle")[:, 0])]
        else:
            faulty = labels != HEALTHY.label
            waveforms, labels, ids = waveforms[faulty], labels[faulty], ids[faulty]
        splits = make_splits(labels, ids, plan.splits, plan.test_share)
        chance = chance_accuracy(labels, splits)
        for name, model in models.items():
            found = cross_predict(
                ModelSettings.model_validate(model), waveforms, labels, splits, plan.evaluations, seed
            )
            accuracy = accuracy_interval(split_accuracies(labels, splits, found.labels), splits)
            rows.append((protocol, name, accuracy.mean, accuracy.low, accuracy.high, chance))
    columns = ["protocol", "model", "accuracy", "accuracy_low", "accuracy_high", "chance"]
    write_csv(pd.DataFrame(rows, columns=columns), scores)
