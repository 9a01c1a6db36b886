"""The posterior probability of each explanation of a board's readings.

A *hypothesis* is a case, or two cases together, and may take one reading for a mistake. Beside them stands "something
else", a fault that is in no list. Under it each reading is independent of the others, and is like that of any fault or
of a healthy board. A *loose* hypothesis lies between the two: each reading is either that of its case or that of
something else. It stands for an unlisted fault at the same place, or for a further fault that does not simply add.

Pairs, mistakes and loose hypotheses are looked for only if no single case explains the readings well.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.troubleshooting.cases import Cases, Moments
from analogdx.troubleshooting.likelihood import fit, separate_scores
from analogdx.troubleshooting.measures import Measure
from analogdx.troubleshooting.readings import Reading

LOOSE = -2
"""This stands in the place of a mistaken reading's index, to mark a loose hypothesis."""
# The prior probabilities of a healthy board, one listed fault, two of them, a loose one, and something else.
_HEALTHY, _SINGLE, _DOUBLE, _LOOSE, _OTHER = 0.2, 0.69, 0.04, 0.05, 0.02
# With a further fault, a loose hypothesis misses one of these shares of the powered readings. It misses few unpowered
# ones, which see few parts, and hardly any of a lifted part.
_POWERED_MISSES, _UNPOWERED_MISSES, _LIFTED_MISSES = np.array([0.15, 0.5, 0.85]), 0.04, 0.002
# With an unlisted fault, it misses the first share of the readings that its place can affect, and the second of others.
_NEAR_MISSES, _FAR_MISSES = 0.6, 0.002
# A place can affect a reading if one of its cases moves that by so many standard deviations.
_AFFECTS = 3.0
# A reading is a mistake with this probability. That is less for a lifted part, and for one that was taken twice alike.
_MISTAKEN, _MISTAKEN_LIFT, _MISTAKEN_TWICE = 0.01, 1e-3, 1e-5
# Something else leaves this share of the readings healthy. One that is like no listed fault's is this much rarer.
_LOOKS_HEALTHY, _UNLIKE_ANY = 0.4, 0.003
# Hypotheses are fitted jointly if their separate scores lie within so many nats of the best, and are among so many.
_SHORTLIST_NATS, _SHORTLIST = 25.0, 700
# More than one fault is looked for if something else is this likely.
_SUSPICIOUS = 0.005
# So many cases are tried as the first of a pair, so many pairs are fitted, and so many cases without each reading.
_FIRSTS, _PAIRS, _WITHOUT_ONE = 24, 200, 40
# A second fault must raise the log-likelihood by this much. Otherwise it is one that the readings say nothing about.
_GAIN_OF_SECOND = 3.0


@dataclass(frozen=True)
class Evidence:
    """A reading, with what every case gives for those of its features that were observed."""

    reading: Reading
    observed: NDArray[np.float64]
    moments: Moments
    scores: NDArray[np.float32]
    """Each case's log-likelihood of this reading, with its features taken separately."""
    other: float
    """The reading's log-likelihood under something else."""

    @classmethod
    def of(cls, reading: Reading, cases: Cases) -> Self:
        """Return the evidence that a reading gives."""
        is_seen = ~np.isnan(reading.features)
        observed, moments = (
            reading.features[is_seen],
            cases.moments([reading.measure], None, reading.taken)[:, 0, is_seen],
        )
        scores = separate_scores(observed, moments.means, moments.total_variances).sum(axis=1)
        shares = (1 - _LOOKS_HEALTHY) * cases.priors + _LOOKS_HEALTHY * (cases.faults == 0)
        likeliest = _best(scores + np.log(shares), 60)
        like_some = np.logaddexp.reduce(fit(observed, moments[likeliest]).log_likelihoods + np.log(shares[likeliest]))
        like_none = np.log(_UNLIKE_ANY) - (1 + np.log(moments.total_variances[scores.argmax()])).sum() / 2
        return cls(reading, observed, moments, scores, float(np.logaddexp(like_some, like_none)))


