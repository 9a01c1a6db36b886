"""ngspice's shared library, through PySpice. It can hang or crash, so give it decks in workers only."""

import ctypes.util
import logging
import os
import re
import sys
import tempfile
from contextlib import chdir, suppress
from functools import cache
from pathlib import Path

from numpy.typing import NDArray
from PySpice.Spice.NgSpice.Shared import NgSpiceShared

from analogdx.circuit.netlist.dialects import show_dollars
from analogdx.errors import AnalogdxError, SimulationError

# The workers already use every core, so ngspice must start no threads of its own.
START_UP_COMMANDS = "set num_threads=1\n"
# Debian keeps the code models, which vendor macromodels need, apart from the library.
_INSTALL = "brew install libngspice" if sys.platform == "darwin" else "sudo apt-get install libngspice0 ngspice"
INSTALL_HINT = f"Install with: {_INSTALL}"
_WARNING = re.compile(r"\s*(?:unrecognized parameter |mif: |warning[ :,])", re.IGNORECASE)
_CHATTER = re.compile(r"note\b|trying gmin|supplies reduced|using |compatibility", re.IGNORECASE)


@cache
def library_path() -> str:
    """Return the ngspice library that NGSPICE_LIBRARY_PATH names, or else this environment's, or else the system's."""
    own = sorted(Path(sys.prefix, "lib").glob("libngspice.*"))
    found = os.environ.get("NGSPICE_LIBRARY_PATH") or (own and str(own[0])) or ctypes.util.find_library("ngspice")
    if not found:
        raise AnalogdxError(f"ngspice's shared library is missing. {INSTALL_HINT}")
    return found


class _Library(NgSpiceShared):
    """PySpice's handle on ngspice, which here collects ngspice's messages and does not raise on them."""

    def __init__(self) -> None:
        self.remarks: list[str] = []
        super().__init__()

    def send_char(self, message: str, ngspice_id: int) -> int:
        stream, _, text = message.partition(" ")
        if stream == "stderr" or "error" in text.lower():
            self.remarks.append(" ".join(text.split()))
        return 0

    def exec_command(self, command: str, join_lines: bool = True) -> str:
        # PySpice raises a NameError on any note, so success is told from the data instead.
        with suppress(NameError):
            super().exec_command(command)
        return str(self.stdout)

    def load(self, text: str) -> None:
        # After a failed load, ngspice would go on with the previous circuit and its results.
        self.exec_command("destroy all")
        self.exec_command("remcirc")
        self.remarks.clear()
        with suppress(NameError):
            self.load_circuit(text)


def _code_models_by_link() -> str:
    """Return commands that load the code models through a link, if their folder has a space in its path.

    ngspice's own start-up file names them by their whole paths, which a space cuts short.
    """
    models = Path(library_path()).with_name("ngspice")
    if " " not in str(models):
        return ""
    Path("models").symlink_to(models)
    return "".join(f"codemodel models/{file.name}\n" for file in sorted(models.glob("*.cm")))


@cache
def _library() -> _Library:
    logging.getLogger("PySpice").setLevel(logging.CRITICAL)
    NgSpiceShared.LIBRARY_PATH = library_path().replace("{", "{{").replace("}", "}}")
    # ngspice runs the first .spiceinit that it finds, so give it ours before the user's folders.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path(".spiceinit").write_text(START_UP_COMMANDS + _code_models_by_link())
        os.environ["SPICE_USERINIT_DIR"] = folder
        try:
            return _Library()
        except OSError as error:
            raise AnalogdxError(f"ngspice's shared library does not load: {error}") from None


def version() -> int:
    """Return ngspice's version number, loading its library if need be."""
    return int(_library().ngspice_version)


def complaint() -> str:
    """Return what ngspice has objected to since the last deck was loaded."""
    remarks = [line for line in dict.fromkeys(_library().remarks) if line and not _CHATTER.match(line)]
    errors = [line for line in remarks if not line.lower().startswith("warning")]
    return " ".join((errors or remarks)[:6]) or "ngspice gave no reason"


def aborted() -> bool:
    """Return whether ngspice has given up an analysis since the last deck was loaded."""
    return any("aborted" in line for line in _library().remarks)


def iterations() -> int:
    """Return how many iterations of Newton's method the last deck has taken, with those of rejected steps."""
    found = re.search(r"iterations\D*(\d+)", _library().exec_command("rusage totiter"))
    return int(found[1]) if found else 0


def flat_listing(text: str, has_logic_gates: bool = False) -> list[str]:
    """Return the lines of a deck with its parameters and subcircuits resolved.

    Only ngspice's PSpice mode can translate PSpice's logic gates, so it reads a deck that has some. No deck is ever
    simulated in that mode, which changes what functions such as exp() give.
    """
    library = _library()
    if has_logic_gates:
        library.exec_command("set ngbehavior=psa")
    library.load(show_dollars(text) if has_logic_gates else text)
    library.exec_command("unset ngbehavior")
    if any(re.search(r"\berror\b|undefined parameter", line, re.IGNORECASE) for line in library.remarks):
        raise SimulationError(complaint())
    # A card that ngspice had a warning for is followed by that warning, on a line like any other.
    lines = library.exec_command("listing runnable").splitlines()[1:]
    lines = [line for line in lines if not _WARNING.match(line)]
    if not lines:
        raise SimulationError(complaint())
    return lines


def run(text: str, most_points: int = 0) -> dict[str, NDArray]:
    """Run a deck's one analysis and return its saved vectors, which may have ended early.

    Unless `most_points` is 0, the analysis is stopped after so many solver points.
    """
    library = _library()
    library.load(text)
    if most_points:
        library.exec_command(f"stop after {min(most_points, 2**31 - 1)}")
    library.exec_command("run")
    plot = library.last_plot
    if plot != "const":
        # PySpice fails on the empty vectors that a failed operating point leaves.
        with suppress(RuntimeError, TypeError, ValueError):
            return {show_dollars(name): vector._data for name, vector in library.plot(None, plot).items()}
    raise SimulationError(complaint())
