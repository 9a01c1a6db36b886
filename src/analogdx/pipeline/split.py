"""The stage that divides the rows of a circuit's data sets into training and test rows."""

from collections.abc import Sequence
from pathlib import Path

from analogdx.errors import located
from analogdx.evaluation.splits import make_splits
from analogdx.pipeline.exchange import load_datasets, write_splits


def split(datasets: Sequence[Path], splits: Path, repeats: int, test_share: float) -> None:
    """Write `repeats` random splits of each data set to `splits`, each with `test_share` of the rows for testing."""
    data = load_datasets(datasets)
    with located(datasets[0]):
        made = {name: make_splits(each.labels, each.draw_ids, repeats, test_share) for name, each in data.items()}
    write_splits(made, data, splits)
