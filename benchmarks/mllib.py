"""The same job in Hierarules and in MLlib's FPGrowth, from Parquet to Delta, in one warm session."""

from functools import partial

import pyarrow.parquet as pq
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import functions as F

from benchmarks import data
from benchmarks.node_ids import LEVEL_SHIFTS
from benchmarks.timing import (
    create_user_session,
    measure_time,
    mine_to_delta,
    print_measurements,
    select_names,
)

# Name -> (dataset loader, min_count, the values of numPartitions to try). Where trials would take many
# minutes, there are no values, and the best one of the previous case is used.
CASES = {
    "journey 1%": (data.load_journey, 1559, (1, 2)),  # 8 takes three times as long as 2, and 32 longer
    "journey 0.5%": (data.load_journey, 780, ()),
    "journey 0.3%": (data.load_journey, 468, ()),
    "types 0.1%": (data.load_journey_types, 156, (2, 8, 32)),
    "retail 20": (partial(data.load_fimi, "retail"), 20, (2, 8, 32)),
    "T10I4D100K 50": (partial(data.load_fimi, "T10I4D100K"), 50, (2, 8, 32)),
    "chess 2000": (partial(data.load_fimi, "chess"), 2000, (2, 8, 32)),
    "connect 58000": (partial(data.load_fimi, "connect"), 58000, (2, 8, 32)),
    "mushroom 400": (partial(data.load_fimi, "mushroom"), 400, ()),
}
# With these, `mine` finds the same rules as FPGrowth.
MLLIB_SETTINGS = {"review": False, "max_consequent": 1, "max_items": None, "min_lift": 0}


def run_fpgrowth(spark, dataset, min_count, partition_count, output_directory):
    """Mine `dataset` with MLlib, write Delta tables, and return the itemset count and the rule count."""
    baskets = _build_baskets(spark, dataset).cache()
    min_support = (min_count - 0.5) / baskets.count()  # FPGrowth rounds the count up
    model = FPGrowth(minSupport=min_support, minConfidence=0.5, numPartitions=partition_count).fit(baskets)
    all_itemsets = model.freqItemsets.cache()
    itemsets, rules = all_itemsets, model.associationRules
    if dataset.has_taxonomy:
        itemsets = itemsets.where(_build_no_ancestor_condition("items"))
        rules = rules.where(_build_no_ancestor_condition("concat(antecedent, consequent)"))
    itemsets.write.format("delta").save(str(output_directory / "itemsets"))
    rules.write.format("delta").save(str(output_directory / "rules"))
    all_itemsets.unpersist()
    baskets.unpersist()
    return [_count_rows(output_directory / table) for table in ("itemsets", "rules")]


def _build_baskets(spark, dataset):
    """Return one row per basket, whose `items` include their ancestors."""
    transactions = spark.read.parquet(str(dataset.transactions_path))
    if dataset.has_taxonomy:
        nodes = spark.read.parquet(str(data.get_journey_nodes_path()))
        transactions = transactions.join(F.broadcast(nodes), "product_id", "left")
        items = F.array_distinct(F.flatten(F.collect_list(F.coalesce("nodes", F.array("product_id")))))
    else:
        items = F.collect_set(F.col("product_id").cast("int"))
    return transactions.groupBy("basket_id").agg(items.alias("items")).select("items")


def _build_no_ancestor_condition(items):
    """Return SQL that is true if the array expression `items` contains no node together with its ancestor."""
    ancestors = (f"(node & {-1 << shift}L)" for shift in LEVEL_SHIFTS)
    has_ancestor = " OR ".join(
        f"{ancestor} != node AND array_contains({items}, {ancestor})" for ancestor in ancestors
    )
    return f"NOT exists({items}, node -> {has_ancestor})"


def _count_rows(table_directory):
    return sum(pq.read_metadata(path).num_rows for path in table_directory.glob("*.parquet"))


def measure_fpgrowth(spark, dataset, min_count, partition_counts):
    """Return the fastest of `partition_counts`, its duration, and the itemset and rule counts."""
    jobs = {count: partial(run_fpgrowth, spark, dataset, min_count, count) for count in partition_counts}
    trials = {count: measure_time(job) for count, job in jobs.items()}
    partition_count = min(trials, key=trials.get)
    seconds, row_counts = trials[partition_count]
    if seconds < 10:
        seconds = min(seconds, measure_time(jobs[partition_count], repeats=2)[0])
    return partition_count, seconds, row_counts


def main():
    spark = create_user_session("ordinary")
    for _ in range(2):  # warm-up
        measure_time(partial(run_fpgrowth, spark, data.load_journey(), 8000, 2))
        measure_time(partial(mine_to_delta, spark, data.load_journey(), min_count=8000, **MLLIB_SETTINGS))
    partition_count = 8
    for name in select_names(CASES):
        load_dataset, min_count, partition_counts = CASES[name]
        dataset = load_dataset()
        partition_count, mllib_seconds, mllib_counts = measure_fpgrowth(
            spark, dataset, min_count, partition_counts or [partition_count]
        )
        job = partial(mine_to_delta, spark, dataset, min_count=min_count, **MLLIB_SETTINGS)
        seconds, record = measure_time(job, repeats=3, budget_seconds=45)
        row_counts = [record.itemset_rows, record.rule_rows]
        assert row_counts == mllib_counts, f"{name}: Hierarules wrote {row_counts} rows, MLlib {mllib_counts}"
        print_measurements(
            name,
            itemsets=record.itemset_rows,
            rules=record.rule_rows,
            numPartitions=partition_count,
            MLlib=mllib_seconds,
            Hierarules=seconds,
            speedup=mllib_seconds / seconds,
        )


if __name__ == "__main__":
    main()
