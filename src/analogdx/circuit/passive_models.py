"""PSpice's RES, CAP and IND models, which OrCAD gives to every part that has a tolerance.

ngspice fails on a capacitor or an inductor that has one, and passes over a resistor's multiplier.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from analogdx.circuit.dialects import without_tolerances
from analogdx.circuit.statements import Statement

_MODEL = re.compile(r"\.model (\S+) (?:res|cap|ind)\b(.*)")
_VALUE = re.compile(r"(\{[^}]*\}|\S+)(.*)")
_TEMPERATURE_COEFFICIENTS = {"tc1", "tc2"}


def passive_models(statements: Iterable[Statement]) -> dict[str, dict[str, str]]:
    """By name, the settings of each that are not zero."""
    models = {}
    for statement in (each for each in statements if each.keyword == ".model"):
        if match := _MODEL.match(without_tolerances(statement.text).lower()):
            settings = re.findall(r"(\w+) ?= ?(\{[^}]*\}|[^\s(),]+)", match[2])
            models[match[1]] = {name: value for name, value in settings if value.strip("0.")}
    return models


def without_model(part: Statement, models: Mapping[str, Mapping[str, str]]) -> Statement:
    """The same part as a plain one, where the model holds only a multiplier and temperature coefficients."""
    kind, given = part.keyword[0], _VALUE.match(" ".join(part.words[4:]))
    if kind not in "rcl" or not given or "=" in given[1] or part.lowered[3] not in models:
        return part
    settings, (value, rest) = dict(models[part.lowered[3]]), given.groups()
    factor = settings.pop(kind, "1")
    if not settings.keys() & _TEMPERATURE_COEFFICIENTS:
        settings = {name: each for name, each in settings.items() if not name.startswith("t_")}
    if settings.keys() - _TEMPERATURE_COEFFICIENTS:
        return part
    if factor != "1":
        value = f"{{({value.strip('{}')})*({factor.strip('{}')})}}"
    if settings:
        rest = re.sub(r" tc ?= ?\S+", "", rest, flags=re.IGNORECASE)
        rest += "".join(f" {name}={each}" for name, each in settings.items())
    return replace(part, text=" ".join([*part.words[:3], value + rest]))
