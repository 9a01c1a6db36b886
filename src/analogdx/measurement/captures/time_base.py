"""Checking a column of times, and restoring one that was saved with too few digits."""

from decimal import Decimal

import numpy as np

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures.capture import INFINITE, Floats

NAME_IT = "if it is time, head it 'Time (s)'"
_ENOUGH_DIGITS = 6
_LONGEST_UNNAMED = 100.0
_SINGLE_PRECISION = 2.0**-22


def check_order(stamps: Floats) -> None:
    """Raise an error if a time is missing, or is earlier than the one before it. Times may repeat."""
    if not (known := np.abs(stamps) < INFINITE).all():
        raise AnalogdxError(f"sample {known.argmin() + 1:,} has no time")
    if (falls := stamps[1:] < stamps[:-1]).any():
        last = falls.argmax()
        raise AnalogdxError(
            f"time goes back from {stamps[last]:.10g} to {stamps[last + 1]:.10g} after sample {last + 1:,};"
            " save one capture or segment to a file, in order"
        )


def counts_samples(column: Floats) -> bool:
    """Return whether a column holds consecutive whole numbers."""
    return len(column) > 2 and column[0] % 1 == 0 and bool((np.diff(column) == 1).all())


def is_even(column: Floats) -> bool:
    """Return whether a column rises or falls in steps that are equal to within 2%."""
    steps = np.diff(column)
    return len(steps) > 1 and bool(np.ptp(steps) < 0.02 * abs(steps[0]))


def check_unnamed(column: Floats, from_scope: bool) -> None:
    """Raise an error unless a first column that is not headed as time can pass for seconds.

    It must not look like a sweep of frequency or of a source. `from_scope` says that an oscilloscope wrote the file,
    which rules out a DC sweep.
    """
    if (column[1:] < column[:-1]).any():
        raise AnalogdxError("has no time base: no column is headed as time, and the first one does not rise")
    if column[0] > 0 and not is_even(column) and is_even(np.log(column)):
        raise AnalogdxError(f"has no time base: the first column rises by a factor, as in an AC sweep; {NAME_IT}")
    # A swept source moves by millivolts at least, and a simulator's own time steps are uneven.
    is_sweep = is_even(column) and (column[1] - column[0] > 0.99e-3 or column[-1] - column[0] >= 0.5)
    if (is_sweep and not from_scope) or max(-column[0], column[-1]) > _LONGEST_UNNAMED:
        raise AnalogdxError(
            f"has no time base that it names: the first column, from {column[0]:g} to {column[-1]:g},"
            f" may be a DC sweep or a spectrum; {NAME_IT}"
        )


def restore(stamps: Floats) -> Floats | None:
    """Return the evenly spaced times that round to these repeating stamps.

    The interval is fitted by least squares to the rows at which the stamp changes. The result has the roundest interval
    near that for which every time rounds to its stamp. If there is none, the result is None for stamps so exact that
    they truly repeat, and an error is raised for any others.
    """
    lasts = np.flatnonzero(np.r_[stamps[1:] > stamps[:-1], True])
    firsts, distinct = np.r_[0, lasts[:-1] + 1], stamps[lasts]
    digits, rounding = _rounding(distinct)
    if len(distinct) > 3:
        # The stamp changes where time passes halfway between its two values.
        rows, halfway = lasts[:-1] - lasts[:-1].mean(), (distinct[1:] + distinct[:-1]) / 2
        fitted = float(np.sum(rows * (halfway - halfway.mean())) / np.sum(rows**2))
        # Some instruments work out their times in single precision.
        slack = min(_SINGLE_PRECISION * np.abs(distinct).max(), 2 * fitted)
        for step in _roundest_first(fitted):
            earliest = (distinct - rounding - step * firsts).max() - slack
            latest = (distinct + rounding - step * lasts).min() + slack
            if earliest <= latest:
                start = (earliest + latest) / 2
                on_grid = round(start / step) * step
                return (on_grid if earliest <= on_grid <= latest else start) + step * np.arange(len(stamps))
    if digits >= _ENOUGH_DIGITS and len(distinct) >= len(stamps) / 2:
        return None
    raise AnalogdxError(
        f"time stamps repeat, first at {distinct[(lasts > firsts).argmax()]:g}, and do not settle one even sample rate;"
        " use the file as the instrument saved it, since a spreadsheet drops digits"
    )


def _rounding(distinct: Floats) -> tuple[int, Floats]:
    """Return the stamps' number of significant digits, and the greatest rounding error of each.

    The errors hold whether the file has a fixed number of digits or of decimal places.
    """
    some = distinct[:: len(distinct) // 500 + 1].tolist() + distinct[-10:].tolist()
    written = [Decimal(repr(stamp)).normalize().as_tuple() for stamp in some if stamp]
    digits = max((len(number.digits) for number in written), default=1)
    last_place = 10.0 ** min((int(number.exponent) for number in written), default=0)
    decades = np.floor(np.log10(np.maximum(np.abs(distinct), last_place)))
    return digits, np.maximum(10.0 ** (decades + 1 - digits), last_place) / 2


def _roundest_first(step: float) -> list[float]:
    """Return `step` rounded to ever more digits, both as an interval and as a rate.

    An instrument has a round interval or a round rate.
    """
    return [each for places in range(12) for each in (float(f"{step:.{places}e}"), 1 / float(f"{1 / step:.{places}e}"))]
