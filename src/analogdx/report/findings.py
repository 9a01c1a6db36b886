"""A circuit's results in plain sentences, each computed from the data."""

from collections import Counter
from collections.abc import Iterator

from analogdx.report.audit_text import audit_findings
from analogdx.report.campaign_notes import accuracy_summary, campaign_notes
from analogdx.report.controls import beats_chance, shuffled_labels_finding
from analogdx.report.results import CircuitResults
from analogdx.report.robustness import robustness_findings
from analogdx.report.testability_text import testability_findings, told_apart
from analogdx.simulation.engines.registry import REFERENCE, engine_named
from analogdx.wording import interval, listing, percent

_FEW_RUNS = 20
# A model within so many percentage points of the attainable accuracy is described as near it.
_NEAR_POINTS = 3.0


def headline(results: CircuitResults) -> str:
    """Return the summary that leads a circuit's results. It is empty for captures, which have no testability."""
    if not results.testability:
        return ""
    summary = told_apart(results.testability)
    if results.protocol != "bench":
        return summary
    limit = "the highest accuracy that this measurement is estimated to allow"
    trusted = results.scores("bench").query("not leaks")
    if trusted.empty:
        return f"{summary} Every model scores above {limit}, so do not trust the scores."
    gap = round(100 * (results.testability.attainable.accuracy - trusted.accuracy.max()), 1)
    if gap <= 0:
        return f"{summary} The best model reaches {limit}."
    if gap <= _NEAR_POINTS:
        return f"{summary} The best model is within {gap} percentage points of {limit}."
    return f"{summary} The best model is {gap} percentage points short of {limit}."


def main_findings(results: CircuitResults) -> list[str]:
    """Return the findings for the top of the page: the main results, and any reason not to trust them."""
    findings = [*_boards(results), _best_model(results)]
    if results.testability:
        findings += testability_findings(results.testability)
    findings += [*_leaks(results), *_data_notes(results)]
    if results.shuffled_labels is not None and beats_chance(results.shuffled_labels):
        findings.append(shuffled_labels_finding(results.shuffled_labels))
    return findings


def further_findings(results: CircuitResults) -> list[str]:
    """Return the less urgent findings, which open the circuit's own section of the page."""
    clean_audits = results.audit.groupby("protocol").filter(lambda rows: not rows.leaks.any())
    findings = [
        *_other_models(results),
        *_confusions(results),
        *_paper_protocol(results),
        *robustness_findings(results),
        *_smoothness(results),
        *audit_findings(clean_audits, by_protocol=len(results.datasets) > 1),
    ]
    if results.shuffled_labels is not None:
        findings.append(shuffled_labels_finding(results.shuffled_labels))
    return [*findings, *_engine(results)]


def _boards(results: CircuitResults) -> Iterator[str]:
    if verdicts := Counter("refused" if each.refused else each.verdict for each in results.diagnoses):
        counts = [f"{count} {verdict}" for verdict, count in verdicts.most_common()]
        yield f"The verdicts on your captured boards are: {listing(counts)}."


def _leaks(results: CircuitResults) -> Iterator[str]:
    for protocol in results.datasets:
        scores = results.scores(protocol)
        if names := [results.titles[model] for model in scores.index[scores.leaks]]:
            subject = f"{listing(names)} {'scores' if len(names) == 1 else 'score'}"
            if len(names) == len(scores):
                subject = "every model scores"
            yield (
                f"Under the {protocol} protocol, {subject} significantly above the estimated attainable accuracy."
                " That points to a leak, so do not expect such scores from a real measurement."
            )
    yield from audit_findings(results.audit[results.audit.leaks], by_protocol=len(results.datasets) > 1)


def _data_notes(results: CircuitResults) -> Iterator[str]:
    runs = results.dataset.meta["runs"]
    if not results.dataset.is_simulated:
        yield from results.dataset.meta["notes"]
        if runs < _FEW_RUNS:
            yield f"The smallest class has only {runs} captures, so these figures are rough."
        return
    if runs < _FEW_RUNS:
        yield f"Each class has only {runs} runs, so these figures show that the workflow works but little more."
    for protocol, dataset in results.datasets.items():
        prefix = f"Under the {protocol} protocol: " if len(results.datasets) > 1 else ""
        yield from (prefix + note for note in campaign_notes(dataset.meta))


