"""Probes, windows and the instrument."""
