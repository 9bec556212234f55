"""The "frequently bought together" table of a run. A Spark task ranks the items of each segment."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from hierarules_spark.affinities.schema import COMPLEMENT, SUBSTITUTE
from hierarules_spark.analysis.affinity_query import AffinityQuery, build_affinity_filter_sql
from hierarules_spark.analysis.spark_run import SparkRun
from hierarules_spark.scoring.options import RelatedOptions, validate_has_affinities
from hierarules_spark.scoring.related_index import INPUT_FIELDS, RELATED_SCHEMA, RelatedIndex
from hierarules_spark.scoring.run_graph import build_run_graph
from hierarules_spark.spark.cluster import count_task_slots
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.taxonomy.lookup import select_nodes


def find_related_items(run: SparkRun, options: RelatedOptions) -> DataFrame:
    """Return up to `top` related items for each sold item, from its own and its ancestors' complements."""
    validate_has_affinities(run)
    ignore_case = run.settings.ignore_case
    query = AffinityQuery(kind=COMPLEMENT, cross_category=options.cross_category, segment=options.segment)
    with translate_errors():
        excluded_mask = select_nodes(run.nodes, options.exclude, setting="exclude", ignore_case=ignore_case)
        graph = build_run_graph(run.nodes, ignore_case=ignore_case)
        index = RelatedIndex(run.nodes, graph, excluded_mask, options.top)
        segments = _collect_lists(run.to_frame(build_affinity_filter_sql(run, query)), "complements")
        for name, rows in {
            "substitutes": run.affinities.where(F.col("kind") == SUBSTITUTE),
            "node_counts": run.items.where(F.col("segment") != ""),
        }.items():
            segments = segments.join(_collect_lists(rows, name), "segment", "left")
        if run.settings.segment:
            segments = segments.repartition(count_task_slots(run.spark))
    related = segments.mapInArrow(index.rank_segments, from_arrow_schema(RELATED_SCHEMA))
    return related if run.settings.segment else related.drop("segment")


def _collect_lists(rows: DataFrame, name: str) -> DataFrame:
    return rows.groupBy("segment").agg(F.collect_list(F.struct(*INPUT_FIELDS[name])).alias(name))
