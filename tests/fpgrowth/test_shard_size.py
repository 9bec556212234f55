"""The number of groups follows the size of their shards."""

import random

import numpy as np
import pytest

from hierarules_spark.fpgrowth import shard_size
from hierarules_spark.fpgrowth.plan import plan_groups
from hierarules_spark.fpgrowth.shards import build_shards, collect_shards
from tests.fpgrowth.inputs import Dataset, sum_checksums
from tests.fpgrowth.test_kernel import PARENTS, generate_baskets

DATASET = Dataset(generate_baskets(random.Random(1), 80, 600, 30), PARENTS)
BASKETS_BY_SIZE = np.bincount([len(set(basket)) for basket in DATASET.baskets])


@pytest.mark.parametrize("group_count", [1, 2, 12])
def test_estimate_is_close_to_mean_shard_size(group_count):
    ranking, batches = DATASET.build_ranking(min_count=5), DATASET.encode()
    plan = plan_groups(ranking, 2, group_count)
    shards = collect_shards(build_shards(iter(batches), ranking, plan), plan, sum_checksums(batches))
    expected = (sum(shard.nbytes for _, shard in shards) + 8 * ranking.count.sum()) / group_count

    actual = shard_size.estimate_shard_bytes(ranking, BASKETS_BY_SIZE, group_count)

    assert actual == pytest.approx(expected, rel=0.15)


def test_groups_are_added_only_if_shards_then_fit(monkeypatch):
    ranking = DATASET.build_ranking(min_count=5)
    assert shard_size.choose_group_count(ranking, BASKETS_BY_SIZE, parallelism=3) == 3
    max_bytes = shard_size.estimate_shard_bytes(ranking, BASKETS_BY_SIZE, 10)
    monkeypatch.setattr(shard_size, "MAX_SHARD_BYTES", max_bytes)
    assert shard_size.choose_group_count(ranking, BASKETS_BY_SIZE, parallelism=3) == 12
    monkeypatch.setattr(shard_size, "MAX_SHARD_BYTES", 1)
    assert shard_size.choose_group_count(ranking, BASKETS_BY_SIZE, parallelism=3) == 3
