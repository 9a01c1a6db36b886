"""Running a stage as a workflow job."""

import importlib
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_type_hints

from analogdx.errors import AnalogdxError


def run_stage(stage: str, files: Mapping[str, Any], settings: Mapping[str, Any], log: Path) -> None:
    """Call `analogdx.pipeline.<stage>.<stage>` with those of the job's files and settings that it takes.

    The rest, such as source files, are there only so that a change to them reruns the job.
    """
    function = getattr(importlib.import_module(f"analogdx.pipeline.{stage}"), stage)
    hints = get_type_hints(function)
    arguments = {name: value for name, value in settings.items() if name in hints}
    for name in files.keys() & hints.keys():
        paths = [Path(files[name])] if isinstance(files[name], str) else list(map(Path, files[name]))
        arguments[name] = paths[0] if hints[name] is Path else paths
    try:
        function(**arguments)
    except AnalogdxError as error:
        log.write_text(f"error: {error}\n", encoding="utf-8")
        sys.exit(f"error: {error}")
    except Exception:
        log.write_text(traceback.format_exc(), encoding="utf-8")
        raise
    log.write_text(f"{stage} finished with {arguments}\n", encoding="utf-8")
