"""The layout of a row: a header, followed by a basket's ranks in ascending order.

Rows are concatenated in a buffer of `Ranking.row_dtype`.
"""

WEIGHT = 0  # the number of baskets that the row represents
COUNTER = 1  # the counter to which the weight is added; see `Ranking.counter_count`
LENGTH = 2  # the number of ranks
HEADER_SIZE = 3
