"""Analog circuit fault diagnosis."""
