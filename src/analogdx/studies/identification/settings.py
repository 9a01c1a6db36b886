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
    """From 4, 3-5 or a list of those."""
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
    if not (0 < value < 1 if is_share else value >= 1 and value.is_integer()):
        raise AnalogdxError(f"'{given}' is neither a number of rows nor a share such as 70%")
    return value


def _two_levels(levels: tuple[float, float]) -> tuple[float, float]:
    if levels[0] == levels[1]:
        raise AnalogdxError("the two levels must differ")
    return levels


Levels = Annotated[tuple[Quantity, Quantity], AfterValidator(_two_levels)]


class SyntheticStep(Settings):
    """A synthetic record: one step of the input, through first-order lags in series. Times are in rows."""

    rows: Count
    at: Count
    input: Levels
    output: Levels
    time_constants: Annotated[OneOrMore[Positive], Field(min_length=1)]
    noise: Annotated[Quantity, Field(ge=0)] = 0.0

    @model_validator(mode="after")
    def _steps_in_time(self) -> Self:
        if self.at + len(self.time_constants) >= self.rows:
            raise AnalogdxError("'at' must come well before the last of the rows")
        return self


class IdentificationSettings(Settings):
    inputs: Annotated[OneOrMore[str], Field(min_length=1)]
    output: str
    lags: dict[str, Annotated[list[int], BeforeValidator(_lags), Field(min_length=1)]]
    train_rows: Annotated[float, BeforeValidator(_count_or_share)] = 0.7
    n_hidden: Count = 100
    runs: Count = 5

    @property
    def columns(self) -> list[str]:
        """The output comes last."""
        return [*self.inputs, self.output]

    @property
    def terms(self) -> list[tuple[int, int]]:
        """The position in `columns` and the lag of each of the model's inputs."""
        keys = list(map(column_key, self.columns))
        return [(keys.index(column_key(name)), lag) for name, lags in self.lags.items() for lag in lags]

    @model_validator(mode="after")
    def _lags_fit_columns(self) -> Self:
        keys, lagged = list(map(column_key, self.columns)), list(map(column_key, self.lags))
        if len(set(keys)) < len(keys):
            raise AnalogdxError("'inputs' and 'output' name a column twice")
        with located("lags"):
            for name in (name for name in self.lags if column_key(name) not in keys):
                raise unknown("column", name, self.columns)
            for name in (name for name in self.inputs if column_key(name) not in lagged):
                raise AnalogdxError(f"the input '{name}' has none")
            if (len(self.inputs), 0) in self.terms:
                raise AnalogdxError(f"those of '{self.output}' start at 1, since lag 0 is what the model predicts")
        return self


Step = SyntheticStep
