"""Confirming a diagnosis by simulating boards until one reproduces the capture."""
