"""A circuit file that names labelled captures in place of a netlist."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from analogdx.config.circuit import Presentation
from analogdx.config.yaml_file import read_yaml, validate
from analogdx.measurement.measurements import MAX_SAMPLES
from analogdx.settings import Count, OneOrMore, Quantity, RelativePath, Settings


class CaptureWindow(Settings):
    start: Quantity | None = None
    """By default that of the time which all captures share."""
    stop: Quantity | None = None
    """The same."""
    samples: Annotated[Count, Field(ge=2, le=MAX_SAMPLES)] | None = None
    """By default as many as a typical capture has, up to 1,000."""


class CapturesFile(Presentation):
    captures: RelativePath
    """The folder, or the label table in it."""
    labels: RelativePath | None = None
    """The table; by default `labels.csv` in the folder."""
    healthy: str | None = None
    """The label of good boards; by default one such as healthy, good or normal."""
    probes: OneOrMore[str] = Field(default_factory=list)
    """Channels by name; by default all of the first capture's."""
    window: CaptureWindow = CaptureWindow()

    @property
    def table(self) -> Path:
        """`captures` may name the table itself, whose folder then holds the files."""
        return self.labels or (self.captures if self.captures.is_file() else self.captures / "labels.csv")

    @property
    def folder(self) -> Path:
        return self.captures.parent if self.captures.is_file() else self.captures


def load_captures_file(path: Path) -> CapturesFile | None:
    """None for a file that names a netlist."""
    content = read_yaml(path)
    return validate(CapturesFile, content, path, path.parent) if "captures" in content else None
