"""Simulating a circuit: its testbench, the engines, and campaigns of many runs."""
