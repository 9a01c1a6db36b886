"""A circuit file: the campaign, and how the study treats it."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from analogdx.config.yaml_file import read_yaml, validate
from analogdx.diagnosis.settings import DiagnoserSettings
from analogdx.errors import AnalogdxError
from analogdx.measurement.measurements import Protocol
from analogdx.settings import OneOrMore, Percent, Quantity, Settings
from analogdx.simulation.settings import CampaignSettings
from analogdx.testability.settings import TestabilitySettings


class Published(Settings):
    """A figure from the literature, to print beside ours."""

    accuracy: Percent | None = None
    at_least: bool = False
    """Whether the accuracy is a lower bound."""
    seconds: Quantity | None = None
    surface: tuple[Percent, Percent] | None = None
    """The lowest and highest accuracy over (C, L)."""
    note: str = ""


class Presentation(Settings):
    """The keys that only scores and the report read."""

    title: str | None = None
    description: str = ""
    ambiguity_groups: list[list[str]] = Field(default_factory=list)
    """Labels that count as one answer in `group_accuracy`, in place of the groups that are found."""
    published: dict[str, Published] = Field(default_factory=dict)
    """Figures from the literature, for each model's name."""


class CircuitFile(CampaignSettings, Presentation):
    protocols: Annotated[OneOrMore[Protocol], Field(min_length=1)] = ["bench"]  # noqa: RUF012
    """Add `paper` only to reproduce: it leaks."""
    testability: TestabilitySettings = TestabilitySettings()
    diagnoser: DiagnoserSettings = DiagnoserSettings()

    def within(self, budget: float | None) -> Self:
        """With `budget`, if there is one, in place of the file's own two."""
        sections = ("testability", "diagnoser") if budget else ()
        return self.model_copy(
            update={key: getattr(self, key).model_copy(update={"budget": budget}) for key in sections}
        )


def load_circuit(path: Path, **overrides: object) -> CircuitFile:
    """Overrides that are None leave the file's own value."""
    given = {key: value for key, value in overrides.items() if value is not None}
    if "captures" in (content := read_yaml(path)):
        raise AnalogdxError(f"{path}: names captures, and this needs a netlist; `check` and `run` take such a file")
    return validate(CircuitFile, content | given, path, path.parent)
