"""Single-core benchmarks of the kernel: its speed relative to PyFIM, and the load balance of its groups."""

import time
from functools import partial

import fim
import numpy as np

from benchmarks import data
from benchmarks.timing import create_session, measure_time, print_measurements, select_names
from hierarules_spark.baskets.chunks import read_chunks
from hierarules_spark.baskets.reading import read_baskets
from hierarules_spark.config.settings import Settings
from hierarules_spark.fpgrowth.frequent import rank_nodes
from hierarules_spark.fpgrowth.plan import plan_groups
from hierarules_spark.fpgrowth.shards import build_shards, collect_shards, search_shard
from hierarules_spark.spark.frames import to_arrow
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.taxonomy.constraints import build_constraint_masks

PYFIM_CASES = {  # name: (dataset loader, min_count)
    "types 0.1%": (data.load_journey_types, 156),
    "retail 20": (partial(data.load_fimi, "retail"), 20),
    "T10I4D100K 50": (partial(data.load_fimi, "T10I4D100K"), 50),
}
BALANCE_CASES = {  # name: (dataset loader, settings)
    "groups journey 0.1%, 3 items": (data.load_journey, {"min_support": 0.001}),
    "groups journey 0.3%, no limit": (data.load_journey, {"min_support": 0.003, "max_items": None}),
    "groups retail 20, no limit": (partial(data.load_fimi, "retail"), {"min_count": 20, "max_items": None}),
}
PYFIM_ALGORITHMS = (fim.fpgrowth, fim.eclat, fim.apriori, fim.relim, fim.sam)


class LocalBaskets:
    """The encoded baskets of a dataset, collected in this process."""

    def __init__(self, spark, dataset, **settings):
        transactions, keywords = dataset.open(spark)
        taxonomy = keywords.pop("taxonomy", None)
        materializer = Materializer(spark)
        self.settings = Settings.parse(keywords | settings)
        self.baskets = read_baskets(transactions, taxonomy, self.settings, materializer)
        self.batches = to_arrow(self.baskets.chunks).to_batches()
        self.chunks = list(read_chunks(iter(self.batches)))
        self.masks = build_constraint_masks(self.baskets.nodes.table, self.settings, ignore_case=False)
        materializer.close()

    def build_searches(self, group_count):
        """Yield each group's shard, and a function that creates its `Search`."""
        for chunk in self.chunks:  # the result is unused; PyFIM's time includes item counting, so ours must
            np.bincount(chunk.nodes.values)
        max_size = self.settings.max_items
        ranking = rank_nodes(self.baskets.nodes, self.baskets.counts, self.masks, self.settings)
        plan = plan_groups(ranking, max_size, group_count)
        shards = build_shards(iter(self.batches), ranking, plan)
        for group, buffer in collect_shards(shards, plan, self.baskets.counts.checksum):
            yield buffer, partial(search_shard, buffer, plan.get_prefixes(group), ranking, max_size)

    def find_itemsets(self):
        """Return every batch of a search with one group."""
        return [batch for _, create_search in self.build_searches(1) for batch in create_search()]

    def to_lists(self):
        return [
            basket.tolist()
            for chunk in self.chunks
            for basket in np.split(chunk.nodes.values, chunk.nodes.offsets[1:-1])
        ]


def compare_with_pyfim(name, local_baskets):
    basket_lists, min_count = local_baskets.to_lists(), local_baskets.settings.min_count
    seconds, batches = measure_time(lambda _: local_baskets.find_itemsets(), repeats=6)
    pyfim_results = {
        algorithm.__name__: measure_time(
            lambda _, algorithm=algorithm: algorithm(basket_lists, target="s", supp=-min_count),
            repeats=3,
            budget_seconds=4,
        )
        for algorithm in PYFIM_ALGORITHMS
    }
    fastest_algorithm = min(pyfim_results, key=lambda algorithm: pyfim_results[algorithm][0])
    pyfim_seconds, expected_itemsets = pyfim_results[fastest_algorithm]
    counts = np.concatenate([batch_counts[:, 0] for _, batch_counts in batches])
    assert sorted(counts.tolist()) == sorted(count for _, count in expected_itemsets), name
    print_measurements(
        f"{name} ({fastest_algorithm})",
        itemsets=len(counts),
        PyFIM_ms=1000 * pyfim_seconds,
        hierarules_ms=1000 * seconds,
        ratio=pyfim_seconds / seconds,
    )


def measure_balance(name, local_baskets):
    for group_count in (8, 64, 512):
        shards, search_factories = zip(*local_baskets.build_searches(group_count), strict=True)
        shard_bytes = [buffer.nbytes for buffer in shards]
        # Repeats are interleaved, so that a temporary slowdown of the machine does not bias one group.
        samples = [[_measure_cpu_time(create_search) for create_search in search_factories] for _ in range(5)]
        seconds = np.min(samples, axis=0).tolist()
        print_measurements(
            f"{name}, {group_count} groups",
            kernel_seconds=sum(seconds),
            slowest_over_mean=float(max(seconds) / np.mean(seconds)),
            bytes_per_row=sum(shard_bytes) / local_baskets.baskets.counts.row_count,
            largest_shard_over_mean=float(max(shard_bytes) / np.mean(shard_bytes)),
        )


def _measure_cpu_time(create_search):
    start_time = time.thread_time()
    list(create_search())
    return time.thread_time() - start_time


def main():
    spark = create_session()
    for name in select_names(PYFIM_CASES):
        load_dataset, min_count = PYFIM_CASES[name]
        local_baskets = LocalBaskets(spark, load_dataset(), min_count=min_count, max_items=None, review=False)
        compare_with_pyfim(name, local_baskets)
    for name in select_names(BALANCE_CASES):
        load_dataset, settings = BALANCE_CASES[name]
        measure_balance(name, LocalBaskets(spark, load_dataset(), **settings))


if __name__ == "__main__":
    main()
