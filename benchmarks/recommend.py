"""Hit rate at 10 and scoring speed on Complete Journey, compared with best-sellers and MLlib's FPGrowth.

    scripts/benchmark recommend [validate] [hits] [related] [mllib] [speed]

`validate` compares Hierarules settings without reading the test weeks. MLlib runs at several confidences.
`related` measures how many best-selling products get related items, and how often one product is first.
"""

import statistics
import sys
import time
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pyspark.ml.fpm import FPGrowth, FPGrowthModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import hierarules_spark as hr
from benchmarks.data import JOURNEY, LEVELS, load_journey_taxonomy
from benchmarks.timing import create_session
from hierarules_spark.scoring.options import SCORE_SQL

EXAMPLE_SETTINGS = tomllib.loads((Path(__file__).parents[1] / "conf" / "recommend.toml").read_text())
TOP = 10
BEST_SELLER_COUNT = 100  # the second hit rate omits the baskets whose held-out node is one of these
RELATED_PRODUCT_COUNT = 3_000
VALIDATION_WEEKS, TEST_WEEKS = range(36, 44), range(44, 54)
TEST_BASKET_COUNT = 5_000
MLLIB_SUPPORTS = {"product_id": 0.0001, "product_type": 0.001}
MLLIB_CONFIDENCES = (0.3, 0.2, 0.1)
SPEED_SUPPORT, SPEED_RULE_COUNT = 0.0008, 100_000
SPEED_SAMPLE_MODULUS = 16  # MLlib scores one basket in this many


@dataclass
class HoldoutSplit:
    """Training transactions, and later test baskets from each of which one `node` of `level` is held out."""

    level: str
    training_rows: pd.DataFrame
    test_rows: pd.DataFrame
    held_out_nodes: pd.Series  # indexed by basket_id

    @cached_property
    def best_sellers(self) -> list[str]:
        """Every node, by descending training support."""
        return self.training_rows.drop_duplicates(["basket_id", "node"]).node.value_counts().index.tolist()

    def format_hit_rate(self, recommendations: pd.DataFrame) -> str:
        """`recommendations` has `basket_id` and `node`, with each basket's best node first."""
        hits = recommendations[recommendations.node == recommendations.basket_id.map(self.held_out_nodes)]
        is_hit = self.held_out_nodes.index.isin(hits.basket_id)
        is_best_seller = self.held_out_nodes.isin(self.best_sellers[:BEST_SELLER_COUNT])
        first_nodes = recommendations.drop_duplicates("basket_id").node
        return (
            f"{is_hit.mean():6.2%} hit rate, {is_hit[~is_best_seller].mean():6.2%} without best-sellers, "
            f"{len(first_nodes) / len(is_hit):6.1%} coverage, "
            f"one node first for {first_nodes.value_counts().max() / len(is_hit):.1%}"
        )


def read_transactions(level: str) -> pd.DataFrame:
    """Return the rows with `node`: the product id, or the path of its type (null if it has none)."""
    rows = pd.read_parquet(JOURNEY / "transactions.parquet", columns=["basket_id", "product_id", "week"])
    if level == "product_id":
        return rows.assign(node=rows.product_id.astype(str))
    products = pd.read_parquet(JOURNEY / "products.parquet").dropna(subset=level).set_index("product_id")
    categories = products[LEVELS[::-1]].itertuples(index=False)
    names = ([name.strip() for name in row if isinstance(name, str)] for row in categories)
    paths = pd.Series([" > ".join(filter(None, path)) for path in names], products.index)
    return rows.assign(node=rows.product_id.map(paths))


def build_holdout_split(level: str, test_weeks: range) -> HoldoutSplit:
    rows = read_transactions(level)
    test_rows = rows[rows.week.isin(test_weeks)]
    nodes = test_rows[["basket_id", "node"]].dropna().drop_duplicates()
    nodes = nodes[nodes.duplicated("basket_id", keep=False)].sample(frac=1, random_state=0)
    held_out_nodes = (
        nodes.drop_duplicates("basket_id")
        .set_index("basket_id")
        .node.sample(frac=1, random_state=0)
        .head(TEST_BASKET_COUNT)
    )
    is_sampled = test_rows.basket_id.isin(held_out_nodes.index)
    test_rows = test_rows[is_sampled & (test_rows.node != test_rows.basket_id.map(held_out_nodes))]
    return HoldoutSplit(level, rows[rows.week < test_weeks.start], test_rows, held_out_nodes)


