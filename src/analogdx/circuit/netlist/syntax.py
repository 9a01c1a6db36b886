"""Splitting a statement into its words and settings, where an expression may hold spaces and equals signs.

The text must have its whitespace collapsed, as a statement's has: single spaces, and no tabs or line breaks.
"""

import re

_NAME_AND_EQUALS = re.compile(
    r"(?<![^\s,:])"  # at the start of the text, or after a space, a comma or the colon of `params:`
    r"([a-z_]\w*(?: ?#+)?)"  # a name, with the masked arguments that it has if it is a function, as in `f(x)=`
    r" ?=(?!=) ?",  # an equals sign, but not the comparison `==`
    re.IGNORECASE,
)
_GROUPING = re.compile(r"[][(){}'\"]")


def masked(text: str) -> str:
    """Return `text` with a `#` for every character of a bracketed or quoted group."""
    pieces = []
    depth = 0
    quote = ""  # the sign that opened the quotation which is being read
    done = 0  # how much of the text is in `pieces`
    for match in _GROUPING.finditer(text):
        sign, was_inside = match[0], bool(depth or quote)
        if quote:
            if sign == quote:
                quote = ""
        elif sign in "([{":
            depth += 1
        elif sign in ")]}":
            depth = max(depth - 1, 0)
        elif sign in text[match.end() :]:  # a quotation mark that is never closed is an ordinary character
            quote = sign
        if was_inside != bool(depth or quote):
            end = match.end() if was_inside else match.start()
            pieces.append("#" * (end - done) if was_inside else text[done:end])
            done = end
    return "".join(pieces) + ("#" * (len(text) - done) if depth else text[done:])


def split_words(text: str, separators: str = " ") -> list[str]:
    """Split `text` at those of `separators` that lie outside brackets and quotes."""
    words = re.finditer(f"[^{re.escape(separators)}]+", masked(text))
    return [text[word.start() : word.end()] for word in words]


def split_settings(text: str) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the words before a statement's first `name=value`, and each such name with its value.

    A value runs up to the next name, so it takes in any bare word that follows it: `w=1u off` gives the value "1u off".
    """
    names = list(_NAME_AND_EQUALS.finditer(masked(text)))
    starts = [*(name.start() for name in names), len(text)]
    values = (text[name.end() : end].strip(" ,") for name, end in zip(names, starts[1:], strict=True))
    settings = [(text[slice(*name.span(1))], value) for name, value in zip(names, values, strict=True)]
    return split_words(text[: starts[0]]), settings


def join_settings(words: list[str], settings: list[tuple[str, str]]) -> str:
    """Put together what `split_settings` took apart."""
    return " ".join([*words, *(f"{name}={value}" for name, value in settings)])
