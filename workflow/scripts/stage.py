"""The script of every rule. It passes the rule's named files and params to the stage of the same name."""

from pathlib import Path

from analogdx.ctrl_c import end_at_ctrl_c
from analogdx.processes import spare_the_collector
from analogdx.workflow.job import end_with_the_run, run_stage
from analogdx.workflow.recipe import Recipe

end_at_ctrl_c()
spare_the_collector()
end_with_the_run()
recipe = Recipe(dict(snakemake.input), dict(snakemake.output), dict(snakemake.params))
run_stage(snakemake.rule, recipe, snakemake.threads, Path(snakemake.log[0]))
