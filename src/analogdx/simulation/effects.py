"""The check that every fault and spread changes the circuit that ngspice simulates."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.devices import model_bodies
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.parameters import DeviceParameter, InstanceParameter, Parameter, PartValue
from analogdx.circuit.selection import TRANSISTORS, board_parts
from analogdx.circuit.tolerances import Variation
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.simulation import ngspice
from analogdx.simulation.run_decks import with_instance_values
from analogdx.simulation.runs import Setup
from analogdx.simulation.workers import Workers, time_limit
from analogdx.wording import listing

Trial = tuple[Parameter, tuple[float, float]]
"""A parameter, and the ends of the range that it is to take."""

# The curve tracer's amplitudes: one for normal operation, and one for breakdown and high currents.
_TRACER_VOLTS = (3.0, 3000.0)
_SECONDS_TO_TRACE = 2
_NOTHING_TO_VARY = {
    "supply": "the board has no DC source",
    "amplitude": "the circuit has no stimulus",
    "temperature": "its range is the netlist's own temperature",
    "transistor_gain": "the board has no transistor whose model has a gain",
}


def effective_spreads(
    spreads: Mapping[str, Sequence[Variation]], setup: Setup, workers: Workers
) -> tuple[list[Variation], list[str]]:
    """Return those variations of the `spreads` that change the circuit, and notes on what they do not reach.

    A spread applies to whichever parts it can. It is an error if none of the spreads changes anything.
    """
    idle = idle_parameters((_trial(each) for listed in spreads.values() for each in listed), setup, workers)
    kept = {key: [each for each in listed if _trial(each) not in idle] for key, listed in spreads.items()}
    notes = [f"spreads.{key} changes nothing, since {_NOTHING_TO_VARY[key]}" for key in kept if not kept[key]]
    if notes and len(notes) == len(kept):
        raise AnalogdxError("; ".join(notes))
    if gains := {each.parameter.key for each in kept.get("transistor_gain", ())}:
        transistors = (part for part in board_parts(setup.deck) if part.kind in TRANSISTORS)
        if names := [part.name for part in transistors if part.key not in gains]:
            notes.append(f"spreads.transistor_gain leaves out {listing(names)}, since the model has no gain to vary")
    return [each for listed in kept.values() for each in listed], notes


def check_effects(variations: Iterable[Variation], faults: Iterable[Fault], setup: Setup, workers: Workers) -> None:
    """Raise an error for the first tolerance or fault that would leave the circuit as it is."""
    trials = {_trial(each): f"the tolerance of {each.parameter.name}" for each in variations}
    for fault in faults:
        trials |= {
            (each.parameter, each.values): f"the fault {fault.label}" for each in fault.changes if each.moves_value
        }
    for parameter, ends in idle_parameters(trials, setup, workers):
        cause = f"ngspice makes no use of {parameter.name}" if _new_value(parameter, ends) else "it keeps its value"
        raise AnalogdxError(f"{trials[parameter, ends]} changes nothing in the circuit: {cause}")


def idle_parameters(trials: Iterable[Trial], setup: Setup, workers: Workers) -> list[Trial]:
    """Return those trials that leave the circuit as it is."""
    traced: dict[tuple[str, str], bool] = {}

    def has_effect(parameter: Parameter, value: float) -> bool:
        if isinstance(parameter, PartValue):
            return True  # it is written into the part's own line
        if isinstance(parameter, InstanceParameter):
            return workers.call(with_instance_values, setup, [(parameter, value)]).text() != setup.deck.text()
        if not isinstance(parameter, DeviceParameter):
            return parameter.apply(setup.deck, value) != parameter.apply(setup.deck, parameter.nominal)
        device = setup.deck.elements[parameter.key]
        if (kind := (device.rest.partition(" ")[0], parameter.setting)) not in traced:
            traced[kind] = True
            with suppress(SimulationError):  # a failure says nothing against the parameter
                traced[kind] = workers.call(_changes_curves, setup.deck, device, parameter, value)
        return traced[kind]

    return [each for each in trials if not any(has_effect(each[0], value) for value in _new_value(*each))]


def _trial(variation: Variation) -> Trial:
    return variation.parameter, (variation.low, variation.high)


def _new_value(parameter: Parameter, ends: tuple[float, float]) -> list[float]:
    """Return a list of one end of the range that is not the nominal value, or an empty list if both are."""
    return [end for end in ends if end != parameter.nominal][-1:]


def _changes_curves(deck: Deck, device: Element, parameter: Parameter, value: float) -> bool:
    """Return whether the parameter's new value changes the device's behaviour on a curve tracer.

    This must be tried, since a model may accept a parameter and not use it.
    """
    for volts in _TRACER_VOLTS:
        tracer = _curve_tracer(deck, device, volts)
        with time_limit(_SECONDS_TO_TRACE):
            before, after = (ngspice.run(parameter.apply(tracer, each).text()) for each in (parameter.nominal, value))
        if any(not np.array_equal(vector, after.get(name, ())) for name, vector in before.items()):
            return True
    return False


def _curve_tracer(deck: Deck, device: Element, volts: float) -> Deck:
    """Return a deck of the device alone, above room temperature, with a sine of a different frequency on each pin."""
    model = device.rest.partition(" ")[0]
    cards = [f".model {model}{suffix} {body}" for suffix, body in model_bodies(deck, device).items()]
    cards += [*(card for card in deck.cards if card.startswith(".options")), ".temp 61", ".tran 10n 2u"]
    pins = tuple(f"pin{index}" for index in range(len(device.nodes)))
    tracer = Deck({device.key: replace(device, nodes=pins)}, tuple(cards))
    for index, pin in enumerate(pins):
        # A bulk or a thermal pin is held near ground.
        sine = f"sin(0 {volts * (index < 3)} {0.5e6 * (1 + 1.3 * index)})"
        tracer = tracer.with_added(f"v{pin}", (f"{pin}drive", GROUND), sine)
        tracer = tracer.with_added(f"r{pin}", (f"{pin}drive", pin), "100")
    return tracer
