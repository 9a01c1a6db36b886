"""The model file: a NumPy archive without a pickle, of arrays and of JSON that refers to them.

Format 2 is format 1 with the circuit added. A file may come from a stranger, so it is checked as it is opened.
"""

import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from analogdx.errors import AnalogdxError
from analogdx.files import replacing

FORMAT_VERSION = 2
MOST_BYTES = 2**31
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, EOFError, MemoryError, RecursionError)
"""What reading or using a damaged model can raise."""


def write_model(model: object, path: Path) -> None:
    """Write a tree of dataclasses, arrays and plain values."""
    arrays: dict[str, Any] = {}

    def plain(item: Any) -> Any:
        if is_dataclass(item):
            return {"@": type(item).__name__.removesuffix("Setup")} | {
                each.name: getattr(item, each.name) for each in fields(item)
            }
        arrays[name := f"array_{len(arrays)}"] = item
        return {"@": name}

    arrays["diagnoser"] = json.dumps(model, default=plain)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **arrays)


def read_model(path: Path, kinds: tuple[type, ...]) -> Any:
    """Return the tree that `write_model` wrote. No class is built but those of `kinds`."""
    by_name = {kind.__name__.removesuffix("Setup"): kind for kind in kinds}

    def built(item: dict[str, Any]) -> Any:
        name = item.pop("@", None)
        return item if name is None else by_name[name](**item) if name in by_name else array(name)

    try:
        with np.load(path) as stored:
            array = cache(stored.__getitem__)
            if sum(each.file_size for each in stored.zip.infolist()) > MOST_BYTES:
                problem = f"unpacks to more than the limit of {MOST_BYTES >> 20:,} MiB"
            elif (version := int(stored["format_version"])) > FORMAT_VERSION and "diagnoser" in stored:
                problem = f"format {version} needs a newer analogdx; this one reads {FORMAT_VERSION}"
            else:
                return json.loads(stored["diagnoser"].item(), object_hook=built)
    except (*DAMAGE, zipfile.BadZipFile, zlib.error):
        raise not_a_model(path) from None
    raise AnalogdxError(f"{path}: {problem}")


def not_a_model(path: Path) -> AnalogdxError:
    """Return the error for a file that cannot be used as a model."""
    return AnalogdxError(f"{path}: not a model from `analogdx train`, or a damaged one")
