"""The engine that runs each board through ngspice."""
