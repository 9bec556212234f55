"""The queries that choose the rules and affinities of a report, and summarize those that it omits.

`rules_sql` is a SELECT of the rules that satisfy the report's filters.
"""

from collections import Counter
from typing import Any, NamedTuple

from hierarules_spark.analysis.query import INTEREST_SQL, VERDICT_RANK_SQL
from hierarules_spark.analysis.run import Run

Rows = list[dict[str, Any]]

MAX_AFFINITIES = 8000
MAX_TOP_RULES = 4000
MAX_EXTRA_RULES = 2000  # from each of the other selections
BIN_SIZES = (0.0625, 0.02)  # of log10(support) and of confidence

_MAX_RULES_PER_NODE = 3
_MAX_NODE_CANDIDATES = 100_000
_RANK_MEASURES = (INTEREST_SQL, "support_lift", "lift", "confidence", "count")
_RANK_ORDER = ", ".join(
    [VERDICT_RANK_SQL, *(f"{measure} DESC NULLS LAST" for measure in _RANK_MEASURES), "segment", "rule_id"]
)


class RuleDistribution(NamedTuple):
    verdict_counts: Counter[str | None]
    bins: list[tuple[float, float, int]]  # log10(support), confidence, and the number of rules near them


def compute_distribution(run: Run, rules_sql: str) -> RuleDistribution:
    x_size, y_size = BIN_SIZES
    rows = run.fetch_records(f"""
        SELECT verdict, x, y, count(*) AS rule_count
        FROM (
            SELECT verdict, CAST(round(log10(support) / {x_size}) AS INT) AS x,
                CAST(round(confidence / {y_size}) AS INT) AS y
            FROM ({rules_sql}) AS filtered
        ) AS binned
        GROUP BY verdict, x, y""")
    verdict_counts: Counter[str | None] = Counter()
    bins: Counter[tuple[float, float]] = Counter()
    for row in rows:
        verdict_counts[row["verdict"]] += row["rule_count"]
        bins[row["x"] * x_size, round(row["y"] * y_size, 2)] += row["rule_count"]
    return RuleDistribution(verdict_counts, sorted((*center, count) for center, count in bins.items()))


def select_top_rules(run: Run, rules_sql: str) -> Rows:
    return run.fetch_records(_build_top_sql(rules_sql, MAX_TOP_RULES))


def select_pair_rules(run: Run, rules_sql: str) -> Rows:
    """Return the best rules of one item a side."""
    pairs_sql = f"SELECT * FROM ({rules_sql}) AS filtered WHERE size(antecedent) + size(consequent) = 2"
    return run.fetch_records(_build_top_sql(pairs_sql, MAX_EXTRA_RULES))


def select_rules_per_node(run: Run, rules_sql: str) -> Rows:
    """Return each node's best rules in each segment: every node's first rule before any node's second."""
    return run.fetch_records(f"""
        WITH candidates AS (
            SELECT *, row_number() OVER (ORDER BY {_RANK_ORDER}) AS position
            FROM ({_build_top_sql(rules_sql, _MAX_NODE_CANDIDATES)}) AS top_rules
        ), members AS (
            SELECT position, segment, explode(concat(antecedent, consequent)) AS node FROM candidates
        ), ranked AS (
            SELECT position, row_number() OVER (PARTITION BY segment, node ORDER BY position) AS node_rank
            FROM members
        ), selected AS (
            SELECT position, min(node_rank) AS best_rank FROM ranked
            WHERE node_rank <= {_MAX_RULES_PER_NODE} AND position > {MAX_TOP_RULES}
            GROUP BY position
            ORDER BY best_rank, position
            LIMIT {MAX_EXTRA_RULES}
        )
        SELECT * FROM candidates JOIN selected USING (position) ORDER BY position""")


def select_affinities(run: Run, affinities_sql: str) -> Rows:
    """Return the leading affinities of each kind and segment, by `evidence` or by `excess_value`.

    Each row's `total_count` is the number of rows of `affinities_sql`.
    """
    ranks = ", ".join(
        f"row_number() OVER (PARTITION BY segment, kind, same_category ORDER BY {order}, affinity_id)"
        for order in ("evidence DESC", "excess_value DESC NULLS LAST, evidence DESC")
    )
    return run.fetch_records(f"""
        SELECT * FROM (
            SELECT *, count(*) OVER () AS total_count, least({ranks}) AS position
            FROM ({affinities_sql}) AS filtered
        ) AS ranked
        ORDER BY position, evidence DESC, segment, affinity_id
        LIMIT {MAX_AFFINITIES}""")


def _build_top_sql(rules_sql: str, limit: int) -> str:
    return f"SELECT * FROM ({rules_sql}) AS filtered ORDER BY {_RANK_ORDER} LIMIT {limit}"
