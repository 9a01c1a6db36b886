"""Choosing ngspice's solver settings for each class, from pilot runs of all classes or of a sample."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from analogdx.circuit.faults.fault import Fault
from analogdx.progress import progress_bar
from analogdx.seeds import seed_for
from analogdx.simulation.budget import Budget
from analogdx.simulation.engines.base import Engine, Method, Pilots
from analogdx.simulation.engines.class_engines import untuned_methods
from analogdx.simulation.engines.pilots import Tuning, tuned
from analogdx.simulation.nominal import Nominal
from analogdx.simulation.runs import Solver
from analogdx.simulation.shards import Shards, fingerprint
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

# A fault with a range has a pilot at each end of it, and one in the middle.
_PILOT_SEVERITIES = np.array([0.0, 1.0, 0.5])
# Under a budget, this share of it goes to choosing steps, in waves of so many classes.
_SHARE_FOR_STEPS, _CLASSES_AT_ONCE = 0.15, 4
# A class without pilots of its own takes a step that is fine enough for this share of those with them.
_SERVED = 0.9


def in_sample_order(faults: Sequence[Fault], seed: int) -> list[int]:
    """Return the classes' indices in a random order, with the healthy one first. Adding a fault keeps the others'."""
    return sorted(range(len(faults)), key=lambda at: (bool(faults[at].changes), seed_for(seed, faults[at].label)))


def pilots_of(testbench: Testbench, fault: Fault, nominal: Nominal, seed: int) -> Pilots:
    """Return a class's pilots: a board at the mild end of its range, one at the severe end, and one in between."""
    setup, count = replace(testbench.setup(fault, nominal.noise), solver=nominal.solver), 3 if fault.has_range else 2
    draws = testbench.draw(fault, count, seed, "pilot", _PILOT_SEVERITIES[:count])
    return Pilots(setup, draws, testbench.population.jitter, nominal.limits)


def tune_classes(
    testbench: Testbench,
    engine: Engine,
    nominal: Nominal,
    workers: Workers,
    seed: int,
    budget: Budget,
    description: str,
    shards: Shards | None = None,
) -> list[Method]:
    """Return how each class is to be simulated. `description` labels the progress bar.

    Without a limit on the `budget` every class is decided on its own, so that adding a fault changes no other class's
    samples. With `shards`, each result is then stored, and those of an earlier call are used again.
    """
    if not engine.tunes_solver or testbench.measurement.keeps_solver_points:
        return untuned_methods(engine, testbench, nominal.solver)
    tasks = [Tuning(engine, pilots_of(testbench, fault, nominal, seed), fault.label) for fault in testbench.faults]
    if math.isfinite(budget.seconds):
        ordered = [tasks[index] for index in in_sample_order(testbench.faults, seed)]
        methods = _tune_sample(ordered, nominal, workers, budget, description)
    else:
        methods = _tune_all(tasks, workers, description, shards)
    return [methods[task.label] for task in tasks]


def _tune_all(tasks: list[Tuning], workers: Workers, description: str, shards: Shards | None) -> dict[str, Method]:
    methods, keys = {}, {}
    for task in tasks:
        pilots = task.pilots
        keys[task] = fingerprint(pilots.setup, pilots.draws, task.engine.name, pilots.jitter, pilots.limits)
        if shards and (stored := shards.noted(keys[task])):
            methods[task.label] = Method.from_dict(stored)
    with progress_bar(len(tasks), description, "class", initial=len(methods)) as bar:
        for task, method, _ in tuned([task for task in tasks if task.label not in methods], workers):
            methods[task.label] = method
            if shards:
                shards.note(keys[task], asdict(method))
            bar.update()
    return methods


def _tune_sample(
    tasks: list[Tuning], nominal: Nominal, workers: Workers, budget: Budget, description: str
) -> dict[str, Method]:
    """Choose the step on the first classes, as far as the budget's share goes, and give the others a step from those.

    Which parts are slow to settle depends too much on the fault to be carried over, so every class still finds its own.
    """
    methods: dict[str, Method] = {}
    share, started = _SHARE_FOR_STEPS * budget.seconds, budget.spent

    def run(wave: list[Tuning]) -> None:
        costs = []
        for task, method, seconds in tuned(wave, workers):
            methods[task.label] = method
            costs.append(seconds)
            bar.update()
        budget.spend(math.fsum(costs))

    with progress_bar(len(tasks), description, "class") as bar:
        while (wave := tasks[len(methods) :][:_CLASSES_AT_ONCE]) and budget.spent - started < share:
            run([_within(task, share / _CLASSES_AT_ONCE) for task in wave])
        solvers = [method.solver for method in methods.values() if method.error is not None] or [nominal.solver]
        level = max(math.ceil(np.quantile([each.level for each in solvers], _SERVED)), nominal.solver.level)
        solver = Solver(level, nominal.solver.slow_parts, max(each.density for each in solvers))
        # Pilots that were cut short have measured no error, and may have missed slow parts.
        others = [task for task in tasks if task.label not in methods or methods[task.label].error is None]
        methods |= {task.label: Method(task.engine.name, solver) for task in others}
        bar.n = len(tasks) - len(others)
        if tasks[0].pilots.setup.measurement.settle_period:
            allowance = budget.run_allowance(nominal.seconds)
            for start in range(0, len(others), at_once := 4 * _CLASSES_AT_ONCE):
                run([_within(_for_slow_parts(task, solver), allowance) for task in others[start : start + at_once]])
                budget.require(0.0, "finding how each class settles on ngspice")
        bar.update(len(tasks) - bar.n)
    return methods


def _within(task: Tuning, allowance: float) -> Tuning:
    return replace(task, pilots=replace(task.pilots, setup=replace(task.pilots.setup, allowance=allowance)))


def _for_slow_parts(task: Tuning, solver: Solver) -> Tuning:
    """Return a task that keeps the solver's step, and looks for slow parts at both ends of the fault's range."""
    setup, draws = replace(task.pilots.setup, solver=solver), task.pilots.draws
    ends = draws.take([0, 1] if len(draws) > 2 else [0])
    return replace(task, pilots=replace(task.pilots, setup=setup, draws=ends, tunes_step=False))
