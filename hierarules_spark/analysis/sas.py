"""A run's tables in the shape of those that SAS's PROC MBANALYSIS writes."""

from typing import TYPE_CHECKING, NamedTuple

from hierarules_spark.analysis.run import Run

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from hierarules_spark.analysis.spark_run import SparkRun


class SasTables(NamedTuple):
    """The three tables, named after the options of the OUTPUT statement."""

    outfreq: "DataFrame"
    out: "DataFrame"
    outrule: "DataFrame"


def to_sas(run: "SparkRun") -> SasTables:
    return SasTables(**{name: run.to_frame(sql) for name, sql in build_sas_queries(run).items()})


def build_sas_queries(run: Run) -> dict[str, str]:
    """Return the SQL for the frequent items, itemsets and rules by descending count, with percentages."""
    if run.settings.segment:
        segment, is_frequent = "segment AS SEGMENT, ", "segment <> ''"
    else:
        segment, is_frequent = "", f"count >= {run.settings.get_min_count(run.record.baskets)}"
    counts = f"count AS COUNT, {_format_percentage('support')} AS SUPPORT"
    max_size = run.fetch_records("SELECT max(size) AS max_size FROM itemsets")[0]["max_size"] or 1
    return {
        "outfreq": f"SELECT {segment}item AS ITEM, {counts} FROM items WHERE {is_frequent} "
        "ORDER BY segment, count DESC, item",
        "out": f"SELECT {segment}{counts}, {_format_item_columns('items', max_size)} FROM itemsets "
        "ORDER BY segment, size, count DESC, items",
        "outrule": f"SELECT {segment}size(antecedent) AS LHS, size(consequent) AS RHS, {counts}, "
        f"{_format_percentage('confidence')} AS CONF, lift AS LIFT, support_lift AS SUPLIFT, "
        f"{_format_item_columns('concat(antecedent, consequent)', max(max_size, 2))}, rule AS RULE "
        "FROM rules ORDER BY segment, count DESC, confidence DESC, rule, rule_id",
    }


def _format_percentage(column_name: str) -> str:
    return f"round(100 * {column_name}, 12)"  # unrounded, 100 * 0.28 is 28.000000000000004


def _format_item_columns(labels_sql: str, column_count: int) -> str:
    positions = range(1, column_count + 1)
    return ", ".join(f"try_element_at({labels_sql}, {position}) AS ITEM{position}" for position in positions)
