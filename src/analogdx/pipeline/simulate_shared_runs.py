"""The stage that simulates the sample of boards that training, testability and the robustness curves share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analogdx.config.circuit import load_circuit
from analogdx.diagnosis.training import training_counts
from analogdx.errors import located
from analogdx.pipeline.fresh_runs import fresh_simulator
from analogdx.simulation.board_sample import BoardSample
from analogdx.simulation.budget import Budget
from analogdx.testability.assessment import survey_counts


def simulate_shared_runs(
    circuit: Path,
    cache: Path,
    bench: Sequence[Path] = (),
    with_training: bool = True,
    budget: float | None = None,
    runs: int | None = None,
    seed: int = 0,
    cores: int | None = None,
) -> None:
    """Write as many runs of each class as the survey or the training takes. A quick engine's runs are left out."""
    settings, sample = load_circuit(circuit, runs=runs).within(budget), BoardSample(will_be_saved=True)
    with located(circuit):
        allowed = Budget(settings.testability.budget, is_firm="budget" in settings.testability.model_fields_set)
        simulator, _ = fresh_simulator(settings, bench, allowed, seed, cores, sample)
        counts = survey_counts(simulator, settings.testability)
        if with_training:
            counts = np.maximum(counts, training_counts(simulator, settings.diagnoser)).tolist()
        if BoardSample.stores_runs_of(simulator):
            sample.responses(simulator, counts, "shared boards")
    sample.save(cache)
