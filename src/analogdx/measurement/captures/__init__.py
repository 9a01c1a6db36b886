"""Captures: the traces that oscilloscopes and simulators save, read from their files or made from arrays."""

from analogdx.measurement.captures.capture import Capture, Trace
from analogdx.measurement.captures.reader import read_capture

__all__ = ["Capture", "Trace", "read_capture"]
