"""The keys of a circuit, whether they come from a file or from a Python mapping."""

import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from analogdx.config.yaml_file import read_yaml, with_lower_case_keys
from analogdx.config.yaml_limits import MAX_DEPTH
from analogdx.errors import AnalogdxError, located

TEXT_NETLIST = Path("<netlist>")
"""What a netlist that was given as text is called, in messages and in the seeds of its draws."""
_IN_MEMORY = "the circuit"


@dataclass(frozen=True)
class CircuitSource:
    """A circuit's keys as the user wrote them, before they are validated. As text, this names the circuit in errors."""

    keys: dict[str, Any]
    """Only what JSON can hold, with the top-level keys in lower case."""
    path: Path | None = None
    """The circuit file, or None for a mapping."""
    netlist_text: str | None = None
    """The netlist, if it was given as text. The key `netlist` then holds `TEXT_NETLIST`."""

    @classmethod
    def of(cls, circuit: "CircuitLike") -> "CircuitSource":
        """Read a circuit file, or copy a mapping of the same keys."""
        if isinstance(circuit, CircuitSource):
            return circuit
        if isinstance(circuit, Mapping):
            with located(_IN_MEMORY):
                keys = with_lower_case_keys(plain_values(circuit))
            if text := as_netlist_text(keys.get("netlist")):
                return cls(keys | {"netlist": str(TEXT_NETLIST)}, netlist_text=text)
            return cls(keys)
        if not isinstance(circuit, str | PathLike) or "\n" in str(circuit):
            given = "text of several lines" if isinstance(circuit, str) else f"of the type {type(circuit).__name__}"
            raise AnalogdxError(f"a circuit is the path of a circuit file or a dict of its keys, and this is {given}")
        return cls(read_yaml(Path(circuit)), Path(circuit))

    @property
    def folder(self) -> Path:
        """The folder that the circuit's paths are relative to. For a mapping it is the working folder."""
        return self.path.parent if self.path else Path()

    def __str__(self) -> str:
        return str(self.path or _IN_MEMORY)


CircuitLike: TypeAlias = str | PathLike[str] | Mapping[str, Any] | CircuitSource
"""The path of a circuit file, or a mapping of its keys."""


def as_netlist_text(netlist: object) -> str | None:
    """Return a string of several lines as a netlist's text, and None for anything else, such as a path.

    The indentation of a triple-quoted string is removed.
    """
    is_text = isinstance(netlist, str) and "\n" in netlist.strip()
    return textwrap.dedent(str(netlist)) if is_text else None


def plain_values(given: Any, key: str = "", depth: int = 0) -> Any:
    """Return a deep copy of `given` that holds only dicts, lists, text, finite numbers and None.

    True, False, NaN and infinity become the text that a YAML file would hold, so they are refused where a number is
    needed, with the same message. `key` and `depth` say where `given` stands in the whole.
    """
    if depth > MAX_DEPTH:
        raise AnalogdxError(f"lists and mappings are nested deeper than the limit of {MAX_DEPTH} levels")
    if isinstance(given, np.ndarray | np.generic):
        given = given.tolist()
    if isinstance(given, Mapping):
        return {str(name): plain_values(each, f"{key}.{name}", depth + 1) for name, each in given.items()}
    if isinstance(given, list | tuple | range):
        return [plain_values(each, f"{key}[{index}]", depth + 1) for index, each in enumerate(given)]
    if isinstance(given, PathLike):
        return fspath(given)
    if isinstance(given, bool) or (isinstance(given, float) and not math.isfinite(given)):
        return str(given).lower()
    if given is None or isinstance(given, str | int | float):
        return given
    raise AnalogdxError(
        f"{key.lstrip('.')}: is of the type {type(given).__name__}; use text, a number, a list or a dict"
    )
