# Two guarantees for every rule: it replaces no user's file, and it reruns when anything in its recipe has changed.

from functools import partial

from snakemake.exceptions import WorkflowError
from snakemake.io import apply_wildcards
from snakemake.jobs import Job

from analogdx.errors import AnalogdxError
from analogdx.workflow.recipe import Recipe


def filled_in(item, wildcards):
    """Return one of a rule's files or params as it is for these wildcards."""
    if callable(item):
        return item(wildcards)
    if isinstance(item, list):
        return [filled_in(each, wildcards) for each in item]
    return str(apply_wildcards(item, wildcards)) if isinstance(item, str) else item


def checked_recipe(of_rule, wildcards):
    """Return a job's recipe, or raise an AnalogdxError if a user's file stands where that job would write."""
    parts = of_rule.input, of_rule.output, of_rule.params
    recipe = Recipe(*({name: filled_in(item, wildcards) for name, item in part.items()} for part in parts))
    plan.check_places(recipe, filled_in(of_rule.log[0], wildcards))
    return recipe


def when_planned(of_rule, wildcards):
    """Check a job as Snakemake plans it, and have it rerun if it is stale. This input function adds no input."""
    with ending_on_error():
        recipe = checked_recipe(of_rule, wildcards)
    if recipe.is_stale(plan.checksum):
        workflow.dag.forcefiles.update(recipe.outputs.values())
    return []


async def check_and_remove(job, remove=Job.remove_existing_output):
    """Check a job again just before Snakemake deletes its old outputs, which may be hours after it was planned."""
    try:
        checked_recipe(job.rule, job.wildcards)
    except AnalogdxError as error:
        raise WorkflowError(str(error)) from None
    await remove(job)


for each in workflow.rules:
    if each.output:
        each.set_input(partial(when_planned, each))

# Snakemake has no hook at that moment.
Job.remove_existing_output = check_and_remove
