"""Moved to `analogdx.testability.modifications`."""

from analogdx.testability.modifications import check_testability

__all__ = ["check_testability"]
