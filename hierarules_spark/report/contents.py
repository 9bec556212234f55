"""The rows that a report embeds."""

from dataclasses import dataclass, replace
from typing import Self

from hierarules_spark.analysis.affinity_query import AffinityQuery, build_affinity_filter_sql
from hierarules_spark.analysis.explain_steps import Record
from hierarules_spark.analysis.query import Query, build_rule_filter_sql, build_rule_sql
from hierarules_spark.analysis.run import Run
from hierarules_spark.config.filters import NodeConstraints
from hierarules_spark.report import selection
from hierarules_spark.report.selection import Rows
from hierarules_spark.rules.verdicts import INTERESTING

MAX_SEARCHABLE_NODES = 20_000
AFFINITY_FILTER_NAMES = (*NodeConstraints.get_names(), "segment")  # affinities have no thresholds


@dataclass(frozen=True)
class Contents:
    """Each list is in descending order of importance."""

    affinities: Rows
    affinity_count: int  # of those that satisfy the filters
    rules: Rows
    sorted_rules: Rows  # the first by the query's `sort`, if that was given
    distribution: selection.RuleDistribution
    max_searchable_nodes: int = MAX_SEARCHABLE_NODES

    def get_distinct_rules(self) -> Rows:
        return list({get_rule_key(rule): rule for rule in self.rules + self.sorted_rules}.values())

    def halve_rows(self) -> Self:
        """Return the more important half of the rows."""
        return replace(
            self,
            affinities=self.affinities[: len(self.affinities) // 2],
            rules=self.rules[: len(self.rules) // 2],
            sorted_rules=self.sorted_rules[: len(self.sorted_rules) // 2],
            max_searchable_nodes=self.max_searchable_nodes // 2,
        )


def collect_contents(run: Run, query: Query) -> Contents:
    rules_sql = build_rule_sql(run, query) if query.limit else build_rule_filter_sql(run, query)
    distribution = selection.compute_distribution(run, rules_sql)
    rules = _select_rules(run, rules_sql, distribution)
    sorted_rules = []
    if {"sort", "ascending"} & query.explicit_names:
        limit = min(query.limit or selection.MAX_TOP_RULES, selection.MAX_TOP_RULES)
        sorted_rules = run.fetch_records(build_rule_sql(run, query.with_values(limit=limit)))
    affinities = _select_affinities(run, query) if run.record.affinity_rows else []
    affinity_count = affinities[0]["total_count"] if affinities else 0
    return Contents(affinities, affinity_count, rules, sorted_rules, distribution)


def get_rule_key(rule: Record) -> tuple[str, str]:
    return rule["segment"], rule["rule_id"]


def _select_rules(run: Run, rules_sql: str, distribution: selection.RuleDistribution) -> Rows:
    """Return the best rules. If that omits some that findings can use, add those for nodes and pairs."""
    verdict_counts = distribution.verdict_counts
    rules = selection.select_top_rules(run, rules_sql) if verdict_counts else []
    if (verdict_counts[INTERESTING] or verdict_counts.total()) <= len(rules):
        return rules
    if verdict_counts[INTERESTING]:
        rules_sql = f"SELECT * FROM ({rules_sql}) AS filtered WHERE verdict = '{INTERESTING}'"
    if not run.record.affinity_rows:
        rules += selection.select_pair_rules(run, rules_sql)
    return rules + selection.select_rules_per_node(run, rules_sql)


def _select_affinities(run: Run, query: Query) -> Rows:
    affinity_query = AffinityQuery(**{name: getattr(query, name) for name in AFFINITY_FILTER_NAMES})
    return selection.select_affinities(run, build_affinity_filter_sql(run, affinity_query))
