"""The files of the studies that run beside the circuit benchmark. Each names its kind under the key `study`."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from analogdx.config.yaml_file import read_yaml, validate
from analogdx.errors import AnalogdxError, located, unknown
from analogdx.named_columns import column_key
from analogdx.settings import Count, OneOrMore, Positive, RelativePath, Settings
from analogdx.studies.identification.settings import IdentificationSettings, SyntheticStep
from analogdx.studies.optimisers import ComparisonSettings
from analogdx.studies.regression.regressors import RegressionSettings


class StudyFile(Settings):
    """The keys that every study file has."""

    study: Annotated[str, AfterValidator(str.lower)]
    title: str
    description: str = ""


class Claims(Settings):
    """What a paper claims for its pseudo-inverse ELM against back-propagation (`bp`) and support vector regression."""

    times_as_fast: dict[Literal["bp", "svr"], Positive] = Field(default_factory=dict)
    times_as_accurate: dict[Literal["bp", "svr"], Positive] = Field(default_factory=dict)
    slightly_less_accurate: OneOrMore[Literal["bp", "svr"]] = Field(default_factory=list)
    error_levels_off: bool = False


class IdentificationFile(IdentificationSettings, StudyFile):
    """A study that identifies a dynamic plant from a record of its inputs and output."""

    data: RelativePath | None = None
    """The CSV file of the record."""
    if_absent: str | None = None
    """If this is given and the `data` file is missing, the study is left out and the report prints this text."""
    synthetic_step: SyntheticStep | None = None
    """A simulated step response to use in place of `data`."""
    published: Claims | None = None
    """The claims that the report compares with the results."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.data) == bool(self.synthetic_step):
            raise AnalogdxError("give either 'data', a CSV file, or 'synthetic_step'")
        if self.synthetic_step and len(self.inputs) > 1:
            raise AnalogdxError("'synthetic_step' simulates one input, so list only one under 'inputs'")
        return self


class RegressionFile(RegressionSettings, StudyFile):
    """A study that predicts one column of a table from others."""

    data: RelativePath
    """The CSV file of the table."""
    inputs: Annotated[OneOrMore[str], Field(min_length=1)]
    output: str
    reciprocal: OneOrMore[str] = Field(default_factory=list)
    """The inputs that are used as 1/x."""

    @model_validator(mode="after")
    def _columns_agree(self) -> Self:
        if len(set(map(column_key, [*self.inputs, self.output]))) <= len(self.inputs):
            raise AnalogdxError("'inputs' and 'output' name a column twice")
        with located("reciprocal"):
            for name in self.reciprocal:
                if name not in self.inputs:
                    raise unknown("input", name, self.inputs)
        return self


class FaultSizeFile(RegressionSettings, StudyFile):
    """A study that estimates how far a faulty part has moved, from the circuit's waveforms."""

    circuit: RelativePath
    components: Count = 10
    """How many principal components of the waveforms the regressors get."""


class OptimisersFile(ComparisonSettings, StudyFile):
    """A study that compares the swarm optimisers on standard test functions."""


F = TypeVar("F", bound=StudyFile)
KINDS: dict[str, type[StudyFile]] = {
    "identification": IdentificationFile,
    "regression": RegressionFile,
    "fault_size": FaultSizeFile,
    "optimisers": OptimisersFile,
}


def load_study_file(path: Path) -> StudyFile:
    """Return the validated keys of a study file, as the kind of study that it says it is."""
    content = read_yaml(path)
    with located(f"{path}: study"):
        if not content.get("study"):
            raise AnalogdxError(f"is required, as one of {', '.join(KINDS)}")
        if (kind := str(content["study"]).lower()) not in KINDS:
            raise unknown("kind", str(content["study"]), KINDS)
    return load_as(KINDS[kind], path)


def load_as(kind: type[F], path: Path) -> F:
    """Return the validated keys of a study file of a known kind. The title is by default the file's name."""
    return validate(kind, {"title": path.stem} | read_yaml(path), path, path.parent)
