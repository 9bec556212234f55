import math

import numpy as np
import pytest
from pyspark.sql import functions as F

import hierarules_spark as hr
from hierarules_spark.cli import main
from hierarules_spark.estimation import basket_sample

COLUMNS = {"basket": "basket", "item": "item"}


@pytest.fixture(scope="module")
def dataset(spark):
    """Transactions and keywords: 4,000 baskets from six item distributions, in three unequal stores."""
    rng = np.random.default_rng(1)
    item_probabilities = rng.random((6, 30)) ** 5 * 0.8
    membership = rng.random((4000, 30)) < item_probabilities[rng.integers(6, size=4000)]
    rows = [(basket, f"i{item}", "aaabbc"[basket % 6]) for basket, item in np.argwhere(membership).tolist()]
    transactions = spark.createDataFrame(rows, "basket long, item string, store string").coalesce(2).cache()
    products = spark.createDataFrame(
        [(f"i{item}", f"c{item // 3}", f"d{item // 9}") for item in range(30)], ["item", "category", "aisle"]
    )
    taxonomy = hr.Taxonomy.from_levels(products, item="item", levels="category,aisle")
    yield transactions, COLUMNS | {"taxonomy": taxonomy}
    transactions.unpersist()


def create_duplicate_baskets(spark, item_count):
    """Return the transactions of two baskets that contain the same `item_count` items."""
    return spark.range(2 * item_count).select((F.col("id") % 2).alias("basket"), F.expr("id div 2 AS item"))


@pytest.mark.parametrize(
    "settings",
    [
        {"min_support": 0.02, "max_items": 5, "min_lift": 1.2, "max_antecedent": 3},
        {
            "min_count": 20,
            "max_items": 4,
            "segment": "store",
            "consequent": "d1",
            "exclude": "c0",
            "involving": "c7",
            "min_confidence": 0.2,
            "min_support_lift": 0.2,
        },
    ],
    ids=["size limits", "segments and constraints"],
)
def test_estimate_approximates_mined_counts(dataset, settings):
    transactions, keywords = dataset
    estimate = hr.estimate(transactions, **keywords, **settings)
    with hr.mine(transactions, **keywords, **settings, review=False) as result:
        record = result.record
    assert 100 < record.rule_rows < record.candidate_rules / 2
    assert estimate.chosen.itemsets == pytest.approx(record.itemset_rows, rel=0.15)
    assert estimate.chosen.candidate_rules == pytest.approx(record.candidate_rules, rel=0.15)
    assert estimate.chosen.rules == pytest.approx(record.rule_rows, rel=0.2)
    assert estimate.chosen.fits
    assert estimate.baskets == estimate.sampled_baskets == record.baskets
    itemset_counts = [forecast.itemsets for forecast in estimate.forecasts]
    assert itemset_counts == sorted(set(itemset_counts), reverse=True)
    assert itemset_counts[0] > estimate.chosen.itemsets > itemset_counts[-1]


def test_partial_sample_approximates_complete_sample(dataset, monkeypatch):
    transactions, keywords = dataset
    complete = hr.estimate(transactions, **keywords, min_support=0.02)
    monkeypatch.setattr(basket_sample, "MAX_SAMPLED_PAIRS", 7000)
    partial = hr.estimate(transactions, **keywords, min_support=0.02)
    assert partial.sampled_baskets < complete.baskets / 3
    assert partial.chosen.itemsets == pytest.approx(complete.chosen.itemsets, rel=0.25)
    assert partial.chosen.rules == pytest.approx(complete.chosen.rules, rel=0.4)
    assert partial.forecasts[0].is_undersampled and not partial.forecasts[-1].is_undersampled
    assert "Rough" in str(partial) and "Rough" not in str(complete)


def test_estimate_is_lower_bound_beyond_max_estimated_itemsets(spark):
    estimate = hr.estimate(create_duplicate_baskets(spark, 200), **COLUMNS, min_count=2, max_items=None)
    assert estimate.chosen.is_lower_bound and not estimate.chosen.fits
    assert 1e15 < estimate.chosen.itemsets < 2**200
    assert "would fail: it has more itemsets" in str(estimate)


def test_estimated_counts_can_exceed_int64(spark):
    estimate = hr.estimate(create_duplicate_baskets(spark, 45), **COLUMNS, min_count=2, max_items=None)
    assert isinstance(estimate.chosen.candidate_rules, int)
    assert estimate.chosen.candidate_rules > 2**63


def test_estimate_detects_candidate_rules_exceeding_max_results(spark):
    estimate = hr.estimate(create_duplicate_baskets(spark, 23), **COLUMNS, min_count=2, max_items=None)
    assert estimate.chosen.itemsets == pytest.approx(2**23 - 1, rel=0.02)
    assert estimate.chosen.rules == pytest.approx(3**23 - 2**24 + 1, rel=0.02)
    assert "would fail: it has more candidate rules" in str(estimate)


def test_estimate_is_zero_without_frequent_nodes(spark):
    forecast = hr.estimate(create_duplicate_baskets(spark, 3), **COLUMNS, min_count=9).chosen
    assert (forecast.itemsets, forecast.rules, forecast.fits) == (0, 0, True)


def test_scaled_supports_above_one_are_omitted(spark):
    estimate = hr.estimate(create_duplicate_baskets(spark, 3), **COLUMNS, min_support=0.8)
    assert [forecast.min_support for forecast in estimate.forecasts] == [0.4, 0.64, 0.8, 1]
    assert (estimate.chosen.min_support, estimate.chosen.min_count) == (0.8, None)


@pytest.mark.slow
def test_command_accepts_mine_flags_and_writes_nothing(spark, tmp_path, capsys):
    path = tmp_path / "transactions.csv"
    path.write_text("b,i\n" + "".join(f"{basket},{item}\n" for basket in "12" for item in "wxyz"))
    flags = ["--transactions", str(path), "--basket", "b", "--item", "i", "--min-count", "2"]
    main(["estimate", *flags, "--max-results", "20", "--output", str(tmp_path / "out")])
    output = " ".join(capsys.readouterr().out.split())
    rule_count = 2 * math.comb(4, 2) + 6 * math.comb(4, 3)
    assert f"2 baskets 14 {rule_count} {rule_count} chosen, too large" in output
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "min_count", "expected_count"),
    [("retail", 1000, 135), ("T10I4D100K", 100, 27_532), ("mushroom", 1000, 123_277)],
)
def test_estimate_approximates_fimi_itemset_counts(spark, shared_data, name, min_count, expected_count):
    lines = spark.read.text(str(shared_data / "fimi" / f"{name}.dat.gz"))
    transactions = lines.select(F.split("value", " ").alias("items"))
    forecast = hr.estimate(transactions, item="items", min_count=min_count, max_items=None).chosen
    assert forecast.itemsets == pytest.approx(expected_count, rel=0.3)
