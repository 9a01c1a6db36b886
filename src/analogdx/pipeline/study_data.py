"""Loading the data of a study, which both the plan and the study's stage do."""

from pathlib import Path

from numpy.typing import NDArray

from analogdx.config.study_files import IdentificationFile, RegressionFile
from analogdx.errors import located
from analogdx.named_columns import read_numbers
from analogdx.seeds import seed_for
from analogdx.studies.identification.record import PlantRecord
from analogdx.studies.identification.synthetic import step_record


def load_record(study: IdentificationFile, source: Path, seed: int) -> PlantRecord:
    """Return the plant's record from the table `source`, or simulate it if the study states a synthetic step.

    In that case `source` is the study's own file, and only names it in errors.
    """
    step = study.synthetic_step
    values = step_record(step, seed_for(seed, "stand-in")) if step else read_numbers(source, study.columns)
    with located(source):
        return PlantRecord(values, study)


def load_rows(study: RegressionFile, source: Path) -> tuple[NDArray, NDArray]:
    """Return the inputs and the output of a regression study's table, which must have enough rows for its folds."""
    values = read_numbers(source, [*study.inputs, study.output], study.reciprocal)
    with located(source):
        study.folds_for(len(values))
    return values[:, :-1], values[:, -1]
