"""The stage that identifies a dynamic plant from a record of its inputs and output."""

from pathlib import Path

from analogdx.config.study_files import IdentificationFile, load_as
from analogdx.files import write_csv
from analogdx.pipeline.study_data import load_record
from analogdx.pipeline.study_section import write_study_section
from analogdx.report.identification import identification_blocks, identification_findings
from analogdx.studies.identification.experiment import run_experiment


def identify(
    file: Path, source: Path, scores: Path, runs: Path, predictions: Path, nodes: Path, section: Path, seed: int
) -> None:
    """Run the study in `file` on the record in `source`, and write its four tables and its `section` of the report."""
    study = load_as(IdentificationFile, file)
    record = load_record(study, source, seed)
    found = run_experiment(record, study, seed, section.parent.name)
    tables = {scores: found.scores.reset_index(), runs: found.runs, predictions: found.predictions, nodes: found.nodes}
    for path, table in tables.items():
        write_csv(table, path)
    title = f"{study.title} (synthetic)" if study.synthetic_step else study.title
    blocks = identification_blocks(title, study, record, found)
    write_study_section(title, study.description, identification_findings(found), blocks, section)
