"""Putting a conclusion into words: the verdict and its reason."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.answers import Candidate, Diagnosis, candidates_for, value_sentence
from analogdx.diagnosis.conclusion import Conclusion
from analogdx.diagnosis.diagnoser import Diagnoser
from analogdx.inference.calibration import Calibration
from analogdx.wording import listing

# A fault is excluded once the capture is this much likelier from a healthy board.
_EXCLUDING_ODDS = 20.0
_NO_ALARM = (
    "This model saw too few healthy boards to set a false-alarm rate, so it misses any fault that the tolerances could"
    " imitate. Train it with a larger --budget to avoid that."
)
_UNCONFIRMED = (
    "This answer is unconfirmed: a model of format 1 holds no circuit to simulate. Train it again to have it checked."
)


def conclude(file: str, model: Diagnoser, calibration: Calibration, found: Conclusion, advice: str) -> Diagnosis:
    """Return the diagnosis of a capture. `advice` says what to check, should nothing explain it."""
    labels, is_known = [fault["label"] for fault in model.faults], found.is_healthy or found.is_faulty
    always_in_set = np.flatnonzero(model.shares == 0).tolist() + found.equally_fitting
    if found.is_healthy or found.setup_errors:
        always_in_set.append(0)
    candidates = candidates_for(
        model, calibration, found.probabilities, found.logs, always_in_set if is_known else None, found.refuted
    )
    confirmed = [each.label for each in candidates if labels.index(each.label) in found.boards]
    errors = [each.symptom for each in found.setup_errors]
    answer = Diagnosis(file, "unknown", "", candidates, confirmed=confirmed, setup_errors=errors)
    if found.is_healthy:
        answer = replace(answer, verdict="healthy", not_excluded=_not_excluded(model, found.probabilities, candidates))
        sentences = [*_healthy(model, found, answer), "" if model.has_alarm else _NO_ALARM]
    elif found.is_faulty:
        answer, sentences = replace(answer, verdict="faulty"), _faulty(model, found, answer)
    elif faults := [each for each in confirmed if each != labels[0]]:
        sentences = [f"If the bench is right, the fault may be {listing(faults, 'or')}."]
    elif found.is_cut_short and not errors:
        sentences = ["No simulation had reproduced this capture when the budget ended. A larger --budget may find one."]
    else:
        sentences = ["Nothing in the fault list explains this capture.", "" if errors else advice]
    if unlearnt := listing([each for each in model.unlearnt if each not in confirmed], "or"):
        sentences.append(f"The model knows nothing of {unlearnt}, whose simulation failed, so that remains possible.")
    reason = " ".join(filter(None, [_bench_first(found), *sentences, "" if model.circuit else _UNCONFIRMED]))
    return replace(answer, reason=reason)


def _bench_first(found: Conclusion) -> str:
    """Return what must be said about the bench before any part is blamed, if anything."""
    if errors := found.setup_errors:
        return f"First check {errors[0].check}: a healthy board looks like this if {errors[0].symptom}."
    if found.amplitude == 1:
        return ""
    seen = f"The input is {found.amplitude:.2g} times the model's stimulus"
    if not found.boards:
        return f"{seen}, or has another shape. Check the generator's amplitude and frequency, and the probe factor."
    if all(board.job.change.amplitude == 1 for board in found.boards.values()):
        return f"{seen}, and the fault would load the generator that much."
    return f"{seen}, so the board was simulated at that amplitude. Check the generator and the probe factors."


def _not_excluded(model: Diagnoser, chances: NDArray, candidates: list[Candidate]) -> list[str]:
    likelihoods, in_set = chances / model.weights, {each.label for each in candidates if each.in_set}
    ranked = ((index, model.faults[index]["label"]) for index in np.argsort(-chances, kind="stable") if index)
    return [
        label for index, label in ranked if likelihoods[index] * _EXCLUDING_ODDS > likelihoods[0] or label in in_set
    ]


def _healthy(model: Diagnoser, found: Conclusion, answer: Diagnosis) -> list[str]:
    first = "A simulated healthy board reproduces this capture."
    if found.false_alarms is not None:
        first = f"Healthy boards can give this capture: it passes {_alarm(found.false_alarms)}."
    if hidden := [each for each in answer.not_excluded if each not in model.unlearnt]:
        return [first, f"This measurement cannot exclude {listing(hidden, 'or')}."]
    return [first, f"No {'simulated' if model.unlearnt else 'listed'} fault is likely to give this capture."]


def _faulty(model: Diagnoser, found: Conclusion, answer: Diagnosis) -> list[str]:
    faults = [each for each in answer.candidates if each.changes]
    named = [each for each in faults if each.label in answer.confirmed]
    named = named or [each for each in faults if each.label not in model.unlearnt]
    best = named[0]
    # Faults are named together down to the last of the best one's ambiguity group, and where they nearly tie with it.
    grouped = [each.probability for each in named if each.in_set and each.label in best.group]
    least = min([0.9 * best.probability, *grouped])
    alike = [each for each in named if each is best or (each.in_set and each.probability >= least)]
    total = f"{100 * min(sum(each.probability for each in alike), 0.999):.3g}%"
    if len(alike) > 1:
        names = listing([each.label for each in alike], "or")
        likeliest = f"{names} ({total} together), which this measurement cannot tell apart."
    else:
        values = filter(None, map(value_sentence, best.changes))
        likeliest = " ".join([f"{best.label} ({total}).", *values])

    if found.setup_errors:
        sentences = ["If the bench is right, the fault is most likely"]
    elif found.false_alarms is None:
        sentences = ["No healthy board was found that gives this capture. The fault is most likely"]
    else:
        sentences = [f"This board fails {_alarm(found.false_alarms)}. The fault is most likely"]
    sentences.append(likeliest)
    if others := [each.label for each in named if each.in_set and each not in alike]:
        sentences.append(f"It may also be {listing(others, 'or')}.")
    in_set = [each.label for each in faults if each.in_set and each not in named]
    if undecided := [each for each in in_set if each not in model.unlearnt]:
        sentences.append(f"Simulation has neither confirmed nor ruled out {listing(undecided, 'or')}.")
        sentences.append("A larger --budget may decide that." if found.is_cut_short else "")
    return sentences


def _alarm(rate: float) -> str:
    return f"a test that wrongly rejects about {100 * rate:.2g}% of healthy boards"
