"""The stage that compares the swarm optimisers on standard test functions."""

from pathlib import Path

from analogdx.config.study_files import OptimisersFile, load_as
from analogdx.files import write_csv
from analogdx.pipeline.study_section import write_study_section
from analogdx.progress import progress_bar
from analogdx.report.optimisers import optimiser_blocks, optimiser_findings
from analogdx.studies.optimisers import FUNCTIONS, convergence


def compare_optimisers(file: Path, curves: Path, section: Path, seed: int) -> None:
    """Run the study in `file`, and write its convergence `curves` and its `section` of the report."""
    study = load_as(OptimisersFile, file)
    with progress_bar(len(FUNCTIONS) * study.seeds, section.parent.name, "run") as bar:
        found = convergence(study, seed, bar.update)
    write_csv(found, curves)
    blocks = optimiser_blocks(study.title, study, found)
    write_study_section(study.title, study.description, optimiser_findings(found), blocks, section)
