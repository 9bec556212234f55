"""The kernels that match baskets against a trie of itemsets. This module uses only arrays."""

import numpy as np

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.baskets.chunks import ANONYMOUS
from hierarules_spark.scoring.trie import Trie

_EDGES_PER_SEARCH = 16  # a binary search costs about as much as scanning this many edges


@compile_kernel
def _match_basket(
    trie: Trie, root: int, nodes: np.ndarray, is_in_basket: np.ndarray, states: np.ndarray
) -> int:
    """Write to `states` those under `root` whose itemsets are subsets of `nodes`, and return their number.

    `nodes` are distinct, and `is_in_basket` is their mask. `states` must be longer than the number of states.
    """
    states[0], index, state_count = root, 0, 1
    while index < state_count:
        start, end = trie.edges.offsets[states[index]], trie.edges.offsets[states[index] + 1]
        index += 1
        if end - start <= _EDGES_PER_SEARCH * len(nodes):
            for edge in range(start, end):
                states[state_count] = trie.root_count + edge  # branchless: the next write replaces a mismatch
                state_count += is_in_basket[trie.edges.values[edge]]
        else:
            for node in nodes:
                edge = start + np.searchsorted(trie.edges.values[start:end], node)
                if edge < end and trie.edges.values[edge] == node:
                    states[state_count] = trie.root_count + edge
                    state_count += 1
    return state_count


@compile_kernel
def count_matches(
    trie: Trie,
    baskets: RaggedArray,
    segment_ids: np.ndarray,
    bands: np.ndarray,
    customers: np.ndarray,
    values: np.ndarray,
    rules_by_state: RaggedArray,
    value_nodes: RaggedArray,
    node_count: int,
    last_customers: np.ndarray,
    counters: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Add `baskets` to `counters`: baskets by [band, state], customers by state, and values by side.

    `customers` is sorted or empty; `last_customers` has the last one that each state counted. `values` is
    parallel to `baskets.values`, or empty. For each of `rules_by_state` that a basket matches, side
    `2 * rule` and the next get the sum of `values` over their `value_nodes`. Segment id -1 matches nothing.
    """
    basket_counts, customer_counts, side_values = counters
    is_in_basket, value_by_node = np.zeros(node_count, np.bool_), np.zeros(node_count)
    states = np.empty(len(trie.edges.offsets), np.int32)
    for basket in range(len(segment_ids)):
        if segment_ids[basket] < 0:
            continue
        start, end = baskets.offsets[basket], baskets.offsets[basket + 1]
        nodes, band_counts = baskets.values[start:end], basket_counts[bands[basket]]
        is_in_basket[nodes] = True
        matched_states = states[: _match_basket(trie, segment_ids[basket], nodes, is_in_basket, states)]
        is_in_basket[nodes] = False
        for state in matched_states:
            band_counts[state] += 1
        if len(customers):
            customer = customers[basket]
            for state in matched_states:
                customer_counts[state] += (customer == ANONYMOUS) | (customer != last_customers[state])
                last_customers[state] = customer
        if len(values):
            for offset in range(start, end):
                value_by_node[baskets.values[offset]] = values[offset]
            for state in matched_states:
                for offset in range(rules_by_state.offsets[state], rules_by_state.offsets[state + 1]):
                    rule = rules_by_state.values[offset]
                    for side in range(2 * rule, 2 * rule + 2):
                        for index in range(value_nodes.offsets[side], value_nodes.offsets[side + 1]):
                            side_values[side] += value_by_node[value_nodes.values[index]]


@compile_kernel
def find_best_rules(
    trie: Trie,
    rules_by_state: RaggedArray,
    consequents: np.ndarray,
    baskets: RaggedArray,
    segment_ids: np.ndarray,
    node_count: int,
    top: int,
) -> np.ndarray:
    """Return an array whose row i lists the `top` best rules for basket i, best first, padded with -1.

    `trie` contains the antecedents. A lower rule index means a better rule. The rules of a row have distinct
    `consequents`, none of which is in the basket. Segment id -1 has no rules.
    """
    best_rules = np.full((len(segment_ids), top), -1, np.int32)
    is_in_basket, states = np.zeros(node_count, np.bool_), np.empty(len(trie.edges.offsets), np.int32)
    for basket in range(len(segment_ids)):
        if segment_ids[basket] < 0:
            continue
        nodes = baskets.values[baskets.offsets[basket] : baskets.offsets[basket + 1]]
        top_rules, rule_count = best_rules[basket], 0
        is_in_basket[nodes] = True
        for state in states[: _match_basket(trie, segment_ids[basket], nodes, is_in_basket, states)]:
            for offset in range(rules_by_state.offsets[state], rules_by_state.offsets[state + 1]):
                rule = rules_by_state.values[offset]
                if rule_count == top and rule > top_rules[top - 1]:
                    break
                if not is_in_basket[consequents[rule]]:
                    rule_count = _insert_rule(top_rules, rule_count, rule, consequents)
        is_in_basket[nodes] = False
    return best_rules


@compile_kernel
def _insert_rule(top_rules: np.ndarray, rule_count: int, rule: int, consequents: np.ndarray) -> int:
    """Insert `rule` into the sorted `top_rules[:rule_count]`, and return the new count.

    Of two rules with the same consequent, the better is kept. Otherwise a full array evicts its last rule.
    """
    index = 0
    while index < rule_count and consequents[top_rules[index]] != consequents[rule]:
        index += 1
    if index == len(top_rules):
        index -= 1
    elif index == rule_count:
        rule_count += 1
    elif top_rules[index] < rule:
        return rule_count
    while index and top_rules[index - 1] > rule:
        top_rules[index] = top_rules[index - 1]
        index -= 1
    top_rules[index] = rule
    return rule_count
