"""Both engines against a naive oracle, on a stored run whose labels and segments need escaping."""

import random
from dataclasses import replace
from itertools import combinations

import pyarrow as pa
import pytest

import hierarules_spark as hr
from hierarules_spark.affinities.schema import AFFINITY_SCHEMA, KINDS
from hierarules_spark.analysis.affinity_query import AffinityQuery, build_affinity_sql
from hierarules_spark.analysis.explain import explain
from hierarules_spark.analysis.itemset_query import ItemsetQuery, build_itemset_sql
from hierarules_spark.analysis.query import Query, build_rule_sql
from hierarules_spark.analysis.run import Run, open_run
from hierarules_spark.common.sql import format_literal
from hierarules_spark.rules.thresholds import format_threshold_filter
from hierarules_spark.spark.frames import from_arrow, to_arrow
from hierarules_spark.storage.local_engine import LocalEngine
from hierarules_spark.storage.spark_engine import SparkEngine
from tests.support import query_oracle as oracle
from tests.support.cli import run_command
from tests.support.datasets import create_edge_taxonomy, create_frame
from tests.support.engines import ENGINE_NAMES, engine  # noqa: F401

CATEGORIES = {
    "Baker's": ["back\\slash\\", "${env:HOME}", "{braces}"],
    "日本🧀": ['"quoted"', "=1+1;x", "red\x1b[31m\x9b"],
    "100%_": ["a -- b", "baskets", "Zebra"],
}
EDGES = [(item, category) for category, items in CATEGORIES.items() for item in items]
EDGES += [("Baker's", "Food"), ("日本🧀", "Food")]
ITEMS = [item for items in CATEGORIES.values() for item in items] + ["orphan", "rootless"]
SEGMENTS = ["north", "o'clock\\"]
RUN_NAME = "a/b' %41=é"


def mine_baskets(spark, basket_count, **options):
    rng, rows = random.Random(1), []
    for basket in range(basket_count):
        items = {*rng.sample(ITEMS, rng.choice([1, 1, 2, 3])), *(ITEMS[2:4] if rng.random() < 0.15 else [])}
        items |= {"orphan"} if "Zebra" in items else set()
        rows += [(str(basket), item, SEGMENTS[basket % 3 % 2]) for item in sorted(items)]
    transactions = create_frame(spark, rows, ["basket", "item", "store"])
    taxonomy = create_edge_taxonomy(spark, [EDGES])
    return hr.mine(transactions, basket="basket", item="item", taxonomy=taxonomy, **options)


def generate_affinities(labels, mined_rows):
    """Return rows for the other pairs of `labels`, with few distinct values, so that sort keys tie."""
    rng = random.Random(2)
    mined_keys = {(row["segment"], *sorted([row["item_a"], row["item_b"]])) for row in mined_rows}
    return [
        dict.fromkeys(AFFINITY_SCHEMA.names)
        | {name: rng.randint(1, 9) / 8 for name in oracle.AFFINITY_MEASURE_NAMES}
        | dict(zip(("item_a", "item_b"), rng.sample(pair, 2), strict=True))
        | {"segment": SEGMENTS[1], "kind": rng.choice(KINDS), "same_category": rng.random() < 0.5}
        | {"count": rng.randint(1, 9), "support_lift": rng.choice([None, -0.5, 2.0])}
        for pair in combinations(sorted(labels), 2)
        if (SEGMENTS[1], *pair) not in mined_keys
    ]


@pytest.fixture(scope="module")
def location(spark, tmp_path_factory):
    """A mined run. Its second segment also has generated affinities, because few are mined."""
    location = tmp_path_factory.mktemp("engines") / "a [b]*' %41 k=é"
    with mine_baskets(spark, 900, segment="store", min_count=12, min_confidence=0, min_lift=0) as result:
        rows = to_arrow(result.affinities).to_pylist()
        rows += generate_affinities(result.nodes["item"].to_pylist(), rows)
        result.affinities = from_arrow(spark, pa.Table.from_pylist(rows, AFFINITY_SCHEMA))
        result.record = replace(result.record, affinity_rows=len(rows))
        result.write(location, RUN_NAME)
    return location


