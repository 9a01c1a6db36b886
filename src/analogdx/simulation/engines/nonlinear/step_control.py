"""Choosing each lane's time step, and solving it by Newton's method.

The formulas are backward differentiation formulas (BDF) with variable steps. A step's error is estimated from how far
its solution lies from the polynomial through the earlier points. For each unknown, it must be within a share of the
range that the unknown covers.

The third-order formula can keep a lightly damped resonance ringing for ever, and so hold its own steps small. After
many small steps a lane therefore drops to the second order, which damps it. It then also eases the tolerances of all
but the probes, so that it does not follow a parasitic oscillation that no probe shows.

The operating point is found by pseudo-transient continuation. The sources are held, every node gets a small capacitance
to ground, and backward Euler steps grow until no capacitor matters.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear import lanes as v
from analogdx.simulation.engines.nonlinear.interpreter import execute
from analogdx.simulation.engines.nonlinear.lanes import compiled, inlined, load, store
from analogdx.simulation.engines.nonlinear.program import Program
from analogdx.simulation.engines.nonlinear.workspace import ORDER, POINTS, Row, Schedule, Workspace

# The passes that one step may take. A step that has no earlier points to predict from gets more.
_MOST_TRIES, _MOST_FIRST_TRIES = 4.0, 15.0
# Newton's method stops when what is left is this share of the tolerance.
_NEWTON_SHARE = 0.03
# Across a kink, the estimate of a step's error is too small by about this factor.
_KINK_FACTOR = 5.0
# Ringing is suspected after so many small steps, and the tolerances ease by at most this factor.
_RINGING, _MOST_EASING = 200.0, 32.0


@inlined
def weighted_sum(past: NDArray, first: int, rows: NDArray, weights: int, count: int) -> Any:
    """Return the sum of `count` earlier points from the row `first` on, times the weights in these rows."""
    total = load(past, first) * load(rows, weights)
    for back in range(1, count):
        total = v.multiply_add(load(past, first + back), load(rows, weights + back), total)
    return total


@inlined
def push(past: NDArray, first: int, count: int, latest: Any, is_accepted: Any) -> None:
    """Put a new value in front of some earlier ones, in the lanes that have accepted their step."""
    for back in range(count):
        older = load(past, first + back)
        store(past, first + back, v.select(is_accepted, latest, older))
        latest = older


@compiled
def begin_steps(program: Program, schedule: Schedule, work: Workspace) -> None:
    """Set the time, the sources and the formula's weights. Predict x in each lane that begins a step."""
    rows, registers = work.rows, work.registers
    time, is_new, coefficient, damping, _ = program.step_inputs
    begins, now, corner = 1.0 - v.above(load(rows, Row.TRIES), 0.0), load(rows, Row.TIME), load(rows, Row.CORNER)
    left, step = load(rows, Row.BREAK) - now, v.minimum(load(rows, Row.STEP), load(rows, Row.LONGEST_STEP))
    step = v.select(corner + load(rows, Row.LIMIT_TIME) - now, v.minimum(step, load(rows, Row.STEP_LIMIT)), step)
    # Two equal steps reach a corner better than a long one and a tiny one.
    then = v.select(left - step, now + v.minimum(step, left * 0.5), load(rows, Row.BREAK))
    then = v.select(begins, then, load(rows, Row.NEXT_TIME))
    step = then - now
    store(rows, Row.NEXT_TIME, then)
    store(registers, time, v.multiply_add(then, schedule.time_rate, schedule.time_origin))
    store(registers, is_new, begins)
    store(registers, damping, schedule.pseudo_capacitance / step)
    for line, register in enumerate(program.levels):
        level = v.multiply_add(load(work.lines, 2 * line + 1), then - corner, load(work.lines, 2 * line))
        store(registers, register, level)
    store(registers, coefficient, _set_weights(rows, step))

    for row, register in enumerate(program.unknowns):
        guess = weighted_sum(work.past_unknowns, row * POINTS, rows, Row.PREDICTOR_WEIGHTS, POINTS)
        store(work.newton, 2 * row, guess)
        store(registers, register, v.select(begins, guess, load(registers, register)))
    for row, register in enumerate(program.histories):
        store(registers, register, weighted_sum(work.past_charges, row * POINTS, rows, Row.HISTORY_WEIGHTS, ORDER))


