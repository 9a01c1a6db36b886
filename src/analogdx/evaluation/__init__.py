"""Splits, tuning and scores: arrays in, predictions out."""