@pytest.fixture(scope="module")
def result(spark, location):
    return hr.load(spark, location)


@pytest.fixture(scope="module")
def tables(result):
    """The rows of each table, read without SQL."""
    frames = {"rules": result.rules, "itemsets": result.itemsets, "items": result.items}
    frames["affinities"] = result.affinities.drop("folded_pairs")
    return {name: [row.asDict() for row in frame.collect()] for name, frame in frames.items()}


@pytest.fixture(scope="module")
def nodes(tables):
    return {row["item"]: row for row in tables["items"] if not row["segment"]}


@pytest.fixture(scope="module")
def run(engine, location):  # noqa: F811
    return open_run(engine, location)


def get_seeds(run):
    return range(12 if isinstance(run.engine, SparkEngine) else 150)


def test_random_rule_queries_match_oracle(run, tables, nodes):
    assert len({rule["verdict"] for rule in tables["rules"]}) > 1
    non_empty_count = 0
    for seed in get_seeds(run):
        filters = oracle.generate_rule_filters(random.Random(seed), tables["rules"], nodes)
        expected = oracle.select_rules(tables["rules"], nodes, run.record.segment_baskets, filters)
        assert run.fetch_records(build_rule_sql(run, Query.parse(filters))) == expected, filters
        non_empty_count += bool(expected)
    assert non_empty_count > len(get_seeds(run)) / 2


def test_random_affinity_queries_match_oracle(run, tables, nodes):
    non_empty_count = 0
    for seed in get_seeds(run):
        filters = oracle.generate_affinity_filters(random.Random(seed), tables["affinities"], nodes)
        expected = oracle.select_affinities(tables["affinities"], nodes, filters)
        assert run.fetch_records(build_affinity_sql(run, AffinityQuery.parse(filters))) == expected, filters
        non_empty_count += bool(expected)
    assert non_empty_count > len(get_seeds(run)) / 2


def assert_itemsets_match_oracle(run, itemsets):
    row_counts = [len(itemsets)]
    for option in ("closed", "maximal"):
        expected = oracle.select_itemsets(itemsets, **{option: True})
        expected.sort(key=lambda row: (-row["count"], row["segment"], row["size"], row["items"]))
        assert run.fetch_records(build_itemset_sql(run, ItemsetQuery(**{option: True}))) == expected
        row_counts.append(len(expected))
    assert row_counts[0] > row_counts[1] > row_counts[2] > 0


def test_closed_and_maximal_itemsets_match_oracle(run, tables):
    assert_itemsets_match_oracle(run, tables["itemsets"])


def test_constrained_run_without_size_limit_matches_oracle(spark, nodes):
    options = {"min_count": 2, "max_items": None, "review": False, "min_confidence": 0.2}
    with mine_baskets(spark, 300, antecedent=["Food", "orphan"], consequent="100%_", **options) as mined:
        tables = {name: to_arrow(getattr(mined, name)) for name in ("items", "itemsets", "rules")}
    run, rules = Run(LocalEngine(), tables, mined.record), tables["rules"].to_pylist()
    assert_itemsets_match_oracle(run, tables["itemsets"].to_pylist())
    assert max(len(rule["antecedent"]) for rule in rules) > 3
    filters = {"exclude": ["日本🧀"], "exact": True, "sort": "lift", "ascending": False, "limit": None}
    expected = oracle.select_rules(rules, nodes, run.record.segment_baskets, filters)
    assert run.fetch_records(build_rule_sql(run, Query.parse(filters))) == expected


