"""The `tolerances` and `spreads` of a circuit file: how healthy boards and benches differ."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field, field_validator

from analogdx.circuit import parameters
from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.distributions import Shape
from analogdx.circuit.netlist.instances import Instances
from analogdx.circuit.parameters import Parameter, find_parameter
from analogdx.circuit.selection import select
from analogdx.errors import AnalogdxError, located
from analogdx.settings import Percent, Quantity, Settings, Tolerance


class MatchedParts(Settings):
    """A group of parts whose values track each other, as those of a resistor network do."""

    parts: Annotated[list[str], Field(min_length=1)]
    """The parts of the group. On each board, all of them deviate from nominal by the same share."""
    within: Tolerance = 0.0
    """How far the parts may still differ from each other."""


class Tolerances(Settings):
    """How far the parts of a healthy board may be from their nominal values."""

    resistors: Tolerance = 0.05
    """The tolerance of every resistor on the board."""
    capacitors: Tolerance = 0.10
    """The tolerance of every capacitor on the board."""
    inductors: Tolerance = 0.10
    """The tolerance of every inductor on the board."""
    parts: dict[str, Tolerance] = Field(default_factory=dict)
    """Tolerances for single parts, as in `R7: 1%`. They override those above."""
    distribution: Literal["normal", "uniform"] = "normal"
    """How values are spread. With `normal`, the tolerance is 3σ and no value lies beyond it."""
    matched: list[MatchedParts] = Field(default_factory=list)
    """Groups of parts whose values track each other."""


class Spreads(Settings):
    """What else differs between healthy boards and between benches, besides the values of passive parts."""

    supply: Tolerance = 0.0
    """How far each DC source, or the mains, may be from its stated level."""
    amplitude: Tolerance = 0.0
    """How far the swing of the stimulus may be from the stated one."""
    temperature: tuple[Annotated[Quantity, Field(gt=-273)], Annotated[Quantity, Field(gt=-273)]] | None = None
    """The lowest and highest temperature, in °C. By default it is always the netlist's."""
    transistor_gain: tuple[Annotated[Percent, Field(gt=-1)], Annotated[Percent, Field(gt=-1)]] | None = None
    """The range of each transistor's gain about its model's value, as in `[-50%, +100%]`."""
    wiring: dict[str, Annotated[Quantity, Field(ge=0)]] = Field(default_factory=dict)
    """The most ohms of wiring or winding that lie in series with each of these passive parts, as in `L1: 2`.

    Each board's are drawn log-uniformly, from 0.2% of that up.
    """

    @field_validator("transistor_gain", mode="before")
    @classmethod
    def _either_way(cls, given: object) -> object:
        """Let a single value, such as `30%`, stand for that much to either side."""
        if isinstance(given, str):
            return [f"-{given.removeprefix('±')}", given.removeprefix("±")]
        return [-abs(given), abs(given)] if isinstance(given, int | float) else given


@dataclass(frozen=True)
class Variation:
    """The values that a parameter takes on healthy boards."""

    parameter: Parameter
    low: float
    high: float
    shape: Shape = "uniform"
    group: str = ""
    """The name of its group of matched parts, which share one random number, or empty if it has none."""
    mismatch: float = 0.0
    """The greatest fraction by which the parts of its group may differ from each other."""

    @classmethod
    def around(cls, parameter: Parameter, tolerance: float = 0.0, shape: Shape = "uniform") -> "Variation":
        """Return the variation by the fraction `tolerance` to either side of the nominal value."""
        return cls(parameter, parameter.nominal * (1 - tolerance), parameter.nominal * (1 + tolerance), shape)


def list_variations(
    tolerances: Tolerances, spreads: Iterable[Variation], deck: Deck, instances: Instances
) -> dict[str, Variation]:
    """Return every parameter that varies on healthy boards, with its range, by name.

    A tolerance that is given for a single part overrides the tolerance of its kind, and any of `spreads`.
    """
    by_kind = {"r": tolerances.resistors, "c": tolerances.capacitors, "l": tolerances.inductors}
    shape = tolerances.distribution
    found = [Variation.around(parameters.value_of(part), by_kind[part.kind], shape) for part in deck.passives]
    found += spreads
    with located("tolerances.parts"):
        for names, tolerance in tolerances.parts.items():
            named = [find_parameter(name, deck, instances) for name in select([names], deck)]
            if tolerance and not any(parameter.nominal for parameter in named):
                raise AnalogdxError(f"'{names}' has no value other than 0, so its tolerance changes nothing")
            found += [Variation.around(parameter, tolerance, shape) for parameter in named]
    variations = {variation.parameter.name: variation for variation in found}
    for index, group in enumerate(tolerances.matched):
        with located(f"tolerances.matched[{index}].parts"):
            members = [find_parameter(name, deck, instances).name for name in select(group.parts, deck)]
            for name in members:
                if name not in variations or variations[name].group:
                    raise AnalogdxError(f"to be matched, {name} must have a tolerance, and be in one group only")
                variations[name] = replace(variations[name], group=min(members), mismatch=group.within)
    return variations


def supplies(deck: Deck, source_key: str | None) -> list[Element]:
    """Return the board's DC sources, other than the stimulus."""
    sources = (source for source in deck.sources if deck.is_on_board(source) and source.key != source_key)
    return [source for source in sources if source.value and not source.waveform]


def spread_variations(
    spreads: Spreads, deck: Deck, source_key: str | None, switches_supply: bool, windings: Iterable[Element] = ()
) -> dict[str, list[Variation]]:
    """Return the variations that each spread stands for, by the spread's key, for those that are set.

    `source_key` is the stimulus. With `switches_supply`, it is the mains or a supply that is being switched on, so its
    swing takes the wider of the spreads `supply` and `amplitude`. Any further `windings` on the mains follow it.
    """
    found: dict[str, list[Variation]] = {}
    widest = max(spreads.amplitude, spreads.supply) if switches_supply else spreads.amplitude
    swing = [Variation.around(parameters.amplitude_of(source_key), widest)] if source_key else []
    if others := [Variation.around(parameters.amplitude_of(each.key, each.name), widest) for each in windings]:
        swing = [replace(each, group="mains") for each in (*swing, *others)]
    if spreads.supply:
        steady = [Variation.around(parameters.value_of(each), spreads.supply) for each in supplies(deck, source_key)]
        found["supply"] = steady + swing if switches_supply else steady
    if spreads.amplitude:
        found["amplitude"] = swing
    if ends := spreads.temperature:
        found["temperature"] = [Variation(parameters.temperature_of(deck), min(ends), max(ends))]
    if spreads.transistor_gain:
        low, high = (1 + change for change in sorted(spreads.transistor_gain))
        gains = parameters.transistor_gains(deck)
        found["transistor_gain"] = [Variation(gain, low * gain.nominal, high * gain.nominal, "log") for gain in gains]
    return found
