"""The data that the compiled kernel is given, works on and gives back."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear.lanes import WIDTH

ORDER = 3
"""The highest order of the integration formula. One earlier point more than this is kept, to estimate the error."""
POINTS = ORDER + 1


class Ending(IntEnum):
    """How a board's run ended."""

    FINISHED = 0
    OUT_OF_PASSES = 1
    STUCK = 2


class Schedule(NamedTuple):
    """What all boards of a run share. The sources' corners cut time into segments."""

    corners: NDArray[np.float64]
    """The time at which each segment begins, and then infinity."""
    levels: NDArray[np.float64]
    slopes: NDArray[np.float64]
    """Segments × waveforms that are made of straight lines: each one's level at the segment's start, and its slope."""
    first_steps: NDArray[np.float64]
    time_origin: float
    time_rate: float
    """The time in the sources' formulas is this rate times the run's own time, plus the origin. Rate 0 holds them."""
    shortest_step: float
    """A step of this length that still has too large an error has met a jump, and is accepted."""
    small_step: float
    """A long run of steps that are shorter than this is taken for ringing, which the lane then damps."""
    longest_step: float
    order: int
    """The highest order of the formula. At 0 the run is a pseudo-transient one, which finds the operating point."""
    pseudo_capacitance: float
    """What a pseudo-transient run adds from every node to ground."""
    holding: float
    """The conductance that ties nodes to the voltages of `.ic` cards."""
    relative_tolerance: float
    least_tolerances: NDArray[np.float64]
    most_tolerances: NDArray[np.float64]
    """The least is added to each unknown's tolerance, and the most limits it. An infinite least leaves it unchecked."""
    probes: NDArray[np.intp]


class Starts(NamedTuple):
    """What each board's run is given. Each array has a row for each board."""

    parameters: NDArray[np.float64]
    unknowns: NDArray[np.float64]
    charges: NDArray[np.float64]
    spans: NDArray[np.float64]
    """The range that each unknown is already known to cover."""
    stops: NDArray[np.float64]
    looseness: NDArray[np.float64]
    """A factor on all tolerances."""
    step_limits: NDArray[np.float64]
    """A longest step, and for how long after each corner it holds."""
    most_passes: NDArray[np.float64]
    sample_times: NDArray[np.float64]
    """These must rise."""
    injected: NDArray[np.intp]
    """For each sensitivity, the storage that starts with a unit more. It is −1 for none, as it is for the first."""


class Ends(NamedTuple):
    """What each board's run gives. The first sensitivity is the correction that would undo the formula's error."""

    endings: NDArray[np.int64]
    passes: NDArray[np.float64]
    """How many pairs of Newton iterations the run took."""
    times: NDArray[np.float64]
    steps: NDArray[np.float64]
    """The time that was reached, and the step that would have come next."""
    unknowns: NDArray[np.float64]
    charges: NDArray[np.float64]
    flows: NDArray[np.float64]
    """The rate at which each storage changes."""
    extremes: NDArray[np.float64]
    """2 × unknowns, for the lowest and the highest value."""
    samples: NDArray[np.float64]
    """Samples × probes."""
    unknown_changes: NDArray[np.float64]
    charge_changes: NDArray[np.float64]
    """Sensitivities × unknowns and sensitivities × storages, at the end."""
    sample_changes: NDArray[np.float32]
    """Sensitivities × samples × probes."""

    def take(self, rows: NDArray) -> "Ends":
        """Return the results of these boards only."""
        return Ends._make(each[rows] for each in self)


class Row(IntEnum):
    """The rows of `Workspace.rows`, which hold each lane's own progress. A row that begins with `IS` holds 0 or 1."""

    IS_BUSY = 0
    IS_ACCEPTED = 1
    IS_JUMP = 2
    TIME = 3
    STEP = 4
    NEXT_TIME = 5
    POINTS = 6
    """The number of points since the last corner. Below 1, the latest point serves only to start from."""
    TRIES = 7
    """The passes spent on the present step."""
    PASSES = 8
    MOST_PASSES = 9
    STOP = 10
    CORNER = 11
    """The time at which the present segment began."""
    BREAK = 12
    """The next corner, or the stop if that is sooner."""
    SAMPLE_TIME = 13
    LOOSENESS = 14
    LONGEST_STEP = 15
    STEP_LIMIT = 16
    LIMIT_TIME = 17
    ERROR_RATE = 18
    """The inverse of the time back to the point that only the predictor uses, or 0 if there is no such point."""
    SEGMENT = 19
    SAMPLE = 20
    SMALL_STEPS = 21
    """How many steps in a row have been small ones."""
    KINK_TIME = 22
    """The end of the latest step whose error was too large, before which the waveform may have a kink."""
    GAPS = 23
    """From here on, each name has a row for each earlier point. A gap is the time back to it from `TIME`."""
    RATES = GAPS + 4
    """The inverse of the time back to each point from `NEXT_TIME`, or 0 if the point is not used."""
    PREDICTOR_WEIGHTS = RATES + 4
    HISTORY_WEIGHTS = PREDICTOR_WEIGHTS + 4
    COUNT = HISTORY_WEIGHTS + 4


class Workspace(NamedTuple):
    """The kernel's memory. The last axis of each array is the lane, and earlier points come latest first."""

    boards: NDArray[np.int64]
    registers: NDArray[np.float64]
    rows: NDArray[np.float64]
    lines: NDArray[np.float64]
    """Waveforms × 2, for the level and the slope in the lane's segment."""
    past_unknowns: NDArray[np.float64]
    newton: NDArray[np.float64]
    """Unknowns × 2, for the predicted value and the pass's first update."""
    ranges: NDArray[np.float64]
    """Unknowns × 3, for the lowest value, the highest, and the span that was known before."""
    past_charges: NDArray[np.float64]
    past_charge_changes: NDArray[np.float64]
    probe_changes: NDArray[np.float64]
    """Sensitivities × probes × 2, at the last two points."""


def aligned_lanes(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Return zeros with a further axis of lanes, placed so that no vector straddles two of the cache's lines."""
    count = math.prod(shape) * WIDTH
    memory = np.zeros(count + 8)
    start = -memory.__array_interface__["data"][0] // 8 % 8
    return memory[start : start + count].reshape(*shape, WIDTH)
