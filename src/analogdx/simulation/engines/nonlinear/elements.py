"""Turning the elements of a flat deck into equations."""

import math
import re
from collections.abc import Sequence

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.devices import stated_settings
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
from analogdx.quantities import read_spice_value
from analogdx.simulation.engines.linear.equations import check_linear
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.behavioural import add_behavioural, add_polynomial, current_in
from analogdx.simulation.engines.nonlinear.equations import Equations, branch_pins
from analogdx.simulation.engines.nonlinear.semiconductors import add_diode, add_transistor
from analogdx.simulation.engines.nonlinear.tape import Signal, Stage, Value, exp, maximum, sin, sqrt, total

# These cards and options steer only ngspice's own solver, or are read elsewhere.
_HARMLESS_CARD = re.compile(
    r"\.(?:model|global|param|func|ic|nodeset) .*"
    r"|\.options(?: (?:temp|reltol|abstol|vntol|chgtol|trtol|itl\d|method|maxord|numdgt|plotwinsize) ?= ?\S+)*"
)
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
        self._deck, self._at_dc = deck, at_dc
        self._celsius: Value = temperature_of(deck).nominal
        self._values: dict[str, Value] = {}
        self._amplitudes: dict[str, Value] = {}
        self._settings: dict[str, dict[str, Value]] = {}
        for card in deck.cards:
            if not _HARMLESS_CARD.fullmatch(card):
                raise UnsupportedError(f"it does not know the card '{card}'")
        for parameter, value in zip(parameters, self.inputs, strict=True):
            self._take(parameter, value)
        for part in deck.elements.values():
            self._add(part)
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
            case DeviceParameter():
                self._settings.setdefault(parameter.key, {})[parameter.setting] = value
            case InstanceParameter():
                pass  # it has taken effect before the deck was flattened
            case _:
                raise UnsupportedError(f"it cannot vary {parameter.name}")

    def _add(self, part: Element) -> None:
        if part.kind in "dq":
            add = add_diode if part.kind == "d" else add_transistor
            add(self, self._deck, part, self._settings.get(part.key, {}), self._celsius)
        elif part.kind in "ab":
            (add_polynomial if part.kind == "a" else add_behavioural)(self, self._deck, part)
        elif part.kind in "rclkvi" or (part.kind in "efgh" and part.value is not None):
            check_linear(part)
            self._add_linear(part, self._value(part))
        else:
            raise UnsupportedError(f"it has no model of {part.name}")

    def _add_linear(self, part: Element, value: Value) -> None:
        pins, controls = part.nodes[:2], []
        if part.kind == "r":
            self.add_resistance(pins, value)
        elif part.kind == "c":
            volts = stated_settings(part.rest).get("ic")
            stated = None if volts is None else value * volts
            self.add_charge(pins, value * self.across(pins).value, self.across(pins), stated=stated)
        elif part.kind == "l":
            self._add_inductor(part)
        elif part.kind != "k":  # a coupling is part of its inductors' fluxes
            if part.kind in "eg":
                controls.append(self.across(part.nodes[2:]))
            elif part.kind in "fh":
                controls.append(current_in(self, self._deck, part.rest.split()[0]))
            level = value * controls[0].value if controls else self._source_level(part)
            if part.kind in "veh":
                self.add_voltage(part.key, pins, level, *controls)
            else:
                self.add_current(pins, level, *controls)
            if part.kind in "vi":
                self._add_phasor(part)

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

    def _add_inductor(self, part: Element) -> None:
        inductances = {part.key: self._value(part)}
        for coupling in self._deck.elements.values():
            if coupling.kind == "k" and part.key in (pair := coupling.rest.split()[:2]):
                other = self._deck.elements.get(pair[1 - pair.index(part.key)])
                if other is None or other.kind != "l":
                    raise UnsupportedError(f"it does not know what {coupling.name} refers to")
                inductances[other.key] = self._value(coupling) * sqrt(self._value(part) * self._value(other))
        flux = total(henries * self.through(key).value for key, henries in inductances.items())
        self.add_voltage(part.key, part.nodes, 0.0)
        amperes = {key: stated_settings(self._deck.elements[key].rest).get("ic") for key in inductances}
        terms = [inductances[key] * each for key, each in amperes.items() if each is not None]
        stated = -total(terms) if terms else None
        self.add_charge(branch_pins(part.key), -flux, *map(self.through, inductances), stated=stated)

    def _value(self, part: Element) -> Value:
        return self._values.get(part.key, part.value or 0.0)

    def _source_level(self, source: Element) -> Value:
        if not (waveform := source.waveform) or (self._at_dc and source.value is not None):
            return self._value(source)
        swing: Value = 0.0
        if waveform.kind == "sin":
            _, amplitude, frequency, delay, damping, degrees = waveform.padded[:6]
            elapsed = maximum(self.time - delay, 0.0)
            swing = amplitude * exp(-damping * elapsed) * sin(2 * math.pi * frequency * elapsed + math.radians(degrees))
            self.sines.append(waveform)
        elif not waveform.is_flat:
            self.lines.append((level := self.tape.input(Stage.ITERATION), waveform))
            swing = level - waveform.rest
        return waveform.rest + self._amplitudes.get(source.key, 1.0) * swing
