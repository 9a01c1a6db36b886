"""The `testability` keys of a circuit file."""

from typing import Annotated

from pydantic import Field

from analogdx.settings import Count, FalseAlarms, OneOrMore, Positive, Quantity, Seconds, Settings


class TestabilitySettings(Settings):
    """The budget of `analogdx testability`, and the changes to the test that it may advise."""

    __test__ = False  # not a pytest class

    budget: Seconds = 120.0
    """The processor seconds for the analyses, and again for robustness. Unless this is stated, they stop sooner."""
    probes: OneOrMore[str] = ["voltages", "currents"]  # noqa: RUF012
    """The probes that the advice may add, by name or as the groups `voltages`, `currents`, `supplies` and `none`."""
    added_probes: Annotated[Count, Field(le=8)] = 2
    """The largest number of probes that the advice adds."""
    amplitude: Annotated[OneOrMore[Quantity], Field(min_length=1, max_length=2)] | None = None
    """The lowest and highest level of a new stimulus, or its peak. The default is the present stimulus's levels."""
    bandwidth: Positive | None = None
    """The highest frequency of a new stimulus or sweep. The default is the highest that the sampling shows."""
    false_alarms: FalseAlarms = 0.01
    """The share of healthy boards that the pass or fail test may reject."""
    tested_with: dict[str, str] = Field(default_factory=dict)
    """The subcircuits to replace in one robustness curve's test rows, as in `opamp_linear: opamp_rails`."""
