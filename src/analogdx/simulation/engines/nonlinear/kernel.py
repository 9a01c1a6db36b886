"""The compiled integrator: backward differentiation formulas (BDF) up to third order, with variable steps.

Each lane has a board, a time and a step size of its own. One pass of the main loop does a Newton iteration in every
lane. Each lane then iterates again, or accepts its step, or tries a shorter one, and a lane that finishes takes the
next board. So no board waits for another, and its result does not depend on which others are beside it.

A step's error is estimated from how far its solution lies from the polynomial through the earlier points. It must be
within a share of the range that each unknown has covered so far.

The operating point is found by pseudo-transient continuation. The sources are held at their first values, every node
gets a small capacitance to ground, and backward Euler steps grow until no capacitor matters.

numba's cache of this file does not notice an edit to `lanes.py` or to `Operation`, so touch this file after one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear import lanes as v
from analogdx.simulation.engines.nonlinear.lanes import WIDTH, compiled, inlined, load, store
from analogdx.simulation.engines.nonlinear.program import Program
from analogdx.simulation.engines.nonlinear.tape import Operation

_ORDER = 3
_PSEUDO_CAPACITANCE, _FIRST_PSEUDO_STEP, _LAST_PSEUDO_STEP = 1e-10, 1e-10, 1e13
# A step that has no earlier points to predict from gets more iterations.
_MOST_ITERATIONS, _MOST_FIRST_ITERATIONS = 8, 25
# Shooting gives a run charges that are not quite consistent. So many unchecked Euler steps let that die away.
_STARTING_STEPS = 3
# The first step after a corner, and the shortest step of all, as shares of the time between samples.
_FIRST_STEP, _SHORTEST_STEP = 1e-3, 1e-8

# These name the rows of `Workspace.rows`. The weights are those of the earlier points, the latest first.
_IS_ACCEPTED, _NEWTON_ERROR, _STEP_ERROR, _PREDICTOR_WEIGHTS, _HISTORY_WEIGHTS, _ROW_COUNT = 0, 1, 2, 3, 7, 10

_LANE = np.dtype(
    [(name, np.int64) for name in ("board", "corner", "sample", "points", "iterations", "passes")]
    + [(name, np.float64) for name in ("time", "step", "next_time", "last_error")]
    + [("gaps", np.float64, _ORDER + 1)],
    align=True,
)
"""A lane's state. `corner` and `sample` are the next ones, `points` counts the earlier points since the last corner,
and `gaps` are the times from the present step's end back to those points."""


class Schedule(NamedTuple):
    """What all boards of a run share. Without any `corners`, the run finds the operating point."""

    corners: NDArray[np.float64]
    """The times at which a source bends, from 0 to the end of the run."""
    levels: NDArray[np.float64]
    """Corners × waveforms. It has one row even for the operating point."""
    sample_step: float
    longest_step: float
    relative_tolerance: float
    least_tolerances: NDArray[np.float64]
    most_tolerances: NDArray[np.float64]
    """Each unknown's tolerance is kept between these two. An infinite least one leaves it unchecked."""
    probes: NDArray[np.intp]
    injections: NDArray[np.float64]
    """The changes of the first q whose effects are wanted, as sensitivities × charged rows."""
    most_passes: int


class Boards(NamedTuple):
    """Each array has a row for each board. The first five are given, and the run updates all but the first two."""

    parameters: NDArray[np.float64]
    sample_times: NDArray[np.float64]
    """These must rise."""
    unknowns: NDArray[np.float64]
    charges: NDArray[np.float64]
    extremes: NDArray[np.float64]
    """2 × unknowns, for the lowest and the highest value so far."""
    samples: NDArray[np.float64]
    exports: NDArray[np.float64]
    unknown_changes: NDArray[np.float64]
    charge_changes: NDArray[np.float64]
    """For each injection, its effect on the last x and on the last q."""
    probe_changes: NDArray[np.float64]
    """For each injection, its largest effect on each probe at any time."""
    passes: NDArray[np.int64]
    """How many Newton iterations the run took, or −1 if it failed."""


class Workspace(NamedTuple):
    """The kernel's memory. The last axis of each array is the lane, and earlier points come latest first."""

    lanes: NDArray[Any]
    registers: NDArray[np.float64]
    rows: NDArray[np.float64]
    past_unknowns: NDArray[np.float64]
    extremes: NDArray[np.float64]
    past_charges: NDArray[np.float64]
    past_charge_changes: NDArray[np.float64]
    probe_changes: NDArray[np.float64]


