"""Our SVM solver against libsvm with a precomputed kernel, on the three shipped searches that use it.

    python benchmarks/svm.py [ROUNDS]

Each figure is the processor time, on one thread, of tuning and fitting a model on one split: features, kernels, the
whole search and the final fit. Only the solver is swapped. libsvm gets the same shared kernel matrix, tolerance and
limit on iterations, a cache that holds the whole kernel, no input checks, our compiled vote, and the better of its
times with and without shrinking. Converting the kernel to the double precision that it needs is not counted.
"""

import sys
import time
import warnings
from unittest import mock

import numpy as np
import sklearn
from common import FILTERS, ROOT, machine, shipped
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from analogdx.config.study import load_study
from analogdx.dataset import Dataset
from analogdx.evaluation.settings import ModelSettings
from analogdx.evaluation.splits import make_splits
from analogdx.evaluation.training import as_rows, tune_and_fit
from analogdx.models import GMKLSVMClassifier
from analogdx.models.pairwise_svm import MOST_ITERATIONS, PairwiseSVM
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.workers import Workers

STUDY = load_study([ROOT / "config" / "config.yaml"])
MODELS = ("svm", "sca_svm", "pso_gmkl_svm")
MANY_FAULTS = [{"parts": "passives", "deviation": ["+25%", "-25%"]}]


class Libsvm:
    """A replacement for `PairwiseSVM.fit` that has libsvm solve the problem."""

    def __init__(self, shrinking: bool) -> None:
        self.shrinking = shrinking
        self.uncounted_seconds = 0.0

    def __call__(self, kernel: NDArray, ends: NDArray, C: float) -> PairwiseSVM:
        """Solve with libsvm, and lay its multipliers and offsets out as ours are."""
        started = time.process_time()
        doubles, classes = kernel.astype(np.float64), len(ends) - 1
        codes = np.repeat(np.arange(classes), np.diff(ends))
        self.uncounted_seconds += time.process_time() - started
        svc = SVC(C=C, kernel="precomputed", shrinking=self.shrinking, cache_size=1000, max_iter=MOST_ITERATIONS)
        svc.fit(doubles, codes)
        started = time.process_time()
        alphas, offsets = np.zeros((len(kernel), classes)), np.zeros((classes, classes))
        # libsvm has a column for each class but the support vector's own.
        others = np.arange(classes - 1) + (np.arange(classes - 1) >= codes[svc.support_, None])
        alphas[svc.support_[:, None], others] = np.abs(svc.dual_coef_.T)
        offsets[np.triu_indices(classes, 1)] = svc.intercept_ if classes > 2 else -svc.intercept_
        self.uncounted_seconds += time.process_time() - started
        return PairwiseSVM(ends, alphas, offsets)


def run(model: ModelSettings, data: Dataset, libsvm: Libsvm | None) -> tuple[float, float]:
    """Return the processor seconds of tuning and fitting on one split, and the accuracy on its test rows."""
    [split] = make_splits(data.labels, data.draw_ids, 1, STUDY.evaluation.test_share)
    codes = np.unique(data.labels, return_inverse=True)[1]
    with mock.patch.object(PairwiseSVM, "fit", libsvm or PairwiseSVM.fit):
        started = time.process_time()
        fitted, _ = tune_and_fit(
            model, data.waveforms[split.train], codes[split.train], STUDY.evaluation.evaluations, seed=0
        )
        seconds = time.process_time() - started - (libsvm.uncounted_seconds if libsvm else 0)
    return seconds, fitted.score(as_rows(data.waveforms[split.test]), codes[split.test])


def compare(title: str, data: Dataset, rounds: int) -> None:
    """Print each model's best time and its accuracy with either solver. The solvers take turns."""
    print(f"{title}: {len(data.labels)} runs in {len(data.classes)} classes")
    for name in MODELS:
        ours, theirs = [], []
        for _ in range(rounds):
            ours.append(run(STUDY.models[name], data, None))
            theirs += [run(STUDY.models[name], data, Libsvm(shrinking)) for shrinking in (True, False)]
        (our_seconds, our_accuracy), (their_seconds, their_accuracy) = min(ours), min(theirs)
        print(
            f"  {name:<13} ours {our_seconds:5.2f} s, libsvm {their_seconds:5.2f} s,"
            f" {their_seconds / our_seconds:4.1f}x; accuracy {our_accuracy:.1%} and {their_accuracy:.1%}",
            flush=True,
        )


if __name__ == "__main__":
    print(f"{machine()}, scikit-learn {sklearn.__version__}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    GMKLSVMClassifier().fit([[0], [1]], [0, 1]).predict([[0]])  # loads the compiled loops
    circuits = {name: shipped(name, engine="linear") for name in FILTERS}
    circuits["two_stage_lowpass, every passive"] = shipped(FILTERS[1], engine="linear", faults=MANY_FAULTS, runs=40)
    for title, testbench in circuits.items():
        data = run_campaign(testbench, Workers())
        with threadpool_limits(1), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            compare(title, data, rounds=int(sys.argv[1]) if sys.argv[1:] else 3)
