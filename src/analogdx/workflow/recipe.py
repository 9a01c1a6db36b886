"""A job's recipe, which is all that its results are made from. Results follow its content, and never a file's date.

Snakemake compares contents only once a date has moved forwards, and forgets a job's params along with its .snakemake
folder. So each job leaves a checksum of its whole recipe beside its outputs.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analogdx.files import atomically
from analogdx.ownership import checksum, record_of, remove_ours
from analogdx.workflow.results_folder import FILLED_FOLDERS, files_in

Checksum = Callable[[Path], str]
RERUN_ON = "rerun_on_"
"""The start of the name of a param or input that the stage does not get. A change to it only makes the job rerun."""


def digest_of(files: Iterable[Path], checksum_of: Checksum = checksum) -> str:
    """Return one checksum for the names and contents of these files, any of which may be absent."""
    return _digest([(file.name, file.is_file() and checksum_of(file)) for file in files])


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()


@dataclass(frozen=True)
class Recipe:
    """One job's files and params, by the names that its rule gives them. A file's value is one path or a list.

    An input without a name is left out. It only makes the job wait for another.
    """

    inputs: Mapping[str, Any]
    outputs: Mapping[str, Any]
    params: Mapping[str, Any]

    @property
    def arguments(self) -> dict[str, Any]:
        """The files and params that the stage is called with."""
        named = {**self.inputs, **self.outputs, **self.params}
        return {name: value for name, value in named.items() if not name.startswith(RERUN_ON)}

    @property
    def folders(self) -> dict[str, Path]:
        """The folders that the job fills beside its declared outputs."""
        params = {name.removeprefix(RERUN_ON): value for name, value in self.params.items()}
        return {kind: Path(params[kind]) for kind in FILLED_FOLDERS if params.get(kind)}

    @property
    def products(self) -> list[Path]:
        """The job's declared outputs, followed by the files in its folders that it may replace."""
        filled = (path for kind, folder in self.folders.items() for path in files_in(folder, kind))
        return [*_paths(self.outputs), *filled]

    def is_stale(self, checksum_of: Checksum = checksum) -> bool:
        """Return whether outputs exist that are incomplete, or that were made from other inputs or params."""
        if not any(path.exists() for path in _paths(self.outputs)):
            return False
        return not self._record.is_file() or self._record.read_bytes() != self._fingerprint(checksum_of)

    def clear_folders(self) -> None:
        """Delete what an earlier job left in the folders, since this one may write fewer files."""
        for kind, folder in self.folders.items():
            remove_ours(files_in(folder, kind))

    def record(self) -> None:
        """Note that the outputs, as they now stand, were made by this recipe."""
        with atomically(self._record) as partial:
            partial.write_bytes(self._fingerprint(checksum))

    @property
    def _record(self) -> Path:
        return record_of(_paths(self.outputs)[0], ".recipe")

    def _fingerprint(self, checksum_of: Checksum) -> bytes:
        files = digest_of([*_paths(self.inputs), *self.products], checksum_of)
        return _digest([sorted(self.params.items()), files]).encode()


def _paths(files: Mapping[str, Any]) -> list[Path]:
    groups = (files[name] for name in sorted(files))
    return [Path(str(path)) for group in groups for path in (group if isinstance(group, list) else [group])]
