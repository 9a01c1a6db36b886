"""Moved to `analogdx.inference.calibration`."""

from analogdx.inference.calibration import COVERAGE, Calibration

__all__ = ["COVERAGE", "Calibration"]
