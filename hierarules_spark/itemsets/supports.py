"""Building the support table: running the search on Spark and enforcing `max_results`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from hierarules_spark.baskets.chunks import CHUNK_COLUMNS
from hierarules_spark.baskets.reading import Baskets
from hierarules_spark.common.errors import INPUT_CHANGED_MESSAGE, HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.fpgrowth.plan import Plan, plan_groups
from hierarules_spark.fpgrowth.ranking import MAX_RANKS, Ranking
from hierarules_spark.fpgrowth.shard_size import choose_group_count
from hierarules_spark.itemsets.search_task import GroupStatistics, SearchTask
from hierarules_spark.spark.frames import broadcast_if_small
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.spark.statistics_column import collect_statistics, drop_statistics
from hierarules_spark.taxonomy.masks import ConstraintMasks

_INITIAL_EMIT_LIMIT = 4_000_000  # itemsets per group, until the job is known to be within `max_results`


@dataclass(frozen=True)
class Supports:
    """The support table: the reported itemsets, and the unreported ones whose counts the measures need.

    `frame` always has the columns `ranks`, `size`, `key`, `count` and `baskets`. The `has_*` attributes
    say which others it has; `SearchTask.schema` gives the types.
    """

    frame: DataFrame
    task_output: DataFrame  # the materialized frame from which `frame` selects
    ranking: Ranking
    salt: int
    groups: list[GroupStatistics]
    has_constraints: bool  # `is_reported`, `antecedent_allowed_mask`, `consequent_allowed_mask`
    has_parents: bool  # `parents_key`, `is_general`, `member_product`, `parent_product`
    has_bands: bool  # `segment_index`, `count_<band>` and, if `has_parents`, `ratio_<band>`

    @property
    def reported(self) -> DataFrame:
        return self.frame.where("is_reported") if self.has_constraints else self.frame

    @property
    def max_size(self) -> int:
        return max(group.max_size for group in self.groups)

    @property
    def bands(self) -> range:
        """The size bands that have columns in `frame`."""
        return range(self.ranking.band_count if self.has_bands else 0)

    @property
    def itemset_count(self) -> int:
        return sum(group.itemset_count for group in self.groups)

    @property
    def reported_count(self) -> int:
        return sum(group.reported_count for group in self.groups)

    @property
    def candidate_count(self) -> int:
        return sum(group.candidate_count for group in self.groups)

    def add_join_hint(self, table: DataFrame) -> DataFrame:
        """Add a broadcast or merge hint to `table`, which has at most one row per itemset."""
        return broadcast_if_small(table, self.itemset_count)


def find_supports(
    baskets: Baskets,
    ranking: Ranking,
    masks: ConstraintMasks,
    settings: Settings,
    materializer: Materializer,
    *,
    budget: int | None = None,
) -> Supports:
    """Search `baskets` and return the materialized support table. `masks` is indexed by node id.

    The search is repeated if a group reached the emit limit or two keys collide. Raises HierarulesError
    if the itemsets or candidate rules exceed `max_results`. For `budget`, see `limit_search`.
    """
    group_count = choose_group_count(ranking, baskets.counts.baskets_by_size, baskets.task_slot_count)
    plan = plan_groups(ranking, settings.get_max_itemset_size(), group_count)
    shards = _shard_baskets(baskets, ranking, plan)
    checksum = baskets.counts.checksum
    emit_limit = _INITIAL_EMIT_LIMIT if budget is None else math.inf
    rank_masks = masks.take(ranking.node)
    task = SearchTask(ranking, rank_masks, plan, settings, checksum, emit_limit=emit_limit, budget=budget)
    while True:
        task_output = materializer.materialize(shards.mapInArrow(task, from_arrow_schema(task.schema)))
        supports = _build_supports(task_output, task)
        if len(supports.groups) != len(plan):
            raise HierarulesError(INPUT_CHANGED_MESSAGE)
        _validate_result_size(supports, baskets.counts.baskets_by_size, settings)
        if any(group.is_truncated for group in supports.groups):
            task = replace(task, emit_limit=math.inf)
        elif _has_key_collision(supports):
            task = replace(task, salt=task.salt + MAX_RANKS)
        else:
            return supports
        materializer.release(task_output)


def _shard_baskets(baskets: Baskets, ranking: Ranking, plan: Plan) -> DataFrame:
    """Return the shards, with one partition per group of `plan`."""

    def split_chunks(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from hierarules_spark.fpgrowth.shards import build_shards

        return build_shards(batches, ranking, plan)

    chunks = baskets.chunks.select(*CHUNK_COLUMNS)
    shards = chunks.mapInArrow(split_chunks, "partition_key int, buffer binary, checksum long")
    return shards.repartition(len(plan), "partition_key")


def _build_supports(task_output: DataFrame, task: SearchTask) -> Supports:
    """Separate the itemset rows of `task_output` from its statistics rows, and collect the latter."""
    return Supports(
        frame=drop_statistics(task_output),
        task_output=task_output,
        ranking=task.ranking,
        salt=task.salt,
        groups=collect_statistics(task_output, GroupStatistics),
        has_constraints=task.has_constraints,
        has_parents=task.has_parents,
        has_bands=task.has_bands,
    )


def _has_key_collision(supports: Supports) -> bool:
    keys = supports.frame.select("key").repartition(len(supports.groups), "key")
    return keys.distinct().count() < supports.itemset_count


def _validate_result_size(supports: Supports, baskets_by_size: np.ndarray, settings: Settings) -> None:
    limit = settings.max_results
    if supports.itemset_count > limit:
        result_type, consequent_hint = "itemsets", ""
    elif supports.candidate_count > limit:
        result_type, consequent_hint = "candidate rules", " lower `max_consequent`,"
    else:
        return
    support_hint = "Lower `top_k`" if settings.top_k else "Raise `min_support`"
    raise HierarulesError(
        f"This job would find more than {limit:,} {result_type}, so it was stopped and nothing was written. "
        f"{support_hint}, lower `max_items` (now {settings.max_items or 'none'}),{consequent_hint} "
        "or raise `max_results`; `estimate` shows the expected result size."
        + _describe_oversized_baskets(baskets_by_size, int(supports.ranking.min_count.min()), settings)
    )


def _describe_oversized_baskets(baskets_by_size: np.ndarray, min_count: int, settings: Settings) -> str:
    """Return a hint if a few large baskets alone could exceed `max_results`, or else the empty string."""
    tail_counts = np.cumsum(baskets_by_size[::-1])[::-1]  # [n]: the number of baskets of size >= n
    basket_size = int(np.flatnonzero(tail_counts >= min_count)[-1])
    median_size = int(np.flatnonzero(tail_counts >= tail_counts[0] / 2)[-1])
    itemset_size = min(basket_size, settings.get_max_itemset_size() or basket_size, 64)
    is_outlier = basket_size >= 4 * median_size or tail_counts[basket_size] <= 10
    if not is_outlier or math.comb(basket_size, itemset_size) * 3**itemset_size < settings.max_results:
        return ""
    return (
        f" Oversized baskets are the likely cause: {tail_counts[basket_size]:,} contain {basket_size:,} "
        "items or more, so every itemset common to them is frequent. Exclude them with `max_basket_size`."
    )
