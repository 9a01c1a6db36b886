"""A study's rows, from its table or its stated model."""

from pathlib import Path

from numpy.typing import NDArray

from analogdx.config.study_files import IdentificationFile, RegressionFile
from analogdx.errors import located
from analogdx.named_columns import read_numbers
from analogdx.seeds import seed_for
from analogdx.studies.identification.record import PlantRecord
from analogdx.studies.identification.synthetic import step_record


def load_record(study: IdentificationFile, source: Path, seed: int) -> PlantRecord:
    """`source` is the table, or else the study's own file."""
    step = study.synthetic_step
    values = step_record(step, seed_for(seed, "stand-in")) if step else read_numbers(source, study.columns)
    with located(source):
        return PlantRecord(values, study)


def load_rows(study: RegressionFile, source: Path) -> tuple[NDArray, NDArray]:
    values = read_numbers(source, [*study.inputs, study.output], study.reciprocal)
    with located(source):
        study.folds_for(len(values))
    return values[:, :-1], values[:, -1]
