"""Progress bars for long work."""

import sys

from tqdm import tqdm


def progress_bar(total: int, description: str | None, unit: str, initial: int = 0, delay: float = 0) -> tqdm:
    """Return a progress bar on standard error, for `total` steps of which `initial` are done already.

    It is hidden if there is no description, and for the first `delay` seconds. In a log, it adds a line only every ten
    seconds.
    """
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(
        total=total,
        initial=initial,
        desc=description,
        unit=unit,
        mininterval=interval,
        delay=delay,
        disable=not description,
    )
