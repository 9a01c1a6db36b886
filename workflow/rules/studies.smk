STUDY = plan.result("{kind}", "{name}")
STUDY_LOG = f"{LOGS}/{{kind}}/{{name}}.log"


rule identify:
    """Run a study that identifies a dynamic plant from its record."""
    output:
        section=f"{STUDY}/section.json",
        **{table: f"{STUDY}/{table}.csv" for table in ("scores", "runs", "predictions", "nodes")},
    wildcard_constraints:
        kind="identification",
    params:
        **study_params("identify"),
        source=study_source,
        seed=study.seed,
    log:
        STUDY_LOG,
    priority: 1
    resources:
        **needs(mem_mb=1000, minutes=60),
    conda:
        own_environment
    script:
        "../scripts/stage.py"


rule regress:
    """Run a regression study, on a table or on the sizes of a circuit's faults."""
    input:
        rerun_on_dataset=lambda w: study_source(w) if w.kind == "fault_size" else [],
    output:
        section=f"{STUDY}/section.json",
        scores=f"{STUDY}/scores.csv",
        predictions=f"{STUDY}/predictions.csv",
    wildcard_constraints:
        kind="regression|fault_size",
    params:
        **study_params("regress"),
        source=study_source,
        kind="{kind}",
        seed=study.seed,
    log:
        STUDY_LOG,
    priority: 1
    resources:
        **needs(mem_mb=2000, minutes=60),
    conda:
        own_environment
    script:
        "../scripts/stage.py"


rule compare_optimisers:
    """Run a study that compares the swarm optimisers on standard test functions."""
    output:
        section=f"{STUDY}/section.json",
        curves=f"{STUDY}/curves.csv",
    wildcard_constraints:
        kind="optimisers",
    params:
        **study_params("compare_optimisers"),
        seed=study.seed,
    log:
        STUDY_LOG,
    resources:
        **needs(mem_mb=1000, minutes=30),
    conda:
        own_environment
    script:
        "../scripts/stage.py"
