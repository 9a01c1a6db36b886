"""The base class and field types that each package builds its settings from."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from analogdx.errors import AnalogdxError, unknown
from analogdx.quantities import read_percent, read_quantity

T = TypeVar("T")


class Settings(BaseModel):
    """The base class of every section of a YAML file.

    A section cannot be changed once it is read. Its keys and keywords may be in any letter case, and an unknown key is
    refused with the nearest known one, or with a list of them.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_in_any_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        kinds = {field.alias or name: field.annotation for name, field in cls.model_fields.items()}
        given = _respelt(given, kinds)
        if unknown_keys := [key for key in given if key not in kinds]:
            raise unknown("key", str(unknown_keys[0]), kinds)
        return {key: _respelt(value, _keywords(kinds[key])) for key, value in given.items()}


def _keywords(annotation: Any) -> list[str]:
    """Return the words of every `Literal` in a field's type."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [word for each in get_args(annotation) for word in _keywords(each)]


def _respelt(given: Any, words: Collection[str]) -> Any:
    """Return a word, the words of a list or the keys of a mapping, in the letter case that `words` has."""
    if isinstance(given, str):
        return next((word for word in words if word.lower() == given.lower()), given)
    if isinstance(given, list):
        return [_respelt(each, words) for each in given]
    if not isinstance(given, dict):
        return given
    keys = [_respelt(key, words) for key in given]
    for typed, key in zip(given, keys, strict=True):
        if typed != key and keys.count(key) > 1:
            raise AnalogdxError(f"'{key}' is also given in another letter case, as '{typed}'")
    return dict(zip(keys, given.values(), strict=True))


def _quantity(given: Any) -> Any:
    return read_quantity(given) if isinstance(given, str) else given


def _percent(given: Any) -> Any:
    if isinstance(given, int | float) and abs(given) > 1:
        raise _ambiguous_fraction(given)
    return read_percent(given) if isinstance(given, str) else given


def _tolerance(given: Any) -> Any:
    # A deviation may be 100%, but a tolerance may not, so here a plain 1 is surely meant as 1%.
    if given == 1:
        raise _ambiguous_fraction(given)
    return _unsigned(given)


def _ambiguous_fraction(number: float) -> AnalogdxError:
    return AnalogdxError(
        f"{number} is ambiguous: a plain number is a fraction, so it would mean {100 * number:.12g}%;"
        f' write the percentage as text, as in "{number}%"'
    )


def _unsigned(given: Any) -> Any:
    return given.removeprefix("±").removeprefix("+/-") if isinstance(given, str) else given


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def beside_its_file(path: Path, info: ValidationInfo) -> Path:
    """Return a path from a YAML file, taken relative to the `folder` in the validation's context."""
    folder = (info.context or {}).get("folder", Path())
    # Path.expanduser raises for a name such as ~old.cir, which is no user's home.
    return Path(os.path.normpath(folder / os.path.expanduser(str(path).replace("\\", "/"))))  # noqa: PTH111


def plain_name(name: str) -> str:
    """Return `name` if it is safe as part of a file's name, and raise an error otherwise."""
    if not name[:1].isalnum() or not all(letter.isalnum() or letter in "_-." for letter in name):
        raise AnalogdxError(f"'{name}' names a file, so it may hold only letters, digits, '_', '-' and '.'")
    return name


Quantity = Annotated[float, BeforeValidator(_quantity)]
"""A number, which may be written with a SPICE prefix, as in `4.7k`."""
Count = Annotated[int, Field(gt=0), BeforeValidator(_quantity)]
Percent = Annotated[float, BeforeValidator(_percent)]
"""A fraction, which may be written as a percentage, as in `5%`. Beyond ±100%, it must be written so."""
Tolerance = Annotated[Percent, Field(ge=0, lt=1), BeforeValidator(_tolerance)]
"""A fraction below 1 that applies to either side, and may be written as `±5%`."""
EitherWay = Annotated[Quantity, Field(ge=0), BeforeValidator(_unsigned)]
"""A quantity that applies to either side, and may be written as `±2m`."""
OneOrMore = Annotated[list[T], BeforeValidator(_listed)]
"""A list, whose brackets may be left out if it has one item."""
RelativePath = Annotated[Path, AfterValidator(beside_its_file)]
PlainName = Annotated[str, AfterValidator(plain_name)]
Positive = Annotated[Quantity, Field(gt=0)]
Seconds = Annotated[Positive, Field(le=100_000)]
FalseAlarms = Annotated[Percent, Field(ge=1e-4, le=0.2)]
