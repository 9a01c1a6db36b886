"""The figures of the troubleshooting benchmark, from the lines that it writes for each case.

A board is right only if the verdict is `faulty` and the first suspect holds the true place, so `unknown` is not right.

Strategies are compared on boards with one fault, under one stopping rule: stop once the first suspect has a
probability of P, before the cost would pass a budget B, or when the strategy has nothing more to ask. The answer is the
first suspect at that point. Each strategy gets the P and the B, the same for all its boards, that reach an accuracy at
the least mean cost. They are chosen in hindsight, for the baselines as for analogdx.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np

THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.97, 0.99)
_BINS = (0, 0.5, 0.7, 0.9, 0.97, 0.99, 1.001)


def with_faults(cases: Sequence[dict], count: int) -> list[dict]:
    """Return the cases that have so many faults."""
    return [case for case in cases if len(case["faults"]) == count]


def _suspects(case: dict) -> list[dict]:
    return case["steps"][-1]["suspects"] if case["steps"] else []


def _holds(case: dict, among: int = 1, which: Callable = any) -> bool:
    """Return whether the first suspects hold `any` or `all` of the true places, whatever the verdict."""
    return which(any(each["holds"][n] for each in _suspects(case)[:among]) for n in range(len(case["faults"])))


def is_right(case: dict, among: int = 1, which: Callable = any) -> bool:
    """Return whether a faulty board is named among the first suspects, or a healthy board is called healthy."""
    if not case["faults"]:
        return case["verdict"] == "healthy"
    return case["verdict"] == "faulty" and _holds(case, among, which)


def _share(cases: Sequence[dict], test: Callable[[dict], bool]) -> str:
    count = sum(map(test, cases))
    return f"{count}/{len(cases)} {count / len(cases):.1%}" if cases else "-"


def _statistic(function: Callable, values: Sequence[float]) -> str:
    return f"{function(values):.3g}" if values else "-"


def figures(cases: Sequence[dict]) -> dict[str, str]:
    """Return the figures of analogdx's own strategy on these cases."""
    healthy, singles, doubles = (with_faults(cases, count) for count in range(3))
    firsts = [_suspects(case)[0] for case in singles if case["verdict"] == "faulty"]
    seconds = [step["seconds"] for case in cases for step in case["steps"]]

    def is_confidently_wrong(case: dict) -> bool:
        return case["verdict"] == "faulty" and not _holds(case) and _suspects(case)[0]["probability"] >= 0.9

    return {
        "one fault: right place first": _share(singles, is_right),
        "  of broken.tsv": _share([case for case in singles if case["group"] == "listed"], is_right),
        "  of random faults": _share([case for case in singles if case["group"] == "single"], is_right),
        "  whatever the verdict": _share(singles, _holds),
        "among the first three": _share(singles, lambda case: is_right(case, 3)),
        "wrong at 90% or more": _share(singles, is_confidently_wrong),
        "called unknown": _share(singles, lambda case: case["verdict"] == "unknown"),
        "called healthy": _share(singles, lambda case: case["verdict"] == "healthy"),
        "median measurements": _statistic(np.median, [len(case["steps"]) for case in singles]),
        "mean cost": _statistic(np.mean, [sum(step["cost"] for step in case["steps"]) for case in singles]),
        "mean parts in the first suspect": _statistic(np.mean, [max(len(each["parts"]), 1) for each in firsts]),
        "first suspect is a double fault": _share(firsts, lambda each: each["is_double"]),
        "healthy: called faulty": _share(healthy, lambda case: case["verdict"] == "faulty"),
        "  called unknown": _share(healthy, lambda case: case["verdict"] == "unknown"),
        "  median measurements": _statistic(np.median, [len(case["steps"]) for case in healthy]),
        "two faults: at least one first": _share(doubles, is_right),
        "  the same, whatever the verdict": _share(doubles, _holds),
        "  both in the first suspect": _share(doubles, lambda case: is_right(case, which=all)),
        "  neither, at 90% or more": _share(doubles, is_confidently_wrong),
        "all: ended in an error": _share(cases, lambda case: case["verdict"] == "error"),
        "seconds to answer: median": _statistic(np.median, seconds),
        "  95th percentile": _statistic(lambda values: np.quantile(values, 0.95), seconds),
        "  largest": _statistic(max, seconds),
    }


