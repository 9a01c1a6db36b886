"""Splitting a statement into its words and settings, where an expression may hold spaces and equals signs."""

import re

_NAME_AND_EQUALS = re.compile(r"(?<![^\s,:])([a-z_]\w*(?: ?#+)?) ?=(?!=) ?", re.IGNORECASE)
_GROUPING = re.compile(r"[][(){}'\"]")


def masked(text: str) -> str:
    """Return `text` with a `#` for every character of a bracketed or quoted group."""
    pieces = []
    depth = 0
    quote = ""  # the sign that opened the quotation which is being read
    done = 0  # how much of the text is in `pieces`
    for match in _GROUPING.finditer(text):
        sign, was_inside = match[0], bool(depth or quote)
        if quote or (sign in "'\"" and sign in text[match.end() :]):
            quote = "" if sign == quote else quote or sign
        elif sign not in "'\"":
            depth = depth + 1 if sign in "([{" else max(depth - 1, 0)
        if was_inside != bool(depth or quote):
            end = match.end() if was_inside else match.start()
            pieces.append("#" * (end - done) if was_inside else text[done:end])
            done = end
    return "".join(pieces) + ("#" * (len(text) - done) if depth else text[done:])


def split_words(text: str, separators: str = " ") -> list[str]:
    """Split `text` at those of `separators` that lie outside brackets and quotes."""
    return [text[slice(*word.span())] for word in re.finditer(f"[^{separators}]+", masked(text))]


def split_settings(text: str) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the words before a statement's first `name=value`, and each such name with its value."""
    names = list(_NAME_AND_EQUALS.finditer(masked(text)))
    starts = [*(name.start() for name in names), len(text)]
    values = (text[name.end() : end].strip(" ,") for name, end in zip(names, starts[1:], strict=True))
    settings = [(text[slice(*name.span(1))], value) for name, value in zip(names, values, strict=True)]
    return split_words(text[: starts[0]]), settings


def join_settings(words: list[str], settings: list[tuple[str, str]]) -> str:
    """Put together what `split_settings` took apart."""
    return " ".join([*words, *(f"{name}={value}" for name, value in settings)])
