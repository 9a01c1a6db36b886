"""A table's numbers with all that is known about them, while they are being turned into traces."""

from dataclasses import dataclass

from analogdx.measurement.captures.capture import Floats
from analogdx.measurement.captures.headings import ColumnHeading
from analogdx.measurement.captures.stated_time_base import StatedTimeBase
from analogdx.measurement.captures.table_layout import TableLayout


@dataclass
class SampleTable:
    """The samples of a table, or of one step of a stepped simulation, by the index of each column."""

    columns: dict[int, Floats]
    headings: dict[int, ColumnHeading]
    layout: TableLayout
    stated_time: StatedTimeBase | None
    notes: list[str]
    """These tell the user what was assumed or left out. All the steps of a file share this list."""

    @property
    def first(self) -> int:
        """The index of the first column of numbers."""
        return min(self.columns)
