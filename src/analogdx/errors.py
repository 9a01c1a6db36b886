"""Errors whose message is meant for the user, and is shown without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class AnalogdxError(ValueError):
    """Something that the user can put right. A ValueError, so that pydantic adds the key to it."""


class SimulationError(AnalogdxError):
    """ngspice gave no usable result."""


def unknown(what: str, name: str, valid: Iterable[str]) -> AnalogdxError:
    """The error for a name that does not exist, with the nearest one that does."""
    spelling = {option.lower(): option for option in valid}
    nearest = difflib.get_close_matches(name.lower(), spelling, n=1, cutoff=0)
    hint = f"; the nearest is '{spelling[nearest[0]]}'" if nearest else "; there is none to choose from"
    return AnalogdxError(f"unknown {what} '{name}'{hint}")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file, line or key in front of any error raised inside."""
    try:
        yield
    except AnalogdxError as error:
        raise type(error)(f"{place}: {error}") from None
