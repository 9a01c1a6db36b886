"""Putting a capture's samples on the time grid of a model."""
