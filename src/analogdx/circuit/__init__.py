"""Netlists, the flat deck, faults and Monte Carlo draws."""
