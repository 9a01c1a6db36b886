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
    parts: Annotated[list[str], Field(min_length=1)]
    """They share one draw."""
    within: Tolerance = 0.0
    """How far they may still differ."""


class Tolerances(Settings):
    resistors: Tolerance = 0.05
    capacitors: Tolerance = 0.10
    inductors: Tolerance = 0.10
    parts: dict[str, Tolerance] = Field(default_factory=dict)
    """For single parts, as in `R7: 1%`."""
    distribution: Literal["normal", "uniform"] = "normal"
    """Under `normal` the tolerance is 3σ, and cut there."""
    matched: list[MatchedParts] = Field(default_factory=list)


class Spreads(Settings):
    supply: Tolerance = 0.0
    """Of each DC source."""
    amplitude: Tolerance = 0.0
    """Of the stimulus."""
    temperature: tuple[Annotated[Quantity, Field(gt=-273)], Annotated[Quantity, Field(gt=-273)]] | None = None
    """In °C; by default the netlist's."""
    transistor_gain: tuple[Annotated[Percent, Field(gt=-1)], Annotated[Percent, Field(gt=-1)]] | None = None
    """As in `[-50%, +100%]`."""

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
    """Parts of one group share a draw, and then differ from each other by at most `mismatch`."""
    mismatch: float = 0.0

    @classmethod
    def around(cls, parameter: Parameter, tolerance: float = 0.0, shape: Shape = "uniform") -> "Variation":
        return cls(parameter, parameter.nominal * (1 - tolerance), parameter.nominal * (1 + tolerance), shape)


def list_variations(
    tolerances: Tolerances, spreads: Iterable[Variation], deck: Deck, instances: Instances
) -> dict[str, Variation]:
    """Return all that varies on healthy boards, by name. A part's own tolerance overrides its kind's and a spread."""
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
                    raise AnalogdxError(f"{name} must have a tolerance, and be in one group only")
                variations[name] = replace(variations[name], group=min(members), mismatch=group.within)
    return variations


def supplies(deck: Deck, source_key: str | None) -> list[Element]:
    """Return the board's DC sources, other than the stimulus."""
    sources = (source for source in deck.sources if deck.is_on_board(source) and source.key != source_key)
    return [source for source in sources if source.value and not source.waveform]


def spread_variations(
    spreads: Spreads, deck: Deck, source_key: str | None, switches_supply: bool
) -> dict[str, list[Variation]]:
    """Return what each spread that is set would vary, by its key.

    With `switches_supply` the stimulus is a supply that is switched on, so it takes the wider of two spreads.
    """
    found: dict[str, list[Variation]] = {}
    widest = max(spreads.amplitude, spreads.supply * switches_supply)
    swing = [Variation.around(parameters.amplitude_of(source_key), widest)] if source_key else []
    if spreads.supply:
        steady = [Variation.around(parameters.value_of(each), spreads.supply) for each in supplies(deck, source_key)]
        found["supply"] = steady + swing * switches_supply
    if spreads.amplitude:
        found["amplitude"] = swing
    if ends := spreads.temperature:
        found["temperature"] = [Variation(parameters.temperature_of(deck), min(ends), max(ends))]
    if spreads.transistor_gain:
        low, high = (1 + change for change in sorted(spreads.transistor_gain))
        gains = parameters.transistor_gains(deck)
        found["transistor_gain"] = [Variation(gain, low * gain.nominal, high * gain.nominal, "log") for gain in gains]
    return found
