"""A class's circuit in the form that the kernel runs, and its operating points and transients for many boards."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.parameters import FaultResistor, Parameter
from analogdx.circuit.waveforms import Waveform
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear import kernel
from analogdx.simulation.engines.nonlinear.elements import CircuitEquations
from analogdx.simulation.engines.nonlinear.kernel import Boards, Schedule
from analogdx.simulation.engines.nonlinear.program import assemble
from analogdx.simulation.runs import Setup
from analogdx.simulation.wiring import probe_node

# At level 0 these are a step's tolerances: as a share of an unknown's range, as one of the noise, and at the least.
_RELATIVE_TOLERANCE, _SHARE_OF_NOISE, _LEAST_VOLTS, _LEAST_AMPERES = 2e-4, 0.04, 2e-6, 1e-9
_STEPS_A_CYCLE = 25
_MOST_PASSES, _MOST_PASSES_A_CORNER = 20_000, 1000


class Integrator:
    """The program of one class's deck. It raises an `UnsupportedError` if the engine cannot run that deck."""

    def __init__(self, setup: Setup, parameters: Sequence[Parameter]) -> None:
        self.deck, self.parameters = setup.deck, parameters
        self.equations = CircuitEquations(setup.deck, parameters)
        self.probes = np.array([self.equations.index(probe_node(index)) for index in range(len(setup.probes))])
        self.program, self.layout = assemble(self.equations)
        self.work = 0
        """How many instructions have been carried out so far, counting each board on its own."""

    @cached_property
    def typical_values(self) -> NDArray[np.float64]:
        """One row of parameters, for the board that the deck itself describes."""
        parts = self.deck.elements
        return np.array(
            [
                [
                    parts[each.key].value if isinstance(each, FaultResistor) and each.key in parts else each.nominal
                    for each in self.parameters
                ]
            ],
            float,
        )

    def operating_points(self, values: NDArray) -> Boards:
        """Return the boards with these values at rest, with the sources at their first levels."""
        start = np.zeros((len(values), len(self.program.unknowns)))
        schedule = self._schedule(np.zeros(0), 1.0, np.full(len(self.probes), np.inf), level=4)
        found = self.run(schedule, values, start, start[:, self.layout.charged_rows], np.stack([start, start], axis=1))
        found.extremes[:] = found.unknowns[:, None]
        return found

    def schedule(self, setup: Setup, stop: float) -> Schedule:
        """Return the schedule of a transient from time 0 to `stop`, at the setup's solver level."""
        bends = [time for _, waveform in self.equations.lines for time in _corners(waveform, stop)[0]]
        times = np.unique([*bends, *(sine.padded[3] for sine in self.equations.sines)])
        # Corners that only rounding keeps apart are one.
        times = times[
            (times > 1e-13 * stop) & (times < (1 - 1e-13) * stop) & (np.diff(times, prepend=0) > 1e-13 * stop)
        ]
        step = setup.measurement.as_transient().step
        return self._schedule(np.array([0.0, *times, stop]), step, np.array(setup.noise), setup.solver.level)

    def run(
        self,
        schedule: Schedule,
        values: NDArray,
        unknowns: NDArray,
        charges: NDArray,
        extremes: NDArray,
        sample_times: NDArray | None = None,
    ) -> Boards:
        """Return the boards at the end of the schedule. They start from these states, which are left unchanged."""
        count, injections, program = len(values), len(schedule.injections), self.program
        sample_times = np.zeros((count, 0)) if sample_times is None else sample_times
        given = [np.array(each, float, order="C") for each in (values, sample_times, unknowns, charges, extremes)]
        shapes = [(len(self.probes), sample_times.shape[1]), (len(program.exports),)]
        shapes += [(injections, size) for size in (len(program.unknowns), len(program.charges), len(self.probes))]
        boards = Boards._make([*given, *(np.zeros((count, *shape)) for shape in shapes), np.zeros(count, np.int64)])
        kernel.run(program, schedule, boards)
        passes = np.where(boards.passes < 0, schedule.most_passes, boards.passes).sum()
        self.work += int(passes) * (len(program.for_iteration) + injections * len(program.for_sensitivity))
        return boards

    def is_stable(self, boards: Boards, time_scale: float) -> NDArray[np.bool_]:
        """Return whether each board was solved, and no small disturbance of its last state would grow.

        The integration damps an oscillation that is much faster than its steps, so this cannot be seen in a waveform.
        A pole λ is an eigenvalue μ = 1 / (1 − λh) of a backward Euler step h, and it is stable if |μ − ½| ≤ ½.
        """
        is_stable = (boards.passes >= 0) & np.isfinite(boards.exports).all(axis=1)
        if self.layout.incidence.size and is_stable.any():
            poles = np.linalg.eigvals(self.retention(boards.exports[is_stable], time_scale))
            # The margin is for rounding, where a pole is much faster or much slower than the time scale.
            is_stable[is_stable] = (np.abs(poles - 0.5) < 0.5 + 1e-8 + 1e-6 * np.abs(poles)).all(axis=1)
        return is_stable

    def retention(self, exports: NDArray, step: float) -> NDArray[np.float64]:
        """Return boards × storages × storages: where a charge added to each storage is after one implicit step."""
        linear, incidence = self.layout.unpack(exports), self.layout.incidence
        return linear.gradients @ np.linalg.solve(linear.conductances * step + incidence @ linear.gradients, incidence)

    def _schedule(self, corners: NDArray, sample_step: float, noise: NDArray, level: int) -> Schedule:
        equations, scale = self.equations, 0.5**level
        least, most = np.full((2, len(equations.unknowns)), [[scale * _LEAST_VOLTS], [np.inf]])
        # The current of a voltage source may jump, and is not checked. That of an inductor is.
        for branch in equations.branches:
            least[branch] = scale * _LEAST_AMPERES if branch in self.layout.charged_rows else np.inf
        most[self.probes] = scale * _SHARE_OF_NOISE * noise
        least[self.probes] = np.minimum(least[self.probes], most[self.probes])
        times = corners if len(corners) else np.zeros(1)
        levels = [np.interp(times, *_corners(waveform, times[-1])) for _, waveform in equations.lines]
        cycles = [times[-1], *(1 / abs(sine.padded[2]) for sine in equations.sines if sine.padded[2])]
        return Schedule(
            corners=corners,
            levels=np.array(levels).reshape(-1, len(times)).T.copy(),
            sample_step=sample_step,
            longest_step=float(min(cycles) / _STEPS_A_CYCLE * scale**0.25),
            relative_tolerance=scale * _RELATIVE_TOLERANCE,
            least_tolerances=least.copy(),
            most_tolerances=most.copy(),
            probes=self.probes,
            injections=np.zeros((0, len(self.program.charges))),
            most_passes=_MOST_PASSES + _MOST_PASSES_A_CORNER * len(corners) if len(corners) else _MOST_PASSES // 10,
        )


def _corners(waveform: Waveform, stop: float) -> tuple[NDArray, NDArray]:
    if (corners := waveform.corners(stop)) is None:
        raise UnsupportedError(f"it does not know the waveform {waveform.shown[:60]}")
    return corners
