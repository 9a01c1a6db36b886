"""Waveforms as oscilloscopes and simulators save them."""

from analogdx.measurement.captures.capture import Capture, Trace
from analogdx.measurement.captures.reader import read_capture

__all__ = ["Capture", "Trace", "read_capture"]
