"""A short summary of a run: its input, its counts and its top findings."""

from hierarules_spark.affinities.schema import KINDS
from hierarules_spark.analysis.run import Run
from hierarules_spark.analysis.summary_findings import FindingTable, build_finding_tables
from hierarules_spark.common.formatting import (
    escape_unprintable,
    format_count,
    format_percent,
    format_table,
    format_truncated_list,
)
from hierarules_spark.rules.thresholds import THRESHOLD_NAMES
from hierarules_spark.rules.verdicts import VERDICTS

_FILTER_DESCRIPTIONS = {"where": "where", "date_range": "the date range"}


def summarize(run: Run) -> str:
    """Return the statistics and the top findings of `run` as plain text."""
    lines = [f"{heading:<17}{escape_unprintable(text)}" for heading, text in list_statistics(run)]
    for table in build_finding_tables(run):
        lines += ["", *_format_finding_table(table)]
    return "\n".join(lines)


def list_statistics(run: Run) -> list[tuple[str, str]]:
    """Return (heading, text) pairs on the input and the result, followed by the notes."""
    statistics = _describe_input(run) | _describe_result(run)
    notes = list(run.record.notes)
    if run.record.affinity_rows and not run.settings.customer:
        notes.append("A few repeat buyers can inflate a pair. Set `customer` to allow for their habits.")
    return [*statistics.items(), *(("Note", note) for note in notes)]


def _describe_input(run: Run) -> dict[str, str]:
    record = run.record
    segments = f" in {format_count(len(record.segment_baskets), 'segment')}" if run.settings.segment else ""
    statistics = {"Baskets": f"{record.baskets:,}{segments}, from {format_count(record.lines, 'line')}"}
    if record.customers is not None:
        pooled_percent = format_percent((record.pooled_baskets or 0) / record.baskets)
        statistics["Customers"] = (
            f"{record.customers:,}; anonymous or occasional ones are pooled ({pooled_percent} of baskets)"
        )
    if record.lines_filtered:
        statistics["Filtered out"] = ", ".join(
            f"{format_count(record.lines_filtered[name], 'line')} by {description}"
            for name, description in _FILTER_DESCRIPTIONS.items()
            if name in record.lines_filtered
        )
    statistics["Lines skipped"] = f"{record.lines_skipped:,} with a blank item or key"
    if record.lines_dropped or record.baskets_dropped:
        statistics["Left out"] = (
            f"{format_count(record.lines_dropped, 'line')} by drop, "
            f"{format_count(record.baskets_dropped, 'basket')} by size"
        )
    if record.items_missing:
        examples = format_truncated_list(record.items_missing_examples)
        statistics["Not in taxonomy"] = (
            f"{format_count(record.items_missing, 'item')}, kept as roots, such as {examples}"
        )
    return statistics


def _describe_result(run: Run) -> dict[str, str]:
    record, statistics = run.record, {}
    if run.settings.review and record.affinity_rows is not None:
        statistics["Affinities"] = ", ".join(
            format_count(record.affinity_kinds.get(kind, 0), kind) for kind in KINDS
        )
    statistics["Itemsets"] = f"{record.itemset_rows:,}"
    statistics["Rules"] = f"{record.rule_rows:,} of {format_count(record.candidate_rules, 'candidate')}"
    if run.settings.top_k:
        statistics["Rules"] += f"; top_k reached a min_count of {run.settings.min_count:,}"
    if record.removed:
        statistics["Removed"] = ", ".join(
            f"{record.removed[name]:,} by {name}" for name in THRESHOLD_NAMES if name in record.removed
        )
    if record.verdicts:
        statistics["Verdicts"] = ", ".join(f"{record.verdicts[verdict]:,} {verdict}" for verdict in VERDICTS)
    return statistics


def _format_finding_table(table: FindingTable) -> list[str]:
    rows = []
    for finding in table.findings:
        rows.append([*finding.cells, finding.text])
        rows += [[""] * len(finding.cells) + [f"    {path}"] for path in finding.paths]
    return [escape_unprintable(table.title), *(format_table(table.header, rows) if rows else [])]
