"""`find_related_items`, compared with an oracle that tests every affinity against every item."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pytest

import hierarules_spark as hr
from hierarules_spark.scoring.related_index import INPUT_FIELDS, RelatedIndex
from hierarules_spark.scoring.run_graph import build_run_graph
from tests.scoring.oracle import PRODUCTS, find_ancestors, rank_related_items
from tests.support.cli import run_command

ANCESTORS = dict(find_ancestors(PRODUCTS))
COLUMNS = ("item", "rank", "related_item", "score", "affinity_id")


def generate_affinities(rng, counts):
    descendants = {
        node: {item for item in counts if node in {item, *ANCESTORS.get(item, ())}} for node in counts
    }
    pairs = [(a, b) for a, b in itertools.combinations(counts, 2) if not descendants[a] & descendants[b]]
    return [
        {
            "affinity_id": f"{a} {b}",
            "kind": rng.choice(["complement", "complement", "substitute"]),
            "item_a": a,
            "item_b": b,
            "count_a": counts[a],
            "count_b": counts[b],
            "evidence": rng.choice([30.0, rng.uniform(20, 90)]),
        }
        for a, b in rng.sample(pairs, rng.randint(20, 120))
    ]


@pytest.mark.parametrize("seed", range(10))
def test_index_matches_oracle(seed):
    rng = random.Random(seed)
    counts = {item: rng.choice([0, 20, 20, 35, 80]) for item, *_ in PRODUCTS}
    for item, count in list(counts.items()):
        counts |= {category: counts.get(category, 0) + count for category in sorted(ANCESTORS[item])}
    nodes = pa.Table.from_pylist(
        [
            {"item": node, "key": f"{level}:{node}", "code": node, "name": node, "level": level}
            | {"ancestors": sorted(ANCESTORS.get(node, ())), "count": count}
            for node, count in counts.items()
            for level in ["item" if node.startswith("P") else node[0]]
        ]
    )
    counts = {node: count for node, count in counts.items() if count}
    affinities = generate_affinities(rng, counts)
    segment_counts = {node: rng.randint(1, 9) for node in rng.sample(sorted(counts), 8)}
    rows = {
        "complements": [row for row in affinities if row["kind"] == "complement"],
        "substitutes": [row for row in affinities if row["kind"] == "substitute"],
        "node_counts": [{"item": node, "count": count} for node, count in segment_counts.items()],
    }
    lists = {
        name: [{field: row[field] for field in INPUT_FIELDS[name]} for row in rows[name]] for name in rows
    }
    top, excluded_mask = rng.randint(1, 8), np.isin(nodes["item"].to_pylist(), ["P3", "P4"])
    index = RelatedIndex(nodes, build_run_graph(nodes, ignore_case=False), excluded_mask, top)
    batches = index.rank_segments([pa.RecordBatch.from_pylist([{"segment": "north", **lists}])])
    actual = [tuple(row[name] for name in COLUMNS) for batch in batches for row in batch.to_pylist()]
    expected = rank_related_items(
        affinities, ANCESTORS, counts, top=top, segment_counts=segment_counts, excluded=["P3", "P4"]
    )
    assert actual == expected != []


def compute_expected_rows(run, **options):
    counts = {segment: {} for segment in ["", *run.record.segment_baskets]}
    for row in run.items.where("count > 0").collect():
        counts[row.segment][row.item] = row["count"]
    affinities = [row.asDict() for row in run.affinities.collect()]
    return [
        (segment, *row)
        for segment in sorted(run.record.segment_baskets)
        for rows in [[row for row in affinities if row["segment"] == segment]]
        for row in rank_related_items(rows, ANCESTORS, counts[""], segment_counts=counts[segment], **options)
    ]


def test_related_items_match_oracle(reviewed_run):
    related = reviewed_run.find_related_items(exclude="T6")
    assert related.columns == [
        "segment",
        "item",
        "item_code",
        "rank",
        "related_item",
        "related_item_code",
        "score",
        "affinity_id",
    ]
    actual = sorted(map(tuple, related.select("segment", *COLUMNS).collect()))
    assert actual == compute_expected_rows(reviewed_run, top=10, excluded=["T6"])
    assert {("north", "P2", 1, "P3"), ("north", "P3", 1, "P2")} < {row[:4] for row in actual}


def test_command_writes_the_table(spark, reviewed_location, reviewed_run, tmp_path):
    output = run_command(
        "related", reviewed_location, "--top", "1", "--segment", "north", "--output", tmp_path
    )
    expected = [row for row in compute_expected_rows(reviewed_run, top=1) if row[0] == "north"]
    table = spark.read.format("delta").load(str(tmp_path / "related_items"))
    assert sorted(map(tuple, table.select("segment", *COLUMNS).collect())) == expected
    assert f"for {len(expected)} items" in output


def test_run_without_affinities_is_rejected(spark):
    transactions = spark.createDataFrame([(["a", "b"],)] * 5, "items array<string>")
    with hr.mine(transactions, item="items", review=False) as result:
        with pytest.raises(hr.HierarulesError, match="without review"):
            result.find_related_items()
        with pytest.raises(hr.HierarulesError, match="without review"):
            result.evaluate(transactions, table="affinities")
