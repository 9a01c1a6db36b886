"""The stage that cross-validates the regressors, on a user's table or on the sizes of a circuit's faults."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from analogdx.config.study_files import FaultSizeFile, RegressionFile, load_as
from analogdx.dataset import Dataset
from analogdx.errors import located
from analogdx.evaluation.training import as_rows
from analogdx.files import write_csv
from analogdx.models.pca import PrincipalComponents
from analogdx.models.scaling import WaveformScaler
from analogdx.pipeline.study_data import load_rows
from analogdx.pipeline.study_section import write_study_section
from analogdx.progress import progress_bar
from analogdx.report.regression import RegressionResults, regression_blocks, regression_findings
from analogdx.studies.regression.cross_validation import cross_validate, regression_scores
from analogdx.studies.regression.fault_sizes import fault_sizes
from analogdx.studies.regression.regressors import regressors


def regress(file: Path, source: Path, kind: str, scores: Path, predictions: Path, section: Path, seed: int) -> None:
    """Run the study in `file`, and write its `scores`, its `predictions` and its `section` of the report.

    `source` is a data set if the `kind` is fault_size, and otherwise a table.
    """
    study: RegressionFile | FaultSizeFile
    if kind == "fault_size":
        study, dataset = load_as(FaultSizeFile, file), Dataset.load(source)
        with located(study.circuit):
            problems = {
                part: (rows, as_rows(dataset.waveforms[rows]), y) for part, (rows, y) in fault_sizes(dataset).items()
            }
        features = make_pipeline(WaveformScaler(n_probes=len(dataset.probes)), PrincipalComponents(study.components))
        quantity = "value (% of nominal)"
    else:
        study = load_as(RegressionFile, file)
        X, y = load_rows(study, source)
        problems = {study.output: (np.arange(1, len(y) + 1), X, y)}
        features, quantity = WaveformScaler("column"), study.output

    with located(file):
        folds = {target: study.folds_for(len(y)) for target, (_, _, y) in problems.items()}
    models, blocks = regressors(study), []
    with progress_bar(sum(folds.values()), section.parent.name, "fold") as bar:
        for target, (rows, X, y) in problems.items():
            block = cross_validate(models, features, X, y, folds[target], seed, bar.update)
            blocks.append(block.assign(row=rows[block.row], target=target))
    table, titles = pd.concat(blocks, ignore_index=True), {name: model.title for name, model in models.items()}
    found = RegressionResults(study.title, quantity, study.folds, titles, table, regression_scores(table))
    write_csv(table, predictions)
    write_csv(found.scores.reset_index(), scores)
    write_study_section(study.title, study.description, regression_findings(found), regression_blocks(found), section)
