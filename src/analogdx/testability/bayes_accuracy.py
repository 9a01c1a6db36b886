"""The attainable accuracy: an estimate of the Bayes accuracy, which no classifier can exceed.

Bayes' rule is built from simulated runs and scored on others. That score a(n) falls short of the Bayes accuracy by an
amount that shrinks with the number of runs n. If it shrinks as n^−k, it is (a(n) − a(n/4)) / (4^k − 1). The estimate
takes k = 0.8, and the interval's upper end takes k = 0.37.
"""

import numpy as np
from numpy.typing import NDArray

from analogdx.inference.curved_mixture import CurvedMixture
from analogdx.inference.density import Density
from analogdx.inference.discriminant import Blend, Discriminant
from analogdx.inference.held_out import HeldOutScores
from analogdx.inference.local_likelihood import LocalLikelihood
from analogdx.inference.projection import ProjectedRuns
from analogdx.inference.workload import Workload
from analogdx.processes import in_threads
from analogdx.testability.results import Attainable

METHOD = (
    "This is an estimate. Each class's density is learnt from simulated boards and the instrument's known noise, and"
    " is combined with the output of an ELM. Bayes' rule is then scored on boards that were held out, and the score is"
    " extrapolated to an unlimited number of boards."
)
_THINNING, _LIKELY_SHORTFALL, _LARGEST_SHORTFALL = 4, 0.5, 1.5
_FOLDS, _MOST_TESTED = 5, 10_000


def cross_validate(
    runs: ProjectedRuns, priors: NDArray, cores: int, thinning: int = 1, density: type[Density] = LocalLikelihood
) -> HeldOutScores:
    """Score runs by a density and an ELM that were fitted without them, on one in `thinning` of the other runs."""
    folds, fold_count = runs.ranks % _FOLDS, _fold_count(len(runs.classes))

    def score_fold(fold: int) -> tuple[NDArray, NDArray, NDArray]:
        known, tested = runs.take(folds != fold), runs.take(folds == fold)
        known = known.take(known.ranks % thinning == 0)
        densities = density.fit(known).log_densities(tested.readings, len(priors))
        votes = Discriminant.fit(known.readings, known.classes, len(priors)).log_votes(tested.readings)
        return densities, votes, tested.classes

    densities, votes, truth = map(np.concatenate, zip(*in_threads(score_fold, range(fold_count), cores), strict=True))
    scores, is_odd = np.empty_like(densities), np.arange(len(truth)) % 2 == 1
    for half in (is_odd, ~is_odd):  # each half gets the blend that suits the other
        blend = Blend.fit(densities[~half], votes[~half], truth[~half], priors)
        scores[half] = blend.scores(densities[half], votes[half])
    return HeldOutScores(scores, truth, priors)


def cross_validation_seconds(work: Workload, thinning: int = 1) -> float:
    """Return the processor time that `cross_validate` takes."""
    known, tested, folds = work.share((1 - 1 / _FOLDS) / thinning), work.runs / _FOLDS, _fold_count(int(work.runs))
    fold = known.local_likelihood_seconds(tested) + known.elm_seconds(known.runs)
    return folds * fold + 2 * work.held_out_seconds(folds * tested / 2)


def _fold_count(runs: int) -> int:
    return int(np.clip(_FOLDS * _MOST_TESTED // runs, 1, _FOLDS))


def learning_curve(runs: ProjectedRuns, priors: NDArray, cores: int) -> list[HeldOutScores]:
    """Return the held-out scores of a rule from all the runs, and of one from a quarter of them."""
    return in_threads(lambda thinning: cross_validate(runs, priors, cores, thinning), (1, _THINNING), cores)


def learning_curve_seconds(work: Workload) -> float:
    """Return the processor time that `learning_curve` takes."""
    return cross_validation_seconds(work) + cross_validation_seconds(work, _THINNING)


def attainable(curve: list[HeldOutScores], groups: NDArray[np.intp] | None = None) -> Attainable:
    """Extrapolate a learning curve to unlimited runs. With each class's group given, naming the group is enough."""
    full, thinned = (each.accuracy(groups) for each in curve)
    gain = max(full.mean - thinned.mean, 0.0)
    likely, high = full.mean + _LIKELY_SHORTFALL * gain, full.high + _LARGEST_SHORTFALL * gain
    return Attainable(min(likely, 1.0), full.low, min(high, 1.0), full.mean, full.high - full.low)


def ranking_score(runs: ProjectedRuns, priors: NDArray) -> float:
    """Return a quick stand-in for the attainable accuracy, from a mixture on two folds. It is enough to rank tests."""
    scores, is_odd = np.empty((len(runs.classes), len(priors))), runs.ranks % 2 == 1
    for half in (is_odd, ~is_odd):
        scores[half] = CurvedMixture.fit(runs.take(~half)).log_densities(runs.readings[half], len(priors))
    return HeldOutScores(scores, runs.classes, priors).mean_true_probability()


def ranking_seconds(work: Workload) -> float:
    """Return the processor time that `ranking_score` takes."""
    return 2 * work.share(0.5).mixture_seconds(work.runs / 2)
