"""The engine for linear circuits."""
