"""The stage that simulates the sample of boards that training, testability and the robustness curves share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from analogdx.config.circuit import load_circuit
from analogdx.diagnosis.training import training_counts
from analogdx.errors import located
from analogdx.pipeline.fresh_runs import budget_of, fresh_simulator
from analogdx.progress import step
from analogdx.simulation.board_sample import BoardSample
from analogdx.testability.assessment_plan import AssessmentPlan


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
    with step("simulating the shared boards"), located(circuit):
        simulator, _ = fresh_simulator(settings, bench, budget_of(settings.testability), seed, cores, sample)
        counts = AssessmentPlan(simulator, settings.testability).survey_counts()
        if with_training:
            for_training = replace(budget_of(settings.diagnoser), spent=simulator.budget.spent)
            counts = np.maximum(counts, training_counts(replace(simulator, budget=for_training))).tolist()
        if BoardSample.stores_runs_of(simulator):
            sample.responses(simulator, counts, "shared boards")
    sample.save(cache)
