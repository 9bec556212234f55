"""Each operation through Python in a warm session with default settings, and through the command, cold."""

import tempfile
from functools import partial
from pathlib import Path

import hierarules_spark as hr
from benchmarks import data
from benchmarks.cold import run_python
from benchmarks.timing import create_user_session, measure_time, print_measurements, select_names

MIN_SUPPORTS = {"groceries": 0.005, "fruithut": 0.0005}
_TOP_K = 1000


def list_python_operations(spark, dataset, min_support, location):
    """Return functions of a temporary directory, by name. The first two write the runs that others read."""
    transactions, keywords = dataset.open(spark)
    load_run = partial(hr.load, spark, location, "default")

    def mine_run(run, **settings):
        with hr.mine(transactions, **keywords, **settings) as result:
            result.write(location, run)

    def write_frame(build_frame):
        return lambda directory: build_frame().write.format("delta").save(str(directory / "out"))

    return {
        "mine": lambda _: mine_run("default", min_support=min_support),
        "top_k": lambda _: mine_run("top", top_k=_TOP_K),
        "affinities": lambda _: load_run().query_affinities(limit=20).collect(),
        "report": lambda directory: load_run().report(directory / "report.html"),
        "evaluate": write_frame(lambda: load_run().evaluate(transactions, limit=_TOP_K)),
        "related": write_frame(lambda: load_run().find_related_items()),
        "recommend": write_frame(lambda: load_run().recommend(transactions)),
        "compare": lambda _: load_run().compare(hr.load(spark, location, "top")).limit(50).collect(),
    }


def list_commands(dataset, min_support, location):
    """Return the arguments of the commands that correspond to `list_python_operations`."""
    flags = dataset.build_flags()
    run_flags, output_flags = [location, "--run", "default"], ["--output", location]
    transaction_flags = ["--transactions", dataset.transactions_path]
    return {
        "mine": ["mine", *flags, "--min-support", min_support, *output_flags],
        "top_k": ["mine", *flags, "--top-k", _TOP_K, "--run", "top", *output_flags],
        "affinities": ["affinities", *run_flags, "--limit", 20],
        "report": ["report", *run_flags, "--html", location.with_name("report.html")],
        "evaluate": ["evaluate", *run_flags, *transaction_flags, "--limit", _TOP_K, *output_flags],
        "related": ["related", *run_flags, *output_flags],
        "recommend": ["recommend", *run_flags, *transaction_flags, *output_flags],
        "compare": ["compare", *run_flags, "--other-run", "top"],
    }


def benchmark_commands():
    for name, min_support in MIN_SUPPORTS.items():
        with tempfile.TemporaryDirectory() as directory:
            commands = list_commands(data.PublicDataset(name), min_support, Path(directory, "out"))
            seconds = {
                operation: measure_time(lambda _, args=args: run_python("-m", "hierarules_spark", *args))[0]
                for operation, args in commands.items()
            }
        print_measurements(f"{name}, command", **seconds)


def benchmark_python():
    spark = create_user_session("default")
    for index, name in enumerate(["groceries", *MIN_SUPPORTS]):  # the first is the warm-up
        with tempfile.TemporaryDirectory() as directory:
            operations = list_python_operations(
                spark, data.PublicDataset(name), MIN_SUPPORTS[name], directory
            )
            seconds = {operation: measure_time(function)[0] for operation, function in operations.items()}
        if index:
            print_measurements(f"{name}, Python", **seconds)


def main():
    benchmarks = {"command": benchmark_commands, "python": benchmark_python}
    for name in select_names(benchmarks):
        benchmarks[name]()


if __name__ == "__main__":
    main()
