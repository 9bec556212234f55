"""The time of a job with review, a constraint, segments or `top_k`, relative to one without. Warm session."""

from functools import partial

from benchmarks import data
from benchmarks.timing import create_session, measure_time, mine_to_delta, print_measurements, select_names
from hierarules_spark.config.settings import Settings

_load_mushroom = partial(data.load_fimi, "mushroom")
_load_chess = partial(data.load_fimi, "chess")
_DENSE = {"max_items": None, "max_consequent": 1, "min_lift": 0}

# Name -> (dataset loader, shared settings, the baseline's settings, the feature's settings). The baseline of
# `top_k` is a job with the `min_count` that it reaches.
CASES = {
    "review, 3 items": (data.load_journey, {"min_support": 0.001}, {"review": False}, {}),
    "review, no size limit": (
        data.load_journey,
        {"min_support": 0.003, "max_items": None},
        {"review": False},
        {},
    ),
    "review, mushroom 1000": (_load_mushroom, {"min_count": 1000, **_DENSE}, {"review": False}, {}),
    "review, mushroom 600": (_load_mushroom, {"min_count": 600, **_DENSE}, {"review": False}, {}),
    "review, mushroom 400": (_load_mushroom, {"min_count": 400, **_DENSE}, {"review": False}, {}),
    "constraint": (
        data.load_journey,
        {"min_support": 0.0002},
        {},
        {"consequent": "department:GROCERY/product_category:CHEESE"},
    ),
    "segments": (data.load_journey, {}, {"min_count": 100}, {"min_count": 20, "segment": "store_id"}),
    "top_k, journey": (data.load_journey, {}, {}, {"top_k": 1000}),
    "top_k, many rules": (data.load_journey, {}, {}, {"top_k": 200_000}),
    "top_k, high lift": (data.load_journey, {"min_lift": 10, "review": False}, {}, {"top_k": 1000}),
    "top_k, chess": (_load_chess, {"max_items": None, "review": False}, {}, {"top_k": 10_000}),
}


def get_row_counts(record):
    return {"itemsets": record.itemset_rows, "rules": record.rule_rows}


def main():
    spark = create_session()
    for _ in range(2):  # warm-up
        measure_time(partial(mine_to_delta, spark, data.load_journey(), min_support=0.005))
    for name in select_names(CASES):
        load_dataset, shared_settings, baseline_settings, settings = CASES[name]
        run_job = partial(mine_to_delta, spark, load_dataset(), **shared_settings)
        seconds, record = measure_time(partial(run_job, **settings), repeats=2)
        if "top_k" in settings:
            baseline_settings = {"min_count": Settings.from_json(record.settings).min_count}
        baseline_seconds, baseline_record = measure_time(partial(run_job, **baseline_settings), repeats=2)
        print_measurements(f"{name}, baseline", **get_row_counts(baseline_record), seconds=baseline_seconds)
        print_measurements(name, **get_row_counts(record), seconds=seconds, ratio=seconds / baseline_seconds)


if __name__ == "__main__":
    main()
