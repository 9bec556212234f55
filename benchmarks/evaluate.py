"""The time of `evaluate` for 10,000 rules by Complete Journey's 457 stores, against that of mining them.

    scripts/benchmark evaluate

Both read the same Parquet file in a warm session, with default settings. Each is timed twice: with its rows
computed and discarded, and with them written to Delta.
"""

import hierarules_spark as hr
from benchmarks.data import load_journey
from benchmarks.timing import create_session, measure_time, print_measurements

RULE_COUNT = 10_000
MIN_SUPPORT = 0.0105  # gives just over `RULE_COUNT` rules
REPEATS = 2


def discard_rows(frame, _directory):
    frame.write.format("noop").mode("overwrite").save()


def write_rows(frame, directory):
    frame.write.format("delta").save(str(directory / "out"))


def main():
    spark = create_session()
    transactions, keywords = load_journey().open(spark)
    keywords["min_support"] = MIN_SUPPORT
    result = hr.mine(transactions, **keywords)

    def evaluate_rules():
        return result.evaluate(transactions, by="store_id", limit=RULE_COUNT)

    def mine_and_discard(directory):
        with hr.mine(transactions, **keywords) as mined:
            discard_rows(mined.rules, directory)

    def mine_and_write(directory):
        with hr.mine(transactions, **keywords) as mined:
            mined.write(directory / "out")

    print_measurements(
        "warm-up", mined_rules=result.record.rule_rows, evaluated_rows=evaluate_rules().count()
    )
    for name, mine, save_rows in [
        ("computed", mine_and_discard, discard_rows),
        ("written", mine_and_write, write_rows),
    ]:
        mine_seconds, _ = measure_time(mine, REPEATS, budget_seconds=60)
        evaluate_seconds, _ = measure_time(
            lambda directory, save_rows=save_rows: save_rows(evaluate_rules(), directory),
            REPEATS,
            budget_seconds=60,
        )
        print_measurements(
            name, mine=mine_seconds, evaluate=evaluate_seconds, ratio=evaluate_seconds / mine_seconds
        )


if __name__ == "__main__":
    main()