def to_spark(spark: SparkSession, rows: pd.DataFrame) -> DataFrame:
    rows = rows[["basket_id", "product_id", "node"]].astype({"node": "string"})
    return spark.createDataFrame(rows).localCheckpoint()


def mine_with_taxonomy(transactions: DataFrame) -> hr.Result:
    taxonomy = load_journey_taxonomy(transactions.sparkSession)
    return hr.mine(transactions, basket="basket_id", item="product_id", taxonomy=taxonomy, **EXAMPLE_SETTINGS)


def mine_like_mllib(transactions: DataFrame, support: float, confidence: float) -> hr.Result:
    thresholds = {"min_support": support, "min_confidence": confidence, "min_lift": 0}
    size_limits = {"max_items": None, "max_consequent": 1}
    return hr.mine(transactions, basket="basket_id", item="node", review=False, **thresholds, **size_limits)


def recommend_with_hierarules(result: hr.Result, split: HoldoutSplit, **filters: Any) -> pd.DataFrame:
    frame = result.recommend(to_spark(result.spark, split.test_rows), top=TOP, level=split.level, **filters)
    recommendations = frame.select("basket_id", "rank", "item").toPandas().sort_values("rank")
    node_column = "code" if split.level == "product_id" else "path"
    node_by_label = result.nodes.select(["item", node_column]).to_pandas().set_index("item")[node_column]
    return recommendations.assign(node=recommendations["item"].map(node_by_label))


def recommend_best_sellers(split: HoldoutSplit) -> pd.DataFrame:
    """Recommend the nodes with the highest training support, except those that the basket contains."""
    baskets = split.test_rows.groupby("basket_id").node.agg(set)
    recommendations = baskets.map(
        lambda nodes: [node for node in split.best_sellers[: TOP + len(nodes)] if node not in nodes][:TOP]
    )
    return recommendations.explode().reset_index()


def group_into_arrays(transactions: DataFrame) -> DataFrame:
    return transactions.dropna(subset="node").groupBy("basket_id").agg(F.collect_set("node").alias("items"))


def fit_mllib(transactions: DataFrame, support: float, confidence: float = 0.0) -> FPGrowthModel:
    estimator = FPGrowth(minSupport=support, minConfidence=confidence, numPartitions=8)
    model = estimator.fit(group_into_arrays(transactions).localCheckpoint())
    model.freqItemsets.cache()
    return model


def recommend_with_mllib(model: FPGrowthModel, confidence: float, baskets: DataFrame) -> pd.DataFrame:
    """Return the first `TOP` predictions for each basket; `transform` does not rank them."""
    predictions = model.setMinConfidence(confidence).transform(baskets)
    return predictions.select("basket_id", F.explode(F.slice("prediction", 1, TOP)).alias("node")).toPandas()


def compare_settings(spark: SparkSession) -> None:
    splits = [build_holdout_split(level, VALIDATION_WEEKS) for level in MLLIB_SUPPORTS]
    with mine_with_taxonomy(to_spark(spark, splits[0].training_rows)) as result:
        for split in splits:
            for filters in [
                {},
                {"score": "weighted_lift"},
                {"min_confidence": 0.05},
                {"min_confidence": 0.5},
                {"min_support": 0.001},
            ]:
                hit_rate = split.format_hit_rate(recommend_with_hierarules(result, split, **filters))
                print(f"{split.level}, {filters or 'conf/recommend.toml'}: {hit_rate}")


def measure_hit_rates(spark: SparkSession) -> None:
    splits = [build_holdout_split(level, TEST_WEEKS) for level in MLLIB_SUPPORTS]
    with mine_with_taxonomy(to_spark(spark, splits[0].training_rows)) as result:
        print(result)
        for split in splits:
            for score in SCORE_SQL:
                hit_rate = split.format_hit_rate(recommend_with_hierarules(result, split, score=score))
                print(f"{split.level}, {score}: {hit_rate}")
            print(f"{split.level}, best-sellers: {split.format_hit_rate(recommend_best_sellers(split))}")


