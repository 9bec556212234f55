"""The part of the taxonomy that a report embeds."""

from collections import defaultdict
from collections.abc import Collection
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow.compute as pc

from hierarules_spark.analysis.explain_lookup import get_nodes_by_label
from hierarules_spark.analysis.explain_steps import Record
from hierarules_spark.analysis.query import Query
from hierarules_spark.analysis.run import Run


class EmbeddedNodes:
    """The nodes `labels`, the most frequent nodes that the query names or allows, and their ancestors."""

    def __init__(self, run: Run, query: Query, labels: Collection[str], max_searchable_nodes: int) -> None:
        self._run = run
        self._categories = set(pc.list_flatten(run.nodes["ancestors"]).unique().to_pylist())
        nodes = get_nodes_by_label(run, {*labels, *self._select_searchable(query, max_searchable_nodes)})
        ancestors = {ancestor for node in nodes.values() for ancestor in node["ancestors"]}
        nodes |= get_nodes_by_label(run, ancestors - nodes.keys())
        self._nodes = [nodes[label] for label in sorted(nodes)]
        self._roots = set(run.nodes["item"].filter(run.nodes["parent"].is_null()).to_pylist())
        self.indices = {node["item"]: index for index, node in enumerate(self._nodes)}

    def encode_nodes(self) -> list[dict[str, Any]]:
        """Return the nodes as the page's script reads them, with indices in place of labels."""
        root_categories = self._roots & self._categories
        return [self._encode_node(node, root_categories) for node in self._nodes]

    def get_levels(self) -> list[str]:
        """Return the names of the levels, from the top down."""
        depths = defaultdict(list)
        for node in self._nodes:
            depths[node["level"]].append(len(node["ancestors"]) + (node["item"] not in self._categories))
        return sorted(depths, key=lambda level: (fmean(depths[level]), level))

    def describe_parentless_items(self) -> str:
        """Return the caption of an item without a parent, which is empty in a run without a taxonomy."""
        if not self._categories:
            return ""
        are_all_missing = len(self._roots - self._categories) <= self._run.record.items_missing
        return "not in the taxonomy" if are_all_missing else "no category in the taxonomy"

    def _select_searchable(self, query: Query, max_count: int) -> list[str]:
        run, masks = self._run, self._run.resolve_constraints(query)
        counts = run.nodes["count"].to_numpy()
        is_frequent = run.frequent_mask | (counts >= run.settings.affinity_min_count)
        indices = np.flatnonzero(is_frequent & masks.antecedent & masks.consequent & masks.involved)
        return (
            run.nodes["item"]
            .take(indices[np.argsort(-counts[indices], kind="stable")[:max_count]])
            .to_pylist()
        )

    def _encode_node(self, node: Record, root_categories: set[str]) -> dict[str, Any]:
        label = node["item"]
        return {
            "label": label,
            "name": node["name"],
            "code": None if node["code"] == node["name"] else node["code"],
            "level": node["level"],
            "count": node["count"],
            "parent": self.indices.get(node["parent"]),
            "ancestors": [self.indices[ancestor] for ancestor in node["ancestors"]],
            "isItem": int(label not in self._categories),
            "isOnlyRoot": int(root_categories == {label}),
        }
