"""The files of the studies beside the circuit benchmark. Each names its kind under the key `study`."""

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
    study: Annotated[str, AfterValidator(str.lower)]
    title: str
    description: str = ""


class Claims(Settings):
    """What a paper says of its pseudo-inverse ELM, as ratios to its rivals."""

    times_as_fast: dict[Literal["bp", "svr"], Positive] = Field(default_factory=dict)
    times_as_accurate: dict[Literal["bp", "svr"], Positive] = Field(default_factory=dict)
    slightly_less_accurate: OneOrMore[Literal["bp", "svr"]] = Field(default_factory=list)
    error_levels_off: bool = False


class IdentificationFile(IdentificationSettings, StudyFile):
    data: RelativePath | None = None
    if_absent: str | None = None
    """With this, a `data` file that is not there leaves the study out, and the report says this in its place."""
    synthetic_step: SyntheticStep | None = None
    published: Claims | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.data) == bool(self.synthetic_step):
            raise AnalogdxError("give either 'data', a CSV file, or 'synthetic_step'")
        if self.synthetic_step and len(self.inputs) > 1:
            raise AnalogdxError("'synthetic_step' has one input")
        return self


class RegressionFile(RegressionSettings, StudyFile):
    data: RelativePath
    inputs: Annotated[OneOrMore[str], Field(min_length=1)]
    output: str
    reciprocal: OneOrMore[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _columns_agree(self) -> Self:
        if len(set(map(column_key, [*self.inputs, self.output]))) <= len(self.inputs):
            raise AnalogdxError("'inputs' and 'output' name a column twice")
        with located("reciprocal"):
            for name in set(self.reciprocal) - set(self.inputs):
                raise unknown("input", name, self.inputs)
        return self


class FaultSizeFile(RegressionSettings, StudyFile):
    circuit: RelativePath
    components: Count = 10


class OptimisersFile(ComparisonSettings, StudyFile):
    pass


F = TypeVar("F", bound=StudyFile)
KINDS: dict[str, type[StudyFile]] = {
    "identification": IdentificationFile,
    "regression": RegressionFile,
    "fault_size": FaultSizeFile,
    "optimisers": OptimisersFile,
}


def load_study_file(path: Path) -> StudyFile:
    content = read_yaml(path)
    with located(f"{path}: study"):
        if not content.get("study"):
            raise AnalogdxError(f"is required, as one of {', '.join(KINDS)}")
        if (kind := str(content["study"]).lower()) not in KINDS:
            raise unknown("kind", str(content["study"]), KINDS)
    return load_as(KINDS[kind], path)


def load_as(kind: type[F], path: Path) -> F:
    return validate(kind, {"title": path.stem} | read_yaml(path), path, path.parent)
