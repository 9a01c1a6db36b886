"""Run the commands of docs/tutorial.md, and rewrite its output blocks and plots in place.

The page itself is the script:

- A block that opens with "```spice NAME" is saved as the file NAME.
- A block that opens with "```sh" holds one command. If a "```text" or "```yaml" block follows it directly, that block
  gets the command's standard output.
- An image `tutorial_NAME.png` is the plot that `analogdx diagnose` drew for the capture `NAME.txt`.

This takes about a minute of processor time, and needs the `ngspice` program. The prose is not rewritten, so read it
against the new output afterwards.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
_FILE = re.compile(r"```spice (\S+)\n(.*?)```", re.DOTALL)
_COMMAND = re.compile(r"```sh\n(?P<command>[^\n]+)\n```(?:\n\n```(?:text|yaml)\n(?P<output>.*?)```)?", re.DOTALL)
_PLOT = re.compile(r"\]\(tutorial_(\w+)\.png\)")
# A palette makes a plot's file about a third of the size.
_PLOT_COLOURS = 64


def save_files(page: str, folder: Path) -> None:
    """Write the files that the page asks its reader to save into `folder`."""
    for name, text in _FILE.findall(page):
        (folder / name).write_text(text)


def commands(page: str) -> list[list[str]]:
    """Return the page's commands in order, each as its list of words."""
    return [shlex.split(block["command"]) for block in _COMMAND.finditer(page)]


def plots(page: str, folder: Path) -> dict[Path, Path]:
    """Return each image that the page shows, with the file in `folder` that the commands draw for it."""
    return {
        PAGE.with_name(f"tutorial_{name}.png"): folder / "plots" / f"1_{name}_txt.png" for name in _PLOT.findall(page)
    }


def with_fresh_output(page: str, folder: Path) -> str:
    """Run the page's commands in `folder`, and return the page with what they printed in its output blocks."""
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}

    def run(block: re.Match[str]) -> str:
        print(block["command"], file=sys.stderr)
        words = shlex.split(block["command"])
        done = subprocess.run(words, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=True)
        if block["output"] is None:
            return block[0]
        return page[block.start() : block.start("output")] + done.stdout + "```"

    return _COMMAND.sub(run, page)


def main() -> None:
    """Rewrite the tutorial and its plots. Nothing changes if a command fails."""
    page = PAGE.read_text()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_files(page, folder)
        page = with_fresh_output(page, folder)
        for shown, drawn in plots(page, folder).items():
            Image.open(drawn).convert("RGB").quantize(_PLOT_COLOURS).save(shown, optimize=True)
    PAGE.write_text(page)


if __name__ == "__main__":
    main()
