"""The range of each run, and the noise that comes with it."""

import numpy as np
import pytest

from analogdx.measurement.ranging import chosen_range, converter_step


@pytest.mark.parametrize(
    ("low", "high", "volts_per_division"),
    [(-1, 1, 0.5), (-3.5, 3.5, 1), (-4, 4, 2), (0, 0, 1e-3), (0.9, 0.91, 2e-3), (4.5, 4.51, 0.1), (-15, -14.9, 1)],
)
def test_a_trace_gets_the_finest_range_that_its_swing_and_the_offset_allow(low, high, volts_per_division):
    assert converter_step(low, high, 8) == pytest.approx(8 * volts_per_division / 256)


def test_every_trace_fits_its_range():
    generator = np.random.default_rng(0)
    middle, half_swing = generator.normal(size=(2, 40, 50)) * 10 ** generator.uniform(-5, 4, (2, 40, 50))
    low, high = middle - abs(half_swing), middle + abs(half_swing)
    bottom, top = chosen_range(low, high)
    assert (bottom < low).all()
    assert (top > high).all()
