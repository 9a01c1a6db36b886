rule testability:
    input:
        bench=bench,
    output:
        assessment=f"{CIRCUIT}/testability.json",
    params:
        circuit=lambda w: str(plan.files[w.circuit]),
        rerun_on_campaign=lambda w: plan.campaign(w.circuit),
        rerun_on_wanted=lambda w: plan.testability(w.circuit),
        budget=study.budget,
        runs=lambda w: plan.circuits[w.circuit].runs,
        seed=study.seed,
        rerun_on_code=plan.code("testability"),
    log:
        f"{LOGS}/{{circuit}}/testability.log",
    threads: workflow.cores
    priority: 2
    resources:
        **needs(mem_mb=2000, minutes=60),
    conda:
        own_environment
    script:
        "../scripts/stage.py"


rule simulate_robustness:
    input:
        bench=bench,
    output:
        index=f"{CIRCUIT}/conditions/index.csv",
    params:
        conditions=folder_in(CIRCUIT, "conditions"),
        circuit=lambda w: str(plan.files[w.circuit]),
        rerun_on_campaign=lambda w: plan.campaign(w.circuit),
        rerun_on_wanted=lambda w: plan.testability(w.circuit, with_swaps=True),
        levels=study.robustness.model_dump(exclude={"models", "training_size"}),
        budget=study.budget,
        runs=lambda w: plan.circuits[w.circuit].runs,
        seed=study.seed,
        rerun_on_code=plan.code("simulate_robustness"),
    log:
        f"{LOGS}/{{circuit}}/simulate_robustness.log",
    threads: workflow.cores
    priority: 2
    resources:
        **needs(mem_mb=2000, minutes=60),
    conda:
        own_environment
    script:
        "../scripts/stage.py"