@inlined
def _set_weights(rows: NDArray, step: Any) -> Any:
    """Store the Lagrange weights of the predictor and of the history, and return the coefficient a.

    The predictor goes through all the earlier points, and the formula through all but the oldest.
    """
    points, error_rate = v.maximum(load(rows, Row.POINTS), 1.0), v.spread(0.0)
    for back in range(POINTS):
        rate = v.select(points - back, 1.0 / (load(rows, Row.GAPS + back) + step), 0.0)
        store(rows, Row.RATES + back, rate)
        if back:
            error_rate = v.select(rate, rate, error_rate)
    store(rows, Row.ERROR_RATE, error_rate)
    coefficient = v.spread(0.0)
    for back in range(POINTS):
        gap, product = load(rows, Row.GAPS + back) + step, v.spread(1.0)
        for other in range(POINTS):
            if other != back:
                product = product * (1.0 - gap * load(rows, Row.RATES + other))
        weight = v.select(points - back, 1.0 / product, 0.0)
        store(rows, Row.PREDICTOR_WEIGHTS + back, weight)
        weight = weight * (1.0 - gap * error_rate) * load(rows, Row.RATES + back)
        weight = v.select(v.maximum(points - 1.0, 1.0) - back, weight, 0.0)
        store(rows, Row.HISTORY_WEIGHTS + back, 0.0 - weight)
        coefficient = coefficient + weight
    return coefficient


@compiled
def try_steps(program: Program, schedule: Schedule, work: Workspace) -> bool:
    """Take two Newton iterations, and judge each lane's step. Return whether any lane accepts its step."""
    rows, registers = work.rows, work.registers
    execute(program.for_iteration, registers)
    for row, register in enumerate(program.unknowns):
        update = load(registers, program.updates[row])
        store(work.newton, 2 * row + 1, update)
        store(registers, register, load(registers, register) - update)
    store(registers, program.step_inputs[1], v.spread(0.0))
    execute(program.for_iteration, registers)

    first, second, distance, not_a_number = v.spread(1e-30), v.spread(0.0), v.spread(0.0), v.spread(0.0)
    looseness, ringing = load(rows, Row.LOOSENESS), load(rows, Row.SMALL_STEPS) * (0.5 / _RINGING)
    easing = v.minimum(v.maximum(ringing * ringing, 1.0), _MOST_EASING)
    for row, register in enumerate(program.unknowns):
        update = load(registers, program.updates[row])
        value = load(registers, register) - update
        store(registers, register, value)
        not_a_number = v.multiply_add(value, 0.0, not_a_number)
        if schedule.least_tolerances[row] < np.inf:
            span = v.maximum(load(work.ranges, 3 * row + 1), value) - v.minimum(load(work.ranges, 3 * row), value)
            span = v.maximum(span, load(work.ranges, 3 * row + 2))
            tolerance = v.multiply_add(span, schedule.relative_tolerance, schedule.least_tolerances[row])
            tolerance = v.minimum(
                tolerance * easing, v.maximum(v.absolute(value) * 1e-6, schedule.most_tolerances[row])
            )
            per_tolerance = 1.0 / v.multiply_add(v.absolute(value), 1e-8, tolerance * looseness)
            first = v.maximum(first, v.absolute(load(work.newton, 2 * row + 1)) * per_tolerance)
            second = v.maximum(second, v.absolute(update) * per_tolerance)
            distance = v.maximum(distance, v.absolute(value - load(work.newton, 2 * row)) * per_tolerance)
    # What is left after an update is about its size times the rate of convergence.
    left = second * v.minimum(3.0 * second / first, 1.0) + not_a_number
    has_converged = v.above(_NEWTON_SHARE, left) * (1.0 - v.above(load(registers, program.limiting[0]), 0.0))
    error = distance * load(rows, Row.ERROR_RATE) / load(registers, program.step_inputs[2])
    return _judge(schedule, rows, has_converged, v.above(1.0, not_a_number), error)


