"""The top findings of a run: complements, substitutes and rules, without near-duplicates."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from hierarules_spark.affinities.schema import AFFINITY_MEASURES, COMPLEMENT, SUBSTITUTE
from hierarules_spark.analysis.affinity_query import AffinityQuery, build_affinity_sql
from hierarules_spark.analysis.diagnosis import explain_empty_result, has_too_few_baskets
from hierarules_spark.analysis.explain_lookup import get_nodes_by_label
from hierarules_spark.analysis.query import INTEREST, Query, build_rule_filter_sql, format_rule_order
from hierarules_spark.analysis.run import Run
from hierarules_spark.rules.measures import RULE_MEASURES
from hierarules_spark.rules.verdicts import INTERESTING

_Record = dict[str, Any]

_MAIN_ROW_COUNT, _SECONDARY_ROW_COUNT = 10, 5
_OVERFETCH_FACTOR = 30  # rows fetched per row shown, because near-duplicates rank close together
_PAIR_COLUMNS = ("item_a", "item_b")
_HEADINGS = {"count": "baskets", "customer_count": "customers", "expected_count": "expected"}


class Finding(NamedTuple):
    cells: list[str]  # formatted measures
    text: str
    paths: list[str]  # of its nodes in the taxonomy


class FindingTable(NamedTuple):
    title: str
    header: Sequence[str] = ()
    findings: Sequence[Finding] = ()


def build_finding_tables(run: Run) -> list[FindingTable]:
    """Return the affinities and the rules of three or more items or, without affinities, the top rules."""
    tables = [_build_complement_table(run), _build_substitute_table(run)] if run.record.affinity_rows else []
    tables = [table for table in tables if table.findings]
    if not run.record.rule_rows:
        return [*tables, FindingTable(explain_empty_result(run))]
    if not tables:
        return [_build_rule_table(run, *_choose_ranking(run), min_size=2, row_count=_MAIN_ROW_COUNT)]
    title, query = "Interesting rules of three or more items:", Query(verdict=INTERESTING, sort=INTEREST)
    rule_table = _build_rule_table(run, title, query, min_size=3, row_count=_SECONDARY_ROW_COUNT)
    return [*tables, rule_table] if rule_table.findings else tables


def _build_complement_table(run: Run) -> FindingTable:
    query = AffinityQuery(kind=COMPLEMENT, sort="excess_value" if run.settings.value else "evidence")
    measure_names = ["count", "expected_count", "stratified_lift"]
    measure_names += ["customer_count"] * bool(run.settings.customer) + ["excess_value"] * bool(
        run.settings.value
    )
    scope = " across categories" if _has_taxonomy(run) else ""
    affinities = _fetch_affinities(run, query.with_values(cross_category=True), _MAIN_ROW_COUNT)
    if not affinities:
        scope, affinities = " within categories", _fetch_affinities(run, query, _MAIN_ROW_COUNT)
    title = f"Top complements{scope}, by {query.sort.replace('_', ' ')}:"
    return _build_affinity_table(run, title, affinities, measure_names, " + ")


def _build_substitute_table(run: Run) -> FindingTable:
    affinities = _fetch_affinities(run, AffinityQuery(kind=SUBSTITUTE), _SECONDARY_ROW_COUNT)
    measure_names = ["count", "expected_count", "stratified_lift"]
    return _build_affinity_table(run, "Top substitutes, by evidence:", affinities, measure_names, " or ")


def _fetch_affinities(run: Run, query: AffinityQuery, row_count: int) -> list[_Record]:
    """Return the first `row_count` affinities of `query`, one per association.

    A row is skipped if it refines an earlier one, or if both are between children of the same category.
    """
    sql = build_affinity_sql(run, query.with_values(limit=row_count * _OVERFETCH_FACTOR))
    candidates = run.fetch_records(sql)
    nodes = get_nodes_by_label(run, (row[name] for row in candidates for name in _PAIR_COLUMNS))
    seen_keys: set[tuple[str, str, str]] = set()
    affinities = []
    for row in candidates:
        segment, (parent_a, parent_b) = row["segment"], (nodes[row[name]]["parent"] for name in _PAIR_COLUMNS)
        is_sibling_pair = row["same_category"] and parent_a is not None and parent_a == parent_b
        sibling_keys = {(segment, "parent", parent_a)} if is_sibling_pair else set()
        if seen_keys.isdisjoint({(segment, "id", row["refines"]), *sibling_keys}):
            affinities.append(row)
        seen_keys |= {(segment, "id", row["affinity_id"]), *sibling_keys}
    return affinities[:row_count]


def _build_affinity_table(
    run: Run, title: str, affinities: list[_Record], measure_names: list[str], separator: str
) -> FindingTable:
    nodes = get_nodes_by_label(run, (row[name] for row in affinities for name in _PAIR_COLUMNS))
    parent_paths = {
        label: node["path"].removesuffix(f" > {node['name']}")
        for label, node in nodes.items()
        if node["parent"]
    }
    findings = []
    for row in affinities:
        labels = [row[name] for name in _PAIR_COLUMNS]
        paths = dict.fromkeys(parent_paths[label] for label in labels if label in parent_paths)
        cells = _format_measures(row, measure_names, AFFINITY_MEASURES)
        context = [f"in {' and '.join(paths)}"] if paths else []
        findings.append(Finding(cells, _prefix_segment(row, separator.join(labels)), context))
    return FindingTable(title, [*_format_headings(measure_names), "pair"], findings)


def _choose_ranking(run: Run) -> tuple[str, Query]:
    """Return the title and the query of the top rules."""
    if run.record.verdicts.get(INTERESTING):
        return "Top interesting rules:", Query(verdict=INTERESTING, sort=INTEREST)
    if _has_taxonomy(run):
        title, query = "Top rules by support lift:", Query(sort="support_lift")
    else:
        title, query = "Top rules by lift (support lift needs a taxonomy):", Query(sort="lift")
    if run.settings.review:
        reason = (
            "There are too few baskets for any test" if has_too_few_baskets(run) else "No rule is interesting"
        )
        title = f"{reason}. {title}"
    return title, query


def _build_rule_table(run: Run, title: str, query: Query, *, min_size: int, row_count: int) -> FindingTable:
    candidates = run.fetch_records(
        f"SELECT * FROM ({build_rule_filter_sql(run, query)}) AS selected "
        f"WHERE size(antecedent) + size(consequent) >= {min_size} "
        f"ORDER BY {format_rule_order(query)} LIMIT {row_count * _OVERFETCH_FACTOR}"
    )
    rules = list(islice(_skip_near_duplicates(candidates), row_count))
    paths = _get_paths(run, (label for rule in rules for label in rule["antecedent"] + rule["consequent"]))
    measure_names = [
        "count",
        "confidence",
        "lift",
        *["adjusted_lift"] * (query.sort == INTEREST),
        "support_lift",
    ]
    findings = [
        Finding(
            _format_measures(rule, measure_names, RULE_MEASURES),
            _prefix_segment(rule, rule["rule"]),
            [paths[label] for label in rule["antecedent"] + rule["consequent"] if label in paths],
        )
        for rule in rules
    ]
    return FindingTable(title, [*_format_headings(measure_names), "rule"], findings)


def _skip_near_duplicates(rules: list[_Record]) -> Iterator[_Record]:
    """Skip each rule that has two nodes on opposite sides which a yielded rule also has on opposite sides.

    Any two splits of one itemset share such a pair.
    """
    seen_pairs: set[tuple[str, ...]] = set()
    for rule in rules:
        pairs = {(rule["segment"], *sorted(pair)) for pair in product(rule["antecedent"], rule["consequent"])}
        if seen_pairs.isdisjoint(pairs):
            seen_pairs |= pairs
            yield rule


def _has_taxonomy(run: Run) -> bool:
    return run.nodes["parent"].null_count < len(run.nodes)


def _get_paths(run: Run, labels: Iterable[str]) -> dict[str, str]:
    """Return the taxonomy path of each of `labels` that has a parent."""
    nodes = get_nodes_by_label(run, labels)
    return {label: node["path"] for label, node in nodes.items() if node["parent"] is not None}


def _prefix_segment(row: _Record, text: str) -> str:
    return f"[{row['segment']}] {text}" if row["segment"] else text


def _format_headings(measure_names: list[str]) -> list[str]:
    return [_HEADINGS.get(name, name.replace("_", " ")) for name in measure_names]


def _format_measures(row: _Record, measure_names: list[str], registry: Any) -> list[str]:
    """Format the measures of `row`. A value of 100 or more is rounded to an integer."""
    values = {
        name: row[name] and (round(row[name]) if row[name] >= 100 else row[name]) for name in measure_names
    }
    return ["-" if value is None else registry[name].format_value(value) for name, value in values.items()]
