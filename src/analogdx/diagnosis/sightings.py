"""Moved to `analogdx.inference.observation_model`."""

from analogdx.inference.observation_model import NOISIEST

__all__ = ["NOISIEST"]
