"""Stage: the benchmark table, from every model's stored predictions."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from analogdx.evaluation.scores import accuracy_interval, corrected_interval, split_accuracies, weighted_accuracy
from analogdx.files import write_csv
from analogdx.pipeline import exchange


def score(
    datasets: Sequence[Path],
    splits: Path,
    predictions: Sequence[Path],
    fits: Sequence[Path],
    benchmark: Path,
    confusion: Path,
    groups: Sequence[Sequence[str]],
) -> None:
    data, all_splits = exchange.load_datasets(datasets), exchange.read_splits(splits)
    answers = {path.stem: exchange.read_predictions(path, all_splits, data) for path in predictions}
    records = {path.stem: exchange.read_fits(path) for path in fits}
    rows, pairs = [], []
    for protocol, dataset in data.items():
        used, labels = all_splits[protocol], dataset.labels
        weights = {fault["label"]: fault["weight"] for fault in dataset.meta["faults"] if fault["changes"]}
        predicted = {model: each[protocol].labels for model, each in answers.items() if protocol in each}
        accuracies = {model: split_accuracies(labels, used, each) for model, each in predicted.items()}
        for model, each in predicted.items():
            accuracy = accuracy_interval(accuracies[model], used)
            by_group = accuracy_interval(split_accuracies(labels, used, each, groups), used)
            gap = corrected_interval(max(accuracies.values(), key=sum) - accuracies[model], used)
            effort = pd.DataFrame(records[model][protocol])
            rows.append(
                {
                    "protocol": protocol,
                    "model": model,
                    "accuracy": accuracy.mean,
                    "accuracy_low": accuracy.low,
                    "accuracy_high": accuracy.high,
                    "group_accuracy": by_group.mean,
                    "group_accuracy_low": by_group.low,
                    "group_accuracy_high": by_group.high,
                    "weighted_accuracy": weighted_accuracy(labels, used, each, weights),
                    "gap_to_best": gap.mean,
                    "gap_low": gap.low,
                    "gap_high": gap.high,
                    "train_runs": len(used[0].train),
                    "test_runs": len(used[0].test),
                    "splits": len(used),
                    "evaluations": effort.evaluations.mean(),
                    "fit_seconds": round(effort.fit_seconds.mean(), 4),
                }
            )
            pairs += [
                pd.DataFrame({"protocol": protocol, "model": model, "true": labels[split.test], "predicted": said})
                for split, said in zip(used, each, strict=True)
            ]
    write_csv(pd.DataFrame(rows), benchmark)
    write_csv(pd.concat(pairs).value_counts(sort=False).sort_index().reset_index(), confusion)
