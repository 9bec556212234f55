"""One 64-bit key per itemset, so that every lookup is a join on a long column.

A key is the XOR of the hashes of the itemset's ranks, so antecedent key = itemset key XOR consequent
key. `find_supports` checks that the keys are distinct, and retries with another salt if they are not.
Every itemset that is looked up is in the support table, so the joins are exact.
"""

import numpy as np
from pyspark.sql import Column
from pyspark.sql import functions as F

from hierarules_spark.arrays.hashing import compute_spark_xxhash64
from hierarules_spark.arrays.ragged import RaggedArray


def hash_ranks(ranks: np.ndarray, salt: int) -> np.ndarray:
    return compute_spark_xxhash64(ranks + salt)


def compute_itemset_keys(itemsets: RaggedArray, salt: int) -> np.ndarray:
    return itemsets.reduce_rows(np.bitwise_xor, hash_ranks(itemsets.values, salt))


def build_consequent_key(max_size: int, salt: int) -> Column:
    """Return the key of the `ranks` whose bits are set in the column `consequent_mask`.

    The expression is unrolled to `max_size` terms, because Spark generates no code for lambda functions.
    """
    terms = (
        f"IF(consequent_mask & {1 << index}L = 0, 0L, xxhash64(ranks[{index}] + {salt}))"
        for index in range(max_size)
    )
    return F.expr(" ^ ".join(terms) or "0L")
