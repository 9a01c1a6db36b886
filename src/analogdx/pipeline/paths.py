"""Conversion of paths as scripts and Snakemake give them: as text, and often one in place of a list."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypeVar, get_type_hints

P = ParamSpec("P")
R = TypeVar("R")
StrPath: TypeAlias = str | PathLike[str]


def optional_path(path: StrPath | None) -> Path | None:
    """Return the argument as a `Path`, or None if it is None or empty text."""
    return Path(path) if path else None


def with_paths(stage: Callable[P, R]) -> Callable[P, R]:
    """Wrap a stage so that it gets a `Path`, or a list of them, wherever its type annotations ask for one."""

    @wraps(stage)
    def call(*arguments: P.args, **named: P.kwargs) -> R:
        bound, hints = inspect.signature(stage).bind(*arguments, **named), get_type_hints(stage)
        bound.arguments.update({name: _converted(value, hints[name]) for name, value in bound.arguments.items()})
        return stage(*bound.args, **bound.kwargs)

    return call


def _converted(value: Any, hint: object) -> Any:
    if hint == Sequence[Path]:
        return [Path(value)] if isinstance(value, str | PathLike) else list(map(Path, value))
    return optional_path(value) if hint in (Path, Path | None) else value
