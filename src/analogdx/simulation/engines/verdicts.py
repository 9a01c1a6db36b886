"""Checking one board: whether an engine's response is ngspice's, and if not, whether the engine is to blame.

ngspice's own search for a steady state is slow, and less exact than its transients. So a settled board is compared
twice without it. The response from switch-on tests the devices' equations and the operating point. Then ngspice
continues from the engine's periodic state, which tests that state.
"""

import math
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import partial

import numpy as np

from analogdx.circuit.deck import Deck
from analogdx.errors import SimulationError
from analogdx.measurement.measurements import Dc
from analogdx.simulation.engines.base import Engine, Pilots
from analogdx.simulation.engines.ngspice.analyses import analysis_for, solve
from analogdx.simulation.engines.ngspice.comparison import Comparison, compare
from analogdx.simulation.engines.ngspice.solver_output import run_operating_point
from analogdx.simulation.engines.ngspice.steady_state import State, continued_from, restart_error
from analogdx.simulation.engines.states import first_and_last_states, run_here
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Outcome, Solver

# Two operating points are different ones if a node differs by this share of the largest voltage.
_DISTINCT = 0.02
# A difference fades if it falls below this share from one of these numbers of periods to the next.
_FADING, _LEAD_INS = 0.9, (1, 8, 64)
_RESTART_LEVEL = 6


class Verdict(Enum):
    """What the check found on a board, from the least to the most worth knowing. Data sets store the values."""

    NOT_COMPARED = "not compared"
    """One of the engines gave no response."""
    UNDECIDED = "undecided"
    """The responses differ, but ngspice's own error may be to blame."""
    AGREES = "agrees"
    OSCILLATES = "oscillates"
    """The responses differ, but the board oscillates, and nothing fixes the phase of that."""
    SEVERAL_STATES = "several stable states"
    """The engines found different states, and ngspice confirms that both are possible."""
    DIFFERS = "differs"
    """The engine's error is too large."""


def judge(engine: Engine, board: Pilots) -> tuple[Verdict, float]:
    """Return the verdict on a single pilot, and the difference as a share of the noise or NaN. Call it in a worker."""
    setup = board.setup
    if not setup.measurement.settle_period:
        return _judge_as_it_is(engine, board)
    from_switch_on = replace(setup, measurement=replace(setup.measurement.as_transient(), settle_period=None))
    start_up = _judge_as_it_is(engine, replace(board, setup=from_switch_on))
    if start_up[0] == Verdict.DIFFERS:
        return start_up
    settled = _judge_periodic_state(engine, board)
    if settled[0] == start_up[0] == Verdict.AGREES:
        return Verdict.AGREES, max(start_up[1], settled[1])
    return start_up if start_up[0] == Verdict.SEVERAL_STATES and settled[0] != Verdict.DIFFERS else settled


def _judge_periodic_state(engine: Engine, board: Pilots) -> tuple[Verdict, float]:
    """Judge a settled board by having ngspice continue from its state.

    A restart makes up the charge that transistors have stored, which can upset the circuit for many periods. So a
    difference counts only if it does not fade with time, and is more than a restart alone causes.
    """
    setup, jitter = board.setup, abs(float(board.draws.delays[0]))
    runs = run_here(engine, setup, board.draws)
    if runs.outcomes[0] == Outcome.OSCILLATES:
        return Verdict.OSCILLATES, math.nan
    if runs.outcomes[0] != Outcome.FINE or not (states := first_and_last_states(engine, setup, board.draws)):
        return Verdict.NOT_COMPARED, math.nan
    deck, differences = deck_of(setup, board.draws, 0), []
    with suppress(SimulationError):
        for lead_in in _LEAD_INS:
            continued = partial(continued_from, states[0], deck=deck, jitter=jitter, lead_in=lead_in)
            found = compare(board, 0, runs.waveforms[0], continued)
            differences.append(found.difference)
            if not found.differs:
                return _verdict(found)
            if len(differences) > 1 and differences[-1] > _FADING * differences[-2]:
                doubt = found.doubt + 2 * restart_error(states[0], setup.with_solver(level=_RESTART_LEVEL), deck)
                return _verdict(replace(found, doubt=doubt))
    return (Verdict.UNDECIDED, min(differences)) if differences else (Verdict.NOT_COMPARED, math.nan)


def _judge_as_it_is(engine: Engine, board: Pilots) -> tuple[Verdict, float]:
    """Judge a measurement that ngspice makes in one call."""
    setup, jitter = board.setup, abs(float(board.draws.delays[0]))
    runs, deck = run_here(engine, setup, board.draws), deck_of(setup, board.draws, 0)

    def compared(deck: Deck) -> Comparison:
        return compare(board, 0, runs.waveforms[0], lambda at: solve(at, deck, jitter))

    if runs.outcomes[0] == Outcome.OSCILLATES:
        return Verdict.OSCILLATES, math.nan
    try:
        found = compared(deck) if runs.measured[0] else None
    except SimulationError:
        found = None
    if not found:
        return Verdict.NOT_COMPARED, math.nan
    if found.differs:
        with suppress(SimulationError):
            if analysis_for(setup).outcome(setup, deck, found.output) == Outcome.OSCILLATES:
                return Verdict.OSCILLATES, math.nan
        with suppress(SimulationError):
            if states := first_and_last_states(engine, setup, board.draws):
                first, last = states
                if not setup.measurement.initial_conditions and _is_another_state(board, deck, first):
                    verdict, difference = _verdict(compared(_seeded(deck, first)))
                    return verdict if verdict == Verdict.DIFFERS else Verdict.SEVERAL_STATES, difference
                # A latch that starts out balanced falls to whichever side rounding tips it.
                if not setup.measurement.is_settled and _is_another_state(board, deck, last):
                    return Verdict.SEVERAL_STATES, math.nan
    return _verdict(found)


def _verdict(found: Comparison) -> tuple[Verdict, float]:
    return Verdict.AGREES if found.agrees else Verdict.DIFFERS if found.differs else Verdict.UNDECIDED, found.difference


def _seeded(deck: Deck, state: State) -> Deck:
    """Return the deck with ngspice's search for the operating point starting from this state."""
    hints = (f".nodeset v({node})={volts!r}" for node, volts in state.nodes.items())
    return deck.without_cards(".nodeset").with_cards(*hints)


def _is_another_state(board: Pilots, deck: Deck, state: State) -> bool:
    """Return whether ngspice finds another operating point from this state than it does by itself."""
    setup = replace(board.setup, measurement=Dc(), solver=Solver())
    own, seeded = (run_operating_point(setup, each, save_all=True).voltages for each in (deck, _seeded(deck, state)))
    volts = np.array([[own[node][0], seeded[node][0]] for node in own.keys() & seeded.keys()])
    return bool(np.ptp(volts, axis=1).max() > _DISTINCT * np.abs(volts).max())
