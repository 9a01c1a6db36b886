"""The instrument's settings, which stand above a table's samples or beside them."""

import re
from collections.abc import Sequence

from analogdx.measurement.captures.table_format import TableFormat

Preamble = dict[str, list[str]]
"""The values of each setting, often one for each channel. Keys are in lower case, without spaces or punctuation."""

INTERVAL = re.compile(r"(sampl(e|ing)|time)(interval|period|step)|dt|deltat|xinc(rement)?|tinc|increment")
RATE = re.compile(r"sampl(e|ing)(rate|freq(uency)?)|fs")

_SYNONYMS = {"xunits": "horizontalunits", "yunits": "verticalunits", "channelname": "source", "channels": "source"}
_NEVER_A_HEADING = re.compile(r"(horizontal|vertical|x|y)units|channels|channelname|waveformdata")
_NUMERIC_SETTING = re.compile(
    rf"{INTERVAL.pattern}|{RATE.pattern}|.*(base|div|scale|range|delay|offset|position|trigger|probe|length).*"
)
_KEY = r"(?P<key>[^\W\d][\w ./-]*?)\s*+(?:[(\[](?P<unit>[^()\[\]]*)[)\]])?"
_PUNCTUATED = re.compile(rf'[\s#;%*/",]*{_KEY}"?\s*+[:=](?P<value>.*)')
_PLAIN_KEY = re.compile(rf"[#;%*/ ]*{_KEY}")
_ASSIGNMENT = re.compile(r"#?(\w+) ?= ?(\S+)")
_STARTS_WITH_NUMBER = re.compile(r"[-+−]?[.,]?\d")
_TIME_OF_DAY = re.compile(r"\d:\d\d")
_LONGEST_LINE = 500


def setting_in(line: str, table_format: TableFormat) -> tuple[str, list[str]]:
    """Return the key and values of a line such as `key,value`, `key:,value`, `; key: value` or `#key=value`.

    A unit in brackets after the key becomes the last value. The key is empty if the line has none of these forms.
    """
    line = line[:_LONGEST_LINE].replace("\u00a0", " ")
    if match := _PUNCTUATED.fullmatch(line):
        text = match["value"].lstrip('" ')
        # A value that shares its key's cell may hold a decimal comma.
        values = _cells(text, table_format) if text.startswith((",", ";", "\t")) else [text.strip('",;\t ')]
    else:
        first, *values = _cells(line, table_format) or [""]
        if not (match := _PLAIN_KEY.fullmatch(first)):
            return "", []
    key = _normalised(match["key"])
    # The key comes again before each further channel's value.
    values = [text for text in values if text and _normalised(text) != key]
    unit = [match["unit"]] if match["unit"] and match["unit"][0].isalpha() else []
    return key, values + unit


def is_setting(line: str, table_format: TableFormat) -> bool:
    """Return whether a line above the samples states a setting, and so gives the columns no names or units."""
    key, values = setting_in(line, table_format)
    if _NEVER_A_HEADING.fullmatch(key) or (key == "data" and not values):
        return True
    if not (values and _STARTS_WITH_NUMBER.match(values[0])):
        return False
    if table_format.separator is None and re.match(r"[\s#]*time\s+[^\s:=]+=", line, re.IGNORECASE):
        return False  # the heading of a stepped simulation, such as "time R=1k"
    return bool(_PUNCTUATED.fullmatch(line) or _NUMERIC_SETTING.fullmatch(key) or _TIME_OF_DAY.search(values[0]))


def read_settings(lines: Sequence[str], table_format: TableFormat) -> Preamble:
    """Return the settings in these lines.

    A line may hold one setting, several `key=value` cells, or keys whose values stand in the line below.
    """
    settings: Preamble = {}
    rows = [_cells(line, table_format) for line in lines]
    for line, row, below in zip(lines, rows, [*rows[1:], []], strict=False):
        key, values = setting_in(line, table_format)
        if key == "channels":
            values = [name for text in values for name in re.split(r"\s*[,;\t]\s*", text) if name]
            if len(values) == 1 and values[0].isdigit():
                continue  # their number, and no name
        if key:
            settings.setdefault(_SYNONYMS.get(key, key), []).extend(values)
        for column, text in enumerate(row):
            if (match := _ASSIGNMENT.fullmatch(text)) and "=" in "".join(row[1:]):
                settings[_normalised(match[1])] = [match[2]]
            elif column and text.lower() in ("start", "increment"):
                settings[text.lower()] = below[column : column + 1] or [""]
    return settings


def _normalised(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


def _cells(line: str, table_format: TableFormat) -> list[str]:
    """Split a line of settings. They may have a separator that the samples lack, if those are a single column."""
    separator = table_format.separator or next((mark for mark in ";\t," if mark in line), None)
    return TableFormat(separator).cells(line) if separator else re.split(r"\s+(?=[-+.]?\d)", line.strip(), maxsplit=1)
