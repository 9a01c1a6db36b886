"""Reading ngspice's listing of a flattened circuit back into a deck whose parts have the names that were written."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.netlist.dialects import show_dollars
from analogdx.circuit.netlist.expansions import LAW_CARRIER, SETTING_CARRIER
from analogdx.circuit.netlist.hierarchy import PINS_BEFORE_MODEL
from analogdx.errors import AnalogdxError

_NODE_COUNTS = dict.fromkeys("rclvibfhw", 2) | dict.fromkeys("egsto", 4)


def read_listing(lines: Iterable[str], spelling: Mapping[str, str]) -> Deck:
    """Return the deck that a listing in lower case describes. `spelling` gives names their letter case back."""
    lines = (_readable(show_dollars(" ".join(line.split()))) for line in lines)
    rows = [line.split() for line in lines if line and line[0] != "*" and line != ".end"]
    models = {re.sub(r"\.\d+$", "", row[1]) for row in rows if row[0] == ".model"}
    laws, settings = _carried(rows, LAW_CARRIER), _carried(rows, SETTING_CARRIER)
    rows = [row for row in rows if not (LAW_CARRIER.search(row[0]) or SETTING_CARRIER.search(row[0]))]
    elements: dict[str, Element] = {}
    for key, *words in (row for row in rows if row[0][0] != "."):
        *outer, own = name_of(key).split(".")
        # ngspice turns a controlled source that is a logic gate into a code model, and puts an `a` before its name.
        own = own[1:] if key[0] == "a" and own not in spelling and own[1:] in spelling else own
        name = ".".join(spelling.get(step, step) for step in (*outer, own))
        count = _count_nodes(key, words, models)
        if key in elements:
            raise AnalogdxError(f"two parts are named {name}")
        elements[key] = Element(key, name, tuple(words[:count]), " ".join([*words[count:], *laws[name_of(key)]]))
    cards = ([*row, *settings[row[1].replace(":", ".")]] if row[0] == ".model" else row for row in rows)
    return Deck(elements, tuple(" ".join(row) for row in cards if row[0][0] == "."))


def _carried(rows: list[list[str]], carrier: re.Pattern[str]) -> defaultdict[str, list[str]]:
    """Return the `name={expression}` that each dummy source holds, by the part or the model that it belongs to."""
    found = defaultdict[str, list[str]](list)
    for key, *words in rows:
        if match := carrier.search(key):
            found[carrier.sub("", name_of(key))].append(f"{match[1]}={{{''.join(words[2:]).removeprefix('v=')}}}")
    return found


def _readable(line: str) -> str:
    """Return a line of the listing, mended where ngspice would not read its own output back as the same."""
    if line.startswith("b"):  # a function's name with a space after it would be a parameter
        return re.sub(r"(?<=\w) \(", "(", line)
    if line.startswith(("e", "g")):  # PSpice writes a controlling pair of nodes as (a,b)
        return re.sub("[(),]", " ", line)
    if match := re.match(r"(\.model \S+ vdmos)([np])\b(.*)", line):
        return f"{match[1]} {match[2]}chan {re.sub('[()]', ' ', match[3])}"
    return line


def name_of(key: str) -> str:
    """Return an element's name after those of the instances that it lies in, such as x1.rin for r.x1.rin."""
    # ngspice puts the element's letter in front at each level of a subcircuit, and renames a polynomial source.
    key = key.removeprefix("a$poly$")
    *outer, own = key.split(".") if key[1:2] == "." else [key]
    return ".".join([*(step for step in outer if step != key[0]), own])


def _count_nodes(key: str, words: list[str], models: set[str]) -> int:
    """Return how many of the words after an element's key are its nodes."""
    if key[0] in _NODE_COUNTS or key[0] not in PINS_BEFORE_MODEL:
        return _NODE_COUNTS.get(key[0], 0)
    # A node may have the name of a model, so the last such word is the model.
    fewest, most = PINS_BEFORE_MODEL[key[0]]
    return max((index for index, word in enumerate(words[: most + 1]) if word in models), default=fewest)
