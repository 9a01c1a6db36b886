"""The compiled main loop, which takes boards through time in the processor's SIMD lanes.

Each lane has a board, a time and a step size of its own. One pass of the loop does two Newton iterations in every lane.
Each lane then iterates again, or accepts its step, or tries a shorter one, and a lane that finishes takes the next
board. So no board waits for another, and its result does not depend on which others are beside it.
"""

import numpy as np

from analogdx.simulation.engines.nonlinear import lanes as v
from analogdx.simulation.engines.nonlinear.interpreter import execute, new_registers
from analogdx.simulation.engines.nonlinear.lanes import WIDTH, compiled, entry_point, load, store
from analogdx.simulation.engines.nonlinear.program import Program
from analogdx.simulation.engines.nonlinear.sensitivities import step_sensitivities
from analogdx.simulation.engines.nonlinear.step_control import accept_steps, begin_steps, try_steps
from analogdx.simulation.engines.nonlinear.workspace import (
    ORDER,
    POINTS,
    Ending,
    Ends,
    Row,
    Schedule,
    Starts,
    Workspace,
    aligned_lanes,
)

# A run may start from charges that are not quite consistent. So many further Euler steps let that die away.
_STARTING_STEPS = 2
# A lane is stuck when Newton's method has cut its step to this share of the shortest that the error may ask for.
_STUCK = 1e-4


def integrate(program: Program, schedule: Schedule, starts: Starts) -> Ends:
    """Integrate every board from its given state to its stop."""
    size, storages, probes = len(program.unknowns), len(program.charges), len(schedule.probes)
    (count, changes), samples = starts.injected.shape, starts.sample_times.shape[1]
    shapes = [(Row.COUNT,), (len(program.levels), 2), (size, POINTS), (size, 2), (size, 3), (storages, POINTS)]
    shapes += [(changes, storages, ORDER), (changes, probes, 2)]
    work = Workspace(np.zeros(WIDTH, np.int64), new_registers(program), *map(aligned_lanes, shapes))
    results = [(), (), (), (size,), (storages,), (storages,), (2, size), (samples, probes)]
    results += [(changes, size), (changes, storages)]
    sample_changes = np.zeros((count, changes, samples, probes), np.float32)
    ends = Ends._make([np.zeros(count, np.int64), *(np.zeros((count, *each)) for each in results), sample_changes])
    _integrate(program, schedule, starts, ends, work)
    return ends


@entry_point
def _integrate(program: Program, schedule: Schedule, starts: Starts, ends: Ends, work: Workspace) -> None:
    rows, started, busy = work.rows, 0, 0
    store(work.registers, program.step_inputs[4], v.spread(schedule.holding))
    while True:
        if busy < WIDTH and started < len(ends.passes):
            for lane in range(WIDTH):
                if not rows[Row.IS_BUSY, lane] and started < len(ends.passes):
                    _take_board(program, schedule, starts, work, lane, started)
                    started, busy = started + 1, busy + 1
            execute(program.for_board, work.registers)
        if not busy:
            return
        begin_steps(program, schedule, work)
        if try_steps(program, schedule, work):
            step_sensitivities(program, schedule, ends, work)
            _take_samples(program, schedule, starts, ends, work)
            accept_steps(program, schedule, work)
        time = load(rows, Row.TIME)
        is_under_way = v.above(load(rows, Row.BREAK), time) * v.above(
            load(rows, Row.MOST_PASSES), load(rows, Row.PASSES)
        )
        is_under_way = is_under_way * v.above(load(rows, Row.STEP), 1e-15 * time + _STUCK * schedule.shortest_step)
        if v.anywhere(load(rows, Row.IS_BUSY) - is_under_way):
            busy -= _pass_breaks(program, schedule, ends, work)


@compiled
def _take_board(program: Program, schedule: Schedule, starts: Starts, work: Workspace, lane: int, board: int) -> None:
    """Load a board into a lane, and wipe out all that the lane's last board left."""
    rows, looseness = work.rows, starts.looseness[board]
    for row in range(len(rows)):
        rows[row, lane] = 0.0
    work.boards[lane], rows[Row.IS_BUSY, lane], rows[Row.LOOSENESS, lane] = board, 1.0, looseness
    rows[Row.STOP, lane], rows[Row.MOST_PASSES, lane] = starts.stops[board], starts.most_passes[board]
    rows[Row.LONGEST_STEP, lane] = schedule.longest_step * min(looseness, 1.0) ** 0.25
    rows[Row.STEP_LIMIT, lane], rows[Row.LIMIT_TIME, lane] = starts.step_limits[board, 0], starts.step_limits[board, 1]
    rows[Row.SAMPLE_TIME, lane] = starts.sample_times[board, 0] if starts.sample_times.shape[1] else np.inf
    _enter_segment(schedule, work, lane, 0)
    rows[Row.POINTS, lane] = -_STARTING_STEPS
    for column, register in enumerate(program.parameters):
        work.registers[register, lane] = starts.parameters[board, column]
    for row, register in enumerate(program.previous):
        value = work.registers[register, lane] = starts.unknowns[board, row]
        for back in range(POINTS):
            work.past_unknowns[row, back, lane] = value
        work.ranges[row, 0, lane], work.ranges[row, 1, lane] = value, value
        work.ranges[row, 2, lane] = starts.spans[board, row]
    for row in range(len(program.charges)):
        for back in range(POINTS):
            work.past_charges[row, back, lane] = starts.charges[board, row]
        for index, storage in enumerate(starts.injected[board]):
            for back in range(ORDER):
                work.past_charge_changes[index, row, back, lane] = storage == row


