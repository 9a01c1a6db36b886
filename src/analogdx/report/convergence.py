"""The former names of `report.optimisers`, until its callers have moved."""

from analogdx.report.optimisers import optimiser_blocks as convergence_blocks
from analogdx.report.optimisers import optimiser_findings as convergence_findings

__all__ = ["convergence_blocks", "convergence_findings"]
