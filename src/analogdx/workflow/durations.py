"""About how long the workflow's jobs take, so that a run can say so before it starts them.

The figures are rough means over the shipped circuits and models. Nothing but that message depends on them.
"""

from collections.abc import Iterable

from analogdx.workflow.plan import Plan

# Every job starts Python afresh.
_SECONDS_TO_START = 1.5
# The processor seconds for each row of a circuit's data sets, in a study that makes so many fits of each model.
_SECONDS_A_ROW = {"predict": 4e-3, "accuracy_surfaces": 8e-3, "score_robustness": 2e-2, "run_controls": 3e-3}
_USUAL_FITS = 550
_SECONDS_A_RUN, _SECONDS_A_RUN_ON_NGSPICE = 2e-3, 2e-2
_SECONDS_A_STUDY, _SECONDS_TO_ISOLATE = 10.0, 15.0
# These are what the stages with a budget usually take of a default one.
_SHARE_OF_BUDGET = {"testability": 0.3, "simulate_robustness": 1.0, "train": 0.4}


def workflow_seconds(plan: Plan, jobs: Iterable[tuple[str, str | None]]) -> float:
    """Return about how much processor time some jobs take. Each is its rule's name, and its circuit if it has one."""
    return sum(_SECONDS_TO_START + _seconds_of_work(plan, rule, circuit) for rule, circuit in jobs)


def _seconds_of_work(plan: Plan, rule: str, circuit: str | None) -> float:
    if circuit is None:
        return _SECONDS_A_STUDY * (rule in ("identify", "regress", "compare_optimisers"))
    if rule in _SECONDS_A_ROW:
        fits = plan.study.evaluation.splits * plan.study.evaluation.evaluations / _USUAL_FITS
        return _SECONDS_A_ROW[rule] * plan.rows[circuit] * len(plan.datasets(circuit)) * fits
    if rule == "isolate":
        return _SECONDS_TO_ISOLATE
    if rule == "simulate":
        is_on_ngspice = plan.circuits[circuit].engine == "ngspice"
        return plan.rows[circuit] * (_SECONDS_A_RUN_ON_NGSPICE if is_on_ngspice else _SECONDS_A_RUN)
    if rule in _SHARE_OF_BUDGET:
        settings = plan.circuits[circuit].within(plan.study.budget)
        section = settings.diagnoser if rule == "train" else settings.testability
        return section.budget * (1 if "budget" in section.model_fields_set else _SHARE_OF_BUDGET[rule])
    return 0.0