@dataclass(frozen=True)
class Hypotheses:
    """Some hypotheses with their fits. Each array has a row for each of them."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    """The second case, which is 0 for a single fault."""
    mistaken: NDArray[np.intp]
    """The index of the reading that is taken for a mistake, or else −1 or `LOOSE`."""
    log_odds: NDArray[np.float64]
    factors: NDArray[np.float64]
    precisions: NDArray[np.float64]

    def take(self, rows: NDArray) -> Self:
        """Return these rows."""
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))


@dataclass(frozen=True)
class Posterior:
    """What the readings of one board say."""

    cases: Cases
    evidence: Sequence[Evidence]
    hypotheses: Hypotheses
    other_log_odds: float

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        """The probability of each hypothesis. What is left belongs to something else."""
        log_odds = np.append(self.hypotheses.log_odds, self.other_log_odds)
        return np.exp(log_odds - np.logaddexp.reduce(log_odds))[:-1]

    @property
    def other(self) -> float:
        """The probability of something else."""
        return max(1 - float(self.probabilities.sum()), 0.0)

    @property
    def loose(self) -> float:
        """The probability of all loose hypotheses together."""
        return float(self.probabilities[self.hypotheses.mistaken == LOOSE].sum())

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """A number for each hypothesis's place, or pair of places. It is 0 for a healthy board."""
        lifted = [each.reading.measure.targets[0] for each in self.evidence if each.reading.measure.kind == "lift"]
        one, other = self.cases.places_after_lifting(lifted)[[self.hypotheses.first, self.hypotheses.second]]
        return np.unique(
            np.append(0, np.maximum(one, other) + 2 * len(self.cases) * np.minimum(one, other)), return_inverse=True
        )[1][1:]

    @cached_property
    def place_probabilities(self) -> NDArray[np.float64]:
        """The probability of each of those numbers."""
        return np.bincount(self.places, self.probabilities, 2)

    @cached_property
    def explanations(self) -> list[tuple[int, ...]]:
        """For each hypothesis: its two faults and its mistaken reading, without the faults' sizes."""
        each, faults = self.hypotheses, self.cases.faults
        return list(map(tuple, np.column_stack([faults[each.first], faults[each.second], each.mistaken]).tolist()))

    @property
    def mistake_probabilities(self) -> NDArray[np.float64]:
        """For each reading: the probability that it is a mistake."""
        return np.bincount(self.hypotheses.mistaken - LOOSE, self.probabilities, len(self.evidence) - LOOSE)[-LOOSE:]

    def reweighted(self, log_factors: NDArray) -> "Posterior":
        """Return the posterior with these added to the hypotheses' log-odds."""
        return replace(self, hypotheses=replace(self.hypotheses, log_odds=self.hypotheses.log_odds + log_factors))


def shares_missed(measure: Measure) -> NDArray[np.float64]:
    """Return the shares of such readings that a further fault may disturb. They are equally likely."""
    if measure.is_powered:
        return _POWERED_MISSES
    return np.full_like(_POWERED_MISSES, _LIFTED_MISSES if measure.kind == "lift" else _UNPOWERED_MISSES)


def find_posterior(cases: Cases, evidence: Sequence[Evidence], looks_further: bool = False) -> Posterior:
    """Weigh all hypotheses by the evidence. With `looks_further`, every kind of them is always there."""
    search = _Search(cases, evidence)
    missing = cases.dictionary.missing_weight / (cases.dictionary.missing_weight + cases.weights.sum() or 1.0)
    other = np.log(_OTHER + _SINGLE * missing) + sum(each.other for each in evidence)
    found = Posterior(cases, evidence, search.singles, other)
    if not evidence or not (looks_further or (found.other > _SUSPICIOUS and search.has_outlier)):
        return found
    several = [search.singles, search.mistakes(), *([search.pairs(), search.loose()] if len(cases) > 1 else [])]
    joined = Hypotheses(*(np.concatenate([getattr(each, f.name) for each in several]) for f in fields(Hypotheses)))
    return replace(found, hypotheses=joined)


