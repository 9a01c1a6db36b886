"""A table, and its CSV, Markdown and LaTeX forms."""

import csv
import io
import re
from dataclasses import dataclass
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
class CodeBlock:
    """Lines to copy."""

    caption: str
    text: str


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""

    @property
    def numeric(self) -> list[bool]:
        """Which columns to set flush right."""
        columns = zip(*self.rows, strict=True) if self.rows else [[] for _ in self.header]
        return [all(re.match(r"$|[-+−±≥≈]? ?\d", cell) for cell in column) for column in columns]

    def save(self, folder: Path) -> None:
        for suffix, text in (("csv", self.csv()), ("md", self.markdown()), ("tex", self.latex())):
            write_text(text, folder / f"{self.name}.{suffix}")

    def csv(self) -> str:
        # The byte-order mark tells a spreadsheet that Ω and µ are UTF-8.
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_no_formula, row) for row in [self.header, *self.rows])
        return "\ufeff" + text.getvalue()

    def markdown(self) -> str:
        rule = "|" + "|".join("---:" if numeric else "---" for numeric in self.numeric) + "|"
        head, *body = ("| " + " | ".join(map(_markdown, row)) + " |" for row in [self.header, *self.rows])
        return "\n".join([_markdown(self.caption), "", head, rule, *body, "", _markdown(self.note)]).rstrip() + "\n"

    def latex(self) -> str:
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in [self.header, *self.rows])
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
    is_number = re.fullmatch(r"[-+][\d.]+%?", cell)
    return f"'{cell}" if cell.lstrip()[:1] in ("=", "+", "-", "@") and not is_number else cell


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]$&#~]", r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
