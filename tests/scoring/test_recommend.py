"""`recommend` and `coverage`, compared with an oracle that tests every rule against every basket."""

import math
import random
import shutil
import unicodedata
from collections import defaultdict

import pytest

import hierarules_spark as hr
from tests.scoring.conftest import create_taxonomy
from tests.support.cli import run_command, run_failing_command
from tests.support.paths import PROJECT_ROOT

SCHEMA = "id string, store string, sku string"
# P12 is in the taxonomy but in no mined basket, and P0 has two parents.
PRODUCTS = [(f"P{n}", f"T{n % 5}", f"D{n % 5 % 2}") for n in range(13)] + [("P0", "T1", "D1")]
ANCESTORS = defaultdict(set)
for product, *categories in PRODUCTS:
    ANCESTORS[product].update(categories)
MINED_ITEMS = [f"P{n}" for n in range(12)] + ["uncategorized"]


def generate_rows(seed, basket_count, items, stores):
    rng = random.Random(seed)
    return [
        (f"b{index}", stores[index % len(stores)], item)
        for index in range(basket_count)
        for item in rng.choices(items, k=rng.randint(1, 6))
    ]


NEW_ROWS = generate_rows(2, 80, [*MINED_ITEMS, "P12", "unknown"], ["north", None, "north", None, "new"])


@pytest.fixture(scope="module")
def run_location(spark, tmp_path_factory):
    transactions = spark.createDataFrame(generate_rows(1, 200, MINED_ITEMS, ["north", None]), SCHEMA)
    columns = {"basket": "id", "item": "sku", "segment": "store"}
    settings = {"min_count": 4, "min_confidence": 0.2, "max_items": 4, "review": False, "ignore_case": True}
    location = tmp_path_factory.mktemp("recommend") / "run"
    with hr.mine(transactions, taxonomy=create_taxonomy(spark, PRODUCTS), **columns, **settings) as result:
        result.write(location)
    return location


@pytest.fixture(scope="module")
def result(spark, run_location):
    return hr.load(spark, run_location)


@pytest.fixture(scope="module")
def rules(result):
    return [row.asDict() | {"score": row.confidence} for row in result.rules.collect()]


def get_sort_key(rule):
    return -rule["score"], -rule["count"], len(rule["antecedent"]), rule["consequent"], rule["rule_id"]


def compute_expected_rows(rows, rules, *, candidates=MINED_ITEMS, top=5, ancestors=ANCESTORS):
    """Return the sorted recommendations for the transactions `rows`, restricted to the nodes `candidates`."""
    baskets = defaultdict(set)
    for key, store, item in rows:
        baskets[key, store or "(blank)"] |= {item, *ancestors.get(item, ())}
    rules = sorted(rules, key=get_sort_key)
    expected = []
    for (key, segment), nodes in baskets.items():
        rule_by_node = {}
        for rule in rules:
            node, *other_nodes = rule["consequent"]
            is_match = rule["segment"] == segment and set(rule["antecedent"]) <= nodes
            if is_match and not other_nodes and node in candidates and node not in nodes:
                rule_by_node.setdefault(node, rule)
        for rank, (node, rule) in enumerate(list(rule_by_node.items())[:top], start=1):
            expected.append((key, segment, rank, node, rule["score"], rule["rule"], node, rule["rule_id"]))
    return sorted(expected)


def collect_rows(frame):
    return sorted(map(tuple, frame.collect()))


@pytest.mark.parametrize(
    ("options", "candidates", "top"),
    [
        ({}, MINED_ITEMS, 5),
        ({"level": "type", "top": 2}, [f"T{n}" for n in range(5)], 2),
        ({"top": 10**9}, MINED_ITEMS, 99),
    ],
)
def test_recommendations_match_oracle(spark, result, rules, options, candidates, top):
    actual = result.recommend(spark.createDataFrame(NEW_ROWS, SCHEMA).repartition(3), **options)
    expected = compute_expected_rows(NEW_ROWS, rules, candidates=candidates, top=top)
    assert actual.columns == ["id", "segment", "rank", "item", "score", "rule", "item_code", "rule_id"]
    assert collect_rows(actual) == expected
    assert {row[1] for row in expected} == {"north", "(blank)"}
    assert any(" & " in row[5] for row in expected)


def test_weighted_lift_matches_oracle(spark, result, rules):
    rescored = [rule | {"score": rule["confidence"] * math.log(rule["lift"])} for rule in rules]
    expected = compute_expected_rows(NEW_ROWS, rescored)
    actual = collect_rows(result.recommend(spark.createDataFrame(NEW_ROWS, SCHEMA), score="weighted_lift"))
    assert actual == [(*row[:4], pytest.approx(row[4]), *row[5:]) for row in expected]
    assert [row[3] for row in expected] != [row[3] for row in compute_expected_rows(NEW_ROWS, rules)]


