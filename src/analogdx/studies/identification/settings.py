"""The keys that describe a plant's record and the model to identify from it."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from analogdx.errors import AnalogdxError, located, unknown
from analogdx.named_columns import column_key
from analogdx.quantities import read_percent, read_quantity
from analogdx.settings import Count, OneOrMore, Positive, Quantity, Settings

_LONGEST_LAG = 1000


def _lags(given: Any) -> list[int]:
    """Return the sorted lags that are written as 4, as 3-5, or as a list of those."""
    lags: set[int] = set()
    for item in given if isinstance(given, list) else str(given).split(","):
        match = re.fullmatch(r"(\d+)(?: *(?:-|\u2013|\.\.|to) *(\d+))?", str(item).strip())
        if not match or not int(match[1]) <= int(match[2] or match[1]) <= _LONGEST_LAG:
            raise AnalogdxError(f"'{item}' is not a lag such as 4 or a rising range such as 3-5, up to {_LONGEST_LAG}")
        lags.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(lags)


def _count_or_share(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    is_share = "%" in given
    value = read_percent(given) if is_share else read_quantity(given)
    is_valid = (0 < value < 1) if is_share else (value >= 1 and value.is_integer())
    if not is_valid:
        raise AnalogdxError(f"'{given}' is neither a number of rows nor a share such as 70%")
    return value


def _two_levels(levels: tuple[float, float]) -> tuple[float, float]:
    if levels[0] == levels[1]:
        raise AnalogdxError("the levels before and after the step must differ")
    return levels


Levels = Annotated[tuple[Quantity, Quantity], AfterValidator(_two_levels)]


class SyntheticStep(Settings):
    """A synthetic record: the response of first-order lags in series to one step of the input."""

    rows: Count
    """The length of the record. All times are counted in rows."""
    at: Count
    """The row at which the input steps."""
    input: Levels
    """The input before the step and after it."""
    output: Levels
    """The output before the step and in the last row."""
    time_constants: Annotated[OneOrMore[Positive], Field(min_length=1)]
    """The time constant of each first-order lag."""
    noise: Annotated[Quantity, Field(ge=0)] = 0.0
    """The standard deviation of the Gaussian noise that is added to the output."""

    @model_validator(mode="after")
    def _steps_in_time(self) -> Self:
        if self.at + len(self.time_constants) >= self.rows:
            raise AnalogdxError("'at' must come well before the last of the rows, so that the output can respond")
        return self


class IdentificationSettings(Settings):
    """Which columns and lags a plant's model uses, and how it is trained."""

    inputs: Annotated[OneOrMore[str], Field(min_length=1)]
    """The names of the columns that hold the plant's inputs."""
    output: str
    """The name of the column to predict."""
    lags: dict[str, Annotated[list[int], BeforeValidator(_lags), Field(min_length=1)]]
    """For each column, how many rows back the model looks, such as 4 or 3-5."""
    train_rows: Annotated[float, BeforeValidator(_count_or_share)] = 0.7
    """The number of early rows to train on, or their share of the record. The later rows are held out."""
    n_hidden: Count = 100
    """The number of hidden nodes in the ELMs and in the back-propagation network."""
    runs: Count = 5
    """How many times each model with random weights is fitted. Its scores are averaged over these fits."""

    @property
    def columns(self) -> list[str]:
        """The names of the inputs, followed by the name of the output."""
        return [*self.inputs, self.output]

    @property
    def terms(self) -> list[tuple[int, int]]:
        """Each input of the model, as a position in `columns` and a lag."""
        keys = list(map(column_key, self.columns))
        return [(keys.index(column_key(name)), lag) for name, lags in self.lags.items() for lag in lags]

    @model_validator(mode="after")
    def _lags_fit_columns(self) -> Self:
        keys, lagged = list(map(column_key, self.columns)), list(map(column_key, self.lags))
        if len(set(keys)) < len(keys):
            raise AnalogdxError("'inputs' and 'output' name a column twice")
        with located("lags"):
            for name in self.lags:
                if column_key(name) not in keys:
                    raise unknown("column", name, self.columns)
            for name in self.inputs:
                if column_key(name) not in lagged:
                    raise AnalogdxError(f"the input '{name}' has none; give it a lag, or take it out of 'inputs'")
            if (len(self.inputs), 0) in self.terms:
                raise AnalogdxError(
                    f"those of '{self.output}' start at 1, since the output at lag 0 is what is predicted"
                )
        return self
