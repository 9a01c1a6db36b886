"""The finished parts of a campaign, kept on disk until its data set is whole, so that it can resume or be split up."""

import hashlib
import json
import re
import uuid
import zipfile
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.files import as_json_text, atomically
from analogdx.simulation import ngspice
from analogdx.simulation.runs import Runs, Setup

# A shard is known by the fingerprint in its name, since a kill or a power cut may have left its content unfinished.
_SHARD_NAME = re.compile(r"\.?[0-9a-f]{24}(-[0-9a-f]{32}\.npz|\.json)(\.\d+\.partial)?")


@cache
def _code_digest() -> bytes:
    """Return a checksum of the source code that decides a run's result."""
    package = Path(__file__).parents[1]
    files = sorted(file for name in ("circuit", "measurement", "simulation") for file in (package / name).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def fingerprint(setup: Setup, draws: Draws, *more: object) -> str:
    """Return a checksum of all that decides these runs, and of anything `more`, so that no shard outlives an edit."""
    digest = hashlib.sha256(_code_digest() + repr((setup, draws.parameters, ngspice.version(), more)).encode())
    for array in (draws.values, draws.delays):
        digest.update(array.tobytes())
    return digest.hexdigest()[:24]


class Shards:
    """A hidden folder beside a data set, which holds finished runs and pilots' results under their `fingerprint`.

    ngspice's runs are always stored. Those of a quicker engine are stored if they take `least_seconds` in all.
    """

    def __init__(self, dataset: Path, least_seconds: float = 20.0) -> None:
        self.least_seconds = least_seconds
        self.folder = dataset.absolute().with_name(f".{dataset.name}.shards")
        self._found: dict[str, list[Path]] = defaultdict(list)
        for file in self.folder.glob("*.npz"):
            self._found[file.name.split("-")[0]].append(file)

    @property
    def has_runs(self) -> bool:
        """Whether any runs had been stored when this object was made."""
        return any(self._found.values())

    def save(self, key: str, runs: Runs, rows: NDArray[np.intp], causes: list[str]) -> None:
        """Store these rows of the runs under `key`. `causes` has one text for each row if they failed, or is empty."""
        with atomically(self.folder / f"{key}-{uuid.uuid4().hex}.npz") as partial, partial.open("wb") as file:
            arrays = {name: array[rows] for name, array in runs.arrays.items()}
            np.savez(file, allow_pickle=False, rows=rows, causes=causes, **arrays)

    def restore(self, key: str, runs: Runs) -> None:
        """Fill in the rows of `runs` that had been stored under `key` when this object was made."""
        for file in self._found[key]:
            # A shard that a power cut has damaged fails its checksum, and its runs are made again.
            with suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile), np.load(file) as stored:
                shard = dict(stored)
                runs.fill(shard["rows"], shard)
                runs.causes.update(zip(shard["rows"].tolist(), shard["causes"].tolist(), strict=False))

    def note(self, key: str, content: Any) -> None:
        """Store anything that JSON can hold under `key`."""
        with atomically(self.folder / f"{key}.json") as partial:
            partial.write_text(as_json_text(content), encoding="utf-8")

    def noted(self, key: str) -> Any:
        """Return what `note` has stored under `key`, or None if it is missing or damaged."""
        with suppress(OSError, ValueError):
            return json.loads((self.folder / f"{key}.json").read_bytes())
        return None

    def discard(self) -> None:
        """Delete the shards, and their folder unless somebody has put another file there."""
        with suppress(OSError):
            for file in [each for each in self.folder.iterdir() if _SHARD_NAME.fullmatch(each.name)]:
                file.unlink()
            self.folder.rmdir()