def test_filters_select_rules_and_rows_and_coverage_counts_every_basket(spark, result, rules):
    transactions = spark.createDataFrame(NEW_ROWS, SCHEMA)
    filters = {"min_confidence": 0.45, "exclude": "P3", "where": "id != 'b0'"}
    selected_rules = [
        rule
        for rule in rules
        if rule["confidence"] >= 0.45 and "P3" not in rule["antecedent"] + rule["consequent"]
    ]
    expected = compute_expected_rows([row for row in NEW_ROWS if row[0] != "b0"], selected_rules)
    assert collect_rows(result.recommend(transactions, **filters)) == expected
    coverage, covered_count = result.coverage(transactions, **filters), len({row[0] for row in expected})
    assert (coverage.basket_count, coverage.covered_basket_count) == (79, covered_count)
    assert 0 < coverage.share == covered_count / 79 < 1


def test_date_range_selects_rows_and_must_not_be_reversed(spark, result, rules):
    rows = [("a", "north", "P1", "2024-01-31"), ("b", "north", "P1", "2024-02-01")]
    transactions = spark.createDataFrame(rows, f"{SCHEMA}, day string")
    actual = result.recommend(transactions, date_column="day", since="2024-01-01", until="2024-02-01")
    assert collect_rows(actual) == compute_expected_rows([("a", "north", "P1")], rules) != []
    with pytest.raises(hr.HierarulesError, match="must be before `until`"):
        result.recommend(transactions, date_column="day", since="2024-02-01", until="2024-01-01")


def test_unmined_items_match_rules_of_their_categories(spark, result, rules):
    rows = [("in_taxonomy", "north", "P12"), ("new", "north", "P13"), ("mined", "north", "P1")]
    transactions = spark.createDataFrame(rows, SCHEMA)
    expected = compute_expected_rows(rows, rules)
    assert collect_rows(result.recommend(transactions)) == expected
    assert {row[0] for row in expected} == {"in_taxonomy", "mined"}

    newer_taxonomy = create_taxonomy(spark, [("P13", "T3", "D1")])
    expected = compute_expected_rows(rows, rules, ancestors=ANCESTORS | {"P13": {"T3", "D1"}})
    assert collect_rows(result.recommend(transactions, taxonomy=newer_taxonomy)) == expected
    assert {row[0] for row in expected} == {"in_taxonomy", "new", "mined"}


def test_items_and_keys_are_normalized_as_in_mining(spark, result, rules):
    rows = [("A", 7.0, " north", "p1\xa0"), ("a ", 7.0, "NORTH", "P2"), ("A", 7.0, "north", " ")]
    rows += [(" ", 7.0, "north", "P3"), ("B", None, "north", "P3")]
    transactions = spark.createDataFrame(rows, "`till.no` string, day double, shop string, product string")
    actual = result.recommend(transactions, basket="till.no,day", item="product", segment="shop")
    expected = compute_expected_rows([("A", "north", "P1"), ("A", "north", "P2")], rules)
    assert actual.columns[:3] == ["till.no", "day", "segment"]
    assert expected and collect_rows(actual) == [("A", 7.0, *row[1:]) for row in expected]


# The transactions of fixtures/format_1_spellings, which commit 26441f9 mined with `SPELLING_SETTINGS`.
DECOMPOSED_STORE = unicodedata.normalize("NFD", "Zürich")
SPELLING_PAIRS = {
    unicodedata.normalize("NFD", "Café"): "Milk",
    "Green\xa0\xa0tea": "Honey",
    "7.0": "Jam",
    "7": "Jam",
}
SPELLING_ROWS = [
    (f"{first} {index}", DECOMPOSED_STORE, item)
    for first, second in SPELLING_PAIRS.items()
    for index in range(5)
    for item in (first, second)
]
SPELLING_SETTINGS = {"basket": "id", "item": "sku", "segment": "store", "min_count": 5, "review": False}


@pytest.mark.parametrize("is_released_run", [False, True])
def test_spellings_of_a_name_match_the_same_rules(spark, tmp_path, is_released_run):
    if is_released_run:
        fixture = PROJECT_ROOT / "tests" / "fixtures" / "format_1_spellings"
        result = hr.load(spark, shutil.copytree(fixture, tmp_path / "run"))
    else:
        result = hr.mine(spark.createDataFrame(SPELLING_ROWS, SCHEMA), **SPELLING_SETTINGS)
    spellings = SPELLING_PAIRS | {
        "Café": "Milk",
        " Green tea": "Honey",
        "Green\u2009tea\u200b": "Honey",
        "7.00": "Jam",
    }
    rows = [(f"b{index}", "Zürich", item) for index, item in enumerate(spellings)]
    # One basket, which already contains all that its rules suggest.
    rows += [("complete", "Zürich", "7"), ("complete", DECOMPOSED_STORE, "Jam")]
    with result:
        actual = result.recommend(spark.createDataFrame(rows, SCHEMA)).select("id", "segment", "item")
        (segment,) = result.record.segment_baskets
        assert collect_rows(actual) == [
            (f"b{index}", segment, item) for index, item in enumerate(spellings.values())
        ]


