"""The accuracy of Bayes' rule with each class density, by cross-validation on the same boards.

Each density is scored alone and blended with the ELM. Give circuit names to run only those.
"""

import sys
import time
from dataclasses import dataclass
from typing import Self

import numpy as np
from common import ROOT, machine
from numpy.typing import NDArray
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from analogdx.config.circuit import load_circuit
from analogdx.inference.curved_mixture import CurvedMixture
from analogdx.inference.density import Density
from analogdx.inference.local_likelihood import LocalLikelihood
from analogdx.inference.projection import ProjectedRuns
from analogdx.pipeline.fresh_runs import fresh_simulator
from analogdx.simulation.budget import Budget
from analogdx.testability.bayes_accuracy import cross_validate
from analogdx.testability.survey import Survey

RUNS = {"biquad_highpass": 800, "biquad_highpass_incipient": 800, "two_stage_lowpass": 800, "transistor_amplifier": 60}


@dataclass(frozen=True)
class FlatMixture:
    """Scikit-learn's Gaussian mixture for each class, with as many components as the curved mixture has."""

    mixtures: dict[int, GaussianMixture]

    @classmethod
    def fit(cls, runs: ProjectedRuns) -> Self:
        mixtures = {}
        for index in np.unique(runs.classes):
            own = runs.take(runs.classes == index)
            count = max(round(len(own.means) ** 0.5 / 5), 1)
            mixtures[index] = GaussianMixture(count, reg_covar=own.variances.mean(), random_state=0).fit(own.means)
        return cls(mixtures)

    def log_densities(self, readings: NDArray, class_count: int) -> NDArray[np.float64]:
        scores = np.full((len(readings), class_count), -np.inf)
        for index, mixture in self.mixtures.items():
            scores[:, index] = mixture.score_samples(readings)
        return scores


def alone(density: type[Density], survey: Survey) -> float:
    """Return the accuracy of the likeliest class, on the five folds that `cross_validate` has."""
    hits, runs = [], survey.runs
    for is_tested in (runs.ranks % 5 == fold for fold in range(5)):
        scores = density.fit(runs.take(~is_tested)).log_densities(runs.readings[is_tested], len(survey.priors))
        hits.append(scores.argmax(axis=1) == runs.classes[is_tested])
    return float(np.concatenate(hits).mean())


def measure(name: str) -> None:
    simulator, _ = fresh_simulator(load_circuit(ROOT / "config" / "circuits" / f"{name}.yaml"), [], Budget(), 0, None)
    responses = simulator.sample([RUNS[name]] * len(simulator.methods), "densities")
    survey = Survey.of(simulator, responses, simulator.channels(responses))
    print(f"{name}: {len(simulator.methods)} classes of {RUNS[name]} runs")
    for density in (CurvedMixture, LocalLikelihood, FlatMixture):
        started = time.process_time()
        single, seconds = alone(density, survey), time.process_time() - started
        blended = cross_validate(survey.runs, survey.priors, 1, density=density).accuracy()
        interval = f"{blended.mean:.1%} ({blended.low:.1%} to {blended.high:.1%})"
        print(f"  {density.__name__:16} alone {single:.1%} in {seconds:.1f} s; with the ELM {interval}")


if __name__ == "__main__":
    print(machine())
    with threadpool_limits(1):
        for name in sys.argv[1:] or RUNS:
            measure(name)
