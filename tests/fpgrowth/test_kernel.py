"""Tests of sharding and search against brute-force enumeration. They also pass with NUMBA_DISABLE_JIT=1."""

import random
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest

from hierarules_spark.baskets import encoding
from hierarules_spark.common.errors import INPUT_CHANGED_MESSAGE
from hierarules_spark.fpgrowth import search, shards, spill
from hierarules_spark.fpgrowth.plan import plan_groups
from hierarules_spark.fpgrowth.shards import build_shards, collect_shards, search_shard
from tests.fpgrowth.inputs import Dataset, sum_checksums

# Items 0-11 have the parents 90-93, of which 90 and 91 have the parent 94.
PARENTS = {item: 90 + item % 4 for item in range(12)} | {90: 94, 91: 94}
BAND_COUNT = 3


@pytest.fixture(params=["default_buffers", "minimal_buffers"])
def buffer_sizes(request, monkeypatch):
    """With minimal buffers, the search returns and resumes often, and its 32-bit arrays spill to disk."""
    if request.param == "minimal_buffers":
        monkeypatch.setattr(search, "BATCH_ITEMSET_COUNT", 3)
        monkeypatch.setattr(spill, "MAX_IN_MEMORY_BYTES", 64)
        monkeypatch.setattr(shards, "MAX_SHARD_BYTES", 64)
        monkeypatch.setattr("hierarules_spark.fpgrowth.ranking._MAX_16_BIT_RANKS", 0)
        monkeypatch.setattr(encoding, "CHUNK_ROW_COUNT", 10)


def generate_baskets(generator, item_count, basket_count, max_row_count):
    """Return baskets with Zipf-distributed items, which may repeat."""
    weights = [1 / (item + 1) for item in range(item_count)]
    return [
        generator.choices(range(item_count), weights, k=generator.randint(1, max_row_count))
        for _ in range(basket_count)
    ]


def create_searches(dataset, ranking, max_size, group_count):
    batches = dataset.encode()
    plan = plan_groups(ranking, max_size, group_count)
    shards = collect_shards(build_shards(iter(batches), ranking, plan), plan, sum_checksums(batches))
    return [search_shard(buffer, plan.get_prefixes(group), ranking, max_size) for group, buffer in shards]


def find_itemsets(dataset, ranking, max_size, group_count):
    """Return a sorted list of (segment, nodes, counts), including any duplicates."""
    itemsets = []
    for shard_search in create_searches(dataset, ranking, max_size, group_count):
        for batch, counts in shard_search:
            for ranks, row in zip(np.split(batch.values, batch.offsets[1:-1]), counts.tolist(), strict=True):
                (segment,) = set(ranking.segment[ranks].tolist())
                itemsets.append((segment, tuple(sorted(ranking.node[ranks].tolist())), row))
    return sorted(itemsets)


def enumerate_itemsets(dataset, min_count, max_size, band_count=1, required_node=None):
    """Return the expected output of `find_itemsets`, by counting every subset of every basket."""
    counts = defaultdict(lambda: [0] * band_count * (1 if required_node is None else 2))
    for segment, band, nodes in dataset.expand_baskets():
        is_eligible = required_node is None or required_node in nodes
        counter = min(band, band_count - 1) + (0 if is_eligible else band_count)
        for size in range(1, (max_size or len(nodes)) + 1):
            for subset in combinations(sorted(nodes), size):
                counts[segment, subset][counter] += 1

    def is_expected(nodes, row):
        if len(nodes) == 1:
            return sum(row) >= min_count
        if required_node is not None and len(nodes) == max_size and required_node not in nodes:
            return False
        ancestors = (ancestor for node in nodes for ancestor in dataset.get_ancestors(node))
        return sum(row[:band_count]) >= min_count and set(nodes).isdisjoint(ancestors)

    return sorted(
        (segment, nodes, row) for (segment, nodes), row in counts.items() if is_expected(nodes, row)
    )