def test_item_array_without_key_makes_each_row_a_basket(spark, result, rules):
    rows = [("x", "north", ["P1", None, " P2"]), ("y", "north", []), ("z", "north", None)]
    transactions = spark.createDataFrame(rows, "id string, store string, sku array<string>")
    expected = compute_expected_rows([("x", "north", "P1"), ("x", "north", "P2")], rules)
    assert expected and collect_rows(result.recommend(transactions)) == expected
    keyless_rows = collect_rows(result.recommend(transactions.drop("id")))
    assert [row[1:] for row in keyless_rows] == [(rows[0][2], *row[1:]) for row in expected]


@pytest.mark.parametrize(
    ("item_by_segment", "expected"),
    [
        ({None: "Milk", "(blank)": "Cake"}, [("(blank)", "Cake"), ("((blank))", "Milk")]),
        ({"((blank))": "Cake"}, [("((blank))", "Cake")]),
    ],
    ids=["mined_with_blank_rows", "mined_without_blank_rows"],
)
def test_blank_rows_do_not_use_rules_of_similarly_named_segment(spark, item_by_segment, expected):
    rows = [
        (f"b{index}", segment, item)
        for segment, consequent in item_by_segment.items()
        for index in range(5)
        for item in ("Tea", consequent)
    ]
    new_rows = [("x", segment, "Tea") for segment in {None, *item_by_segment}]
    transactions = spark.createDataFrame(rows, SCHEMA)
    with hr.mine(transactions, basket="id", item="sku", segment="store", review=False) as result:
        new_transactions = spark.createDataFrame(new_rows, SCHEMA)
        assert collect_rows(result.recommend(new_transactions).select("segment", "item")) == sorted(expected)
        assert result.coverage(new_transactions).basket_count == 2


def test_no_selected_rule_gives_zero_coverage_and_a_warning(spark, result, caplog):
    coverage = result.coverage(spark.createDataFrame(NEW_ROWS, SCHEMA), min_lift=1000)
    assert str(coverage) == "0 of 80 baskets (0%) got a recommendation."
    assert "No rule recommends" in caplog.text


def test_unwritten_run_with_numeric_codes_and_item_names(spark):
    rows = [(basket, code, name) for basket in range(5) for code, name in [(7, "Tea"), (8, "Milk")]]
    transactions = spark.createDataFrame(rows, "id int, sku int, name string")
    new_transactions = spark.createDataFrame([(1, 7.0), (2, 7.0), (2, 8.0)], "id int, sku double")
    with hr.mine(transactions, basket="id", item="sku", item_name="name", review=False) as result:
        actual = result.recommend(new_transactions)
        with pytest.raises(hr.HierarulesError, match="no segments"):
            result.recommend(transactions, segment="name")
    assert collect_rows(actual.drop("rule_id")) == [(1, 1, "Milk", 1.0, "Tea ==> Milk", "8")]


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"level": "aisle"}, "level.*'aisle'"),
        ({"basket": "score"}, "'score' conflicts with a column"),
        ({"basket": "sku"}, "both name"),
        ({"segment": "region"}, "segment.*'region'"),
        ({"min_confidence": 0.1}, "would be incomplete"),
        ({"max_rules": 3}, "`max_rules=3`"),
    ],
)
def test_options_that_conflict_with_run_or_input_are_rejected(spark, result, options, expected_message):
    with pytest.raises(hr.HierarulesError, match=expected_message):
        result.recommend(spark.createDataFrame([], f"{SCHEMA}, score int"), **options)


@pytest.fixture
def command(run_location, tmp_path):
    """The arguments of `hierarules recommend` for `NEW_ROWS`, without `--output`."""
    source = tmp_path / "new.csv"
    records = "".join(f"{key},{store or ''},{sku}\n" for key, store, sku in NEW_ROWS)
    source.write_text(f"till no,store,sku\n{records}")
    return ["recommend", run_location, "--transactions", source, "--basket", "till no"]


@pytest.mark.slow
def test_command_replaces_its_previous_rows(spark, command, rules, tmp_path):
    run_command(*command, "--output", tmp_path / "out")
    output = run_command(*command, "--output", tmp_path / "out", "--top", "1")
    expected = compute_expected_rows(NEW_ROWS, rules, top=1)
    table = spark.read.format("delta").load(str(tmp_path / "out" / "recommendations"))
    assert collect_rows(table.drop("run", "attempt")) == expected
    assert "till_no" in table.columns
    assert f"{len(expected)} of 80 baskets" in output


def test_command_rejects_unmanaged_output_directory(command, tmp_path):
    unmanaged_file = tmp_path / "out" / "recommendations" / "notes.txt"
    unmanaged_file.parent.mkdir(parents=True)
    unmanaged_file.write_text("not a Delta table")
    run_failing_command(*command, "--output", tmp_path / "out")
    assert list(unmanaged_file.parent.iterdir()) == [unmanaged_file]


def test_command_rejects_reversed_date_range(command, tmp_path):
    date_flags = ["--date-column", "day", "--since", "2024-02-01", "--until", "2024-01-01"]
    assert "must be before --until" in run_failing_command(
        *command, *date_flags, "--output", tmp_path / "out"
    )
