"""Running circuits through ngspice."""