def measure_related_items(spark: SparkSession) -> None:
    transactions = spark.read.schema("basket_id long, product_id long, household_id long").parquet(
        str(JOURNEY / "transactions.parquet")
    )
    rows = read_transactions("product_id").drop_duplicates(["basket_id", "node"])
    best_sellers = rows.node.value_counts().index[:RELATED_PRODUCT_COUNT]
    settings = {"basket": "basket_id", "item": "product_id", "taxonomy": load_journey_taxonomy(spark)}
    for customer in ("household_id", None):
        with hr.mine(transactions, customer=customer, **settings) as result:
            first_items = result.find_related_items(top=1).toPandas().set_index("item_code").related_item
        counts = first_items.reindex(best_sellers).value_counts() / len(best_sellers)
        print(f"customer={customer}: {counts.sum():.1%} coverage, one product first for {counts.max():.1%}")


def measure_mllib_hit_rates(spark: SparkSession) -> None:
    for level in MLLIB_SUPPORTS:
        split = build_holdout_split(level, TEST_WEEKS)
        model = fit_mllib(to_spark(spark, split.training_rows), MLLIB_SUPPORTS[split.level])
        baskets = group_into_arrays(to_spark(spark, split.test_rows)).repartition(4).localCheckpoint()
        for confidence in MLLIB_CONFIDENCES:
            hit_rate = split.format_hit_rate(recommend_with_mllib(model, confidence, baskets))
            print(f"{split.level}, MLlib at confidence {confidence}: {hit_rate}")


def measure_speed(spark: SparkSession) -> None:
    """Score with the same rules. MLlib starts from grouped arrays, Hierarules from rows and Delta tables."""
    rows = read_transactions("product_type")
    transactions = to_spark(spark, rows.assign(node=rows.node.fillna("no type")))
    all_rules = fit_mllib(transactions, SPEED_SUPPORT).associationRules.select("confidence").toPandas()
    confidence = int(all_rules.confidence.nlargest(SPEED_RULE_COUNT).min() * 1e4) / 1e4
    model = fit_mllib(transactions, SPEED_SUPPORT, confidence)  # associationRules ignores setMinConfidence
    model.associationRules.cache()
    baskets = group_into_arrays(transactions).repartition(4).localCheckpoint()
    with TemporaryDirectory() as location:
        with mine_like_mllib(transactions, SPEED_SUPPORT, confidence) as result:
            result.write(location)
        rule_count, mllib_rule_count = result.record.rule_rows, model.associationRules.count()
        assert rule_count == mllib_rule_count >= SPEED_RULE_COUNT, (rule_count, mllib_rule_count)
        print(f"{baskets.count():,} baskets, {rule_count:,} rules")
        durations = [
            measure_seconds(lambda: hr.load(spark, location).recommend(transactions, top=TOP))
            for _ in range(3)
        ]
    print("  Hierarules: " + ", ".join(f"{duration:.1f} s" for duration in durations))

    sample = baskets.where(F.pmod(F.hash("basket_id"), F.lit(SPEED_SAMPLE_MODULUS)) == 0).localCheckpoint()
    minimal_sample = baskets.limit(100).localCheckpoint()
    overhead_seconds = min(measure_seconds(lambda: model.transform(minimal_sample)) for _ in range(2))
    sample_seconds = measure_seconds(lambda: model.transform(sample))
    total_seconds = overhead_seconds + (sample_seconds - overhead_seconds) * baskets.count() / sample.count()
    ratio = total_seconds / statistics.median(durations)
    print(
        f"  MLlib: {sample_seconds:.1f} s for {sample.count():,} baskets, {overhead_seconds:.1f} s overhead"
    )
    print(f"  extrapolated to all baskets, {total_seconds:.0f} s: {ratio:.1f} times the Hierarules median")


def measure_seconds(build_frame: Callable[[], DataFrame]) -> float:
    """Return the time to build and compute a DataFrame."""
    start_time = time.perf_counter()
    build_frame().write.format("noop").mode("overwrite").save()
    return time.perf_counter() - start_time


def main(names: Sequence[str] = ()) -> None:
    spark = create_session()
    benchmarks = {
        "validate": compare_settings,
        "hits": measure_hit_rates,
        "related": measure_related_items,
        "mllib": measure_mllib_hit_rates,
        "speed": measure_speed,
    }
    for name in names or ["hits", "related", "mllib", "speed"]:
        benchmarks[name](spark)


if __name__ == "__main__":
    main(sys.argv[1:])
