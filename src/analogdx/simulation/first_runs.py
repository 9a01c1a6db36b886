"""Preparing a simulator for a budget: learning each class's cost from its first runs, and deciding what is affordable.

Every class needs `FEWEST_RUNS` runs. A default budget is raised until it pays for those. Under a budget that the user
has set, a few classes that are far slower than the rest are left out. If that is not enough, the budget is refused.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.dataset import Dataset
from analogdx.progress import foretell, say
from analogdx.simulation.board_sample import BoardSample
from analogdx.simulation.budget import FEWEST_RUNS, Budget, cost
from analogdx.simulation.engines.base import Method
from analogdx.simulation.engines.registry import AUTO, REFERENCE, engine_named
from analogdx.simulation.runs import Outcome, Runs
from analogdx.simulation.scheduling.isolated import TOO_SLOW
from analogdx.simulation.scheduling.waves import TRIAL_RUNS, Limit
from analogdx.simulation.simulator import Simulator
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers
from analogdx.wording import listing

# A slow class matters if its fewest runs take this share of the budget.
_SLOW_SHARE = 0.02
_MOST_LEFT_OUT = 0.1
# The pilots and the fewest runs together take about so many times as long as those runs.
_WITH_PILOTS = 1.5
# The check is sized for the budget, but a stage seldom simulates for longer than this, in seconds.
_USUAL_WORK = 30.0
# A stage takes about so many seconds of a default budget.
_USUAL_STAGE = 40.0


def budgeted_simulator(
    testbench: Testbench, workers: Workers, seed: int, budget: Budget, sample: BoardSample, campaign: Dataset | None
) -> Simulator:
    """Return a simulator that knows its costs, for a stage that needs many more runs than the campaign has.

    It takes a faster engine wherever the reference confirms one, even if the settings name the reference. If the
    testbench's finished `campaign` ran on the same engine, its methods are used, with no pilots and no check. It raises
    a `BudgetError` if the budget is firm and too small.
    """
    if testbench.settings.engine == REFERENCE:
        testbench = testbench.with_engine(AUTO)
    simulator = Simulator.untuned(testbench, workers, seed, budget)
    # Faults seldom make the runs twice as quick, so such a budget is refused before any of it is spent on them.
    if (seconds := _cost_of_fewest(simulator)) > 2 * budget.left_at_most:
        factor = _WITH_PILOTS if engine_named(simulator.selection.engine).tunes_solver else 1
        budget.require(factor * seconds, _fewest_runs(simulator))
    if not engine_named(simulator.selection.engine).has_fixed_cost:  # it takes a while to learn the true costs
        usual = max(min(budget.seconds, _USUAL_STAGE), _WITH_PILOTS * seconds)
        foretell(budget.left if budget.is_firm else usual, workers.cores)

    def first_runs(each: Simulator) -> list[Runs]:
        # Lanes that stay empty save no time.
        engines = (engine_named(method.engine) for method in each.methods)
        counts = [0 if engine.has_fixed_cost else max(FEWEST_RUNS, engine.lanes) for engine in engines]
        return sample.first_runs(each, counts, Limit(budget.left_at_most / 2, TRIAL_RUNS)) if any(counts) else []

    if campaign and engine_named(campaign.meta["engine"]["name"]).name == simulator.selection.engine:
        simulator = replace(simulator, methods=[Method.from_dict(each["method"]) for each in campaign.meta["faults"]])
        runs = first_runs(simulator)
    else:
        name, seconds = testbench.netlist.path.stem, min(budget.seconds, _USUAL_WORK)
        simulator, runs = simulator.tuned(name).checked(seconds, first_runs, name)
    if not runs:
        budget.require(_cost_of_fewest(simulator), _fewest_runs(simulator))
        return simulator
    budget.spend(simulator.overhead_seconds(enumerate(runs)))
    return _within_budget(replace(simulator, learnt_seconds=_costs(simulator, runs)), runs)


def _costs(simulator: Simulator, by_class: list[Runs]) -> NDArray[np.float64]:
    """Return the mean cost of a run of each class. A skipped run is taken to cost what ngspice's other runs did."""
    made = np.concatenate([runs.ngspice_seconds[runs.ngspice_seconds > 0] for runs in by_class])
    usual, costs = made.mean() if len(made) else simulator.allowance, simulator.seconds.copy()
    for index, runs in enumerate(by_class):
        if len(runs.outcomes):
            own = runs.ngspice_seconds[runs.ngspice_seconds > 0]
            skipped = np.sum(runs.outcomes == Outcome.SKIPPED) * (own.mean() if len(own) else usual)
            costs[index] = round((runs.seconds.sum() + skipped) / len(runs.outcomes), 9)
    return costs


def _within_budget(simulator: Simulator, first_runs: list[Runs]) -> Simulator:
    """Name the slow classes, and return the simulator without those that cannot be simulated or paid for."""
    budget, costs, faults = simulator.budget, simulator.seconds, simulator.testbench.faults
    slow = simulator.slow_classes(_SLOW_SHARE * budget.seconds / FEWEST_RUNS)
    hopeless = [index for index, runs in enumerate(first_runs) if index and _is_hopeless(runs)]

    def named(classes: list[int]) -> str:
        return listing([f"{faults[index].label} ({costs[index]:.2g} s)" for index in classes])

    def need(classes: list[int]) -> float:
        return _cost_of_fewest(simulator.without(classes)) + sum(first_runs[index].seconds.sum() for index in classes)

    left_out = list(hopeless)
    for index in (each for each in slow if each and each not in hopeless):
        if need(left_out) > budget.left_at_most and len(left_out) + 1 <= _MOST_LEFT_OUT * len(faults):
            left_out.append(index)
    remark = f"A run usually takes {np.median(costs):.2g} s, and is slow for {named(slow)}" if slow else ""
    # A refusal asks for a budget that pays for every class that can be simulated.
    is_affordable = need(left_out) <= budget.left_at_most
    budget.require(need(left_out if is_affordable else hopeless), _fewest_runs(simulator), remark)
    budget.spend(round(sum(first_runs[index].seconds.sum() for index in left_out), 6))
    if remark:
        say(f"note: {remark[0].lower()}{remark[1:]}")
    if left_out:
        labels = listing([faults[index].label for index in left_out])
        say(f"note: the results leave out {labels}, since the runs are too slow for the budget; give a larger one")
    return simulator.without(left_out)


def _is_hopeless(runs: Runs) -> bool:
    """Return whether there were runs, and every one was given up for its time."""
    return len(runs.outcomes) > 0 and sum(cause in TOO_SLOW for cause in runs.causes.values()) == len(runs.outcomes)


def _cost_of_fewest(simulator: Simulator) -> float:
    return cost(simulator, [FEWEST_RUNS] * len(simulator.methods))


def _fewest_runs(simulator: Simulator) -> str:
    classes, engine = len(simulator.methods), simulator.selection.engine
    return f"{FEWEST_RUNS} runs of each of the {classes:,} classes on the {engine} engine"
