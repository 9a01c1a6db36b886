"""The keys of a circuit file that decide its data."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from analogdx.circuit.fault_rules import FaultRule
from analogdx.circuit.stimulus import Stimulus
from analogdx.circuit.tolerances import Spreads, Tolerances
from analogdx.errors import AnalogdxError
from analogdx.measurement.analyses import Sweep, Window
from analogdx.measurement.instrument import Instrument
from analogdx.measurement.probes import Probe
from analogdx.settings import Count, OneOrMore, Positive, RelativePath, Settings


class CampaignSettings(Settings):
    netlist: RelativePath
    subcircuits: dict[str, str] = Field(default_factory=dict)
    stimulus: Stimulus = Stimulus()
    probes: Annotated[OneOrMore[str], Field(min_length=1)]
    window: Window = Window()
    sweep: Sweep | None = None
    tolerances: Tolerances = Tolerances()
    spreads: Spreads = Spreads()
    faults: list[FaultRule] | None = None
    runs: Count | None = None
    instrument: Instrument = Instrument()
    engine: Literal["auto", "ngspice", "linear"] = "auto"
    timeout: Positive = 60.0

    @field_validator("probes")
    @classmethod
    def _readable_and_distinct(cls, probes: list[str]) -> list[str]:
        names = [Probe.parse(text).name for text in probes]
        if len({name.lower() for name in names}) < len(names):
            raise AnalogdxError("a probe is listed twice")
        return names

    @model_validator(mode="after")
    def _one_analysis(self) -> Self:
        if self.sweep and "window" in self.model_fields_set:
            raise AnalogdxError("give a 'window' in time or a 'sweep' in frequency, not both")
        return self
