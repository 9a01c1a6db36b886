"""Reading a netlist file into the statements that describe its circuit, each with its origin."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from analogdx.circuit.statements import Statement, keep_circuit_only
from analogdx.errors import AnalogdxError
from analogdx.files import read_text

MAX_INCLUDE_DEPTH = 20
MAX_INCLUDES = 2000

# `$` opens a comment only where it stands alone: PSpice names its nodes $N_0001.
_COMMENT = re.compile(r";.*|(?:^|\s)(?:\$(?:\s|$)|//).*")
_ARGUMENT = re.compile(r"\"([^\"]*)\"|'([^']*)'|(\S+)")


@dataclass(frozen=True)
class Netlist:
    path: Path
    statements: tuple[Statement, ...]
    files: tuple[Path, ...]
    """The netlist and everything that it includes."""
    missing: tuple[str, ...]
    """Includes that were not found. They matter only if a model or subcircuit is missing too."""
    transient: Statement | None
    """The netlist's own .tran, which only suggests a window."""


def read_netlist(path: Path) -> Netlist:
    reader = _Reader(path.parent)
    statements = list(reader.read(path, section=None, depth=0))
    if statements and statements[0].origin == (path, 1) and _is_title(statements[0], statements[1:]):
        del statements[0]
    return Netlist(
        path,
        tuple(keep_circuit_only(statements)),
        tuple(dict.fromkeys(reader.files)),
        tuple(reader.missing),
        next((statement for statement in statements if statement.keyword == ".tran"), None),
    )


def _is_title(first: Statement, rest: list[Statement]) -> bool:
    """SPICE takes any first line for the title, and so drops a part that stands there."""
    if first.keyword.startswith("."):
        return False
    nodes = {word for other in rest if other.is_element for word in other.lowered[1:]} | {"0"}
    return len(first.words) < 4 or not set(first.lowered[1:3]) <= nodes


def _join_lines(path: Path) -> list[Statement]:
    """Statements without comments or control blocks, and with their continuation lines."""
    pieces: list[tuple[int, list[str]]] = []
    skipping_until = None
    for number, line in enumerate(re.split(r"\r\n|\r|\n", read_text(path)), start=1):
        words = _COMMENT.sub("", line.replace("\x1a", "")).split()
        if not words or words[0][0] in "*#":
            continue
        keyword = words[0].lower()
        if skipping_until:
            skipping_until = None if keyword == skipping_until else skipping_until
        elif keyword in (".control", ".aliases"):
            skipping_until = ".endc" if keyword == ".control" else ".endaliases"
        elif keyword == ".end":
            break
        elif keyword.startswith("+") and pieces:
            pieces[-1][1].extend(filter(None, [words[0][1:], *words[1:]]))
        else:
            pieces.append((number, words))
    return [Statement(" ".join(words), (path, number)) for number, words in pieces]


@dataclass
class _Reader:
    top_folder: Path
    files: list[Path] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def read(self, path: Path, section: str | None, depth: int) -> Iterator[Statement]:
        self.files.append(path)
        statements = _join_lines(path)
        has_sections = any(statement.keyword == ".endl" for statement in statements)
        current = None
        for statement in statements:
            if has_sections and current is None and statement.keyword == ".lib" and len(statement.words) == 2:
                current = statement.lowered[1]
            elif statement.keyword == ".endl":
                current = None
            elif current != section:
                continue
            elif statement.keyword in (".include", ".inc", ".lib"):
                yield from self._include(statement, depth + 1)
            else:
                yield statement

    def _include(self, statement: Statement, depth: int) -> Iterator[Statement]:
        if depth > MAX_INCLUDE_DEPTH or len(self.files) > MAX_INCLUDES:
            raise AnalogdxError(
                f"{statement.place}: past the limit of {MAX_INCLUDES} includes, {MAX_INCLUDE_DEPTH} deep;"
                " does a file include itself?"
            )
        arguments = ["".join(groups) for groups in _ARGUMENT.findall(statement.text)][1:]
        name, section = " ".join(arguments), None
        path = self._find(name, statement.origin[0].parent)
        if path is None and statement.keyword == ".lib" and len(arguments) > 1:
            name, section = " ".join(arguments[:-1]), arguments[-1].lower()
            path = self._find(name, statement.origin[0].parent)
        if path is None:
            if statement.keyword != ".lib" and not _names_a_library(name):
                raise AnalogdxError(f"{statement.place}: cannot find the included file '{name}'")
            self.missing.append(name)
        else:
            yield from self.read(path, section, depth)

    def _find(self, name: str, folder: Path) -> Path | None:
        """The file as named, or else the longest tail of its path that lies here, in any letter case."""
        if (folder / name).is_file():
            return folder / name
        parts = PureWindowsPath(name).parts
        for start in range(len(parts)):
            for base in (folder, self.top_folder):
                if found := _descend(base, parts[start:]):
                    return found
        return None


def _names_a_library(name: str) -> bool:
    """Any other include may hold parts of the circuit, which must not go missing unnoticed."""
    return PureWindowsPath(name).suffix.lower() in (".lib", ".mod", ".sub", ".subckt", ".model", ".als")


def _descend(path: Path, parts: tuple[str, ...]) -> Path | None:
    for part in parts:
        entries = [path / "..", *sorted(path.iterdir())] if path.is_dir() else []
        matches = [entry for entry in entries if entry.name.lower() == part.lower()]
        if not matches:
            return None
        path = path / part if path / part in matches else matches[0]
    return path if path.is_file() else None
