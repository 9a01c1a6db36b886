"""The stage that checks data sets for leaks of their labels, whether or not analogdx simulated them."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from analogdx.errors import located
from analogdx.evaluation.audit import audit_dataset
from analogdx.evaluation.settings import EvaluationSettings
from analogdx.evaluation.splits import make_splits
from analogdx.files import write_csv
from analogdx.ownership import check_output
from analogdx.pipeline import exchange
from analogdx.pipeline.inputs import DatasetLike, dataset_name, file_of, one_or_more
from analogdx.pipeline.paths import with_paths
from analogdx.seeds import draw_ids


@with_paths
def audit(
    datasets: DatasetLike | Sequence[DatasetLike], splits: Path | None = None, checks: Path | None = None, seed: int = 0
) -> pd.DataFrame:
    """Check data sets for leaks, and return a row for each check. The table is also written to `checks`, if given.

    Without `splits`, the checks use random splits that take no account of boards.
    """
    sources = one_or_more(datasets)
    if checks:
        check_output(checks, [*map(file_of, sources), splits], suffix=".csv")
    data = exchange.load_datasets(sources)
    given = exchange.read_outside_splits(splits, data) if splits else {}
    defaults, rows = EvaluationSettings(), []
    for source, (protocol, dataset) in zip(sources, data.items(), strict=True):
        with located(dataset_name(source)):
            used = given.get(protocol) or make_splits(
                dataset.labels, draw_ids(len(dataset.labels), seed), defaults.splits, defaults.test_share
            )
            rows += [{"protocol": protocol, **asdict(check)} for check in audit_dataset(dataset, used, seed)]
    table = pd.DataFrame(rows)
    if checks:
        write_csv(table, checks)
    return table
