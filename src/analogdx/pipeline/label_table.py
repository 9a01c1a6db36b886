"""The labels of captures, which say what fault each one shows, and the table that lists them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from analogdx.config.captures import CapturesFile
from analogdx.errors import AnalogdxError, located, unknown
from analogdx.evaluation.splits import FEWEST_RUNS
from analogdx.named_columns import read_table
from analogdx.pipeline.inputs import NamedCapture
from analogdx.wording import listing

_HEALTHY = re.compile(r"healthy|normal( operation)?|nominal|good|ok|no[ _-]?fault|fault[ _-]?free", re.IGNORECASE)
_FORMULA = re.compile(r"[=@]|[-+].*[(|!]")


@dataclass(frozen=True)
class LabelledCapture:
    """A capture with its class and the board that it was taken from."""

    capture: NamedCapture
    label: str
    board: str
    """Captures of one board stay on one side of every split."""


def read_label_table(settings: CapturesFile) -> list[LabelledCapture]:
    """Return the captures that the label table lists. Their files must exist, but are not read."""
    entries: dict[Path, LabelledCapture] = {}
    for line, row in read_table(settings.table, ("file", "label")).iterrows():
        with located(f"{settings.table}: line {line}"):
            path = settings.folder / row.file.replace("\\", "/")
            if not (row.file and _tidy(row.label)):
                raise AnalogdxError("needs both a file and a label")
            if not path.is_file():
                raise unknown("file", row.file, (each.name for each in settings.folder.glob("*")))
            if path in entries:
                raise AnalogdxError(f"{row.file} is listed twice")
            board = f"board {row.board.lower()}" if row.get("board") else f"file {row.file}"
            entries[path] = LabelledCapture(NamedCapture(str(path), path), _checked_label(row.label), board)
    with located(settings.table):
        return _as_classes(list(entries.values()))


def attach_labels(
    captures: Sequence[NamedCapture], labels: Sequence[object], boards: Sequence[object] | None
) -> list[LabelledCapture]:
    """Pair captures with their labels and boards, under a label table's rules. By default each is its own board."""
    for what, given in (("labels", labels), ("boards", boards)):
        if given is not None and len(given) != len(captures):
            raise AnalogdxError(f"the number of {what} is {len(given)}, but there are {len(captures)} captures")
    entries = []
    for index, (capture, label) in enumerate(zip(captures, labels, strict=True)):
        with located(capture.name):
            if label is None or not _tidy(str(label)):
                raise AnalogdxError("has no label")
            board = f"board {str(boards[index]).lower()}" if boards else f"file {capture.name}"
            entries.append(LabelledCapture(capture, _checked_label(str(label)), board))
    return _as_classes(entries)


def scarce_labels(entries: Sequence[LabelledCapture]) -> list[str]:
    """Return the labels that have too few captures to be tested. A typing mistake makes such a label."""
    return [label for label, count in Counter(each.label for each in entries).items() if count < FEWEST_RUNS]


def healthy_label(stated: str | None, entries: Sequence[LabelledCapture]) -> str | None:
    """Return the label of good boards: the `stated` one, or else one such as healthy or good, if there is any."""
    labels = {each.label.casefold(): each.label for each in entries}
    if not stated:
        return next(filter(_HEALTHY.fullmatch, labels.values()), None)
    if (wanted := _tidy(stated).casefold()) not in labels:
        with located("healthy"):
            raise unknown("label", stated, labels.values())
    return labels[wanted]


def _tidy(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())


def _checked_label(text: str) -> str:
    if _FORMULA.match(label := _tidy(text)):
        raise AnalogdxError(f"a spreadsheet would run the label '{label}' as a formula; rename it")
    return label


def _as_classes(entries: Sequence[LabelledCapture]) -> list[LabelledCapture]:
    """Give labels that differ only in letter case their first spelling, and check that two classes can be tested."""
    spelling: dict[str, str] = {}
    entries = [replace(each, label=spelling.setdefault(each.label.casefold(), each.label)) for each in entries]
    scarce = scarce_labels(entries)
    if len(spelling) - len(scarce) < 2:
        fewer = f"; there are fewer of {listing(scarce)}" if scarce else ""
        raise AnalogdxError(f"a benchmark needs two labels with {FEWEST_RUNS} or more captures each{fewer}")
    return entries
