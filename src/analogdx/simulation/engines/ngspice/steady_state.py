"""The periodic steady state, by the shooting method.

A coupling capacitor may take a million periods to charge. So Newton's method looks for the capacitors' voltages and the
inductors' currents x that one period of the stimulus, P, leaves as it found them, and the run starts from those:

    x ← x + (I − M)⁻¹ (P(x) − x)

M = ∂P/∂x is the monodromy matrix, which is found by finite differences. Only the slow parts, whose state outlasts a
period, are unknowns. Each evaluation of P is one call of ngspice, restarted from initial conditions.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.devices import model_body
from analogdx.errors import SimulationError
from analogdx.simulation.engines.ngspice.solver_output import SolverOutput, run_transient
from analogdx.simulation.engines.ngspice.substrates import substrates_of
from analogdx.simulation.runs import SLOWEST_DECAY, Outcome, Setup, UnstableError

# Each round runs this many periods as they come, and then shoots from where they end.
_ROUNDS = (1, 8, 64, 512)
# A restart loses what a line or a code model remembers, so the later rounds give that more periods to come back.
_LONGEST_LEAD_IN = 64
_NEWTON_STEPS, _HALVINGS = 20, 5
# A finite difference moves a part by this share of its peak, or of the smallest scale, in volts or amperes.
_NUDGE = 2e-3
_SMALLEST_SCALE = {"c": 0.5, "l": 1e-5}
# A part that keeps less than this share of a nudge after a period is not slow.
_FORGETS = 1e-3
_FINER, _FINEST = 3, 12
# In units of noise: the effect of a Newton step too small to take, and a change between periods too small to matter.
_CLOSE_ENOUGH, _REPEATS = 0.03, 0.1
# Volts: more than any silicon junction has across it, and what one that carries a large current has.
_PAST_A_JUNCTION, _CONDUCTING = 1.0, 0.8


@dataclass(frozen=True)
class State:
    """The state of a circuit at one moment, from which ngspice can restart."""

    nodes: dict[str, float]
    """The voltage of each node."""
    stored: dict[str, float]
    """The voltage of each capacitor and the current of each inductor."""

    def moved(self, keys: tuple[str, ...], values: NDArray) -> Self:
        """Return the state with new values for these capacitors and inductors."""
        return replace(self, stored=self.stored | dict(zip(keys, values.tolist(), strict=True)))

    def of(self, keys: tuple[str, ...]) -> NDArray[np.float64]:
        """Return the values of these capacitors and inductors."""
        return np.array([self.stored[key] for key in keys])


@dataclass(frozen=True)
class _Cycle:
    """The result of simulating some whole periods."""

    end: State
    swings: dict[str, float]
    """The largest size that each capacitor's voltage or inductor's current reached."""
    samples: NDArray[np.float64]
    """The probes over the first period, in units of noise."""


def _lasting_effects(monodromy: NDArray) -> NDArray:
    """Return (I − M)⁻¹ = I + M + M² + …, which is where each part comes to rest if one is nudged in every period."""
    return np.linalg.pinv((1 + SLOWEST_DECAY) * np.eye(len(monodromy)) - monodromy, rcond=0)


def _restarted_transistors(deck: Deck, voltages: Mapping[str, float]) -> Iterator[Element]:
    """Yield each bipolar transistor with the junction voltages that a restart may begin from.

    ngspice starts the junctions at the voltages of the pins. Where amperes flow through the resistances in between,
    those are several volts, at which the stored charge is astronomical and the first step fails.
    """
    for part in (each for each in deck.elements.values() if each.kind == "q"):
        sign = 1 if model_body(deck, part).startswith("npn") else -1
        collector, base, emitter = (sign * voltages.get(node, 0.0) for node in part.nodes[:3])
        rest = re.sub(r" ic ?= ?[^ ,]+(?: ?, ?[^ ,]+)?", "", part.rest)
        if base - min(emitter, collector) > _PAST_A_JUNCTION:
            to_emitter, to_collector = min(base - emitter, _CONDUCTING), min(base - collector, _CONDUCTING)
            rest += f" ic={sign * to_emitter!r},{sign * (to_emitter - to_collector)!r}"
        yield replace(part, rest=rest)


class _Circuit:
    """One run's deck, which can be simulated for some periods from any state."""

    def __init__(self, setup: Setup, deck: Deck) -> None:
        self.setup, self.deck = setup, deck
        self.window = setup.measurement.as_transient()
        assert self.window.settle_period
        self.period = self.window.settle_period
        self.storage = [part for part in deck.elements.values() if part.kind in "cl" and part.value]
        self.keys = tuple(part.key for part in self.storage)
        self.substrates = list(substrates_of(deck))
        count = min(max(round(self.period / self.window.step), 50), 2000)
        self.phases = (np.arange(count) + 0.5) * self.period / count

    def finer(self, levels: int) -> "_Circuit":
        """Return the same circuit with a solver that is so many levels finer."""
        return _Circuit(self.setup.with_solver(level=self.setup.solver.level + levels), self.deck)

    def run(self, state: State | None, stop: float, save_all: bool = False) -> SolverOutput:
        """Simulate until `stop`, from the state, or from switch-on if there is none."""
        if state is None:
            return run_transient(self.setup, self.deck, stop, save_all=save_all)
        parts = (part.with_initial_condition(state.stored[part.key]) for part in self.storage)
        voltages = (f".ic v({node})={value!r}" for node, value in state.nodes.items())
        carriers = (each.carrier(state.nodes) for each in self.substrates)
        transistors = _restarted_transistors(self.deck, state.nodes)
        deck = self.deck.without_cards(".ic").with_elements(*parts, *carriers, *transistors).with_cards(*voltages)
        return run_transient(self.setup, deck, stop, restart=True, save_all=save_all)

    def advance(self, state: State | None, periods: int = 1) -> _Cycle:
        """Simulate so many whole periods, from the state, or from switch-on if there is none."""
        output = self.run(state, periods * self.period, save_all=True)
        voltages = output.voltages
        nodes = {name: float(each[-1]) for name, each in voltages.items()}
        voltages[GROUND] = np.zeros_like(output.points)

        def held(part: Element) -> NDArray:
            if part.kind == "l":
                return output.vectors[f"{part.key}#branch"]
            plus, minus = part.storage_nodes
            return voltages[plus] - voltages[minus]

        stored = {part.key: held(part) for part in self.storage}
        end = State(nodes, {key: float(each[-1]) for key, each in stored.items()})
        swings = {key: float(np.abs(each).max()) for key, each in stored.items()}
        return _Cycle(end, swings, output.at(self.phases) / self.setup.noise_column)

    def linearise(self, state: State, cycle: _Cycle, keys: tuple[str, ...]) -> tuple[NDArray, NDArray]:
        """Return the columns of the monodromy matrix for the parts `keys`, and how far a unit of each moves the probes.

        `cycle` is the period that follows from `state` without any nudge.
        """
        columns, effects = [], []
        for key in keys:
            nudge = _NUDGE * max(cycle.swings[key], _SMALLEST_SCALE[key[0]])
            nudged = self.advance(state.moved((key,), state.of((key,)) + nudge))
            columns.append((nudged.end.of(self.keys) - cycle.end.of(self.keys)) / nudge)
            effects.append(np.abs(nudged.samples - cycle.samples).max() / nudge)
        return np.array(columns).T, np.array(effects)

    def shoot(self, start: State, keys: tuple[str, ...]) -> State | None:
        """Return the state that a period leaves as it is, found by damped Newton steps on the parts `keys`.

        It is None if there is no stable cycle nearby, since a real board would not follow an unstable one.
        """
        state, cycle, inverse = start, self.advance(start), None
        for _ in range(_NEWTON_STEPS):
            if is_fresh := inverse is None:
                response, effects = self.linearise(state, cycle, keys)
                monodromy = response[list(map(self.keys.index, keys))]
                if np.abs(np.linalg.eigvals(monodromy)).max() > 1.001:
                    return None
                inverse = _lasting_effects(monodromy)
            step = inverse @ (cycle.end.of(keys) - state.of(keys))
            size = effects @ np.abs(step)
            # The fast parts follow. Left behind, they would spill charge into the slow ones in every trial.
            now = state.of(self.keys)
            change = cycle.end.of(self.keys) + response @ step - now
            if size < _CLOSE_ENOUGH:
                return cycle.end.moved(self.keys, now + change)
            for halving in range(_HALVINGS if is_fresh else 1):
                trial = cycle.end.moved(self.keys, now + change / 2**halving)
                tried = self.advance(trial)
                left = effects @ np.abs(inverse @ (tried.end.of(keys) - trial.of(keys)))
                if left < size:
                    state, cycle = trial, tried
                    break
            else:
                if is_fresh:  # the solver's own scatter, or else a dead end
                    return state if size < 10 * _CLOSE_ENOUGH else None
            inverse = inverse if left < 0.3 * size else None
        return None

    def measure(self, state: State | None, jitter: float, lead_in: int) -> tuple[SolverOutput, float]:
        """Simulate the window after `lead_in` periods. Return it, and how its second period differs from its first.

        The difference is RMS, in units of noise, on the probe where it is largest.
        """
        zero = self.period * max(np.ceil(jitter / self.period), lead_in if state else 2)
        output = self.run(state, zero + max(self.window.stop + jitter, 2 * self.period))
        change = (output.at(zero + self.period + self.phases) - output.at(zero + self.phases)) / self.setup.noise_column
        return replace(output, time_zero=float(zero)), float(np.sqrt(np.mean(change**2, axis=1)).max())


