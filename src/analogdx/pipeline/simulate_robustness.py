"""Stage: data sets of a circuit under other conditions, each with its attainable accuracy."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from analogdx.config.circuit import load_circuit
from analogdx.errors import located
from analogdx.evaluation.robustness import RobustnessSettings
from analogdx.files import write_csv
from analogdx.pipeline.fresh_runs import fresh_simulator
from analogdx.testability.conditions import conditions as simulate_conditions


def simulate_robustness(
    circuit: Path,
    index: Path,
    conditions: Path,
    levels: dict[str, Any],
    bench: Sequence[Path] = (),
    budget: float | None = None,
    runs: int | None = None,
    seed: int = 0,
    cores: int | None = None,
) -> None:
    """Write a data set for each condition beside `index`, which lists them with their attainable accuracies."""
    settings, rows = load_circuit(circuit, runs=runs), []
    wanted = settings.within(budget).testability
    with located(circuit), threadpool_limits(1):
        simulator, channels = fresh_simulator(settings, bench, wanted.budget, seed, cores)
        for each in simulate_conditions(simulator, wanted, RobustnessSettings.model_validate(levels), channels):
            name = f"{each.axis}_{each.level:g}.npz"
            each.dataset.save(conditions / name)
            rows.append({"axis": each.axis, "level": each.level, "file": name, **asdict(each.attainable)})
    write_csv(pd.DataFrame(rows), index)
