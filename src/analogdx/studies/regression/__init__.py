"""Comparing regressors by cross-validation."""
