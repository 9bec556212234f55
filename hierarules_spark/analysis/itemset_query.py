"""The SQL that selects the closed or maximal itemsets of a run."""

from hierarules_spark.analysis.node_conditions import build_segment_conditions
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.sql import format_conjunction, format_limit
from hierarules_spark.config.filters import BooleanOption, LimitOption, NamesOption
from hierarules_spark.config.options import Option, Options
from hierarules_spark.config.parsers import parse_boolean, parse_limit, parse_names

# Each itemset less one member. If any superset of an itemset is in the table, then so is one with a single
# further member and at least its count.
_SUBSETS_SQL = """
    SELECT segment, array_remove(items, removed) AS subset, count
    FROM (SELECT segment, items, count, explode(items) AS removed FROM selected WHERE size > 1) AS members
"""


class ItemsetQuery(Options):
    closed: BooleanOption = Option(False, parse_boolean, "only those with no superset of equal count")
    maximal: BooleanOption = Option(False, parse_boolean, "only those with no superset in the table")
    segment: NamesOption = Option((), parse_names, "only the itemsets of this segment")
    limit: LimitOption = Option(None, parse_limit, "maximum number of itemsets, or 'none'")


def build_itemset_sql(run: Run, query: ItemsetQuery) -> str:
    """Return the query for the itemsets of `run` that satisfy `query`, the most frequent first."""
    join = ""
    if query.closed or query.maximal:
        join = f"LEFT ANTI JOIN ({_SUBSETS_SQL}) AS s ON s.segment = i.segment AND s.subset = i.items"
        join += "" if query.maximal else " AND s.count = i.count"
    condition = format_conjunction(build_segment_conditions(run, query.segment))
    return (
        f"WITH selected AS (SELECT * FROM itemsets WHERE {condition}) SELECT i.* FROM selected AS i {join} "
        f"ORDER BY count DESC, segment, size, items{format_limit(query.limit)}"
    )
