"""A test bench that shares no code with analogdx: it edits a netlist's text, and runs the `ngspice` program on it.

It understands only plain netlists, with one part on each line.
"""

import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

_PREFIXES = {"": 1, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "k": 1e3, "meg": 1e6}
_PINS = {"C": 1, "B": 2, "E": 3}
_VOLTS_A_DIVISION = np.outer([0.01, 0.1, 1, 10], [1, 2, 5]).ravel()


@dataclass
class Board:
    """The top-level parts of a netlist as lists of words, and its models and subcircuits as text."""

    parts: dict[str, list[str]] = field(default_factory=dict)
    cards: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Board":
        """Return the board of a netlist, without its analysis."""
        board, is_inside = cls(), False
        for line in path.read_text().splitlines()[1:]:
            is_inside = (is_inside or line.lower().startswith(".subckt")) and not line.lower().startswith(".ends")
            if not is_inside and line[:1].isalpha():
                board.parts[line.split()[0]] = line.split()
            elif not re.match(r"\.(tran|end$)", line, re.IGNORECASE):
                board.cards.append(line)
        return board

    def scale(self, name: str, factor: float) -> None:
        """Multiply the value of a resistor, a capacitor or a DC source."""
        words = self.parts[name]
        if words[-1].startswith("{"):
            words[-1] = f"{{{factor}*({words[-1][1:-1]})}}"
        else:
            number, prefix = re.fullmatch(r"([-+.\de]+)([a-z]*)", words[-1].lower()).groups()
            words[-1] = f"{float(number) * _PREFIXES[prefix] * factor:.6e}"

    def add(self, kind: str, *words: object) -> None:
        """Add a part. `kind` is its SPICE letter, and `words` are its nets and its value or model."""
        name = f"{kind}added{len(self.parts)}"
        self.parts[name] = [name, *map(str, words)]

    def insert(self, name: str, pin: int, ohms: float) -> None:
        """Put a resistor between a pin, counted from 1, and its net."""
        net, cut = self.parts[name][pin], f"cut{len(self.parts)}"
        self.parts[name][pin] = cut
        self.add("R", net, cut, ohms)

    def vary(self, rng: np.random.Generator) -> None:
        """Draw the parts' values, the supplies, the transistors' gains and the temperature of a healthy board."""
        for name, words in self.parts.items():
            if name[0] in "RC":
                self.scale(name, 1 + np.clip(rng.normal(), -3, 3) * (0.1 if name[0] == "C" else 0.05) / 3)
            elif "DC" in words:
                self.scale(name, rng.uniform(0.95, 1.05))
        self.cards = [
            re.sub(r"Bf=(\d+)", lambda gain: f"Bf={int(gain[1]) * 2 ** rng.uniform(-0.9, 0.9):.1f}", card)
            for card in self.cards
        ]
        self.cards.append(f".temp {rng.uniform(17, 38):.1f}")

    def break_as_described(self, description: str) -> None:
        """Make a fault that is worded as in broken.tsv."""
        if match := re.fullmatch(r"(\w+) x ([\d.]+)(?: with (\d+) ohm in series)?", description):
            self.scale(match[1], float(match[2]))
            if match[3]:
                self.insert(match[1], 1, float(match[3]))
        elif match := re.fullmatch(r"(\w+) (?:open at pin (\d)|disconnected)", description):
            self.insert(match[1], int(match[2] or 1), 1e11)
        elif match := re.fullmatch(r"([\d.]+) ohm between nets (\w+) and (\w+)", description):
            self.add("R", match[2], match[3], match[1])
        elif match := re.fullmatch(r"(\w+) reversed", description):
            self.parts[match[1]][1:3] = self.parts[match[1]][2:0:-1]
        elif match := re.fullmatch(r"(\w+) dead: its output is (\d+) ohm from the supply", description):
            *_, supply, _, output, _ = self.parts.pop(match[1])
            self.add("R", supply, output, match[2])
        elif match := re.fullmatch(r"(\w+) is a ([\d.]+) V zener", description):
            model = f".model {self.parts[match[1]][-1]} "
            self.cards = [re.sub(r"Bv=\S+", f"Bv={match[2]}", c) if c.startswith(model) else c for c in self.cards]
        elif match := re.fullmatch(r"(\w+) reversed, so that it leaks above a few volts", description):
            self.add("D", *self.parts[match[1]][2:0:-1], "leaky")
            self.cards.append(".model leaky D(Bv=3 Rs=200)")
        else:
            raise ValueError(f"unknown fault: {description}")

    def bridged_nets(self, label: str) -> list[str]:
        """Return the two nets that a fault such as `R1 short` or `Q1 B-E leak` joins."""
        name, *pins, _ = label.split()
        return [self.parts[name][pin] for pin in ([_PINS[each] for each in pins[0].split("-")] if pins else (1, 2))]

    def break_as_labelled(self, label: str, rng: np.random.Generator) -> None:
        """Make a fault of one of analogdx's default classes, at a random size."""
        name, *pins, kind = label.split()

        def between(low: float, high: float) -> float:
            return float(np.exp(rng.uniform(np.log(low), np.log(high))))

        if kind in ("high", "low"):
            self.scale(name, between(1.15, 9.5) ** (1 if kind == "high" else -1))
        elif kind == "open":
            self.insert(name, _PINS[pins[0]] if pins else 1, between(1e8, 1e11))
        else:
            self.add("R", *self.bridged_nets(label), between(0.05, 2) if kind == "short" else between(1e3, 1e6))

    def text(self) -> str:
        """Return the netlist, with a title and without an analysis."""
        return "\n".join(["board", *(" ".join(words) for words in self.parts.values()), *self.cards])


def run_ngspice(deck: str, analysis: str, vectors: str) -> np.ndarray | None:
    """Return columns of time and the `vectors`, or None where ngspice fails. `analysis` is one of its commands."""
    control = f".control\n{analysis}\nset wr_singlescale\nwrdata cut {vectors}\n.endc\n.end\n"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "board.cir").write_text(f"{deck}\n{control}")
        ran = subprocess.run(["ngspice", "-b", "board.cir"], cwd=folder, capture_output=True, text=True, check=False)
        is_whole = Path(folder, "cut").exists() and "aborted" not in ran.stderr + ran.stdout
        return np.loadtxt(Path(folder, "cut"), ndmin=2) if is_whole else None


def through_oscilloscope(trace: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the trace as 8 bits record it, on the finest range of 1, 2 or 5 that holds it in eight divisions."""
    step = 8 * _VOLTS_A_DIVISION[_VOLTS_A_DIVISION.searchsorted(1.05 * np.abs(trace).max() / 4)] / 256
    seen = trace * rng.uniform(0.985, 1.015) + step * (rng.uniform(-0.5, 0.5) + rng.normal(0, 0.6, len(trace)))
    return step * np.round(seen / step)
