"""How well the shipped models' probabilities are calibrated on runs that they have not seen.

Each model is tuned and fitted as in the study. The expected calibration error (ECE) sorts the test runs into ten equal
bins by the probability of the predicted class, and averages the gap between each bin's probability and its accuracy.
"""

import numpy as np
from common import FILTERS, ROOT, shipped
from numpy.typing import NDArray

from analogdx.config.study import load_study
from analogdx.evaluation.estimators import build_pipeline
from analogdx.evaluation.splits import make_splits
from analogdx.evaluation.training import as_rows, tune_and_fit
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.workers import Workers

STUDY = load_study([ROOT / "config" / "config.yaml"])
# For each class: as many training runs as the study has, and enough test runs to measure the ECE.
TRAINING_RUNS = dict(zip(FILTERS, (160, 80), strict=True))
TEST_RUNS = 400


def calibration_error(confidence: NDArray, is_right: NDArray) -> float:
    """Return the ECE, given each run's largest probability and whether that class was the true one."""
    bins = np.array_split(np.argsort(confidence), 10)
    return sum(abs(confidence[rows].sum() - is_right[rows].sum()) for rows in bins) / len(confidence)


if __name__ == "__main__":
    for circuit, training_runs in TRAINING_RUNS.items():
        runs = training_runs + TEST_RUNS
        data = run_campaign(shipped(circuit, engine="linear", runs=runs), Workers())
        [split] = make_splits(data.labels, data.draw_ids, 1, TEST_RUNS / runs)
        codes = np.unique(data.labels, return_inverse=True)[1]
        print(f"{circuit}: {len(split.train)} training runs, {len(split.test)} test runs")
        for name, model in STUDY.models.items():
            if not hasattr(build_pipeline(model), "predict_proba"):
                continue
            budget = STUDY.evaluation.evaluations
            fitted, _ = tune_and_fit(model, data.waveforms[split.train], codes[split.train], budget, seed=0)
            probabilities = fitted.predict_proba(as_rows(data.waveforms[split.test]))
            confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == codes[split.test]
            print(
                f"  {name:<18} accuracy {is_right.mean():.1%}, mean confidence {confidence.mean():.1%},"
                f" ECE {calibration_error(confidence, is_right):.1%}",
                flush=True,
            )
