"""The isolation figures as sentences and tables, for the page and for the terminal."""

from analogdx.evaluation.scores import Estimate
from analogdx.report.magnitudes import percent_with_interval
from analogdx.report.tables import Table
from analogdx.testability.results import Isolation
from analogdx.wording import percent, percent_range

_MOST_PARTS_NAMED = 12


def isolation_finding(found: Isolation | str) -> str:
    """Return a sentence on how well troubleshooting isolates faults. A text in place of the figures says why not."""
    if isinstance(found, str):
        return f"There are no figures on how well troubleshooting isolates faults, since {found}."
    share = percent_with_interval(found.to_one.mean, found.to_one.low, found.to_one.high)
    return (
        f"With measurements at any test point, troubleshooting isolates {share} of the faults that show at an"
        f" output to one part. It takes {found.tests.mean:.1f} tests on average, and lifts no part."
    )


def isolation_tables(found: Isolation) -> list[Table]:
    """Return the table of the figures, and that of the largest ambiguity groups if there are any."""
    shares = {
        "Isolated to one part": found.to_one,
        "To at most two parts": found.to_two,
        "To at most three parts": found.to_three,
        "Missed": found.missed,
    }
    rows = [[name, percent(each.mean), percent_range(each.low, each.high)] for name, each in shares.items()]
    rows += [["Mean size of the ambiguity group", *_mean(found.group_size)]] if found.group_size else []
    rows += [["Mean number of tests", *_mean(found.tests)], ["Largest number of tests", str(found.most_tests), ""]]
    caption = "Fault isolation without lifting a part, weighted by failure rate"
    tables = [Table("isolation", caption, ["Figure", "Value", "95% interval"], rows, _basis(found))]
    if found.groups:
        rows = [[_names(each.parts), str(len(each.parts)), str(each.boards)] for each in found.groups]
        note = f"Boards is how many of the {found.boards:,} ended in that group, or in two or more of its parts."
        caption = "The largest ambiguity groups that only lifting a part separates"
        tables.append(Table("isolation_groups", caption, ["Group", "Parts", "Boards"], rows, note))
    return tables


def _basis(found: Isolation) -> str:
    """Return sentences on which faults are counted, and on what the figures mean."""
    sentences = [
        f"These figures come from troubleshooting {found.boards:,} newly simulated boards, whose faults were drawn by"
        f" their weights. Only faults that show at an output are counted, and {found.showing:.0%} of those drawn did.",
        "The ambiguity group is the parts in the final 95% set of suspects, and a bridge counts as one part. A fault is"
        " missed if that set lacks it, or if the board is not called faulty.",
    ]
    if found.counted_weight < 0.995:
        sentences.append(
            f"Rarer faults, with {1 - found.counted_weight:.0%} of the weight, were neither drawn nor suspected."
        )
    if found.failed:
        sentences.append(f"The simulation failed on {found.failed:,} more, and they are not counted.")
    return " ".join(sentences)


def _mean(estimate: Estimate) -> list[str]:
    return [f"{estimate.mean:.2f}", f"{estimate.low:.2f}\u2013{estimate.high:.2f}"]


def _names(parts: list[str]) -> str:
    more = len(parts) - _MOST_PARTS_NAMED
    return ", ".join(parts[:_MOST_PARTS_NAMED]) + (f" and {more} more" if more > 0 else "")
