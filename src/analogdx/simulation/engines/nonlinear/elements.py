"""Turning the elements of a flat deck into equations."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.netlist.expansions import modulated_swing
from analogdx.circuit.parameters import (
    Amplitude,
    DeviceParameter,
    InstanceParameter,
    Parameter,
    PartValue,
    Temperature,
    temperature_of,
)
from analogdx.circuit.stimulus import AC_PART
from analogdx.circuit.waveforms import NUMBER, Waveform
from analogdx.errors import AnalogdxError
from analogdx.quantities import read_spice_value
from analogdx.simulation.engines.linear.equations import check_linear
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.behavioural import add_behavioural, add_code_model
from analogdx.simulation.engines.nonlinear.bipolar import add_bipolar
from analogdx.simulation.engines.nonlinear.cards import Cards
from analogdx.simulation.engines.nonlinear.diodes import add_diode
from analogdx.simulation.engines.nonlinear.equations import Control, Equations, branch_pins
from analogdx.simulation.engines.nonlinear.field_effect import add_jfet, add_mosfet
from analogdx.simulation.engines.nonlinear.passives import add_passive, without_laws
from analogdx.simulation.engines.nonlinear.switches import add_switch
from analogdx.simulation.engines.nonlinear.tape import Signal, Stage, Value, exp, maximum, sin

_DEVICES: dict[str, Callable[[Equations, Cards, Element], None]] = {
    "a": add_code_model,
    "b": add_behavioural,
    "d": add_diode,
    "j": add_jfet,
    "m": add_mosfet,
    "q": add_bipolar,
    "s": add_switch,
    "w": add_switch,
}
_MULTIPLIER = re.compile(rf" m ?= ?({NUMBER})$")
_NODE_VOLTAGE = re.compile(rf" ?v ?\( ?([^\s(),]+) ?\) ?=? ?({NUMBER})")


class CircuitEquations(Equations):
    """The equations of a deck, in which each of `parameters` is an input that differs from board to board.

    With `at_dc`, a source that states a DC value rests at it whatever its waveform, as in ngspice's `.op` and `.ac`.
    It raises an `UnsupportedError` if the deck has anything that this engine does not understand.
    """

    def __init__(self, deck: Deck, parameters: Sequence[Parameter], at_dc: bool = False) -> None:
        super().__init__()
        self.inputs = [self.tape.input(Stage.BOARD) for _ in parameters]
        self.lines: list[tuple[Signal, Waveform]] = []
        """Each waveform that is made of straight lines, with the input that holds its present level."""
        self.sines: list[Waveform] = []
        self.small_signal: dict[int, list[tuple[Value, Value]]] = {}
        """The real and imaginary parts that the sources' AC parts add to each row of f."""
        self._deck, self._at_dc = without_laws(deck), at_dc
        self._celsius: Value = temperature_of(deck).nominal
        self._values: dict[str, Value] = {}
        self._amplitudes: dict[str, Value] = {}
        self._settings: dict[str, dict[str, Value]] = {}
        for parameter, value in zip(parameters, self.inputs, strict=True):
            self._take(parameter, value)
        self._cards = Cards(self._deck, self, self._celsius, self._settings)
        for part in self._deck.elements.values():
            try:
                self._add(part)
            except UnsupportedError:
                raise
            except (AnalogdxError, ArithmeticError, RecursionError, TypeError, ValueError):
                raise UnsupportedError(f"it cannot compute {part.name} from the values that it is given") from None
        self._add_shunts()
        self.held = self._node_voltages(".ic")
        """The voltages that `.ic` cards give, by unknown."""
        self.guesses = self._node_voltages(".nodeset")
        """The voltages that `.nodeset` cards give, by unknown."""

    def _node_voltages(self, keyword: str) -> dict[int, float]:
        voltages: dict[int, float] = {}
        for card in (card for card in self._deck.cards if card.split()[0] == keyword):
            if _NODE_VOLTAGE.sub("", card) != keyword:
                raise UnsupportedError(f"it does not know the card '{card}'")
            # ngspice passes over ground, and a node that the circuit does not have.
            known = ((node, volts) for node, volts in _NODE_VOLTAGE.findall(card) if node in self.indices)
            voltages |= {self.indices[node]: read_spice_value(volts) for node, volts in known}
        return voltages

    def _take(self, parameter: Parameter, value: Signal) -> None:
        match parameter:
            case PartValue():
                self._values[parameter.key] = value
            case Amplitude():
                self._amplitudes[parameter.key] = value
            case Temperature():
                self._celsius = value
            case DeviceParameter() if parameter.key[0] in "djmqs":
                self._settings.setdefault(parameter.key, {})[parameter.setting] = value
            case InstanceParameter():
                pass  # it has taken effect before the deck was flattened
            case _:
                raise UnsupportedError(f"it cannot vary {parameter.name}")

    def _add(self, part: Element) -> None:
        if part.kind in _DEVICES:
            _DEVICES[part.kind](self, self._cards, part)
        elif part.kind in "rcl":
            add_passive(self, self._cards, part, self._values)
        elif part.kind in "vi":
            check_linear(part)
            self._add_source(part, self._source_level(part))
            self._add_phasor(part)
        elif part.kind in "efgh" and part.value is not None:
            copies = _MULTIPLIER.search(part.rest) if part.kind in "fg" else None
            check_linear(replace(part, rest=part.rest[: copies.start()]) if copies else part)
            control = self.across(part.nodes[2:]) if part.kind in "eg" else self._cards.current_in(part.rest.split()[0])
            gain = self._value(part) * (read_spice_value(copies[1]) if copies else 1.0)
            self._add_source(part, gain * control.value, control)
        elif part.kind == "k":  # a coupling is part of its inductors' fluxes
            check_linear(part)
        else:
            raise UnsupportedError(f"it has no model of {part.name}")

    def _add_source(self, part: Element, level: Value, *controls: Control) -> None:
        if part.kind in "veh":
            self.add_voltage(part.key, part.nodes[:2], level, *controls)
        else:
            self.add_current(part.nodes[:2], level, *controls)

    def _add_shunts(self) -> None:
        """Add the resistor that an option puts on every node, and the capacitor on every node outside the devices."""
        ohms, farads = self._cards.options["rshunt"], self._cards.options["cshunt"]
        for name, index in self.indices.items():
            if index not in self.branches and index not in self.unchecked:
                if ohms > 0:
                    self.add_resistance((name, GROUND), ohms)
                if farads > 0 and index not in self.outer_nodes:
                    voltage = self.across((name, GROUND))
                    self.add_charge((name, GROUND), farads * voltage.value, voltage)

    def _add_phasor(self, source: Element) -> None:
        if not (stated := AC_PART.search(source.rest)):
            return
        numbers = [read_spice_value(each) for each in re.findall(NUMBER, stated[0])]
        size, degrees = (*numbers, *(1.0, 0.0)[len(numbers) :])
        # A drawn amplitude takes the place of both the magnitude and the phase.
        real = self._amplitudes.get(source.key, size * math.cos(math.radians(degrees)))
        imaginary = 0.0 if source.key in self._amplitudes else size * math.sin(math.radians(degrees))
        for row, sign in self._signs(branch_pins(source.key)[::-1] if source.kind == "v" else source.nodes).items():
            self.small_signal.setdefault(row, []).append((sign * real, sign * imaginary))

    def _value(self, part: Element) -> Value:
        return self._values.get(part.key, part.value or 0.0)

    def _source_level(self, source: Element) -> Value:
        if not (waveform := source.waveform):
            return self._value(source)
        if self._at_dc and source.value is not None:
            # A modulated source reaches ngspice as a formula, which adds to the DC value.
            return self._value(source) + (waveform.rest if waveform.is_modulated else 0.0)
        return waveform.rest + self._amplitudes.get(source.key, 1.0) * self._swing(waveform)

    def _swing(self, waveform: Waveform) -> Value:
        """Return how far a waveform is from its resting level."""
        if waveform.kind == "sin":
            _, amplitude, frequency, delay, damping, degrees = waveform.padded[:6]
            elapsed = maximum(self.time - delay, 0.0) if delay else self.time
            self.sines.append(waveform)
            return amplitude * exp(-damping * elapsed) * sin(2 * math.pi * frequency * elapsed + math.radians(degrees))
        if waveform.is_modulated:
            return self._cards.formula(modulated_swing(waveform)).value
        begins = waveform.padded[0 if waveform.kind == "pwl" else 2]
        if waveform.is_flat or (self._at_dc and begins >= 0):
            return 0.0
        if waveform.kind == "exp" and waveform.padded[4] >= begins:
            low, high, _, rise_time, ends, fall_time = waveform.padded[:6]
            self.bends += [begins, ends]
            falling, rising = (
                exp(maximum(self.time - delay, 0.0) * (-1 / constant))
                for delay, constant in ((ends, fall_time), (begins, rise_time))
            )
            return (high - low) * (falling - rising)
        self.lines.append((level := self.tape.input(Stage.ITERATION), waveform))
        return level - waveform.rest