@compiled
def _enter_segment(schedule: Schedule, work: Workspace, lane: int, segment: int) -> None:
    """Start a lane afresh at a corner. It forgets the corner's own point too, as unknowns may jump there."""
    rows = work.rows
    rows[Row.SEGMENT, lane], rows[Row.POINTS, lane], rows[Row.CORNER, lane] = segment, 0.0, schedule.corners[segment]
    rows[Row.BREAK, lane] = min(schedule.corners[segment + 1], rows[Row.STOP, lane])
    # No error is estimated for the first steps, so they shrink with the tolerances.
    rows[Row.STEP, lane] = schedule.first_steps[segment] * min(rows[Row.LOOSENESS, lane], 1.0) ** 0.5
    for line in range(len(work.lines)):
        work.lines[line, 0, lane], work.lines[line, 1, lane] = (
            schedule.levels[segment, line],
            schedule.slopes[segment, line],
        )


@compiled
def _take_samples(program: Program, schedule: Schedule, starts: Starts, ends: Ends, work: Workspace) -> None:
    """Interpolate the probes at the sample times within each accepted step, and their sensitivities linearly."""
    rows, count = work.rows, starts.sample_times.shape[1]
    is_due = 1.0 - v.above(load(rows, Row.SAMPLE_TIME), load(rows, Row.NEXT_TIME))
    if not v.anywhere(is_due * load(rows, Row.IS_ACCEPTED)):
        return
    for lane, board in enumerate(work.boards):
        now = rows[Row.NEXT_TIME, lane]
        if not rows[Row.IS_ACCEPTED, lane] or rows[Row.SAMPLE_TIME, lane] > now:
            continue
        first = last = int(rows[Row.SAMPLE, lane])
        while last < count and starts.sample_times[board, last] <= now:
            # Lagrange's weights for the four earlier points follow from those of the predictor.
            back = now - starts.sample_times[board, last]
            a, b = back * rows[Row.RATES + 0, lane], back * rows[Row.RATES + 1, lane]
            c, d = back * rows[Row.RATES + 2, lane], back * rows[Row.RATES + 3, lane]
            near, far = (1 - a) * (1 - b), (1 - c) * (1 - d)
            weights = (a * (1 - b) * far, b * (1 - a) * far, c * (1 - d) * near, d * (1 - c) * near)
            for column, row in enumerate(schedule.probes):
                value = latest = work.registers[program.unknowns[row], lane]
                for point in range(POINTS):
                    weight = weights[point] * rows[Row.PREDICTOR_WEIGHTS + point, lane]
                    value += weight * (work.past_unknowns[row, point, lane] - latest)
                ends.samples[board, last, column] = value
            last += 1
        rate = rows[Row.RATES, lane]
        for index in range(len(work.probe_changes)):
            for column in range(len(schedule.probes)):
                latest = work.probe_changes[index, column, 0, lane]
                slope = (work.probe_changes[index, column, 1, lane] - latest) * rate if rows[Row.TIME, lane] else 0.0
                for sample in range(first, last):
                    change = latest + slope * (now - starts.sample_times[board, sample])
                    ends.sample_changes[board, index, sample, column] = change
        rows[Row.SAMPLE, lane] = last
        rows[Row.SAMPLE_TIME, lane] = starts.sample_times[board, last] if last < count else np.inf


@compiled
def _pass_breaks(program: Program, schedule: Schedule, ends: Ends, work: Workspace) -> int:
    """Take lanes round their corners, store the results of those that end, and return how many are now free."""
    rows, freed = work.rows, 0
    for lane, board in enumerate(work.boards):
        time = rows[Row.TIME, lane]
        if not rows[Row.IS_BUSY, lane]:
            continue
        if time >= rows[Row.STOP, lane]:
            ends.endings[board] = Ending.FINISHED
        elif time >= rows[Row.BREAK, lane]:
            _enter_segment(schedule, work, lane, int(rows[Row.SEGMENT, lane]) + 1)
            continue
        elif rows[Row.PASSES, lane] >= rows[Row.MOST_PASSES, lane]:
            ends.endings[board] = Ending.OUT_OF_PASSES
        elif not rows[Row.STEP, lane] > 1e-15 * time + _STUCK * schedule.shortest_step:
            ends.endings[board] = Ending.STUCK
        else:
            continue
        ends.passes[board], ends.times[board], ends.steps[board] = rows[Row.PASSES, lane], time, rows[Row.STEP, lane]
        for row in range(len(program.unknowns)):
            ends.unknowns[board, row] = work.past_unknowns[row, 0, lane]
            for side in range(2):
                ends.extremes[board, side, row] = work.ranges[row, side, lane]
        coefficient = work.registers[program.step_inputs[2], lane]
        for row, register in enumerate(program.histories):
            charge = ends.charges[board, row] = work.past_charges[row, 0, lane]
            ends.flows[board, row] = coefficient * charge + work.registers[register, lane]
        rows[Row.IS_BUSY, lane], freed = 0.0, freed + 1
    return freed