def calibration(cases: Sequence[dict]) -> dict[str, dict[str, str]]:
    """Return how often the first suspect is right in each bin of its probability, on boards with one fault or none."""
    cases = [case for case in cases if len(case["faults"]) < 2]
    firsts = {
        "at the end": [each for case in cases for each in _suspects(case)[:1]],
        "after any reading": [each for case in cases for step in case["steps"] for each in step["suspects"][:1]],
    }
    columns: dict[str, dict[str, str]] = {}
    for when, suspects in firsts.items():
        for low, high in pairwise(_BINS):
            inside, row = [each for each in suspects if low <= each["probability"] < high], f"{low:.0%} to {high:.0%}"
            stated = f"{np.mean([each['probability'] for each in inside]):.1%}" if inside else "-"
            columns.setdefault(f"stated {when}", {})[row] = stated
            columns.setdefault(f"right {when}", {})[row] = _share(inside, lambda each: any(each["holds"]))
    return columns


def stopping_outcomes(cases: Sequence[dict]) -> tuple[np.ndarray, np.ndarray]:
    """Return the accuracy and the mean cost under the stopping rule, for every threshold and budget."""
    spent = [np.cumsum([0, *(step["cost"] for step in case["steps"])]) for case in cases]
    budgets, rights, costs = np.unique(np.concatenate(spent)), [], []
    for case, own in zip(cases, spent, strict=True):
        firsts = [step["suspects"][0] if step["suspects"] else None for step in case["steps"]]
        best_so_far = np.maximum.accumulate([0, *(each["probability"] if each else 0 for each in firsts)])
        taken = np.minimum.outer(best_so_far.searchsorted(THRESHOLDS), own.searchsorted(budgets, "right") - 1)
        rights.append(np.array([False, *(bool(each and each["holds"][0]) for each in firsts)])[taken])
        costs.append(own[taken])
    return np.mean(rights, axis=0), np.mean(costs, axis=0)


def costs_to_reach(cases: Sequence[dict]) -> dict[str, str]:
    """Return the least mean cost at which one strategy reaches each accuracy, and the best accuracy that it reaches."""
    accuracies, costs = stopping_outcomes(cases)
    found = {
        f"mean cost to reach {level:.0%}": _statistic(min, costs[accuracies >= level - 1e-9].tolist())
        for level in (0.6, 0.7, 0.8, 0.85, 0.9, 0.95)
    }
    best = accuracies.max()
    return found | {"best accuracy": f"{best:.1%}", "  its mean cost": f"{costs[accuracies == best].min():.3g}"}


def by_kind(cases: Sequence[dict]) -> dict[str, str]:
    """Return the share of boards with one fault that are right, for each kind of fault."""
    singles = with_faults(cases, 1)
    kinds = Counter(case["faults"][0]["kind"] for case in singles)
    return {
        kind: _share([case for case in singles if case["faults"][0]["kind"] == kind], is_right)
        for kind, _ in kinds.most_common()
    }


def print_table(title: str, columns: Mapping[str, Mapping[str, object]]) -> None:
    """Print a Markdown table of columns that have the same rows."""
    rows = [[title, *columns]]
    rows += [[row, *(str(each[row]) for each in columns.values())] for row in next(iter(columns.values()))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    print("", *(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows), sep="\n", flush=True)


def print_case(case: dict) -> None:
    """Print a case's faults, each reading with the suspects after it, and the answer."""
    faults = "; ".join(fault["description"] for fault in case["faults"]) or "healthy"
    print(f"\n{case['circuit']} {case['name']}: {faults}\n  {case['log']}")
    for step in case["steps"]:
        suspects = (f"{'*' * any(s['holds'])}{s['faults'][0]} {s['probability']:.3f}" for s in step["suspects"])
        print(f"  {step['measure']:22}{step.get('value', '')!s:10}{step['seconds']:5.2f} s  {', '.join(suspects)}")
    print(f"  {case['verdict']}: {case['reason']}", flush=True)
