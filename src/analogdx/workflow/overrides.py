"""The settings that `analogdx run` passes to Snakemake's --config, and checks on the user's own.

Snakemake runs in the results folder, so every path is made absolute.
"""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml

from analogdx.config.study import Study
from analogdx.config.yaml_file import read_yaml
from analogdx.config.yaml_limits import check_limits
from analogdx.errors import AnalogdxError


def file_overrides(files: Sequence[Path]) -> list[str]:
    """Return the --config pairs that put these files in place of all the shipped circuits and studies."""
    named: dict[str, list[str]] = {"circuits": [], "studies": []}
    for file in files:
        keys = read_yaml(file).keys()
        if keys <= Study.model_fields.keys():
            raise AnalogdxError(f"{file}: changes the study, so name it after `-- --configfile`")
        named["studies" if "study" in keys else "circuits"].append(str(file.absolute()))
    return [f"{key}={json.dumps(paths, ensure_ascii=False)}" for key, paths in named.items() if files]


def check_config_arguments(arguments: Sequence[str]) -> None:
    """Raise an AnalogdxError for a mistake in the --config or --configfile among Snakemake's arguments.

    Snakemake itself would answer with a traceback, or without the file's name.
    """
    option = ""
    words = [part for each in arguments for part in (each.split("=", 1) if each.startswith("--") else [each])]
    for word in words:
        if word.startswith("-"):
            option = word
        elif option in ("--configfile", "--configfiles"):
            _check_config_file(Path(word))
        elif option in ("--config", "-C"):
            _check_pair(word)


def _check_pair(word: str) -> None:
    if not re.match(r"\w+=", word):
        raise AnalogdxError(f"--config: '{word}' is not a pair such as runs=20")
    key, _, value = word.partition("=")
    try:
        check_limits(value)
    except (yaml.scanner.ScannerError, yaml.parser.ParserError, yaml.reader.ReaderError):
        pass  # Snakemake takes a value that is not YAML as text
    except yaml.MarkedYAMLError as error:
        raise AnalogdxError(f"--config: {key}: {error.problem}") from None


def _check_config_file(path: Path) -> None:
    read_yaml(path)
    try:
        yaml.safe_load(path.read_text(encoding="utf-8"))
    except (UnicodeError, yaml.YAMLError):
        raise AnalogdxError(f"{path}: Snakemake reads this too, so save it as UTF-8 with plain spaces") from None


def from_any_folder(argument: str) -> str:
    """Return one of Snakemake's arguments, with the path made absolute if it is `gas_furnace=PATH`."""
    key, _, path = argument.partition("=")
    if key != "gas_furnace" or path in ("", "null"):
        return argument
    # Snakemake strips quotes at the ends and then reads YAML, where " #" starts a comment. The spaces keep the quotes.
    return f"{key}= {json.dumps(str(Path(path).expanduser().absolute()), ensure_ascii=False)} "


def check_for_cluster(places: Iterable[Path | str], overrides: Iterable[str]) -> None:
    """End the program if a path or a --config pair cannot be passed to a cluster's jobs.

    Snakemake quotes them for the job's shell as Python would, and a shell reads that the same only for plain text.
    """
    for text in map(str, [*places, *overrides]):
        if repr(text) != f"'{text}'":
            sys.exit(f"error: {text}: Snakemake cannot pass an apostrophe, a backslash or a tab to a cluster's jobs")