def run(program: Program, schedule: Schedule, boards: Boards) -> None:
    """Integrate every board from its given state, and store the results in `boards`."""
    size, (injections, charged) = len(program.unknowns), schedule.injections.shape
    shapes = [(len(program.constants),), (_ROW_COUNT,), (size, _ORDER + 1), (size, 2), (charged, _ORDER)]
    shapes += [(injections, charged, _ORDER), (injections, len(schedule.probes))]
    work = Workspace(np.zeros(WIDTH, _LANE).view(np.recarray), *map(_aligned_lanes, shapes))
    work.registers[:] = program.constants[:, None]
    work.lanes["board"] = -1
    _integrate(program, schedule, boards, work)


def _aligned_lanes(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Return zeros with a further axis of lanes, placed so that no vector straddles two of the cache's lines."""
    count = int(np.prod(shape)) * WIDTH
    memory = np.zeros(count + 8)
    start = -memory.ctypes.data // 8 % 8
    return memory[start : start + count].reshape(*shape, WIDTH)


@compiled
def execute(instructions: NDArray[np.int32], registers: NDArray[np.float64]) -> None:
    """Carry out a stage's instructions on registers × lanes."""
    for index in range(len(instructions)):
        operation = instructions[index, 0]
        a, b = load(registers, instructions[index, 2]), load(registers, instructions[index, 3])
        if operation == Operation.MULTIPLY:
            result = a * b
        elif operation == Operation.MULTIPLY_SUBTRACT:
            result = v.multiply_add(a * -1.0, b, load(registers, instructions[index, 4]))
        elif operation == Operation.MULTIPLY_ADD:
            result = v.multiply_add(a, b, load(registers, instructions[index, 4]))
        elif operation == Operation.SUBTRACT:
            result = a - b
        elif operation == Operation.ADD:
            result = a + b
        elif operation == Operation.SELECT:
            result = v.select(a, b, load(registers, instructions[index, 4]))
        elif operation == Operation.DIVIDE:
            result = a / b
        elif operation == Operation.EXP:
            result = v.exp(a)
        elif operation == Operation.LOG:
            result = v.log(a)
        elif operation == Operation.SQRT:
            result = v.sqrt(a)
        elif operation == Operation.SIN:
            result = v.sin(a)
        else:
            result = a
        store(registers, instructions[index, 1], result)


@compiled
def _integrate(program: Program, schedule: Schedule, boards: Boards, work: Workspace) -> None:
    started, busy = 0, 0
    while True:
        if busy < WIDTH and started < len(boards.passes):
            for index in range(WIDTH):
                if work.lanes[index].board < 0 and started < len(boards.passes):
                    _take_board(program, schedule, boards, work, index, started)
                    started, busy = started + 1, busy + 1
            execute(program.for_board, work.registers)
        if not busy:
            return
        if _begin_steps(program, schedule, work):
            _predict(program, work)
        execute(program.for_iteration, work.registers)
        _update(program, schedule, work)
        if _judge_steps(program, schedule, boards, work):
            _step_sensitivities(program, schedule, boards, work)
            _remember(program, work)
        busy -= _finish_boards(program, schedule, boards, work)


@compiled
def _take_board(program: Program, schedule: Schedule, boards: Boards, work: Workspace, index: int, board: int) -> None:
    """Load a board into a lane, and wipe out all that the lane's last board left."""
    lane = work.lanes[index]
    lane.board, lane.corner, lane.sample, lane.iterations, lane.passes = board, 1, 0, 0, 0
    lane.points = -_STARTING_STEPS
    lane.time, lane.step = 0.0, _first_step(schedule, 1) if len(schedule.corners) else _FIRST_PSEUDO_STEP
    for column, register in enumerate(program.parameters):
        work.registers[register, index] = boards.parameters[board, column]
    for row, register in enumerate(program.previous):
        work.registers[register, index] = boards.unknowns[board, row]
        for back in range(_ORDER + 1):
            work.past_unknowns[row, back, index] = boards.unknowns[board, row]
        for side in range(2):
            work.extremes[row, side, index] = boards.extremes[board, side, row]
    for row in range(len(program.charges)):
        for back in range(_ORDER):
            work.past_charges[row, back, index] = boards.charges[board, row]
            for injection in range(len(schedule.injections)):
                work.past_charge_changes[injection, row, back, index] = schedule.injections[injection, row]
    for injection in range(len(schedule.injections)):
        for probe in range(len(schedule.probes)):
            work.probe_changes[injection, probe, index] = 0.0


@inlined
def _first_step(schedule: Schedule, corner: int) -> float:
    return min(_FIRST_STEP * schedule.sample_step, (schedule.corners[corner] - schedule.corners[corner - 1]) / 20)


@inlined
def _lagrange_weight(gaps: NDArray, count: int, point: int, at: float) -> float:
    """Return a point's weight in the polynomial through the first `count` points, at `at` before the step's end."""
    above, below = 1.0, 1.0
    for other in range(count):
        if other != point:
            above *= gaps[other] - at
            below *= gaps[other] - gaps[point]
    return above / below


@compiled
def _begin_steps(program: Program, schedule: Schedule, work: Workspace) -> bool:
    """Set the time, the sources and the formula's weights in each lane that begins a step. Return whether any does."""
    time, is_new, coefficient, damping = program.step_inputs
    any_begins, corners = False, schedule.corners
    for index in range(WIDTH):
        lane = work.lanes[index]
        begins = lane.board >= 0 and lane.iterations == 0
        work.registers[is_new, index] = begins
        if not begins:
            continue
        any_begins, share, corner = True, 0.0, 0
        if len(corners):
            corner, left = lane.corner, corners[lane.corner] - lane.time
            # Two equal steps reach a corner better than a long one and a tiny one.
            lane.step = left if lane.step >= left else min(lane.step, left / 2)
            lane.next_time = corners[corner] if lane.step == left else lane.time + lane.step
            share = (corners[corner] - lane.next_time) / (corners[corner] - corners[corner - 1])
        work.registers[time, index] = lane.next_time if len(corners) else 0.0
        work.registers[damping, index] = 0.0 if len(corners) else _PSEUDO_CAPACITANCE / lane.step
        for column, register in enumerate(program.levels):
            before, after = schedule.levels[max(corner - 1, 0), column], schedule.levels[corner, column]
            work.registers[register, index] = after + share * (before - after)

        points, order, gaps = max(lane.points, 1), max(lane.points - 1, 1), lane.gaps
        shift = lane.step - gaps[0] if lane.points > 0 else 0.0
        for back in range(1, points):
            gaps[back] += shift
        gaps[0], total = lane.step, 0.0
        for back in range(_ORDER + 1):
            weight = _lagrange_weight(gaps, points, back, 0.0) if back < points else 0.0
            work.rows[_PREDICTOR_WEIGHTS + back, index] = weight
        for back in range(_ORDER):
            weight = _lagrange_weight(gaps, order, back, 0.0) / gaps[back] if back < order else 0.0
            work.rows[_HISTORY_WEIGHTS + back, index] = -weight
            total += weight
        work.registers[coefficient, index] = total
    return any_begins


@inlined
def _weighted_sum(past: NDArray, first: int, rows: NDArray, weights: int, count: int) -> Any:
    total = load(past, first) * load(rows, weights)
    for back in range(1, count):
        total = v.multiply_add(load(past, first + back), load(rows, weights + back), total)
    return total


@inlined
def _push(past: NDArray, first: int, count: int, latest: Any, is_accepted: Any) -> None:
    """Put a new value in front of some earlier ones, in the lanes that have accepted their step."""
    for back in range(count):
        older = load(past, first + back)
        store(past, first + back, v.select(is_accepted, latest, older))
        latest = older


@compiled
def _predict(program: Program, work: Workspace) -> None:
    """Extrapolate x as the first guess of each new step, and sum up the history of q."""
    is_new = load(work.registers, program.step_inputs[1])
    for row, register in enumerate(program.unknowns):
        guess = _weighted_sum(work.past_unknowns, row * (_ORDER + 1), work.rows, _PREDICTOR_WEIGHTS, _ORDER + 1)
        store(work.registers, register, v.select(is_new, guess, load(work.registers, register)))
    for row, register in enumerate(program.histories):
        store(
            work.registers,
            register,
            _weighted_sum(work.past_charges, row * _ORDER, work.rows, _HISTORY_WEIGHTS, _ORDER),
        )


@compiled
def _update(program: Program, schedule: Schedule, work: Workspace) -> None:
    """Apply Newton's update. Measure it, and the distance from the prediction, in units of the tolerances."""
    newton, distance, not_a_number = v.spread(0.0), v.spread(0.0), v.spread(0.0)
    for row, register in enumerate(program.unknowns):
        update = load(work.registers, program.updates[row])
        value = load(work.registers, register) - update
        store(work.registers, register, value)
        not_a_number = v.multiply_add(value, 0.0, not_a_number)
        if schedule.least_tolerances[row] < np.inf:
            covered = v.maximum(load(work.extremes, 2 * row + 1), value) - v.minimum(
                load(work.extremes, 2 * row), value
            )
            tolerance = v.minimum(covered * schedule.relative_tolerance, schedule.most_tolerances[row])
            per_tolerance = 1.0 / (v.multiply_add(v.absolute(value), 1e-8, tolerance) + schedule.least_tolerances[row])
            guess = _weighted_sum(work.past_unknowns, row * (_ORDER + 1), work.rows, _PREDICTOR_WEIGHTS, _ORDER + 1)
            newton = v.maximum(newton, v.absolute(update) * per_tolerance)
            distance = v.maximum(distance, v.absolute(value - guess) * per_tolerance)
    store(work.rows, _NEWTON_ERROR, newton + not_a_number)
    store(work.rows, _STEP_ERROR, distance)


@compiled
def _judge_steps(program: Program, schedule: Schedule, boards: Boards, work: Workspace) -> bool:
    """Decide in each lane whether to iterate again, to accept the step or to shorten it. Return whether any accepts."""
    any_accepts, is_transient = False, len(schedule.corners) > 0
    for index in range(WIDTH):
        lane, error = work.lanes[index], work.rows[_NEWTON_ERROR, index]
        work.rows[_IS_ACCEPTED, index] = 0.0
        if lane.board < 0:
            continue
        lane.iterations, lane.passes = lane.iterations + 1, lane.passes + 1
        # What is left after this update is about its size times the rate of convergence.
        left = error * min(3 * error / lane.last_error, 1.0) if lane.iterations > 1 and error > 0 else error
        lane.last_error = error
        if not (left <= 0.1 and work.registers[program.limiting, index] == 0):
            if lane.iterations >= (_MOST_ITERATIONS if lane.points > 0 else _MOST_FIRST_ITERATIONS) or error != error:
                lane.iterations, lane.step = 0, lane.step / 5
            continue
        lane.iterations, growth = 0, 1.0 if is_transient else 10.0
        if lane.points > 1:
            coefficient, order = work.registers[program.step_inputs[2], index], lane.points - 1
            error = work.rows[_STEP_ERROR, index] / (coefficient * lane.gaps[order]) + 1e-12
            root = np.sqrt(error) if order == 1 else np.sqrt(np.sqrt(error)) if order == 3 else np.cbrt(error)
            growth = min(max(0.8 / root, 0.1), 3.0 if order == 1 else 1.8)
            if error > 1:
                lane.step *= growth
                continue
        work.rows[_IS_ACCEPTED, index], any_accepts = 1.0, True
        if is_transient:
            _take_samples(program, schedule, boards, work, index)
            _advance(schedule, lane, growth)
        else:
            lane.time, lane.step = lane.step, lane.step * growth
    return any_accepts


@inlined
def _take_samples(program: Program, schedule: Schedule, boards: Boards, work: Workspace, index: int) -> None:
    """Interpolate the probes at the sample times within a lane's accepted step, by the formula's own polynomial."""
    lane = work.lanes[index]
    order, times = max(lane.points - 1, 1), boards.sample_times[lane.board]
    while lane.sample < len(times) and times[lane.sample] <= lane.next_time:
        back_in_time = lane.next_time - times[lane.sample]
        for column, row in enumerate(schedule.probes):
            value = latest = work.registers[program.unknowns[row], index]
            for back in range(order):
                weight = _lagrange_weight(lane.gaps, order, back, back_in_time) * back_in_time / lane.gaps[back]
                value += weight * (work.past_unknowns[row, back, index] - latest)
            boards.samples[lane.board, column, lane.sample] = value
        lane.sample += 1


@inlined
def _advance(schedule: Schedule, lane: Any, growth: float) -> None:
    """Move a lane to the end of its accepted step. At a corner it forgets the earlier points, and starts afresh."""
    for back in range(_ORDER, 0, -1):
        lane.gaps[back] = lane.gaps[back - 1]
    lane.gaps[0], lane.points = 0.0, min(lane.points + 1, _ORDER + 1)
    lane.time, lane.step = lane.next_time, min(lane.step * growth, schedule.longest_step)
    if lane.time == schedule.corners[lane.corner]:
        lane.corner, lane.points = lane.corner + 1, 0  # the corner's own point goes too, as unknowns may jump there
        if lane.corner < len(schedule.corners):
            lane.step = _first_step(schedule, lane.corner)


@compiled
def _step_sensitivities(program: Program, schedule: Schedule, boards: Boards, work: Workspace) -> None:
    """Take each injection's effect through the accepted steps, with the factors of the last Newton iteration."""
    is_accepted, charged, registers = load(work.rows, _IS_ACCEPTED), len(program.charges), work.registers
    for injection in range(len(schedule.injections)):
        for row, register in enumerate(program.history_changes):
            first = (injection * charged + row) * _ORDER
            store(
                registers, register, _weighted_sum(work.past_charge_changes, first, work.rows, _HISTORY_WEIGHTS, _ORDER)
            )
        execute(program.for_sensitivity, registers)
        for row, register in enumerate(program.charge_changes):
            _push(
                work.past_charge_changes,
                (injection * charged + row) * _ORDER,
                _ORDER,
                load(registers, register),
                is_accepted,
            )
        for column, row in enumerate(schedule.probes):
            place, change = injection * len(schedule.probes) + column, load(registers, program.unknown_changes[row])
            store(
                work.probe_changes,
                place,
                v.maximum(load(work.probe_changes, place), v.select(is_accepted, v.absolute(change), 0.0)),
            )
        for index in range(WIDTH):
            lane = work.lanes[index]
            if lane.board >= 0 and lane.corner == len(schedule.corners):
                for row, register in enumerate(program.unknown_changes):
                    boards.unknown_changes[lane.board, injection, row] = registers[register, index]
                for row, register in enumerate(program.charge_changes):
                    boards.charge_changes[lane.board, injection, row] = registers[register, index]
                for column in range(len(schedule.probes)):
                    boards.probe_changes[lane.board, injection, column] = work.probe_changes[injection, column, index]


@compiled
def _remember(program: Program, work: Workspace) -> None:
    """Add the accepted steps' x and q to the earlier points."""
    is_accepted = load(work.rows, _IS_ACCEPTED)
    for row, register in enumerate(program.unknowns):
        value = v.select(is_accepted, load(work.registers, register), load(work.registers, program.previous[row]))
        _push(work.past_unknowns, row * (_ORDER + 1), _ORDER + 1, value, is_accepted)
        store(work.registers, program.previous[row], value)
        store(work.extremes, 2 * row, v.minimum(load(work.extremes, 2 * row), value))
        store(work.extremes, 2 * row + 1, v.maximum(load(work.extremes, 2 * row + 1), value))
    for row, register in enumerate(program.charges):
        _push(work.past_charges, row * _ORDER, _ORDER, load(work.registers, register), is_accepted)


@compiled
def _finish_boards(program: Program, schedule: Schedule, boards: Boards, work: Workspace) -> int:
    """Store the results of the lanes that have reached the end or are stuck, and return how many are now free."""
    freed, is_transient = 0, len(schedule.corners) > 0
    shortest = _SHORTEST_STEP * schedule.sample_step if is_transient else 1e-6 * _FIRST_PSEUDO_STEP
    for index in range(WIDTH):
        lane = work.lanes[index]
        if lane.board < 0:
            continue
        is_done = lane.corner == len(schedule.corners) if is_transient else lane.time >= _LAST_PSEUDO_STEP
        is_running = is_transient and not is_done
        # A corner's own first step may be shorter still.
        is_too_short = lane.step < (min(shortest, _first_step(schedule, lane.corner) / 1e3) if is_running else shortest)
        if not (is_done or is_too_short or lane.passes > schedule.most_passes):
            continue
        boards.passes[lane.board] = lane.passes if is_done else -1
        for row, register in enumerate(program.unknowns):
            boards.unknowns[lane.board, row] = work.registers[register, index]
            for side in range(2):
                boards.extremes[lane.board, side, row] = work.extremes[row, side, index]
        for row, register in enumerate(program.charges):
            boards.charges[lane.board, row] = work.registers[register, index]
        for column, register in enumerate(program.exports):
            boards.exports[lane.board, column] = work.registers[register, index]
        lane.board, freed = -1, freed + 1
    return freed
