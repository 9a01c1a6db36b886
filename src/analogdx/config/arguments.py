"""The checks on those arguments of a stage that are not keys of the circuit file."""

from analogdx.config.circuit_source import plain_values
from analogdx.config.yaml_file import validate
from analogdx.measurement.measurements import Protocol
from analogdx.settings import Count, Seconds, Settings


class Arguments(Settings):
    """The arguments that several stages share."""

    protocol: Protocol = "bench"
    budget: Seconds | None = None
    seed: int = 0
    cores: Count | None = None


def check_arguments(**given: object) -> Arguments:
    """Return the validated arguments, or raise an AnalogdxError that names the one that is wrong."""
    return validate(Arguments, plain_values(given))
