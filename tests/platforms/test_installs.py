"""The installed command works outside the project directory, and other readers open what it writes."""

import csv

import pytest

from tests.support import grocery
from tests.support.paths import PROJECT_ROOT
from tests.support.processes import (
    build_process_env,
    build_wheel,
    create_venv,
    get_java_home,
    prepare_venv,
    read_table,
    run_process,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def location(wheel, tmp_path_factory):
    """The grocery example, mined once by each installation method on the newest Spark."""
    directory = tmp_path_factory.mktemp("installs")
    for name, url in {"wheel": wheel.as_uri(), "git": f"git+{PROJECT_ROOT.as_uri()}"}.items():
        command = create_venv(directory / name, f"hierarules-spark[spark] @ {url}") / "bin/hierarules"
        run_process(
            command, "mine", *grocery.write_inputs(directory), "--output", "out", "--run", name, cwd=directory
        )
    return directory / "out"


@pytest.mark.parametrize("name", ["wheel", "git"])
def test_delta_rs_reads_run_of_each_installation(location, name):
    tables = {
        table: [row for row in read_table(location, table) if row["run"] == name]
        for table in ("items", "itemsets", "rules", "affinities", "runs")
    }
    grocery.assert_rules(tables["rules"])
    assert len(tables["itemsets"]) == grocery.SAS["expect"]["itemset_count"]
    assert {row["item"] for row in tables["items"]} == {name for row in grocery.PRODUCTS for name in row}
    assert [(row["baskets"], row["affinity_rows"]) for row in tables["runs"]] == [
        (3, len(tables["affinities"]))
    ]


def test_oldest_spark_reads_run_written_by_newest(location):
    oldest_venv = prepare_venv("oldest")
    env = build_process_env(NUMBA_CACHE_DIR=f"{oldest_venv}/numba", JAVA_HOME=get_java_home(oldest_venv))
    result = run_process(
        f"{oldest_venv}/bin/hierarules", "rules", location, "--run", "git", "--format", "csv", env=env
    )
    lifts = {row["rule"]: float(row["lift"]) for row in csv.DictReader(result.stdout.splitlines())}
    assert lifts == {row["rule"]: row["lift"] for row in read_table(location, "rules")}


def test_wheel_does_not_install_spark(wheel, tmp_path):
    venv = create_venv(tmp_path / "venv", wheel)
    installed = run_process("uv", "pip", "freeze", "--python", venv).stdout.splitlines()
    assert [line.split()[0] for line in installed if "spark" in line] == ["hierarules-spark"]
    assert "[spark] extra" in run_process(venv / "bin/hierarules", "runs", "out", expected_status=2).stderr
