"""Errors whose message is meant for the user, and is shown without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# The least similarity, from 0 to 1, at which a name counts as a misspelling. R9 and R1 have just this much.
_LEAST_SIMILARITY = 0.5
_MOST_CHOICES_LISTED = 30


class AnalogdxError(ValueError):
    """A problem that the user can put right.

    It is a `ValueError`, so that pydantic reports it with the key that was being checked.
    """


class SimulationError(AnalogdxError):
    """ngspice gave no usable result."""


def unknown(what: str, name: str, valid: Iterable[str]) -> AnalogdxError:
    """Return the error for a name that is not among the `valid` ones. It suggests the nearest, or else lists them.

    `what` says what the name should stand for, such as `part`.
    """
    spelling = {option.lower(): option for option in valid}
    nearest = difflib.get_close_matches(name.lower(), spelling, n=1, cutoff=_LEAST_SIMILARITY)
    choices = [f"'{option}'" for option in spelling.values()]
    if nearest:
        hint = f"the nearest is '{spelling[nearest[0]]}'"
    elif not choices:
        hint = "there is none to choose from"
    elif len(choices) == 1:
        hint = f"the only choice is {choices[0]}"
    else:
        hint = f"the choices are {', '.join(choices[:_MOST_CHOICES_LISTED])}"
        if len(choices) > _MOST_CHOICES_LISTED:
            hint += f" and {len(choices) - _MOST_CHOICES_LISTED:,} more"
    return AnalogdxError(f"unknown {what} '{name}'; {hint}")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file, line or key in front of the message of any `AnalogdxError` that the block raises."""
    try:
        yield
    except AnalogdxError as error:
        raise type(error)(f"{place}: {error}") from None
