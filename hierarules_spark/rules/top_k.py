"""`top_k`: finding the count that K rules reach.

A probe is a search without review that raises its threshold to stay within a budget of itemsets and
candidate rules. It gives the exact number of rules at every count above that threshold. Probes grow until
one has K rules, and the job then runs as if the user had given the count of the last as `min_count`.
"""

import math
from dataclasses import dataclass

import numpy as np
from pyspark.sql import functions as F

from hierarules_spark.baskets.counts import count_nodes
from hierarules_spark.baskets.reading import Baskets
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.fpgrowth.frequent import rank_nodes
from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.itemsets.supports import Supports, find_supports
from hierarules_spark.rules.candidates import build_threshold_inputs
from hierarules_spark.rules.thresholds import format_threshold_filter
from hierarules_spark.spark.frames import to_arrow
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.taxonomy.masks import ConstraintMasks

_MIN_BUDGET = 300_000  # a smaller probe would take no less time
_INITIAL_BUDGET_PER_RULE = 4
_INITIAL_NODE_COUNT = 2000  # the first probe ranks this many nodes
_MIN_GROWTH, _MAX_GROWTH = 2, 10  # the size of a probe, relative to the previous one
_GROWTH_MARGIN = 1.5  # over the growth that K rules would need if they were proportional to the candidates
_UNLIMITED_RESULTS = 1 << 61


@dataclass(frozen=True)
class _Probe:
    """The candidate rules whose count is at least `min_count`."""

    min_count: int
    counts: np.ndarray  # distinct, in descending order
    candidate_totals: np.ndarray  # [i]: the number of candidates whose count is at least `counts[i]`
    rule_totals: np.ndarray  # the same for those that satisfy the thresholds
    group_budget: int

    @property
    def candidate_count(self) -> int:
        return int(self.candidate_totals.max(initial=0))

    @property
    def rule_count(self) -> int:
        return int(self.rule_totals.max(initial=0))

    def extrapolate_min_count(self, growth: float) -> int:
        """Return a lower count with about `growth` times the candidates, assuming a power law."""
        if not self.candidate_count:
            return max(int(self.min_count / growth), 1)
        quartile_count = self.counts[np.searchsorted(self.candidate_totals, self.candidate_count / 4)]
        quartile_ratio = self.min_count / (quartile_count + 1)  # this ratio of counts quadruples them
        return max(int(self.min_count * quartile_ratio ** math.log(growth, 4)), 1)


def find_run_supports(
    baskets: Baskets, masks: ConstraintMasks, settings: Settings, materializer: Materializer
) -> tuple[Supports, Settings]:
    """Return the support table, and `settings` with the `min_count` that `top_k` reaches, if it is set."""
    if settings.top_k:
        min_count = _find_min_count(baskets, masks, settings, settings.top_k, materializer)
        settings = settings.with_values(min_count=min_count)
    ranking = _rank_nodes(baskets, masks, settings)
    return find_supports(baskets, ranking, masks, settings, materializer), settings


def _find_min_count(
    baskets: Baskets, masks: ConstraintMasks, settings: Settings, top_k: int, materializer: Materializer
) -> int:
    """Return the count of the `top_k`th most frequent rule, or 1 if there are fewer rules."""
    max_budget = 2 * settings.max_results  # which limits itemsets and candidates separately
    budget = min(max(_MIN_BUDGET, _INITIAL_BUDGET_PER_RULE * top_k), max_budget)
    min_count = _choose_initial_min_count(baskets, masks, settings)
    while True:
        probe = _run_probe(baskets, masks, settings.with_values(min_count=min_count), budget, materializer)
        if probe.rule_count >= top_k:
            return int(probe.counts[np.searchsorted(probe.rule_totals, top_k)])
        if probe.min_count == 1:
            return 1
        is_exhausted = probe.min_count > min_count and probe.group_budget >= max_budget
        if is_exhausted or probe.candidate_count > settings.max_results:
            raise HierarulesError(
                f"`top_k={top_k}` needs more than `max_results={settings.max_results}` itemsets or candidate "
                f"rules: only {probe.rule_count:,} rules are in {probe.min_count:,} baskets or more. Lower "
                "`top_k`, `min_confidence`, `min_lift` or `max_items`, or raise `max_results`."
            )
        growth = min(max(_GROWTH_MARGIN * top_k / max(probe.rule_count, 1), _MIN_GROWTH), _MAX_GROWTH)
        budget = min(int(budget * growth), max(max_budget, _MIN_GROWTH * budget))
        min_count = probe.extrapolate_min_count(growth)


def _choose_initial_min_count(baskets: Baskets, masks: ConstraintMasks, settings: Settings) -> int:
    counts = baskets.counts
    node_counts = np.sort(counts.by_band.sum(axis=1)[masks.either_side[counts.node]])
    if len(node_counts) > _INITIAL_NODE_COUNT:
        return int(node_counts[-_INITIAL_NODE_COUNT])
    return _get_min_collected_count(settings)


def _get_min_collected_count(settings: Settings) -> int:
    """Return the count below which `Baskets.counts` omits nodes in a `top_k` job."""
    return settings.affinity_min_count if settings.segment else 1


def _rank_nodes(baskets: Baskets, masks: ConstraintMasks, settings: Settings) -> Ranking:
    counts = baskets.counts
    if settings.top_k and (settings.min_count or 1) < _get_min_collected_count(settings):
        counts = count_nodes(
            baskets.chunks, len(baskets.nodes), len(baskets.segments), settings, by_segment=True
        )
    return rank_nodes(baskets.nodes, counts, masks, settings)


def _run_probe(
    baskets: Baskets, masks: ConstraintMasks, settings: Settings, budget: int, materializer: Materializer
) -> _Probe:
    settings = settings.with_values(review=False, max_results=_UNLIMITED_RESULTS)
    ranking = _rank_nodes(baskets, masks, settings)
    supports = find_supports(baskets, ranking, masks, settings, materializer, budget=budget)
    min_count = max(settings.min_count or 1, *(group.raised_min_count for group in supports.groups))
    totals = to_arrow(
        build_threshold_inputs(supports, settings)
        .where(F.col("count") >= min_count)
        .groupBy("count")
        .agg(
            F.count("*").alias("candidates"),
            F.count_if(F.expr(format_threshold_filter(settings))).alias("rules"),
        )
        .coalesce(1)
    ).sort_by([("count", "descending")])
    materializer.release(supports.task_output)
    counts, candidate_counts, rule_counts = (column.to_numpy() for column in totals.columns)
    group_budget = budget // len(supports.groups)
    return _Probe(min_count, counts, np.cumsum(candidate_counts), np.cumsum(rule_counts), group_budget)