@pytest.mark.usefixtures("buffer_sizes")
@pytest.mark.parametrize("seed", range(30))
def test_search_finds_each_frequent_itemset_once(seed):
    generator = random.Random(seed)
    dataset = Dataset(
        generate_baskets(generator, generator.choice([4, 12, 60]), generator.choice([20, 150]), 11)
    )
    min_count, max_size = generator.randint(1, 5), [1, 2, 3, 4, None][seed % 5]
    group_count = [1, 2, 7, 64][seed % 4]

    actual = find_itemsets(dataset, dataset.build_ranking(min_count), max_size, group_count)

    assert actual == enumerate_itemsets(dataset, min_count, max_size)


@pytest.mark.usefixtures("buffer_sizes")
@pytest.mark.parametrize("required_node", [None, 12], ids=["unconstrained", "constrained"])
@pytest.mark.parametrize(("max_size", "group_count"), [(2, 3), (3, 16), (4, 1), (None, 5)])
def test_search_supports_taxonomy_segments_and_bands(max_size, group_count, required_node):
    baskets = generate_baskets(random.Random(group_count), item_count=12, basket_count=80, max_row_count=6)
    baskets = [[*basket, 12] if index % 3 else basket for index, basket in enumerate(baskets)]
    dataset = Dataset(baskets, PARENTS, segment_count=2)
    ranking = dataset.build_ranking(3, BAND_COUNT, required_node)

    actual = find_itemsets(dataset, ranking, max_size, group_count)

    assert actual == enumerate_itemsets(dataset, 3, max_size, BAND_COUNT, required_node)


@pytest.mark.usefixtures("buffer_sizes")
@pytest.mark.parametrize("required_node", [None, 3], ids=["unconstrained", "constrained"])
@pytest.mark.parametrize("group_count", [1, 9])
def test_last_level_is_counted_over_several_words_per_band(group_count, required_node):
    dataset = Dataset(generate_baskets(random.Random(0), item_count=8, basket_count=700, max_row_count=7))
    ranking = dataset.build_ranking(20, BAND_COUNT, required_node)

    actual = find_itemsets(dataset, ranking, 3, group_count)

    assert actual == enumerate_itemsets(dataset, 20, 3, BAND_COUNT, required_node)
    assert max(max(counts) for _, nodes, counts in actual if len(nodes) == 3) > 64


@pytest.mark.parametrize(("max_size", "itemset_count"), [(None, 15), (3, 14)])
def test_weights_of_merged_rows_exceed_16_bits(max_size, itemset_count):
    ranking = Dataset([[0, 1, 2, 3]]).build_ranking(min_count=1)
    rows = np.array([40_000, 0, 4, 0, 1, 2, 3] * 5, ranking.row_dtype)
    shard_search = search_shard(rows, plan_groups(ranking, max_size, 1).get_prefixes(0), ranking, max_size)

    assert [count for _, counts in shard_search for count in counts[:, 0]] == [200_000] * itemset_count


def test_search_reports_max_infrequent_count():
    dataset = Dataset([[1, 2], [1, 2], [1, 3], [2], [3], [3]])
    (shard_search,) = create_searches(dataset, dataset.build_ranking(3), max_size=None, group_count=1)

    assert [batch.get_sizes().tolist() for batch, _ in shard_search] == [[1, 1, 1]]
    assert shard_search.max_infrequent_count == 2


def test_collect_shards_rejects_changed_baskets():
    counted = Dataset([[1, 2], [3, 4]])
    ranking = counted.build_ranking(min_count=1)
    plan = plan_groups(ranking, max_size=3, group_count=2)

    def collect_groups(baskets):
        shards = build_shards(iter(Dataset(baskets).encode()), ranking, plan)
        return sorted(group for group, _ in collect_shards(shards, plan, sum_checksums(counted.encode())))

    assert collect_groups([[4, 3], [2, 1, 1]]) == [0, 1]  # the same baskets, reordered
    with pytest.raises(RuntimeError, match=INPUT_CHANGED_MESSAGE[:30]):
        collect_groups([[1, 4], [3, 2]])  # the same item counts, but other baskets