@dataclass(frozen=True)
class _Attempt:
    """One try at simulating the window in the steady state."""

    output: SolverOutput
    change: float
    """The RMS change from one period to the next, in units of noise."""
    has_converged: bool
    """Whether the shooting converged, or there was no slow part to shoot for."""

    @property
    def is_settled(self) -> bool:
        return self.has_converged and self.change < _REPEATS


def settle(setup: Setup, deck: Deck, jitter: float) -> SolverOutput:
    """Return the window of a circuit that has long been running, for a trigger up to `jitter` seconds early or late.

    The output's outcome says if the circuit oscillates or did not settle. One that runs away raises an `UnstableError`.
    """
    circuit = _Circuit(setup, deck)
    # The pilots may have had other probes or subcircuits.
    keys = tuple(key for key in setup.solver.slow_parts if key in circuit.keys)

    def attempt(circuit: _Circuit, state: State | None) -> _Attempt:
        shot = _try_to_shoot(circuit, state, keys) if state else None
        return _Attempt(
            *circuit.measure(shot or state, jitter, min(periods, _LONGEST_LEAD_IN)),
            has_converged=bool(shot) or not keys,
        )

    state = None
    last_change, growth = _REPEATS, 0.0
    for periods in _ROUNDS if keys else (0, *_ROUNDS[1:]):
        state = circuit.advance(state, periods).end if periods else None
        best = attempt(circuit, state)
        # The solver's own error differs from period to period too, but it yields to a finer step.
        while not best.is_settled and periods <= _ROUNDS[1] and circuit.setup.solver.level + _FINER <= _FINEST:
            finer = circuit.finer(_FINER)
            second = attempt(finer, state)
            converges_now = second.has_converged and not best.has_converged
            repeats_better = best.change > _REPEATS and second.change < best.change / 2
            if not (converges_now or repeats_better):
                break
            circuit, best = finer, second
        if best.is_settled:
            return best.output
        growth = best.change / last_change
        last_change = max(best.change, _REPEATS)
        if periods > _ROUNDS[1] and best.change > 10 * _REPEATS and 0.5 < growth < 2:
            return replace(best.output, outcome=Outcome.OSCILLATES)
    if growth > 2 and best.change > 1e3 * _REPEATS:
        raise UnstableError
    return replace(best.output, outcome=Outcome.UNSETTLED)


