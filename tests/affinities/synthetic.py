"""Generated repeat customers, with or without planted affinities."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

DEPARTMENT_COUNT, FAN_OUT = 8, 5  # 8 departments, 40 categories, 200 types and 1,000 items
ITEM_COUNT = DEPARTMENT_COUNT * FAN_OUT**3
_LEVELS = ["item", "type", "category", "department"]


def get_node_name(item, level):
    """Return the name of the ancestor of `item` that is `level` levels above it."""
    return f"{_LEVELS[level]} {item // FAN_OUT**level}"


@dataclass
class SyntheticDataset:
    """`lines` has `basket` and `item` as integers. The pairs are sets of two node names."""

    rng: np.random.Generator
    lines: pd.DataFrame
    customers: np.ndarray  # per basket
    popularity: np.ndarray  # per item
    edges: list
    complements: set = field(default_factory=set)
    substitutes: set = field(default_factory=set)
    confounded_pairs: set = field(default_factory=set)

    def build_lines(self, has_customer=True):
        """Return the input of `find_local_affinities`."""
        names = np.array([get_node_name(item, 0) for item in range(ITEM_COUNT)] + ["bag"], object)
        lines = self.lines.assign(item=names[self.lines["item"]])
        return lines.assign(customer=self.customers[lines["basket"]] + 1) if has_customer else lines

    def plant_complement(self, first, second, level, confidence=0.25):
        """Add an item under the ancestor of `second` to `confidence` of the baskets with that of `first`."""
        baskets = self._find_baskets(first, level)
        self._add_lines(baskets[self.rng.random(len(baskets)) < confidence], second, level)
        self.complements.add(_get_pair_names(first, second, level))

    def plant_substitute(self, first, second, level, basket_fraction=0.04):
        """Make both nodes popular, then remove one of them from 90% of the baskets that have both."""
        for item in (first, second):
            selected = self.rng.choice(self.lines["basket"], int(len(self.customers) * basket_fraction))
            self._add_lines(selected, item, level)
        baskets = np.intersect1d(self._find_baskets(first, level), self._find_baskets(second, level))
        removed_items = self.rng.choice([first, second, -ITEM_COUNT], len(baskets), p=[0.45, 0.45, 0.1])
        removed_by_line = self.lines["basket"].map(pd.Series(removed_items // FAN_OUT**level, baskets))
        self.lines = self.lines[self.lines["item"] // FAN_OUT**level != removed_by_line]
        self.substitutes.add(_get_pair_names(first, second, level))

    def inject_confounded_pair(self, first, second, customer_count=25, probability=0.4):
        """Let a few customers buy each of two items often, but independently."""
        customers = self.rng.choice(self.customers.max() + 1, customer_count, replace=False)
        baskets = np.flatnonzero(np.isin(self.customers, customers))
        for item in (first, second):
            self._add_lines(baskets[self.rng.random(len(baskets)) < probability], item, 0)
        self.confounded_pairs.add(_get_pair_names(first, second, 0))

    def add_frequent_item(self, probability=0.8):
        baskets = np.flatnonzero(self.rng.random(len(self.customers)) < probability)
        self.lines = pd.concat([self.lines, pd.DataFrame({"basket": baskets, "item": ITEM_COUNT})])

    def add_second_parents(self, count=150):
        """Give `count` items a second parent, anywhere in the taxonomy."""
        pairs = self.rng.choice(ITEM_COUNT, (count, 2), replace=False)
        self.edges += [(get_node_name(item, 0), get_node_name(other, 1)) for item, other in pairs]

    def _find_baskets(self, item, level):
        return self.lines["basket"][self.lines["item"] // FAN_OUT**level == item // FAN_OUT**level].unique()

    def _add_lines(self, baskets, item, level):
        items = np.flatnonzero(np.arange(ITEM_COUNT) // FAN_OUT**level == item // FAN_OUT**level)
        items = self.rng.choice(items, len(baskets), p=self.popularity[items] / self.popularity[items].sum())
        self.lines = pd.concat(
            [self.lines, pd.DataFrame({"basket": baskets, "item": items})], ignore_index=True
        )


def generate_dataset(seed, basket_count=40_000, baskets_per_customer=50, mean_size=8, has_category_bias=True):
    """Return baskets whose items are independent given the customer and the size.

    Popularity spans two orders of magnitude. With `has_category_bias`, each customer favours some categories.
    """
    rng = np.random.default_rng(seed)
    popularity = rng.lognormal(0, 1, ITEM_COUNT)
    customers = np.arange(basket_count) // baskets_per_customer
    sizes = 1 + rng.negative_binomial(2, 2 / (mean_size + 1), basket_count)
    baskets = np.repeat(np.arange(basket_count), sizes)

    category_count = DEPARTMENT_COUNT * FAN_OUT
    by_category = popularity.reshape(category_count, -1)
    category_weights = rng.lognormal(
        0, 0.8 * has_category_bias, (customers[-1] + 1, category_count)
    ) * by_category.sum(axis=1)
    categories = _sample_columns(rng, category_weights, customers[baskets])
    items = categories * by_category.shape[1] + _sample_columns(rng, by_category, categories)
    edges = {
        (get_node_name(item, level), get_node_name(item, level + 1))
        for item in range(ITEM_COUNT)
        for level in range(3)
    }
    return SyntheticDataset(
        rng, pd.DataFrame({"basket": baskets, "item": items}), customers, popularity, sorted(edges)
    )


def _sample_columns(rng, weights, rows):
    """Return a column for each of `rows`, with a probability in proportion to that row of `weights`."""
    cumulative = (weights / weights.sum(axis=1, keepdims=True)).cumsum()
    return np.searchsorted(cumulative, rows + rng.random(len(rows))) - rows * weights.shape[1]


def _get_pair_names(first, second, level):
    return frozenset({get_node_name(first, level), get_node_name(second, level)})
