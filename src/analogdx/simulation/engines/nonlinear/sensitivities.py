"""Carrying small changes of the charges through the steps, with the factors of the last Newton iteration.

A change δq obeys (G + a C) δx + δh + τ = 0, where δh is the history of δq. With τ = 0, it is the sensitivity to a
starting charge, which shooting needs. With the formula's truncation error for τ and δq = 0 at the start, it is the
run's global error with its sign reversed. This is the method of deferred correction. The truncation error is estimated
as τ = (q − predicted q) / (the time back to the oldest point).
"""

from analogdx.simulation.engines.nonlinear.interpreter import execute
from analogdx.simulation.engines.nonlinear.lanes import above, anywhere, compiled, load, store
from analogdx.simulation.engines.nonlinear.program import Program
from analogdx.simulation.engines.nonlinear.step_control import push, weighted_sum
from analogdx.simulation.engines.nonlinear.workspace import ORDER, POINTS, Ends, Row, Schedule, Workspace


@compiled
def step_sensitivities(program: Program, schedule: Schedule, ends: Ends, work: Workspace) -> None:
    """Take each sensitivity through the accepted steps, and store it for the lanes that reach their stop."""
    rows, registers, past = work.rows, work.registers, work.past_charge_changes
    is_accepted, storages, probes = load(rows, Row.IS_ACCEPTED), len(program.charges), len(schedule.probes)
    is_last = is_accepted * (1.0 - above(load(rows, Row.STOP), load(rows, Row.NEXT_TIME)))
    for index in range(len(past)):
        for row, register in enumerate(program.history_changes):
            history = weighted_sum(past, (index * storages + row) * ORDER, rows, Row.HISTORY_WEIGHTS, ORDER)
            if not index:
                predicted = weighted_sum(work.past_charges, row * POINTS, rows, Row.PREDICTOR_WEIGHTS, POINTS)
                history = history + (load(registers, program.charges[row]) - predicted) * load(rows, Row.ERROR_RATE)
            store(registers, register, history)
        execute(program.for_sensitivity, registers)
        for row, register in enumerate(program.charge_changes):
            push(past, (index * storages + row) * ORDER, ORDER, load(registers, register), is_accepted)
        for column, row in enumerate(schedule.probes):
            change = load(registers, program.unknown_changes[row])
            push(work.probe_changes, 2 * (index * probes + column), 2, change, is_accepted)
        if anywhere(is_last):
            for lane, board in enumerate(work.boards):
                if rows[Row.IS_ACCEPTED, lane] and rows[Row.NEXT_TIME, lane] >= rows[Row.STOP, lane]:
                    for row, register in enumerate(program.unknown_changes):
                        ends.unknown_changes[board, index, row] = registers[register, lane]
                    for row, register in enumerate(program.charge_changes):
                        ends.charge_changes[board, index, row] = registers[register, lane]
