"""Recommendations as a DataFrame: each Spark task looks up its baskets in a copy of the rule index."""

from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from hierarules_spark.analysis.query import build_rule_filter_sql
from hierarules_spark.analysis.spark_run import SparkRun
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.progress import logger
from hierarules_spark.scoring.baskets import group_baskets
from hierarules_spark.scoring.options import SCORE_SQL, RecommendOptions
from hierarules_spark.scoring.rule_index import RECOMMENDATION_SCHEMA, RULE_COLUMNS, RuleIndex
from hierarules_spark.scoring.run_graph import build_run_graph
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.frames import to_arrow
from hierarules_spark.taxonomy.lookup import get_item_level, select_levels


def score_baskets(run: SparkRun, transactions: DataFrame, options: RecommendOptions) -> DataFrame:
    """Return the recommendations for each basket. A basket without any has one row, with a null `rank`."""
    ignore_case = run.settings.ignore_case
    with translate_errors():
        baskets = group_baskets(run, transactions, options)
        rule_index = RuleIndex(
            _collect_rules(run, options),
            run.nodes,
            build_run_graph(run.nodes, options.taxonomy, ignore_case=ignore_case),
            segments=list(run.record.segment_baskets),
            top=options.top,
            ignore_case=ignore_case,
        )
    id_columns = list(baskets.output_names)
    id_fields = [baskets.frame.schema[name] for name in id_columns]
    schema = T.StructType([*id_fields, *from_arrow_schema(RECOMMENDATION_SCHEMA).fields])
    scores = baskets.frame.mapInArrow(partial(rule_index.score_batches, id_columns=id_columns), schema)
    return scores.toDF(*baskets.output_names.values(), *RECOMMENDATION_SCHEMA.names)


def select_recommendations(scores: DataFrame) -> DataFrame:
    """Remove the rows of the baskets without recommendations from the output of `score_baskets`."""
    return scores.where(F.col("rank").isNotNull())


def _collect_rules(run: SparkRun, options: RecommendOptions) -> pa.Table:
    """Return the rules that satisfy the filters in `options` and whose consequent is one node of `level`.

    No node is a descendant of another on its level, so the recommendations for a basket do not overlap.
    """
    level = options.level or get_item_level(run.nodes)
    select_levels(run.nodes, [level], setting="level")  # raises for an unknown level
    rules = run.to_frame(build_rule_filter_sql(run, options.to_query(level)))
    rules = rules.withColumn("score", F.expr(SCORE_SQL[options.score])).select(*RULE_COLUMNS)
    if run.record.rule_rows > options.max_rules and (rule_count := rules.count()) > options.max_rules:
        raise HierarulesError(
            f"{rule_count:,} rules recommend a node of the level {level!r}, which exceeds "
            f"`max_rules={options.max_rules}`. Raise `max_rules` (every task gets a copy of the rules), "
            "or select fewer with `min_confidence`."
        )
    table = to_arrow(rules)
    if not len(table):
        logger.warning(
            f"No rule recommends a single node of the level {level!r}. "
            "Choose another level, or mine with lower `min_support` and `min_confidence`."
        )
    return table
