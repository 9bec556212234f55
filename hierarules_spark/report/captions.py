"""The sentences of a report that describe its run: what was analysed, how, and what is missing."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date, datetime, timedelta
from fractions import Fraction
from typing import Any

from hierarules_spark.analysis.diagnosis import explain_empty_result, has_too_few_baskets
from hierarules_spark.analysis.explain_pair_absence import format_controls
from hierarules_spark.analysis.query import Query
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.formatting import format_count, format_percent
from hierarules_spark.config.filters import RuleFilter
from hierarules_spark.report.contents import AFFINITY_FILTER_NAMES, Contents
from hierarules_spark.rules.verdicts import INTERESTING

# `where` is omitted, as its literals may identify customers.
_SETTING_NAMES = (
    *RuleFilter.get_options(),
    *("top_k", "drop", "max_basket_size", "segment", "customer", "adjust_for", "value"),
)
_PERCENT_NAMES = ("min_support", "min_confidence")


def describe_run(run: Run, segments: Collection[str]) -> dict[str, str]:
    """Return the headline facts of `segments`, or of all if it is empty, omitting those not recorded."""
    record, column = run.record, run.settings.segment
    basket_counts = [record.segment_baskets[segment] for segment in {*segments} or record.segment_baskets]
    customers_title = "Customers, summed over segments" if column else "Customers"
    facts = {
        "Period": _describe_period(run),
        "Baskets": f"{sum(basket_counts):,}",
        customers_title: record.customers and not segments and f"{record.customers:,}",
        "Segments": column and f"{len(basket_counts):,}, by {column}",
        "Run": run.name,
        "Mined": run.finished_at and _format_date(run.finished_at),
        "Report made": _format_date(date.today()),
    }
    return {title: str(value) for title, value in facts.items() if value}


def describe_settings(run: Run) -> dict[str, str]:
    settings, defaults = run.settings, vars(RuleFilter())
    values = {name: getattr(settings, name, None) for name in _SETTING_NAMES}
    values = {name: value for name, value in values.items() if value not in (defaults.get(name), ())}
    if settings.min_basket_size > 1:
        values["min_basket_size"] = settings.min_basket_size
    if settings.where:
        values["where"] = "a condition selected the lines"
    values |= {"tolerance": settings.tolerance} if settings.review else {"review": False}
    if run.record.affinity_rows is not None and settings.review:
        values["affinity_min_count"] = settings.affinity_min_count
        values["min_customers"] = settings.min_customers if settings.customer else None
    return _format_options(values)


def describe_filters(run: Run, query: Query) -> str:
    """Return the explicit filters of `query`, marking those that do not apply to affinities."""
    names = [name for name in query.get_options() if name in query.explicit_names]
    descriptions = []
    for name in names:
        suffix = " (rules only)" if run.record.affinity_rows and name not in AFFINITY_FILTER_NAMES else ""
        descriptions += [
            f"{title} {text}{suffix}" for title, text in _format_options({name: getattr(query, name)}).items()
        ]
    return "; ".join(descriptions)


def _format_options(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        name.replace("_", " "): _format_option(name, value)
        for name, value in values.items()
        if value not in (None, ())
    }


def describe_baseline(run: Run, contents: Contents) -> str:
    """Return what the expected counts of the pairs allow for."""
    if not run.record.affinity_rows:
        if contents.distribution.verdict_counts[INTERESTING]:
            return "Expected counts allow for basket size."
        return "Expected counts do not allow for basket size."
    return f"Expected counts allow for {format_controls(run.settings)}."


def build_notices(run: Run, contents: Contents) -> Iterator[str]:
    """Yield what a reader must know before trusting the findings, or why there are none."""
    record, verdict_counts = run.record, contents.distribution.verdict_counts
    if not record.rule_rows:
        prefix = "Pairs need no thresholds, but this run has no rules with a direction. "
        yield prefix if contents.affinity_count else explain_empty_result(run)
    elif not verdict_counts:
        yield f"None of this run's {format_count(record.rule_rows, 'rule')} meets the filters. Loosen them."
    elif not run.settings.review:
        yield "This run was mined without review, so some of these may be chance, or come from big baskets."
    elif record.affinity_rows:
        return
    elif has_too_few_baskets(run):
        yield "There are too few baskets for any test, so any of these may be chance."
    elif not verdict_counts[INTERESTING]:
        yield "No rule here is interesting: big baskets, chance or a more general rule accounts for each."
    elif record.affinity_rows is None:
        yield "This run has no affinities, so its pairs come from its rules. Mine it again for substitutes."
    else:
        yield "No pair passed the test for affinities, so these pairs come from the rules."


def _describe_period(run: Run) -> str | None:
    record, since, until = run.record, run.settings.since, run.settings.until
    if record.first_date and record.last_date:
        first, last = (_format_date(date.fromisoformat(day)) for day in (record.first_date, record.last_date))
    else:  # `until` is exclusive
        first = _format_date(since) if since else ""
        last = _format_date(until - timedelta(microseconds=1)) if until else ""
    if first and last:
        return first if first == last else f"{first} to {last}"
    return f"from {first}" if first else f"up to {last}" if last else None


def _format_date(day: date | datetime) -> str:
    return f"{day.day} {day:%b %Y}"


def _format_option(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Fraction):
        return format_percent(float(value)) if name in _PERCENT_NAMES else f"{float(value):g}"
    return ", ".join(value) if isinstance(value, tuple) else str(value)