class _Search:
    """Shortlists hypotheses by their separate scores, and fits those jointly."""

    def __init__(self, cases: Cases, evidence: Sequence[Evidence]) -> None:
        self.cases, self.evidence = cases, evidence
        nothing = Moments(
            np.zeros((len(cases), 0), "f4"),
            np.zeros((len(cases), 0, cases.factor_count), "f4"),
            np.zeros((len(cases), 0), "f4"),
        )
        self.moments = Moments.side_by_side([nothing, *(each.moments for each in evidence)])
        self.observed = np.concatenate([np.zeros(0), *(each.observed for each in evidence)])
        self.owners = np.repeat(np.arange(len(evidence)), [len(each.observed) for each in evidence])
        self.log_priors = np.log(_SINGLE * cases.priors + _HEALTHY * (cases.faults == 0))
        self.scores = self.log_priors + sum(each.scores for each in evidence)
        near = np.flatnonzero(self.scores > self.scores.max() - _SHORTLIST_NATS)
        # While the readings are few, very many cases are still in the running, and each is quick to fit.
        first = np.union1d(near if len(evidence) < 2 else near[_best(self.scores[near], _SHORTLIST)], [0])
        self.singles = self._fitted(first, 0 * first, 0 * first - 1, self.log_priors[first])

    @property
    def has_outlier(self) -> bool:
        """Whether the likeliest single case leaves some feature far off."""
        row = self.singles.log_odds.argmax()
        moments, factors = self.moments[self.singles.first[row]], self.singles.factors[row, : self.cases.factor_count]
        return bool(
            (np.square(self.observed - moments.means - moments.factors @ factors) > 2.5**2 * moments.variances).any()
        )

    def mistakes(self) -> Hypotheses:
        """Return the likeliest single cases without each reading in turn."""
        firsts = [_best(self.scores - each.scores, _WITHOUT_ONE) for each in self.evidence]
        first, mistaken = np.concatenate(firsts), np.repeat(np.arange(len(firsts)), len(firsts[0]))
        chances = [np.log(_chance_of_mistake(each.reading)) + each.other for each in self.evidence]
        return self._fitted(first, 0 * first, mistaken, self.log_priors[first] + np.array(chances)[mistaken])

    def loose(self) -> Hypotheses:
        """Return the likeliest loose hypotheses. They learn nothing about the factors."""
        places, count = self.cases.places, len(_POWERED_MISSES)
        # The last row is for an unlisted fault, and the others for a further one.
        log_odds = np.log(_LOOSE / 2 * np.outer([*[1 / count] * count, 1], np.maximum(self.cases.priors, 1e-300)))
        for each in self.evidence:
            means, measure = each.moments.means, each.reading.measure
            moves = (np.square(means - means[0]) > _AFFECTS**2 * each.moments.total_variances[0]).any(axis=1)
            # No kind of fault leaves a lifted part good.
            is_near = (np.bincount(places, moves) > 0)[places] & (measure.kind != "lift" or each.scores[0] < each.other)
            further = shares_missed(measure)[:, None].repeat(len(places), axis=1)
            missed = np.vstack([further, np.where(is_near, _NEAR_MISSES, _FAR_MISSES)])
            log_odds += np.logaddexp(np.log1p(-missed) + each.scores, np.log(missed) + each.other)
        log_odds = np.logaddexp.reduce(log_odds)
        first, size = 1 + _best(log_odds[1:], _SHORTLIST), self.singles.factors.shape[1]
        prior = np.zeros((len(first), size)), np.tile(np.eye(size), (len(first), 1, 1))
        return Hypotheses(first, 0 * first, 0 * first + LOOSE, log_odds[first], *prior)

    def pairs(self) -> Hypotheses:
        """Return the likeliest pairs of cases. The first of each explains much, and the second may be any."""
        cases, means, spreads = self.cases, self.moments.means, self.moments.total_variances
        order = 1 + np.argsort(-self.scores[1:], kind="stable")
        firsts = order[np.sort(np.unique(cases.faults[order], return_index=True)[1])[:_FIRSTS]]
        effects, shares = means - means[0], np.log(np.maximum(cases.weights / cases.weights.sum(), 1e-300))
        scores = np.empty((len(firsts), len(cases)))
        for row, case in enumerate(firsts.tolist()):
            sizes, own = np.abs(effects), np.abs(effects[case])
            variances = np.where(sizes > own, spreads, spreads[case]) + np.minimum(sizes, own) ** 2
            scores[row] = separate_scores(self.observed, means[case] + effects, variances).sum(axis=1)
            scores[row, (cases.places == cases.places[case]) | (cases.places == 0)] = -np.inf
        scores += self.log_priors[firsts, None] + shares
        best = _best(scores.ravel(), _PAIRS)
        rows, second = np.unravel_index(best[np.isfinite(scores.ravel()[best])], scores.shape)
        first, second = np.unique(np.sort([firsts[rows], second], axis=0), axis=1)
        either = np.logaddexp(self.log_priors[first] + shares[second], self.log_priors[second] + shares[first])
        log_priors = either + np.log(_DOUBLE / _SINGLE)
        pairs = self._fitted(first, second, 0 * first - 1, log_priors)
        alone = [self._fitted(each, 0 * each, 0 * each - 1, 0.0).log_odds for each in (first, second)]
        return pairs.take(pairs.log_odds - log_priors > np.maximum(*alone) + _GAIN_OF_SECOND)

    def _fitted(self, first: NDArray, second: NDArray, mistaken: NDArray, log_priors: NDArray | float) -> Hypotheses:
        found = fit(self.observed, self.moments.together(first, second), self.owners != mistaken[:, None])
        return Hypotheses(first, second, mistaken, log_priors + found.log_likelihoods, found.factors, found.precisions)


def _chance_of_mistake(reading: Reading) -> float:
    if reading.is_repeated:
        return _MISTAKEN_TWICE
    return _MISTAKEN_LIFT if reading.measure.kind == "lift" else _MISTAKEN


def _best(scores: NDArray, count: int) -> NDArray[np.intp]:
    """Return the indices of so many of the highest scores."""
    return np.argsort(-scores, kind="stable")[:count]
