"""Errors whose message is meant for the user, and is shown without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class AnalogdxError(ValueError):
    """A problem that the user can put right.

    It is a `ValueError`, so that pydantic reports it with the key that was being checked.
    """


class SimulationError(AnalogdxError):
    """ngspice gave no usable result."""


def unknown(what: str, name: str, valid: Iterable[str]) -> AnalogdxError:
    """Return the error for a name that is not among the `valid` ones, which suggests the nearest.

    `what` says what the name should stand for, such as `part`.
    """
    spelling = {option.lower(): option for option in valid}
    nearest = difflib.get_close_matches(name.lower(), spelling, n=1, cutoff=0)
    hint = f"; the nearest is '{spelling[nearest[0]]}'" if nearest else "; there is none to choose from"
    return AnalogdxError(f"unknown {what} '{name}'{hint}")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file, line or key in front of the message of any `AnalogdxError` that the block raises."""
    try:
        yield
    except AnalogdxError as error:
        raise type(error)(f"{place}: {error}") from None
