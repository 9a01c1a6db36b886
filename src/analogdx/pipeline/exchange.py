"""The CSV files of splits and predictions, which other frameworks read and write too."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError, located, unknown
from analogdx.evaluation.predictions import FitSummary, Predictions
from analogdx.evaluation.splits import Split
from analogdx.files import write_csv
from analogdx.measurement.measurements import Protocol
from analogdx.named_columns import read_table
from analogdx.pipeline.inputs import DatasetLike, dataset_name, open_dataset
from analogdx.pipeline.result_tables import read_result_table

Splits = Mapping[str, Sequence[Split]]
_REQUIRED_COLUMNS = ("protocol", "split", "row", "checksum", "predicted")


def load_datasets(given: Sequence[DatasetLike]) -> dict[str, Dataset]:
    """Return the data sets by their protocols, which must differ. One that states no protocol counts as `bench`."""
    datasets: dict[str, Dataset] = {}
    for each in given:
        dataset = open_dataset(each)
        if (protocol := dataset.meta.get("protocol", "bench")) in datasets:
            raise AnalogdxError(
                f"{dataset_name(each)}: is a second data set of the {protocol} protocol; give them one at a time"
            )
        datasets[protocol] = dataset
    return datasets


def write_splits(splits: Splits, datasets: Mapping[str, Dataset], path: Path) -> None:
    blocks = []
    for protocol, dataset in datasets.items():
        rows, checksums = np.arange(len(dataset.labels)), dataset.checksums
        for index, split in enumerate(splits[protocol]):
            role = np.where(np.isin(rows, split.test), "test", "train")
            columns = {"row": rows, "role": role, "label": dataset.labels, "checksum": checksums}
            blocks.append(pd.DataFrame({"protocol": protocol, "split": index, **columns}))
    write_csv(pd.concat(blocks), path)


def read_splits(path: Path) -> dict[str, list[Split]]:
    splits: dict[str, list[Split]] = {}
    for (protocol, _), block in read_result_table(path).groupby(["protocol", "split"], sort=False):
        train, test = (block.row[block.role == role].to_numpy() for role in ("train", "test"))
        splits.setdefault(protocol, []).append(Split(train, test))
    return splits


def read_outside_splits(path: Path, datasets: Mapping[str, Dataset]) -> dict[str, list[Split]]:
    """A table of `row` and `role` as anyone may write it. `split` and `protocol` are needed only for several."""
    table, splits = read_table(path, ("row", "role")), {}
    table = table.map(str.lower).assign(number=pd.to_numeric(table.row, errors="coerce"))
    protocols = {*datasets, *get_args(Protocol)}
    for line in table.index[~table.protocol.isin(protocols)] if "protocol" in table else []:
        with located(f"{path}: line {line}"):
            raise unknown("protocol", table.protocol[line], protocols)
    for protocol, dataset in datasets.items():
        own = table[table.protocol == protocol] if "protocol" in table else table
        wrong = ~own.role.isin(["train", "test"]) | ~own.number.isin(range(len(dataset.labels)))
        for line in own.index[wrong]:
            raise AnalogdxError(
                f"{path}: line {line}: give a row from 0 to {len(dataset.labels) - 1}, and train or test"
            )
        if "checksum" in own:
            for line in own.index[own.checksum != dataset.checksums[own.number.to_numpy(np.intp)]]:
                raise AnalogdxError(f"{path}: line {line}: the checksum is not this data set's")
        blocks = [block for _, block in own.groupby("split", sort=False)] if "split" in own else [own]
        if own.empty:
            raise AnalogdxError(f"{path}: has no rows{f' for {protocol}' * ('protocol' in table)}")
        for block in (each for each in blocks if each.role.nunique() < 2):
            raise AnalogdxError(f"{path}: line {block.index[0]}: this row's split needs both training and test rows")
        splits[protocol] = [
            Split(*(block.number[block.role == role].to_numpy(np.intp) for role in ("train", "test")))
            for block in blocks
        ]
    return splits


def write_predictions(
    predictions: Mapping[str, Predictions], splits: Splits, datasets: Mapping[str, Dataset], path: Path
) -> None:
    blocks = []
    for protocol, each in predictions.items():
        checksums = datasets[protocol].checksums
        for index, (split, labels) in enumerate(zip(splits[protocol], each.labels, strict=True)):
            columns = {"row": split.test, "checksum": checksums[split.test], "predicted": labels}
            blocks.append(pd.DataFrame({"protocol": protocol, "split": index, **columns}))
    write_csv(pd.concat(blocks), path)


def write_fits(predictions: Mapping[str, Predictions], path: Path) -> None:
    rows = [
        {"protocol": protocol, "split": index, **asdict(fit), "chosen": json.dumps(fit.chosen)}
        for protocol, each in predictions.items()
        for index, fit in enumerate(each.fits)
    ]
    write_csv(pd.DataFrame(rows), path)


def read_fits(path: Path) -> dict[str, list[FitSummary]]:
    fits: dict[str, list[FitSummary]] = {}
    for row in read_result_table(path).itertuples():
        fit = FitSummary(
            row.fit_seconds, row.evaluations, row.validation_accuracy, json.loads(row.chosen), row.train_runs
        )
        fits.setdefault(row.protocol, []).append(fit)
    return fits


def read_predictions(path: Path, splits: Splits, datasets: Mapping[str, Dataset]) -> dict[str, Predictions]:
    """For each protocol in the file. Every test row must be answered, and on today's data."""
    table = read_table(path, _REQUIRED_COLUMNS)
    with located(path):
        table = table.assign(protocol=table.protocol.str.lower(), checksum=table.checksum.str.lower())
        table = table[table.predicted != ""]
        for protocol in set(table.protocol) - set(datasets):
            raise unknown("protocol", protocol, datasets)
        if table.empty:
            raise AnalogdxError("holds no predictions")
        return {
            protocol: _predictions(table[table.protocol == protocol], splits[protocol], dataset)
            for protocol, dataset in datasets.items()
            if protocol in set(table.protocol)
        }


def _predictions(table: pd.DataFrame, splits: Sequence[Split], dataset: Dataset) -> Predictions:
    spelling, checksums = {label.lower(): label for label in dataset.classes}, dataset.checksums
    table = table.assign(**{name: _numbers(table, name) for name in ("split", "row", "fit_seconds")})
    labels, fits = [], []
    for index, split in enumerate(splits):
        with located(f"{table.protocol.iloc[0]}, split {index}"):
            block = table[(table.split == index) & table.row.isin(split.test)]
            if (repeated := block.row[block.row.duplicated()]).size:
                raise AnalogdxError(f"row {repeated.iloc[0]:.0f} is answered twice")
            if (absent := np.setdiff1d(split.test, block.row)).size:
                raise AnalogdxError(f"{absent.size} test rows have no prediction; the first is row {absent[0]}")
            block = block.set_index("row").loc[split.test]
            if (block.checksum.to_numpy() != checksums[split.test]).any():
                raise AnalogdxError("the checksums are not this data set's; predict again on today's samples")
            for answer in set(block.predicted):
                if answer.lower() not in spelling:
                    raise unknown("label", answer, spelling.values())
        labels.append(block.predicted.str.lower().map(spelling).to_numpy(str))
        fits.append(FitSummary(float(block.fit_seconds.median())))
    return Predictions(labels, fits)


def _numbers(table: pd.DataFrame, column: str) -> "pd.Series | float":
    return pd.to_numeric(table[column].str.replace(",", "."), errors="coerce") if column in table else np.nan
