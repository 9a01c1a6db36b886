"""A table, and its CSV, Markdown and LaTeX forms."""

import csv
import io
import re
from dataclasses import dataclass, field
from pathlib import Path

from analogdx.files import write_text

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\u2013": "--"}
    | {"Ω": r"$\Omega$", "µ": r"$\mu$", "σ": r"$\sigma$", "±": r"$\pm$", "×": r"$\times$", "−": "$-$"}
    | {"≥": r"$\geq$", "≈": r"$\approx$", "†": r"\dag{}", "‡": r"\ddag{}", "ε": r"$\varepsilon$"}
)
_LATEX_ROWS_PER_PAGE = 40


@dataclass(frozen=True)
class Table:
    """A table of text cells, which the page, the terminal and three file formats all show."""

    name: str
    """The name of its files, without a suffix."""
    caption: str
    header: list[str]
    """The column names of the CSV file. Other programs read them, so they stay the same between versions."""
    rows: list[list[str]]
    note: str = ""
    """An explanation to print below the table."""
    headings: dict[str, str] = field(default_factory=dict)
    """What people are shown in place of those column names that do not explain themselves."""

    @property
    def shown_header(self) -> list[str]:
        """The heading of each column in every form but CSV."""
        return [self.headings.get(name, name) for name in self.header]

    @property
    def numeric(self) -> list[bool]:
        """Whether each column holds only numbers, and so is aligned to the right."""
        columns = zip(*self.rows, strict=True) if self.rows else [[] for _ in self.header]
        return [all(re.match(r"$|[-+−±≥≈]? ?\d", cell) for cell in column) for column in columns]

    def save(self, folder: Path) -> None:
        """Write the table to `folder` as CSV, Markdown and LaTeX."""
        for suffix, text in (("csv", self.csv()), ("md", self.markdown()), ("tex", self.latex())):
            write_text(text, folder / f"{self.name}.{suffix}")

    def csv(self) -> str:
        """Return the header and the rows as CSV that is safe to open in a spreadsheet."""
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_no_formula, row) for row in [self.header, *self.rows])
        # The byte-order mark tells a spreadsheet that Ω and µ are UTF-8.
        return "\ufeff" + text.getvalue()

    def markdown(self) -> str:
        """Return the caption, the table and its note as Markdown."""
        rule = "|" + "|".join("---:" if numeric else "---" for numeric in self.numeric) + "|"
        head, *body = ("| " + " | ".join(map(_markdown, row)) + " |" for row in [self.shown_header, *self.rows])
        return "\n".join([_markdown(self.caption), "", head, rule, *body, "", _markdown(self.note)]).rstrip() + "\n"

    def latex(self) -> str:
        """Return the table as LaTeX. A long table is split into several, so that each fits on a page."""
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in [self.shown_header, *self.rows])
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        lines = [r"% Needs \usepackage{booktabs,graphicx}"]
        for start in range(0, max(len(body), 1), _LATEX_ROWS_PER_PAGE):
            lines += [
                r"\begin{table}[htbp]\centering\small",
                rf"\caption{{{_latex(self.caption)}{' (continued)' if start else ''}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{columns}}}",
                *(r"\toprule", head, r"\midrule", *body[start : start + _LATEX_ROWS_PER_PAGE], r"\bottomrule"),
                r"\end{tabular}}",
                rf"\par\smallskip{{\footnotesize {_latex(self.note)}\par}}",
                r"\end{table}",
            ]
        return "\n".join(lines) + "\n"


def _no_formula(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run as a formula."""
    is_number = re.fullmatch(r"[-+][\d.]+%?", cell)
    return f"'{cell}" if cell.lstrip()[:1] in ("=", "+", "-", "@") and not is_number else cell


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]$&#~]", r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
