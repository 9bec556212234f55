"""The accuracy of `estimate` relative to `mine`, and the duration of each."""

from functools import partial

import hierarules_spark as hr
from benchmarks import data
from benchmarks.timing import create_session, measure_time, mine_to_delta, print_measurements, select_names

_FIMI_SETTINGS = {"max_items": None, "max_consequent": 1, "review": False}
# Name -> (dataset loader, settings)
CASES = {
    "groceries": (partial(data.PublicDataset, "groceries"), {}),
    "foodmart 0.5%": (partial(data.PublicDataset, "foodmart"), {"min_support": 0.005}),
    "foodmart by store 1%": (
        partial(data.PublicDataset, "foodmart"),
        {"min_support": 0.01, "segment": "store"},
    ),
    "fruithut 0.1%": (partial(data.PublicDataset, "fruithut"), {"min_support": 0.001}),
    "journey 0.1%": (data.load_journey, {"min_support": 0.001}),
    "journey to cheese 0.1%": (data.load_journey, {"min_support": 0.001, "consequent": "CHEESE (GROCERY)"}),
    "retail 20": (partial(data.load_fimi, "retail"), {"min_count": 20, **_FIMI_SETTINGS}),
    "T10I4D100K 50": (partial(data.load_fimi, "T10I4D100K"), {"min_count": 50, **_FIMI_SETTINGS}),
    "mushroom 400": (partial(data.load_fimi, "mushroom"), {"min_count": 400, **_FIMI_SETTINGS}),
    "chess 2000": (partial(data.load_fimi, "chess"), {"min_count": 2000, **_FIMI_SETTINGS}),
    "connect 58000": (partial(data.load_fimi, "connect"), {"min_count": 58000, **_FIMI_SETTINGS}),
}


def measure_case(spark, name):
    load_dataset, settings = CASES[name]
    dataset = load_dataset()
    transactions, keywords = dataset.open(spark)
    estimate_seconds, estimate = measure_time(lambda _: hr.estimate(transactions, **keywords, **settings))
    mine_seconds, record = measure_time(partial(mine_to_delta, spark, dataset, **settings))
    return {
        "itemsets": record.itemset_rows,
        "estimated_itemsets_ratio": estimate.chosen.itemsets / record.itemset_rows,
        "rules": record.rule_rows,
        "estimated_rules_ratio": estimate.chosen.rules / record.rule_rows,
        "estimate_seconds": estimate_seconds,
        "mine_seconds": mine_seconds,
    }


def main():
    spark = create_session()
    measure_case(spark, "groceries")  # warm-up
    for name in select_names(CASES):
        print_measurements(name, **measure_case(spark, name))


if __name__ == "__main__":
    main()
