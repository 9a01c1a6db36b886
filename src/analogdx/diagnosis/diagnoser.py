"""A trained diagnoser."""

from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.diagnosis.calibration import Calibration
from analogdx.diagnosis.model_file import DAMAGE, not_a_model, read_model, write_model
from analogdx.diagnosis.patches import Patches
from analogdx.diagnosis.stored_circuit import StoredCircuit
from analogdx.diagnosis.view import View
from analogdx.files import is_archive_with
from analogdx.inference.discriminant import Blend, Discriminant, posteriors
from analogdx.inference.readings import Readings


@dataclass(frozen=True)
class Judge:
    view: View
    calibrations: list[Calibration]
    """The first is for the circuit file's own instrument."""

    def calibration_for(self, scatter: float) -> Calibration:
        return min(self.calibrations, key=lambda each: abs(np.log(each.scatter / scatter)))


@dataclass(frozen=True)
class Diagnoser:
    bench: BenchSetup
    faults: list[dict[str, Any]]
    """As a data set describes them, the healthy class first."""
    shares: NDArray[np.float64]
    """Of each class's runs, how many gave a measurement."""
    in_time: Judge
    by_phase: Judge | None
    """For captures of a running circuit that do not show when a period starts."""
    runs: int
    seconds: float
    provenance: dict[str, Any]
    circuit: StoredCircuit | None = None
    """A model of format 1 has none, so it cannot confirm its answers by simulation."""

    @property
    def weights(self) -> NDArray[np.float64]:
        """For each class: how likely it is before any capture, where healthy has 1."""
        return np.array([fault["weight"] for fault in self.faults], float)

    @property
    def priors(self) -> NDArray[np.float64]:
        return self.shares * self.weights

    @property
    def has_alarm(self) -> bool:
        """Whether training saw enough healthy boards to set a threshold for rejecting healthy."""
        return self.circuit is None or self.circuit.is_well_trained(0)

    @property
    def unlearnt(self) -> list[str]:
        """The faults of which too few runs gave a measurement."""
        return [fault["label"] for fault, share in zip(self.faults, self.shares, strict=True) if not share]

    @property
    def accuracy(self) -> float:
        """The share of held-out training boards whose class was the likeliest, on the circuit file's instrument."""
        return self.in_time.calibrations[0].accuracy

    @property
    def false_alarm_rate(self) -> float:
        """The largest share of healthy boards that raise the alarm."""
        return self.in_time.calibrations[0].false_alarms

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one file."""
        write_model(self, Path(path))

    @staticmethod
    def is_in(path: Path) -> bool:
        """Return whether the file is a model, of whichever format."""
        return is_archive_with(path, "diagnoser")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a model of this or an earlier format, and raise an AnalogdxError if it is damaged."""
        kinds = cls, Judge, View, Patches, Calibration, Discriminant, Blend, BenchSetup, StoredCircuit
        model = read_model(Path(path), kinds)
        with suppress(*DAMAGE), np.errstate(all="ignore"):
            if model._is_consistent():
                return model
        raise not_a_model(Path(path))

    def _is_consistent(self) -> bool:
        """Return whether the parts fit together, which is tried by scoring the nominal board."""
        bench, classes = self.bench, len(self.faults)
        readings = Readings.on_grid(bench.nominal[None], bench.noises, bench.quanta)
        for judge in [self.in_time, *filter(None, [self.by_phase])]:
            evidence = judge.view.weigh(bench, readings)
            if not np.isfinite(posteriors(judge.calibrations[0].scores(evidence), self.priors)).all():
                return False
        has_labels = all(isinstance(fault["label"], str) for fault in self.faults)
        return has_labels and (self.circuit is None or self.circuit.is_consistent(classes, bench.nominal.shape))
