"""The steady state of a free-running circuit, by plain simulation until its cycles repeat.

Each run starts at switch-on, and is several times as long as the one before. Only its second half is looked at. The
circuit is steady if no node moves there, or if the first and the last cycle there have the same length and shape. The
last cycle, repeated for ever, is then the waveform. The work is bounded, so a circuit that takes thousands of cycles to
settle, as a crystal oscillator does, is reported as unsettled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.waveforms import Waveform
from analogdx.errors import SimulationError
from analogdx.measurement.edge_trigger import LEAST_SWING, cycle_starts, midway_crossings, noise_or_share
from analogdx.measurement.measurements import FreeRunning
from analogdx.simulation.engines.ngspice.solver_output import SolverOutput, run_at_most, transient_text
from analogdx.simulation.runs import Outcome, Setup

# The length of each run, in windows. The longest are affordable only for a circuit that creeps towards rest.
_LENGTHS = (4, 16, 64, 256, 2048, 16384, 131072)
# From this length on, a capacitor that still drifts is judged only by its effect on the probes.
_PATIENCE = 64
# A run is cut short at this many times the points that its step calls for, or at this many points times parts.
_CROWDED, _MOST_WORK = 8, 5e6
# At a coarser level, the solver's own error differs too much from one cycle to the next.
_COARSEST_LEVEL = 2
# Cycles repeat if their lengths agree within this share, which halves with each level down to the second number.
_SAME_LENGTH, _CLOSEST_LENGTH = 4e-3, 5e-5
# They must also agree within this share of the noise, at all phases but the share that edges may take up.
_REPEATS, _EDGES = 0.1, 0.2
_PHASES = 400
# The lengths of cycles may scatter by up to this share, as a second difference, and still be put down to the solver.
_MOST_SCATTER = 0.05
# A period may hold this many crossings that the trigger cannot tell apart.
_MOST_ALIKE = 4
# In volts: the disturbance of each capacitor, and the motion of a node that is at rest.
_DISTURBANCE, _STILL = 1e-4, 1e-5
# A cycle of fewer solver points than this is the ringing of the trapezoidal rule.
_FEWEST_POINTS = 6


@dataclass(frozen=True)
class CyclicOutput(SolverOutput):
    """A transient of which one stretch, from `time_zero` on, stands for all time."""

    period: float = 0.0
    """The length of that stretch, in seconds. At 0 the transient is read as it is."""

    def at(self, points: NDArray) -> NDArray:
        """Return probes × points, interpolated linearly at these times of the endlessly repeated stretch."""
        return super().at(self.time_zero + (points - self.time_zero) % self.period if self.period else points)


@dataclass(frozen=True)
class _Cycles:
    """Two periods of a run that are alike, each as its start and its end."""

    early: NDArray[np.float64]
    late: NDArray[np.float64]
    slack: float
    """The share by which the solver's own error may make them differ."""


class _Tail:
    """The second half of a run after switch-on."""

    def __init__(self, setup: Setup, deck: Deck, output: SolverOutput, switch_on_time: float) -> None:
        self.deck, self.output = deck, output
        self.rows = slice(
            min(output.points.searchsorted((switch_on_time + output.points[-1]) / 2), -2 % len(output.points)), None
        )
        self.time, probes = output.points[self.rows], output.probes[:, self.rows]
        self.noise = np.append(noise_or_share(setup.noise[0], np.abs(probes[0]).max()), setup.noise[1:])
        self.swings = np.ptp(probes, axis=1)
        self.moves = self.swings > LEAST_SWING * self.noise
        crossings = midway_crossings(self.time, probes[0], self.noise[0])
        self.gaps = dict(zip(crossings, np.diff(crossings, prepend=self.time[0]), strict=True))
        self.starts = cycle_starts(crossings, self.time[0])

    @property
    def is_at_rest(self) -> bool:
        """Whether neither a probe nor any node moves."""
        return not self.moves.any() and all(np.ptp(each[self.rows]) < _STILL for each in self.output.voltages.values())

    @property
    def cycle_length(self) -> float | None:
        """The usual time between two triggers, however small the oscillation still is, or None if there is none."""
        count = len(self.starts)
        is_real = 2 <= count <= len(self.time) / _FEWEST_POINTS and self.swings[0] > _STILL * _REPEATS
        return float(np.median(np.diff(self.starts))) if is_real else None

    @cached_property
    def cycles(self) -> _Cycles | None:
        """The first and the last whole period, if those two are alike on the probes."""
        if not self.moves[0]:
            return None
        lengths = np.diff(self.starts)
        tries = [(count, 0.0) for count in range(1, _MOST_ALIKE + 1) if len(lengths) >= 2 * count]
        # ngspice places a comparator's switching only to within a step, so cycles scatter without any trend.
        if len(lengths) > 2 and (scatter := np.abs(np.diff(lengths, 2)).max() / lengths.mean()) < _MOST_SCATTER:
            tries.append((1, scatter))
        return next(filter(None, (self._alike(*each) for each in tries)), None)

    def _alike(self, count: int, scatter: float) -> _Cycles | None:
        """Return the first and the last period of `count` triggers, unless they differ by more than is allowed."""
        end = len(self.starts) - count
        last = max(range(max(end - count, count), end), key=lambda each: self.gaps[self.starts[each]])
        early, late = (self.starts[[each, each + count]] for each in (last % count, last))
        slack = max(_SAME_LENGTH / 2**self.output.level, _CLOSEST_LENGTH, scatter)
        change = np.abs(self.output.at(_phases(early)) - self.output.at(_phases(late)))
        is_same_shape = (np.quantile(change, 1 - _EDGES, axis=1) < _REPEATS * self.noise + scatter * self.swings).all()
        return _Cycles(early, late, slack) if is_same_shape and abs(np.ptp(early) / np.ptp(late) - 1) < slack else None

    def drifts(self, cycles: _Cycles) -> bool:
        """Return whether a capacitor's voltage differs between two cycles, which may show on the probes only later."""
        points = self.output.points
        voltages = self.output.voltages | {GROUND: np.zeros_like(points)}
        for part in _capacitors(self.deck):
            plus, minus = (voltages[node] for node in part.storage_nodes)
            before, after = (np.interp(_phases(each), points, plus - minus) for each in (cycles.early, cycles.late))
            if abs(np.median(after - before)) > _STILL + 4 * cycles.slack * np.ptp(after):
                return True
        return False