@inlined
def _judge(schedule: Schedule, rows: NDArray, has_converged: Any, is_finite: Any, error: Any) -> bool:
    """Decide in each lane whether to iterate again, to accept the step or to shorten it, and set the next step."""
    points, tries = load(rows, Row.POINTS), load(rows, Row.TRIES) + 1.0
    step, is_checked = load(rows, Row.NEXT_TIME) - load(rows, Row.TIME), v.above(points, 1.0)
    kink_time = load(rows, Row.KINK_TIME)
    error = error * v.select(kink_time - load(rows, Row.TIME), _KINK_FACTOR, 1.0)
    if schedule.order:
        growth = 0.8 * v.exp(v.log(error + 1e-12) / (0.0 - v.maximum(points, 2.0)))
        growth = v.select(is_checked, v.minimum(v.maximum(growth, 0.1), v.select(points - 2.0, 1.8, 3.0)), 1.0)
    else:
        growth = v.select(tries - 1.0, v.select(tries - 4.0, 2.0, 10.0), 1000.0)
    is_too_far = has_converged * v.above(error, 1.0)
    store(rows, Row.KINK_TIME, v.select(is_too_far, load(rows, Row.NEXT_TIME), kink_time))
    is_jump = is_too_far * v.above(schedule.shortest_step + 1e-12 * load(rows, Row.TIME), step)
    is_accepted = (has_converged - is_too_far + is_jump) * load(rows, Row.IS_BUSY)
    goes_on = (1.0 - has_converged) * is_finite * v.above(v.select(points, _MOST_TRIES, _MOST_FIRST_TRIES), tries)
    factor = v.select(has_converged, v.select(is_jump, 1.0, growth), 0.2 if schedule.order else 0.03)
    store(rows, Row.STEP, v.select(goes_on, step, step * factor))
    store(rows, Row.TRIES, goes_on * tries)
    store(rows, Row.PASSES, load(rows, Row.PASSES) + 1.0)
    store(rows, Row.IS_ACCEPTED, is_accepted)
    store(rows, Row.IS_JUMP, is_jump)
    return v.anywhere(is_accepted)


@compiled
def accept_steps(program: Program, schedule: Schedule, work: Workspace) -> None:
    """Move each lane that has accepted its step to the end of it. After a jump, it forgets the earlier points."""
    rows, registers, is_accepted = work.rows, work.registers, load(work.rows, Row.IS_ACCEPTED)
    for row, register in enumerate(program.unknowns):
        value = v.select(is_accepted, load(registers, register), load(registers, program.previous[row]))
        push(work.past_unknowns, row * POINTS, POINTS, value, is_accepted)
        store(registers, program.previous[row], value)
        store(work.ranges, 3 * row, v.minimum(load(work.ranges, 3 * row), value))
        store(work.ranges, 3 * row + 1, v.maximum(load(work.ranges, 3 * row + 1), value))
    for row, register in enumerate(program.charges):
        push(work.past_charges, row * POINTS, POINTS, load(registers, register), is_accepted)
    now, then, points = load(rows, Row.TIME), load(rows, Row.NEXT_TIME), load(rows, Row.POINTS)
    for back in range(ORDER, 0, -1):
        gap = load(rows, Row.GAPS + back - 1) + (then - now)
        store(rows, Row.GAPS + back, v.select(is_accepted, gap, load(rows, Row.GAPS + back)))
    small_steps = v.select(schedule.small_step - (then - now), load(rows, Row.SMALL_STEPS) + 1.0, 0.0)
    store(rows, Row.SMALL_STEPS, v.select(is_accepted, small_steps, load(rows, Row.SMALL_STEPS)))
    order = v.select(small_steps - _RINGING, 2.0, schedule.order)
    more = v.select(load(rows, Row.IS_JUMP), 0.0, v.minimum(points + 1.0, order + 1.0) * min(schedule.order, 1))
    store(rows, Row.POINTS, v.select(is_accepted, more, points))
    store(rows, Row.TIME, v.select(is_accepted, then, now))