def test_result_methods_return_frames(result, tables):
    interesting_count = result.record.verdicts["interesting"]
    first_rules = result.query(sort="interest", limit=interesting_count).collect()
    assert {rule.verdict for rule in first_rules} == {"interesting"}
    substitute_count = sum(row["kind"] == "substitute" for row in tables["affinities"])
    assert result.query_affinities(kind="substitute").count() == substitute_count
    itemsets = result.query_itemsets(closed=True, segment=SEGMENTS[1], limit=3).collect()
    assert [row.segment for row in itemsets] == [SEGMENTS[1]] * 3
    with pytest.raises(hr.HierarulesError, match="no excess_value, because it was mined without `value`"):
        result.query_affinities(sort="excess_value")


def test_segment_name_is_normalized(result):
    assert result.find_segment("north\u00a0") == "north"
    with pytest.raises(hr.HierarulesError, match="Did you mean 'north'"):
        result.find_segment("North")


@pytest.mark.parametrize(
    ("antecedent", "consequent", "expected_title", "is_pair"),
    [
        ("Zebra", "orphan", "Complement", True),
        (ITEMS[2], ITEMS[3], "Verdict", True),
        (ITEMS[0], ITEMS[5], "as an affinity", True),
        (ITEMS[:2], ITEMS[5], "Not among the rules", False),
    ],
)
def test_explanations_are_equal_on_both_engines(
    result, location, antecedent, consequent, expected_title, is_pair
):
    text = explain(open_run(LocalEngine(), location), antecedent, consequent, SEGMENTS[0])
    assert expected_title in text
    assert ("as an affinity" in text) == is_pair
    assert text == result.explain(antecedent, consequent, SEGMENTS[0])


@pytest.mark.parametrize(
    "arguments",
    [
        ["rules", "--format", "csv"],
        ["rules", "--involving", ITEMS[5], "--sort", "interest"],
        ["affinities", "--format", "json", "--cross-category"],
        ["affinities", "--kind", "substitute", "--sort", "count"],
        ["runs", "--format", "json"],
    ],
    ids=" ".join,
)
def test_commands_print_the_same_on_both_engines(location, arguments):
    local_output, spark_output = (
        run_command(arguments[0], location, *arguments[1:], "--engine", name) for name in ENGINE_NAMES
    )
    assert local_output.count("\n") > 2
    assert local_output == spark_output


def test_stream_equals_execute(run):
    sql = "SELECT * FROM affinities ORDER BY segment, item_a, item_b"
    assert run.stream(sql).read_all().to_pylist() == run.execute(sql).to_pylist()
    assert run.stream("SELECT rule FROM rules WHERE count < 0").read_all().to_pydict() == {"rule": []}


def test_literals_round_trip(engine):  # noqa: F811
    values = [*ITEMS, *SEGMENTS, "", "\x00\n", 0.1, -1 / 3, 5e-324, float("inf"), -(2**62), True, ["'", "a"]]
    columns = ", ".join(f"{format_literal(value)} AS c{index}" for index, value in enumerate(values))
    assert list(engine.execute(f"SELECT {columns}", {}).to_pylist()[0].values()) == values


@pytest.mark.parametrize(
    ("thresholds", "counts"),
    [
        # (N - 1)^2 and N(N - 2) differ by one part in 10^20.
        ({"min_lift": 1}, [(10**10 - 1, 10**10 - 1, 10**10), (10**10 - 2, 10**10 - 1, 10**10 - 1)]),
        ({"min_confidence": "1/3"}, [(10**9, 3 * 10**9, 1), (10**15, 3 * 10**15 + 1, 1)]),
        ({"min_confidence": "0.33333333333333334"}, [(10**9 + 1, 3 * 10**9, 1), (10**9, 3 * 10**9, 1)]),
    ],
)
def test_thresholds_are_exact(engine, thresholds, counts):  # noqa: F811
    columns = [*zip(*counts, strict=True), [10**10] * 2]
    rows = pa.table(list(map(list, columns)), ["count", "antecedent_count", "consequent_count", "baskets"])
    sql = f"SELECT count FROM counts WHERE {format_threshold_filter(Query.parse(thresholds))}"
    assert engine.execute(sql, {"counts": rows})["count"].to_pylist() == [counts[0][0]]
