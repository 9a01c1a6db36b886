"""Reading YAML with every value as text, and validating it with messages that name the file and the key."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from analogdx.config.yaml_limits import check_limits
from analogdx.errors import AnalogdxError, located, unknown
from analogdx.files import read_text
from analogdx.settings import Settings

S = TypeVar("S", bound=Settings)

_MOST_PROBLEMS_SHOWN = 20
_LINE_ABOVE = "a line above is not 'key: value'; a title or a comment starts with #"
_PLAIN_CAUSES = {
    "'\\t'": "use spaces, not tabs",
    "mapping values are not allowed": f"this is wrongly indented, or a colon in it needs quotes, or {_LINE_ABOVE}",
    "could not find expected ':'": f"a colon lacks its space, or {_LINE_ABOVE}",
    "another document": "'---' starts a second document, and a file holds one",
    "recursive node": "an alias (*name) stands inside the very thing that it names",
    "unknown escape character": "in double quotes a backslash is an escape; use single quotes",
    "expected escape sequence": "in double quotes a backslash is an escape; use single quotes",
}


class _TextLoader(yaml.BaseLoader):
    """A loader that keeps scalars as text and refuses repeated keys. Plain YAML would read 010 as eight."""

    def construct_scalar(self, node: Any) -> Any:
        return None if not node.style and node.value.lower() in ("", "~", "null") else super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping in a YAML file, as `parse_yaml` gives it."""
    # Text pasted from a web page has no-break spaces, which YAML does not take for spaces.
    text = read_text(path).replace("\u00a0", " ")
    try:
        return parse_yaml(text, path)
    except AnalogdxError:
        if path.suffix.lower() in (".yaml", ".yml") or re.search(r"(?m)^\w+:", text):
            raise
        raise AnalogdxError(f"{path}: is no YAML file; for a netlist, `analogdx init` writes one") from None


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    """Return the mapping in the text, with its scalars as text and its top-level keys in lower case.

    `path` only names the text in error messages.
    """
    try:
        check_limits(text)
        content = yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        plain = (cause for words, cause in _PLAIN_CAUSES.items() if words in str(error.problem))
        raise AnalogdxError(f"{path}, line {line}: {next(plain, error.problem)}") from None
    except yaml.YAMLError:
        raise AnalogdxError(f"{path}: holds characters that YAML does not allow") from None
    if not isinstance(content, dict):
        raise AnalogdxError(f"{path}: expected lines of 'key: value'")
    with located(path):
        return with_lower_case_keys(content)


def with_lower_case_keys(content: dict[str, Any]) -> dict[str, Any]:
    """Return the mapping with its top-level keys in lower case, and refuse two that differ only in their case.

    These keys are needed before validation: they tell what kind of file it is, and how it merges with another.
    """
    lowered = {str(key).lower(): value for key, value in content.items()}
    if len(lowered) < len(content):
        [(key, _)] = Counter(str(key).lower() for key in content).most_common(1)
        raise AnalogdxError(f"'{key}' is given twice, in different letter cases")
    return lowered


def validate(model: type[S], content: dict[str, Any], source: object = None, folder: Path = Path()) -> S:
    """Return `content` as settings of the class `model`, or raise an AnalogdxError with a line for each mistake.

    Each line starts with `source`, if one is given. Paths in `content` are relative to `folder`.
    """
    try:
        return model.model_validate(content, context={"folder": folder})
    except ValidationError as error:
        problems = [_explain(each) for each in error.errors()[:_MOST_PROBLEMS_SHOWN]]
        if (more := error.error_count() - len(problems)) > 0:
            problems.append(f"and {more:,} more")
        raise AnalogdxError("\n".join(f"{source}: {each}" if source else each for each in problems)) from None


def _explain(problem: Any) -> str:
    """Return one of pydantic's errors as the key that it concerns, followed by the cause in plain words."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"] if step != "[key]")
    key = "".join(steps).lstrip(".")
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    elif problem["input"] is None:
        cause = "has no value"
    elif problem["type"] == "literal_error":
        cause = str(unknown("value", str(problem["input"]), problem["ctx"]["expected"].split("'")[1::2]))
    elif problem["type"] == "missing":
        cause = "is required"
    elif problem["type"] in ("model_type", "dict_type"):
        cause = "expected lines of 'key: value' here"
    else:
        cause = problem["msg"].replace("Input should", "should")
    return f"{key}: {cause}" if key else cause
