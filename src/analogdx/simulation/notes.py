"""Telling the user what was assumed in reading a circuit."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from analogdx.progress import say

_is_muted = ContextVar("is_muted", default=False)


def tell(notes: Iterable[str]) -> None:
    """Print the notes on standard error, which leaves standard output to the command's result."""
    if not _is_muted.get():
        for note in notes:
            say(f"note: {note}")


@contextmanager
def muted() -> Iterator[None]:
    """Print no notes inside the block. A workflow's jobs use this, since its plan has told them already."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)
