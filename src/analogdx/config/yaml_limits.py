"""The limits on a YAML file's nesting and on what its aliases expand to."""

from dataclasses import dataclass

import yaml

MAX_DEPTH = 32
MAX_REPEATED_CHARACTERS = 1_000_000


@dataclass
class _Extent:
    """A node's length in characters and its levels of nesting, with every alias in it written out."""

    anchor: str | None = None
    characters: int = 1
    levels: int = 0


def check_limits(text: str) -> None:
    """Raise a YAML error at the first place where the text is nested too deeply or its aliases repeat too much.

    An alias is loaded as a mere reference, but everything that later walks the content pays for each copy.
    The parser's events are counted here without building anything, so a few lines cannot fill the memory.
    """
    enclosing = [_Extent()]
    anchored: dict[str | None, _Extent] = {}
    repeated = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append(_Extent(event.anchor, levels=1))
            node = _Extent(characters=0)
        elif isinstance(event, yaml.CollectionEndEvent):
            node = enclosing.pop()
        elif isinstance(event, yaml.ScalarEvent):
            node = _Extent(event.anchor, len(event.value) + 1)
        elif isinstance(event, yaml.AliasEvent) and event.anchor in anchored:
            node = anchored[event.anchor]
            repeated += node.characters
        else:
            continue
        if node.anchor:
            anchored[node.anchor] = node
        enclosing[-1].characters += node.characters
        enclosing[-1].levels = max(enclosing[-1].levels, node.levels + 1)
        if len(enclosing) - 1 + node.levels > MAX_DEPTH:
            problem = f"lists and mappings are nested deeper than the limit of {MAX_DEPTH} levels"
        elif repeated > MAX_REPEATED_CHARACTERS:
            problem = f"aliases (*name) repeat more than the limit of {MAX_REPEATED_CHARACTERS:,} characters"
        else:
            continue
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]
