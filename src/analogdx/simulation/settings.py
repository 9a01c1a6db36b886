"""The keys of a circuit file that decide its data."""

from typing import Annotated

from pydantic import Field, field_validator

from analogdx.circuit.draws import Tolerances
from analogdx.circuit.fault_rules import FaultRule
from analogdx.circuit.stimulus import Stimulus
from analogdx.errors import AnalogdxError
from analogdx.measurement.analyses import Window
from analogdx.measurement.instrument import Instrument
from analogdx.measurement.probes import Probe
from analogdx.settings import Count, OneOrMore, Quantity, RelativePath, Settings


class CampaignSettings(Settings):
    netlist: RelativePath
    subcircuits: dict[str, str] = Field(default_factory=dict)
    stimulus: Stimulus = Stimulus()
    probes: Annotated[OneOrMore[str], Field(min_length=1)]
    window: Window = Window()
    tolerances: Tolerances = Tolerances()
    faults: list[FaultRule] | None = None
    runs: Count = 100
    instrument: Instrument = Instrument()
    timeout: Annotated[Quantity, Field(gt=0)] = 60.0

    @field_validator("probes")
    @classmethod
    def _readable_and_distinct(cls, probes: list[str]) -> list[str]:
        names = [Probe.parse(text).name for text in probes]
        if len({name.lower() for name in names}) < len(names):
            raise AnalogdxError("a probe is listed twice")
        return names
