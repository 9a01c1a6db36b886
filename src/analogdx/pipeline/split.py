"""Stage: the training and test rows of a circuit's data sets."""

from collections.abc import Sequence
from pathlib import Path

from analogdx.errors import located
from analogdx.evaluation.splits import make_splits
from analogdx.pipeline.exchange import load_datasets, write_splits


def split(datasets: Sequence[Path], splits: Path, repeats: int, test_share: float) -> None:
    data = load_datasets(datasets)
    with located(datasets[0]):
        made = {name: make_splits(each.labels, each.draw_ids, repeats, test_share) for name, each in data.items()}
    write_splits(made, data, splits)