def _engine(results: CircuitResults) -> Iterator[str]:
    engine = results.dataset.meta.get("engine")
    if engine and engine["name"] != REFERENCE:
        yield f"{engine_named(engine['name']).summary} {accuracy_summary(results.dataset.meta)}".strip()


def _best_model(results: CircuitResults) -> str:
    best = results.scores(results.protocol).loc[results.best_model(results.protocol)]
    setting = f"Under the {results.protocol} protocol" if results.dataset.is_simulated else "On these captures"
    if results.protocol == "paper":
        setting += ", which leaks"
    return (
        f"{setting}, the best model is {results.titles[best.name]}. It names the right one of the"
        f" {len(results.dataset.classes)} classes in {percent(best.accuracy)} of test runs"
        f" (95% interval {interval(best)}%)."
    )


def _other_models(results: CircuitResults) -> Iterator[str]:
    """Yield how the other models compare with the best one, by a test that is paired by split."""
    others = results.scores(results.protocol).drop(results.best_model(results.protocol))
    if others.empty:
        return
    others = others.sort_values("accuracy", ascending=False, kind="stable")
    sentences = []
    if (featured := results.featured_model(results.protocol)) in others.index:
        accuracy = percent(others.accuracy[featured])
        sentences.append(f"{results.titles[featured]}, the model that this report shows in detail, scores {accuracy}.")
    if behind := [results.titles[model] for model in others.index[others.gap_low > 0]]:
        verb = "is" if len(behind) == 1 else "are"
        sentences.append(f"{listing(behind)} {verb} significantly less accurate than the best model.")
        if len(behind) < len(others):
            sentences.append("For the rest, the difference from the best may be due to chance.")
    else:
        sentences.append("No model is significantly less accurate than the best one.")
    yield " ".join(sentences)


def _confusions(results: CircuitResults) -> Iterator[str]:
    best, table = results.best_model(results.protocol), results.confusion
    wrong = table[(table.protocol == results.protocol) & (table.model == best) & (table.true != table.predicted)]
    if wrong.empty:
        return
    if results.ambiguity_groups:
        score = results.scores(results.protocol).loc[best]
        share = (score.group_accuracy - score.accuracy) / (1 - score.accuracy)
        yield (
            f"In {share:.0%} of its errors, the best model names another class of the right ambiguity group."
            f" If those answers count as right, it scores {percent(score.group_accuracy)}."
        )
    else:
        pairs = [" and ".join(sorted(pair)) for pair in zip(wrong.true, wrong.predicted, strict=True)]
        counts = wrong["count"].groupby(pairs).sum()
        share = counts.max() / counts.sum()
        yield f"The best model most often confuses {counts.idxmax()}, which accounts for {share:.0%} of its errors."


def _paper_protocol(results: CircuitResults) -> Iterator[str]:
    if len(results.datasets) < 2 or results.scores("paper").empty:
        return
    model = results.featured_model("paper")
    accuracy, published = results.scores("paper").accuracy[model], results.published.get(model)
    claim = f", and the published figure is {100 * published.accuracy:g}%" if published and published.accuracy else ""
    yield (
        f"Under the paper protocol, {results.titles[model]} scores {percent(accuracy)}{claim}. The simulator chooses"
        " its time points from the circuit's inner state, so they can reveal a fault that the waveform does not show."
    )


def _smoothness(results: CircuitResults) -> Iterator[str]:
    """Yield how much the last model's accuracy depends on its settings, compared with the first model's."""
    if results.smoothness is None or results.smoothness.model.nunique() < 2:
        return
    sentences = []
    for protocol, rows in results.smoothness.groupby("protocol", sort=False):
        first, last = rows.iloc[0], rows.iloc[-1]
        if last.difference_high < 0:
            comparison = "significantly less than"
        elif last.difference_low > 0:
            comparison = "significantly more than"
        else:
            comparison = "not significantly different from"
        sentences.append(
            f"For {results.titles[last.model]}{results.under(protocol)} it is {100 * last.roughness:.2f} percentage"
            f" points, which is {comparison} the {100 * first.roughness:.2f} of {results.titles[first.model]}."
        )
    definition = "Roughness is how much a model's accuracy changes, on average, when a setting moves by one step."
    yield " ".join([definition, *sentences])