def _phases(cycle: NDArray) -> NDArray[np.float64]:
    """Return evenly spread times between a cycle's start and its end."""
    return np.linspace(cycle[0], cycle[1], _PHASES, endpoint=False)


def _capacitors(deck: Deck) -> list[Element]:
    return [part for part in deck.elements.values() if part.kind == "c" and part.value]


def disturbed(deck: Deck, window: FreeRunning) -> Deck:
    """Return the deck with a tiny pulse of charge into each capacitor, once the sources have their final levels.

    Without noise, a simulated circuit can stay at an unstable operating point for ever. The pulses differ in size, so
    that they also upset a symmetric circuit.
    """

    def pulses() -> Iterator[Element]:
        for index, part in enumerate(_capacitors(deck)):
            height = _DISTURBANCE * (1.5 + np.cos(index) / 2) * (part.value or 0.0) / window.step
            times = window.switch_on_time + window.step * np.arange(1, 4)
            corners = Waveform("pwl", (0.0, 0.0, times[0], 0.0, times[1], height, times[2], 0.0))
            key = f"i.analogdx.disturbance{index}"
            yield Element(key, key, part.nodes, str(corners))

    return deck.with_elements(*pulses())


def run_freely(setup: Setup, deck: Deck, window: FreeRunning, jitter: float) -> CyclicOutput:
    """Return the steady state of one run's deck, for a trigger up to `jitter` seconds late. Call it in a worker.

    The output's outcome says if the circuit never repeats or did not settle. One that runs away raises an
    `UnstableError`.
    """
    deck, setup = disturbed(deck, window), setup.with_solver(level=max(setup.solver.level, _COARSEST_LEVEL))
    affordable = round(_MOST_WORK / len(deck.elements))
    fewest = _LENGTHS[0] * window.samples
    cycle, swing, was_cut_short = None, 0.0, False
    for length in _LENGTHS:
        stop = window.switch_on_time + length * window.stop
        # Where nothing fast has been seen, the longest step grows with the run, and the truncation error limits it.
        step = max(window.step, (cycle or (0.0 if was_cut_short else stop)) / fewest)
        stepped = replace(setup, measurement=replace(window, stop=window.start + step * window.samples))
        most = min(round(_CROWDED * stop / window.step * 2 ** (setup.solver.level / 3)), affordable)
        output = run_at_most(stepped, deck, stop, most)
        was_cut_short = output.points[-1] < stop * (1 - 1e-9)
        tail = _Tail(setup, deck, output, window.switch_on_time)
        is_last = len(output.points) > affordable / 2 or length == _LENGTHS[-1]
        if was_cut_short and is_last and not tail.cycle_length:
            raise SimulationError("its time step became too small to go on")
        is_steady = tail.is_at_rest and not was_cut_short
        if tail.cycles:
            is_steady = is_last or length >= _PATIENCE or not tail.drifts(tail.cycles)
        # An oscillation that has kept its size over four times as long, and still does not repeat, never will.
        has_cycles = len(tail.starts) > 2 * _MOST_ALIKE if tail.moves[0] else tail.moves.any()
        is_irregular = has_cycles and length >= _PATIENCE and abs(tail.swings.max() - swing) < 0.01 * swing
        if is_steady or is_irregular or is_last:
            break
        cycle, swing = tail.cycle_length, tail.swings.max()

    end = window.end(jitter)
    if tail.cycles:
        zero, period, outcome = tail.cycles.late[0], float(np.ptp(tail.cycles.late)), Outcome.FINE
    elif not tail.moves.any():
        zero, period, outcome = tail.time[-1], 0.0, Outcome.FINE
    else:
        outcome = Outcome.OSCILLATES if is_irregular else Outcome.UNSETTLED
        zero, period = _irregular_stretch(tail, end)
    text = transient_text(stepped, deck, zero + end)
    return CyclicOutput(text, output.points, output.probes, output.vectors, output.level, float(zero), outcome, period)


def period_of(setup: Setup) -> float:
    """Return the period at which the setup's own deck runs freely, or 0 if it has none. Call it in a worker."""
    assert isinstance(setup.measurement, FreeRunning)
    output = run_freely(setup, setup.deck, setup.measurement, 0.0)
    return output.period if output.outcome == Outcome.FINE else 0.0


def _irregular_stretch(tail: _Tail, end: float) -> tuple[float, float]:
    """Return a time zero for a run that does not repeat, and a stretch to repeat if it is too short for `end`."""
    if len(fitting := tail.starts[tail.starts + end <= tail.time[-1]]):
        return fitting[-1], 0.0
    if len(tail.starts) > 1:
        return tail.starts[0], np.ptp(tail.starts)
    return max(tail.time[-1] - end, tail.time[0]), 0.0
