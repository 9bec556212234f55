"""Fetching the rows that explanations need."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.analysis.explain_steps import Record, get_members
from hierarules_spark.analysis.run import Run


def fetch_rows(run: Run, table_name: str, column: str, keys: Collection[tuple[str, str]]) -> Sequence[Record]:
    """Return the rows of the table `table_name` whose (`segment`, `column`) is in `keys`."""
    if not keys:
        return []
    return run.fetch_records(
        f"SELECT * FROM {table_name} AS t "
        f"LEFT SEMI JOIN row_keys AS k ON k.segment = t.segment AND k.{column} = t.{column}",
        row_keys=pa.table(list(zip(*keys, strict=True)), ["segment", column]),
    )


def get_nodes_by_label(run: Run, labels: Iterable[str]) -> dict[str, Record]:
    """Return the rows of `run.nodes` for `labels`. Their counts are totals over all segments."""
    is_selected = pc.is_in(run.nodes["item"], pa.array(set(labels), run.nodes["item"].type))
    return {node["item"]: node for node in run.nodes.filter(is_selected).to_pylist()}


def fetch_nodes_with_ancestors(run: Run, rules: Iterable[Record]) -> dict[str, dict[str, Record]]:
    """Return the members of `rules` and their ancestors, by segment and label.

    In a segmented run, the nodes that are infrequent in a segment are omitted from it.
    """
    member_keys = {(rule["segment"], label) for rule in rules for label in get_members(rule)}
    members = get_nodes_by_label(run, (label for _, label in member_keys))
    keys = member_keys | {
        (segment, ancestor) for segment, label in member_keys for ancestor in members[label]["ancestors"]
    }
    if not run.settings.segment:
        return {"": get_nodes_by_label(run, (label for _, label in keys))}
    nodes: dict[str, dict[str, Record]] = defaultdict(dict)
    for node in fetch_rows(run, "items", "item", keys):
        nodes[node["segment"]][node["item"]] = node
    return nodes
