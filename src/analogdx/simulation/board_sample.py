"""The sample of boards that training, testability and the robustness curves share.

Each class has one endless sequence of boards, and a stage takes as many from its start as it can afford. Sharing is
sound because every stage holds out its own test boards. The benchmark's rows come from another sequence.

Runs that are slow to simulate can be kept in a file. It only saves time, since a stored run is used only for the same
deck, draw, solver settings and simulator. Results are the same with or without it.
"""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.circuit.faults.fault import Fault
from analogdx.errors import AnalogdxError
from analogdx.files import is_archive_with, replacing
from analogdx.seeds import seed_for
from analogdx.simulation.batches import Batch
from analogdx.simulation.budget import FEWEST_RUNS
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.shards import fingerprint
from analogdx.simulation.simulator import Responses, Simulator

_STREAM, _MARK = "training", "board_sample"
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class BoardSample:
    """The runs of the shared sample that are already known. It starts with those in the file `path`, if that exists."""

    def __init__(self, path: Path | None = None) -> None:
        self._arrays: dict[str, NDArray] = {}
        if path and path.exists() and path.stat().st_size:
            if not self.is_in(path):
                raise AnalogdxError(f"{path}: is not a file of simulated boards")
            try:
                with np.load(path) as stored:
                    self._arrays = dict(stored)
            except (EOFError, ValueError, zipfile.BadZipFile):
                raise AnalogdxError(f"{path}: is damaged; delete it, and its boards are simulated again") from None

    @staticmethod
    def is_in(path: Path) -> bool:
        """Return whether the file is a stored sample."""
        return is_archive_with(path, _MARK)

    @staticmethod
    def stores_runs_of(simulator: Simulator) -> bool:
        """Return whether any class is on an engine whose runs are stored. The others are quicker than a file."""
        return any(engine_named(method.engine).is_fragile for method in simulator.methods)

    def responses(self, simulator: Simulator, counts: Sequence[int], description: str | None = None) -> Responses:
        """Return the first `counts` boards of each class, and simulate only those that are not yet known."""
        keys: list[str | None] = []

        def restore(batch: Batch) -> None:
            first = batch.draws.take(slice(FEWEST_RUNS))
            keys.append(fingerprint(batch.setup, first, batch.engine.name) if batch.engine.is_fragile else None)
            if f"{keys[-1]}_outcomes" in self._arrays:
                self._restore(f"{keys[-1]}_", batch)

        draws = [_draw(simulator, *each) for each in zip(simulator.testbench.faults, counts, strict=True)]
        responses = simulator.responses(draws, description, restore=restore)
        self._arrays = {name: array for name, array in self._arrays.items() if name.split("_")[0] in keys}
        for index, (key, runs) in enumerate(zip(keys, responses.by_class, strict=True)):
            if key and len(runs.outcomes) > len(self._arrays.get(f"{key}_outcomes", ())):
                self._arrays |= {
                    f"{key}_outcomes": runs.outcomes.copy(),
                    f"{key}_rescued": runs.rescued.copy(),
                    f"{key}_causes": np.array([runs.causes.get(row, "") for row in range(len(runs.outcomes))]),
                    f"{key}_waveforms": responses.waveforms[responses.classes == index],
                }
        return responses

    def save(self, path: Path) -> None:
        """Write the known runs as one NumPy archive."""
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **self._arrays | {_MARK: np.array(1)})

    def _restore(self, prefix: str, batch: Batch) -> None:
        runs, count = batch.runs, min(len(batch.draws), len(self._arrays[prefix + "outcomes"]))
        runs.outcomes[:count] = self._arrays[prefix + "outcomes"][:count]
        runs.rescued[:count] = self._arrays[prefix + "rescued"][:count]
        runs.causes.update({row: str(why) for row, why in enumerate(self._arrays[prefix + "causes"][:count]) if why})
        runs.waveforms[runs.measured] = self._arrays[prefix + "waveforms"][: runs.measured.sum()]


def _draw(simulator: Simulator, fault: Fault, count: int) -> Draws:
    """Draw a class's first boards. A single fault's sizes follow the golden-ratio sequence, so they leave no gap."""
    start = np.random.default_rng(seed_for(simulator.seed, _STREAM, fault.label.lower())).random()
    severities = (start + _GOLDEN_RATIO * np.arange(count)) % 1 if len(fault.changes) == 1 else None
    return simulator.testbench.draw(fault, count, simulator.seed, _STREAM, severities)
