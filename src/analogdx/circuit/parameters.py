"""The numbers of a circuit that a tolerance or a fault can change, and how each is put into a deck."""

import re
from dataclasses import dataclass, replace

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.devices import device_settings, model_body, model_family, with_setting
from analogdx.circuit.netlist.dialects import to_ascii
from analogdx.circuit.netlist.instances import Instances
from analogdx.circuit.selection import TRANSISTORS, board_parts
from analogdx.circuit.stimulus import AC_PART, with_waveform
from analogdx.circuit.waveforms import NUMBER
from analogdx.errors import AnalogdxError, unknown
from analogdx.quantities import read_spice_value

_ROOM_TEMPERATURE = 27.0


@dataclass(frozen=True)
class Parameter:
    """A number that may differ from run to run, and is a column of a data set's table of values.

    Each subclass knows how to put its value into a deck. This class itself only records the value.
    """

    name: str
    """The name that the user knows it by, such as `R1` or `Q1.gain`."""
    nominal: float
    unit: str
    key: str
    """The key of the element or the subcircuit instance that it belongs to."""

    def apply(self, deck: Deck, value: float) -> Deck:
        """Return the deck with this parameter at `value`."""
        return deck


class PartValue(Parameter):
    """The value of one element, such as a resistance or a source's DC level."""

    def apply(self, deck: Deck, value: float) -> Deck:
        """Return the deck with the element at this value, unless a fault has taken the element out."""
        return deck.with_elements(deck.elements[self.key].with_value(value)) if self.key in deck.elements else deck


class FaultValue(PartValue):
    """The value of an element that only a fault adds. Its nominal value stands for a deck that does not have it."""


class FaultResistor(FaultValue):
    """The resistor of a fault such as an open, a short or a leak."""


class Amplitude(Parameter):
    """The swing of the stimulus or of a winding on the mains, as a multiple of the stated one."""

    def apply(self, deck: Deck, value: float) -> Deck:
        """Return the deck with the source's waveform scaled by `value`, and its AC magnitude set to it."""
        source = deck.elements[self.key]
        if source.waveform:
            source = with_waveform(source, source.waveform.scaled(value))
        return deck.with_elements(replace(source, rest=AC_PART.sub(f"ac {float(value)!r}", source.rest)))


class Temperature(Parameter):
    """The temperature of the whole circuit, in °C."""

    def apply(self, deck: Deck, value: float) -> Deck:
        """Return the deck set to run at this temperature."""
        return deck.with_cards(f".temp {float(value)!r}")


@dataclass(frozen=True)
class DeviceParameter(Parameter):
    """A model parameter of one diode or transistor. Other devices of its type keep their model."""

    setting: str
    """The parameter's name in ngspice, such as `bf`."""

    def apply(self, deck: Deck, value: float) -> Deck:
        """Return the deck with this device's parameter at `value`, unless a fault has taken the device out."""
        return with_setting(deck, deck.elements[self.key], self.setting, value) if self.key in deck.elements else deck


class VbicGain(DeviceParameter):
    """The current gain of a VBIC transistor, which is the ratio of `is` to the base's saturation current."""

    def apply(self, deck: Deck, value: float) -> Deck:
        """Return the deck with the base's saturation current set so that the gain is `value`."""
        if value <= 0:
            raise AnalogdxError(f"{self.name} must be above 0")
        if self.key not in deck.elements:
            return deck
        return super().apply(deck, device_settings(deck, deck.elements[self.key])["is"][1] / value)


@dataclass(frozen=True)
class InstanceParameter(Parameter):
    """A parameter of one subcircuit instance, such as an op-amp's bandwidth.

    It takes effect before the netlist is flattened, so `apply` leaves a flat deck as it is. The simulator flattens the
    netlist again with the new value.
    """

    setting: str
    """The parameter's lower-case name in the subcircuit, such as `gbw`."""


def amplitude_of(source_key: str, name: str | None = None) -> Amplitude:
    """Return the parameter for the swing of the source with this key. Any but the stimulus needs its `name` too."""
    return Amplitude(f"{name}.amplitude" if name else "amplitude", 1.0, "", source_key)


def temperature_of(deck: Deck) -> Temperature:
    """Return the parameter for the temperature, whose nominal value is the deck's own or else 27 °C."""
    stated = re.findall(rf"^\.options.*\btemp ?= ?({NUMBER})", "\n".join(deck.cards), re.MULTILINE)
    return Temperature("temperature", read_spice_value(stated[-1]) if stated else _ROOM_TEMPERATURE, "°C", "")


def transistor_gains(deck: Deck) -> list[Parameter]:
    """Return the gain of each transistor on the board whose model has one."""
    parameters = (_device_parameters(deck, part) for part in board_parts(deck) if part.kind in TRANSISTORS)
    return [each["gain"] for each in parameters if "gain" in each]


def find_parameter(name: str, deck: Deck, instances: Instances) -> Parameter:
    """Return the parameter that a circuit file names, or raise an error that says what could be meant.

    The name may be that of a part (`R1`), a part in a subcircuit (`X1.Rin`), a device's parameter (`Q1.gain`) or a
    subcircuit's parameter (`X1.gbw`).
    """
    owner, _, setting = to_ascii(name).lower().rpartition(".")
    if owner and f"{owner}.{setting}" not in deck.by_name:
        if owner in deck.by_name:
            if setting not in (known := _device_parameters(deck, deck.part(owner))):
                raise unknown(f"parameter of {deck.part(owner).name},", setting, known)
            return known[setting]
        if settings := instances.settings(owner):
            if setting not in settings:
                inside = (part.name for key, part in deck.by_name.items() if key.startswith(f"{owner}."))
                raise unknown("part or parameter", name, [*inside, *(f"{owner.upper()}.{each}" for each in settings)])
            shown = f"{instances.statement(owner).words[0]}.{setting}"
            return InstanceParameter(shown, instances.value(owner, setting), "", owner, setting)
    if settings := instances.settings(name.lower()):
        raise AnalogdxError(f"{name} is a subcircuit; name a part inside it, or a parameter: {', '.join(settings)}")
    part = deck.part(name)
    if part.value is None or part.waveform:
        hint = f"; name a parameter of it, such as {part.name}.gain" if part.kind in TRANSISTORS else ""
        raise AnalogdxError(f"{part.name} has no plain value to change{hint}")
    return value_of(part)


def value_of(part: Element) -> PartValue:
    """Return the parameter for the part's own value."""
    return PartValue(part.name, part.value or 0.0, part.unit, part.key)


def _device_parameters(deck: Deck, device: Element) -> dict[str, DeviceParameter]:
    """Return the device's parameters, by each name that a circuit file may use for them."""
    settings = device_settings(deck, device)
    found = {
        name: DeviceParameter(f"{device.name}.{name}", nominal, "", device.key, setting)
        for name, (setting, nominal) in settings.items()
    }
    if model_family(device, model_body(deck, device)) == "vbic" and settings["ibei"][1]:
        gain = settings["is"][1] / settings["ibei"][1]
        found["gain"] = VbicGain(f"{device.name}.gain", gain, "", device.key, "ibei")
    return found
