"""The config keys that describe a model and how it is evaluated."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from analogdx.errors import AnalogdxError
from analogdx.quantities import read_quantity
from analogdx.settings import Count, Percent, Quantity, RelativePath, Settings, beside_its_file

_CONSTANTS = {"true": True, "false": False, "None": None}


def _typed(given: Any) -> Any:
    """An estimator's parameter, from text: 10 is an integer, 10.0 and 1e1 are floats."""
    if isinstance(given, list):
        return [_typed(item) for item in given]
    if isinstance(given, dict):
        return {key: _typed(item) for key, item in given.items()}
    if not isinstance(given, str):
        return given
    for read in (int, read_quantity, float):
        with suppress(ValueError):
            return read(given)
    return _CONSTANTS.get(given, _CONSTANTS.get(given.lower(), given))


Parameter = Annotated[Any, BeforeValidator(_typed)]


class Dimension(Settings):
    """What a search may choose for one parameter. A plain list stands for `values`."""

    values: Annotated[list[Parameter], Field(min_length=1)] | None = None
    """A plain list stands for this."""
    between: tuple[Quantity, Quantity] | None = None
    """A range."""
    log: bool = False
    """Search it on a log scale."""
    integer: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.values is None) == (self.between is None):
            raise AnalogdxError("give either a list of values, or 'between'")
        if self.between and not (0 if self.log else -float("inf")) < self.between[0] < self.between[1]:
            raise AnalogdxError("'between' must rise, and on a log scale start above zero")
        return self


def _dimension(given: Any) -> Any:
    return given if isinstance(given, dict | Dimension) else {"values": given}


def _feature_steps(given: Any) -> Any:
    """A mapping of steps to their parameters; a name or a list of names takes the defaults."""
    steps = [given] if isinstance(given, str) else given
    if isinstance(steps, list):
        named = [step if isinstance(step, dict) else {str(step): None} for step in steps]
        steps = {name: parameters for step in named for name, parameters in step.items()}
    return {name: parameters or {} for name, parameters in steps.items()} if isinstance(steps, dict) else steps


class ModelSettings(Settings):
    title: str | None = None
    class_name: str | None = Field(None, alias="class")
    """A scikit-learn estimator: `package.Class` or `file.py:Class`."""
    parameters: dict[str, Parameter] = Field(default_factory=dict)
    """`10` is an integer; `10.0` and `1e1` are floats. An unset `random_state` is seeded."""
    features: Annotated[
        dict[Literal["scale", "wavelet_packet", "pca"], dict[str, Parameter]], BeforeValidator(_feature_steps)
    ] = Field(default_factory=dict)
    """Steps in order, with their parameters: see docs/models.md."""
    search: dict[str, Annotated[Dimension, BeforeValidator(_dimension)]] = Field(default_factory=dict)
    """A list or a range for each parameter; `step.name` for a feature's."""
    optimiser: Literal["grid", "pso", "qpso", "sqpso", "sca"] = "grid"
    """`grid` samples at random past the budget, or over a range."""
    evaluations: Count | None = None
    """In place of the study's."""
    predictions: dict[str, RelativePath] = Field(default_factory=dict)
    """In place of `class`: a file made elsewhere for each circuit's name."""

    @field_validator("class_name")
    @classmethod
    def _locate_file(cls, name: str | None, info: ValidationInfo) -> str | None:
        file, _, class_name = (name or "").rpartition(":")
        return f"{beside_its_file(Path(file), info)}:{class_name}" if file.endswith(".py") else name

    @model_validator(mode="after")
    def _trained_here_or_elsewhere(self) -> Self:
        if bool(self.class_name) == bool(self.predictions):
            raise AnalogdxError("give either 'class', or 'predictions' made elsewhere")
        return self


class EvaluationSettings(Settings):
    splits: Annotated[Count, Field(ge=2)] = 5
    """Stratified and random, and the same for every model."""
    test_share: Annotated[Percent, Field(gt=0, lt=1)] = 0.2
    evaluations: Count = 110
    """The most parameter sets that a search may try on each split."""
