"""The trie search, compared with a linear scan of the rules."""

import random

import numpy as np
import pytest

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.scoring.kernel import find_best_rules
from hierarules_spark.scoring.trie import build_trie, group_by_state


def build_ragged_array(lists):
    offsets = compute_offsets([len(values) for values in lists])
    return RaggedArray.from_arrays(offsets, [value for values in lists for value in values])


@pytest.mark.parametrize("seed", range(20))
def test_find_best_rules_matches_linear_scan(seed):
    rng = random.Random(seed)
    top, node_count = rng.randint(1, 6), rng.choice([12, 60])  # a state with many edges is searched
    # A rule is its segment id and its nodes, of which the first is the consequent.
    rules = [(rng.randrange(2), rng.sample(range(node_count), rng.randint(2, 5))) for _ in range(seed * 15)]
    baskets = [
        (rng.randint(-1, 1), rng.sample(range(node_count), rng.choice([0, 1, 2, 5, 8, node_count])))
        for _ in range(50)
    ]
    trie, states = build_trie(
        build_ragged_array([nodes[1:] for _, nodes in rules]),
        np.array([segment_id for segment_id, _ in rules]),
        segment_count=2,
    )
    segment_ids = np.array([segment_id for segment_id, _ in baskets], np.int32)
    basket_nodes = build_ragged_array([nodes for _, nodes in baskets])
    consequents = np.array([nodes[0] for _, nodes in rules], np.int32)
    best_rules = find_best_rules(
        trie, group_by_state(trie, states), consequents, basket_nodes, segment_ids, node_count, top
    )
    for (segment_id, nodes), actual in zip(baskets, best_rules.tolist(), strict=True):
        rule_by_consequent = {}
        for index, (rule_segment_id, (consequent, *antecedent)) in enumerate(rules):
            if rule_segment_id == segment_id and consequent not in nodes and set(antecedent) <= set(nodes):
                rule_by_consequent.setdefault(consequent, index)
        assert actual == [*rule_by_consequent.values(), *[-1] * top][:top]