def _try_to_shoot(circuit: _Circuit, state: State, keys: tuple[str, ...]) -> State | None:
    try:
        return circuit.shoot(state, keys) if keys else None
    except SimulationError:
        # The trial state is to blame, not the circuit: a nudge to one of two parallel capacitors can stall a fine step.
        return _try_to_shoot(circuit.finer(-_FINER), state, keys) if circuit.setup.solver.level >= _FINER else None


def find_slow_parts(setup: Setup, deck: Deck) -> tuple[str, ...]:
    """Return the keys of the capacitors and inductors that the shooting must solve for.

    They are those of the setup's solver, and any other whose state outlasts a period, at switch-on or once settled.
    """
    circuit, slow = _Circuit(setup, deck), set(setup.solver.slow_parts)
    keys = circuit.keys
    state: State | None = circuit.advance(None).end
    for _ in range(2):
        if not (state and keys):
            break
        monodromy, _ = circuit.linearise(state, circuit.advance(state), keys)
        # Each term is a way out and back, so the units of volts and amperes cancel. The way back may take any number
        # of periods: a small capacitor counts if it spills into a large one that it then follows.
        returns = np.abs(monodromy * _lasting_effects(monodromy).T).sum(axis=1)
        slow |= {key for key, kept in zip(keys, returns, strict=True) if kept > _FORGETS}
        state = _try_to_shoot(circuit, state, tuple(sorted(slow))) if 0 < len(slow) < len(keys) else None
    return tuple(sorted(slow))


def continued_from(state: State, setup: Setup, deck: Deck, jitter: float, lead_in: int = 1) -> SolverOutput:
    """Return the window of a settled measurement, `lead_in` periods after the circuit was in this state."""
    circuit = _Circuit(setup, deck)
    zero = circuit.period * (np.floor(jitter / circuit.period) + lead_in)
    return replace(circuit.run(state, zero + circuit.window.stop + jitter), time_zero=float(zero))


def restart_error(state: State, setup: Setup, deck: Deck) -> float:
    """Return how far a restart near this state moves the probes of a period later on, as a share of the noise.

    ngspice runs on from the state twice: once without a break, and once with a restart after the first period.
    """
    circuit = _Circuit(setup, deck)
    unbroken = circuit.run(state, 3 * circuit.period).at(2 * circuit.period + circuit.phases)
    restarted = circuit.run(circuit.advance(state).end, 2 * circuit.period).at(circuit.period + circuit.phases)
    return float((np.abs(unbroken - restarted) / setup.noise_column).max())
