"""Runs the affinity stage's worker code in this process, without Spark."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.affinities.schema import AFFINITY_SCHEMA
from hierarules_spark.affinities.stage import create_search_task, create_table_builder
from hierarules_spark.affinities.table import UNIT_COLUMNS
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.baskets.chunks import get_size_band, read_chunks
from hierarules_spark.baskets.encoding import encode_baskets
from hierarules_spark.config.settings import Settings
from hierarules_spark.taxonomy.constraints import build_constraint_masks
from hierarules_spark.taxonomy.graph import GraphBuilder
from hierarules_spark.taxonomy.nodes import Nodes

_BATCH_ROW_COUNT = 10_000


def build_nodes(names, edges):
    """Return the nodes `names`, whose keys are "item:" and the name. `edges` are (child, parent) names."""
    builder, names = GraphBuilder(ignore_case=False), pd.Index(names)
    node_ids = builder.add_nodes(pa.array(list(names), pa.string()), "item", "item")
    builder.add_edges(*(node_ids[names.get_indexer([edge[side] for edge in edges])] for side in (0, 1)))
    return Nodes(builder.build(node_ids)[0])


def encode_locally(lines, edges, task_slot_count):
    """Return the parts of `Baskets` that the stage reads. `chunks` is a list of batches.

    `lines` has an integer `basket`, `item`, and optionally the columns of `Attributes` and `segment_id`.
    """
    nodes = build_nodes(sorted({*lines["item"].unique(), *(name for edge in edges for name in edge)}), edges)
    node_ids = pd.Index(nodes.label.to_pylist()).get_indexer(lines["item"])
    rows = pa.Table.from_pandas(lines.drop(columns="item").assign(node=node_ids, ancestor_set_id=node_ids))
    batches = encode_baskets(
        iter(rows.sort_by("basket").to_batches(_BATCH_ROW_COUNT)),
        key_columns=["basket"],
        segment_column="segment_id" if "segment_id" in lines else None,
        ancestor_sets=RaggedArray.from_arrays(nodes.graph.ancestors.indptr, nodes.graph.ancestors.indices),
        node_count=len(nodes),
        min_size=1,
        max_size=None,
        attribute_descriptions={name: name for name in lines if name.startswith(("customer", "adjustment"))},
    )
    batches = list(batches)
    chunks = list(read_chunks(iter(batches)))
    baskets_by_band = np.zeros((max(chunk.segment.max() for chunk in chunks) + 1, 32), np.int64)
    for chunk in chunks:
        np.add.at(baskets_by_band, (chunk.segment, get_size_band(chunk.size)), 1)
    counts = SimpleNamespace(
        overall=sum(np.bincount(chunk.nodes.values, minlength=len(nodes)) for chunk in chunks),
        baskets_by_band=baskets_by_band,
        basket_counts=baskets_by_band.sum(axis=1),
        checksum=sum(chunk.checksum for chunk in chunks),
    )
    return SimpleNamespace(
        chunks=batches,
        nodes=nodes,
        item_node_ids=np.unique(node_ids),
        segments=[str(index) for index in range(len(baskets_by_band))] if "segment_id" in lines else [""],
        counts=counts,
        task_slot_count=task_slot_count,
    )


def run_task(task, baskets):
    """Shuffle `baskets` as Spark does, and return the output of `task` for all groups."""
    records = pa.Table.from_batches(list(task.plan.split_chunks(iter(baskets.chunks)))).sort_by("task")
    groups = (records.filter(pc.field("partition_key") == key) for key in np.unique(task.plan.partition_keys))
    return pa.Table.from_batches([batch for group in groups for batch in task(iter(group.to_batches(1000)))])


def find_local_affinities(lines, edges=(), task_slot_count=1, **options):
    """Return the `affinities` table of `lines`, which are as in `encode_locally`."""
    options |= {name: name for name in ("customer", "value") if name in lines}
    settings = Settings(basket="basket", item="item", **options)
    baskets = encode_locally(lines, edges, task_slot_count)
    task = create_search_task(baskets, settings)
    pairs = run_task(task, baskets).filter(pc.field("statistics").is_null()).drop_columns("statistics")
    masks = build_constraint_masks(baskets.nodes.table, settings, ignore_case=False)
    builder = create_table_builder(baskets, task, masks)
    batches = pairs.sort_by([(name, "ascending") for name in UNIT_COLUMNS]).to_batches(_BATCH_ROW_COUNT)
    return pa.Table.from_batches(list(builder(iter(batches))), AFFINITY_SCHEMA)
