"""The driver side of `estimate`: reading the baskets as `mine` does, and running the worker tasks."""

import math
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from hierarules_spark.affinities.stage import count_passing_pairs
from hierarules_spark.baskets.chunks import CHUNK_COLUMNS
from hierarules_spark.baskets.reading import Baskets, read_baskets
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.progress import logger
from hierarules_spark.config.settings import Settings
from hierarules_spark.estimation.basket_sample import plan_sample
from hierarules_spark.estimation.forecast import Estimate
from hierarules_spark.estimation.tasks import FORECAST_SCHEMA, SAMPLE_SCHEMA, EstimationTasks, decode_forecast
from hierarules_spark.fpgrowth.frequent import rank_nodes
from hierarules_spark.fpgrowth.ranking import MAX_RANKS
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.taxonomy.constraints import build_constraint_masks
from hierarules_spark.taxonomy.forms import Taxonomy

_SUPPORT_FACTORS = [Fraction(factor) for factor in ("0.5", "0.8", "1", "1.25", "2", "5")]  # ascending


def estimate_job(transactions: DataFrame, taxonomy: Taxonomy | None, settings: Settings) -> Estimate:
    """Estimate the result size of `mine` at each of `_SUPPORT_FACTORS` times the support in `settings`."""
    if settings.top_k:
        raise HierarulesError(
            f"`top_k={settings.top_k}` already sets the size of the result. To estimate, give "
            "`min_support` or `min_count` instead."
        )
    reviewed_settings, settings = settings, settings.with_values(review=False)
    variants = list(dict.fromkeys(_scale_support(settings, factor) for factor in _SUPPORT_FACTORS))
    build_masks = partial(build_constraint_masks, rule_filter=settings, ignore_case=settings.ignore_case)
    with (
        closing(Materializer(transactions.sparkSession, settings.scratch_schema)) as materializer,
        translate_errors(),
    ):
        logger.info("Reading baskets")
        baskets = read_baskets(
            transactions,
            taxonomy,
            variants[0].with_values(review=reviewed_settings.review),
            materializer,
            lambda nodes: build_masks(nodes.table),
        )

        logger.info("Sampling itemsets")
        variants = [variant for variant in variants if variant == settings or _is_feasible(variant, baskets)]
        masks = build_masks(baskets.nodes.table)
        ranking = rank_nodes(baskets.nodes, baskets.counts, masks, variants[0])
        plan = plan_sample(ranking, np.random.default_rng(0))
        tasks = EstimationTasks(ranking, masks.take(ranking.node), plan, variants)
        rows = (
            baskets.chunks.select(*CHUNK_COLUMNS)
            .mapInArrow(tasks.sample_baskets, from_arrow_schema(SAMPLE_SCHEMA))
            .repartition(1)
            .mapInArrow(tasks.estimate_variants, from_arrow_schema(FORECAST_SCHEMA))
            .collect()
        )

        pair_count = None
        if reviewed_settings.review:
            logger.info("Counting affinities")
            pair_count = count_passing_pairs(baskets, reviewed_settings)

    forecasts = tuple(decode_forecast(row.asDict()) for row in rows)
    if (pair_count or 0) > settings.max_results:
        forecasts = tuple(replace(forecast, fits=False) for forecast in forecasts)
    return Estimate(
        chosen=forecasts[variants.index(settings)],
        forecasts=forecasts,
        baskets=int(baskets.counts.basket_counts.sum()),
        sampled_baskets=rows[0].sampled_basket_count,
        max_results=settings.max_results,
        affinity_pairs=pair_count,
    )


def _scale_support(settings: Settings, factor: Fraction) -> Settings:
    """Multiply both support thresholds by `factor`, without validation: `min_support` may exceed 1."""
    return settings.with_values(
        min_support=settings.min_support and settings.min_support * factor,
        min_count=settings.min_count and math.ceil(settings.min_count * factor),
    )


def _is_feasible(settings: Settings, baskets: Baskets) -> bool:
    """Return whether some segment has enough baskets for `settings`, and at most `MAX_RANKS` are needed."""
    counts = baskets.counts
    min_counts = np.array([settings.get_min_count(int(count)) for count in counts.basket_counts])
    rank_count = (counts.by_band.sum(axis=1) >= min_counts[counts.segment]).sum()
    return bool((min_counts <= counts.basket_counts).any() and rank_count <= MAX_RANKS)
