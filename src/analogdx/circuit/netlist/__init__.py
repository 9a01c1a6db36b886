"""Reading SPICE netlists of several dialects, and translating them for ngspice."""
