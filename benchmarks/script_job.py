"""The single-machine baselines: the Complete Journey job in PyArrow, with PyFIM or rusket.

Usage: python -m benchmarks.script_job PyFIM|rusket TRANSACTIONS_PATH NODES_PATH OUTPUT_DIRECTORY
"""

import math
import sys
from itertools import combinations, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.node_ids import LEVEL_SHIFTS

_ITEMSET_COLUMNS = ["items", "count", "support_lift"]
_RULE_COLUMNS = ["antecedent", "consequent", "count", "confidence", "lift", "support_lift"]


def read_baskets(transactions_path, nodes_path):
    """Return the node ids of the baskets' products and their ancestors, and the offset of each basket."""
    transactions = pq.read_table(transactions_path).sort_by("basket_id")
    node_table = pq.read_table(nodes_path)
    products = transactions["product_id"].unique()
    matches = node_table["nodes"].take(pc.index_in(products, node_table["product_id"].combine_chunks()))
    pairs = zip(products.to_pylist(), matches.to_pylist(), strict=True)
    product_nodes = pa.array([nodes or [product] for product, nodes in pairs])
    row_nodes = product_nodes.take(pc.index_in(transactions["product_id"], products)).combine_chunks()
    row_offsets = np.flatnonzero(np.diff(transactions["basket_id"].to_numpy(), prepend=-1, append=-1))
    return row_nodes.values.to_numpy(), row_nodes.offsets.to_numpy()[row_offsets]


def mine_with_pyfim(node_ids, offsets, min_count):
    import fim

    baskets = [node_ids[start:end].tolist() for start, end in pairwise(offsets.tolist())]
    return fim.eclat(baskets, target="s", supp=-min_count, zmax=3)


def mine_with_rusket(node_ids, offsets, min_count):
    import rusket
    from scipy import sparse

    encoded = pc.dictionary_encode(node_ids)
    matrix = sparse.csr_matrix((np.ones(len(node_ids), bool), encoded.indices, offsets), copy=True)
    matrix.sum_duplicates()
    basket_count = len(offsets) - 1
    table = rusket.fpgrowth(
        matrix, (min_count - 0.5) / basket_count, max_len=3, column_names=encoded.dictionary.to_pylist()
    )
    counts = np.rint(table["support"].to_numpy() * basket_count).astype(int)
    return list(zip(pa.array(table["itemsets"]).to_pylist(), counts.tolist(), strict=True))


# Each returns the (nodes, count) of every itemset of up to 3 nodes.
MINERS = {"PyFIM": mine_with_pyfim, "rusket": mine_with_rusket}


def remove_ancestor_itemsets(itemsets):
    """Return the count of each itemset that has no node with its ancestor, and the ancestors of each node."""
    frequent_nodes = [nodes[0] for nodes, _ in itemsets if len(nodes) == 1]
    ancestors = {
        node: {node >> shift << shift for shift in LEVEL_SHIFTS} - {node, 0} for node in frequent_nodes
    }
    counts = {
        frozenset(nodes): count
        for nodes, count in itemsets
        if all(ancestors[node].isdisjoint(nodes) for node in nodes)
    }
    return counts, ancestors


def build_itemset_rows(counts, ancestors):
    parents = {node: max(ancestor_ids, default=node) for node, ancestor_ids in ancestors.items()}
    ratios = {node: counts[frozenset([node])] / counts[frozenset([parents[node]])] for node in parents}
    rows = []
    for nodes, count in counts.items():
        parent_nodes = {parents[node] for node in nodes}
        generalized = frozenset(parent_nodes.difference(*map(ancestors.get, parent_nodes)))
        expected_count = counts[generalized] * math.prod(map(ratios.get, nodes))
        rows.append((list(nodes), count, count / expected_count - 1))
    return rows


def build_rule_rows(itemset_rows, counts, basket_count):
    """Return the rules with confidence >= 0.5 and lift >= 1."""
    rows = []
    for nodes, (_, count, support_lift) in zip(counts, itemset_rows, strict=True):
        for size in range(1, len(nodes)):
            for antecedent in map(frozenset, combinations(nodes, size)):
                if 2 * count < counts[antecedent]:
                    continue
                consequent = nodes - antecedent
                count_product = counts[antecedent] * counts[consequent]
                if count * basket_count >= count_product:
                    confidence, lift = count / counts[antecedent], count * basket_count / count_product
                    rows.append((list(antecedent), list(consequent), count, confidence, lift, support_lift))
    return rows


def write_table(rows, columns, path):
    pq.write_table(pa.table(list(map(list, zip(*rows, strict=True))), columns), path)


def main(miner_name, transactions_path, nodes_path, output_directory):
    node_ids, offsets = read_baskets(transactions_path, nodes_path)
    basket_count = len(offsets) - 1
    itemsets = MINERS[miner_name](node_ids, offsets, math.ceil(basket_count / 1000))
    counts, ancestors = remove_ancestor_itemsets(itemsets)
    itemset_rows = build_itemset_rows(counts, ancestors)
    rule_rows = build_rule_rows(itemset_rows, counts, basket_count)
    write_table(itemset_rows, _ITEMSET_COLUMNS, f"{output_directory}/itemsets.parquet")
    write_table(rule_rows, _RULE_COLUMNS, f"{output_directory}/rules.parquet")
    print(f"Itemsets {len(itemset_rows):,}\nRules {len(rule_rows):,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
