"""The statistical core: from simulated runs and a capture's noise to the probability of each class."""
