"""The stage that simulates a circuit under other conditions, for the robustness curves."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from analogdx.config.circuit import load_circuit
from analogdx.errors import located
from analogdx.evaluation.robustness import RobustnessSettings
from analogdx.files import write_csv
from analogdx.pipeline.fresh_runs import budget_of, fresh_simulator
from analogdx.processes import one_blas_thread
from analogdx.progress import step
from analogdx.simulation.board_sample import BoardSample
from analogdx.testability.robustness import simulate_conditions


def simulate_robustness(
    circuit: Path,
    index: Path,
    conditions: Path,
    levels: dict[str, Any],
    bench: Sequence[Path] = (),
    cache: Path | None = None,
    budget: float | None = None,
    runs: int | None = None,
    seed: int = 0,
    cores: int | None = None,
) -> None:
    """Write a data set for each condition into `conditions`, and list each in `index` with its attainable accuracy."""
    settings, rows = load_circuit(circuit, runs=runs).within(budget), []
    wanted, sample = RobustnessSettings.model_validate(levels), BoardSample(cache)
    with step("simulating the conditions"), located(circuit), one_blas_thread():
        simulator, channels = fresh_simulator(settings, bench, budget_of(settings.testability), seed, cores, sample)
        for each in simulate_conditions(simulator, settings.testability, wanted, sample, channels):
            name = f"{each.axis}_{each.level:g}.npz"
            each.dataset.save(conditions / name)
            rows.append({"axis": each.axis, "level": each.level, "file": name, **asdict(each.attainable)})
    write_csv(pd.DataFrame(rows), index)
