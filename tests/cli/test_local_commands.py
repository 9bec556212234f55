"""The commands that read a local run without a JVM, and the choice of engine."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from deltalake import DeltaTable

from tests.support.cli import run_command, run_failing_command
from tests.support.paths import PROJECT_ROOT
from tests.support.processes import build_process_env, run_process, start_process

RELEASED_LOCATION = PROJECT_ROOT / "tests" / "fixtures" / "format_1" / "tables"
IMPORT_CHECK_SCRIPT = """
import json, sys
from hierarules_spark.cli import main
for arguments in json.loads(sys.argv[1]):
    main(arguments)
    slow_modules = {"pyspark", "numba"} & sys.modules.keys()
    assert not slow_modules, (arguments, slow_modules)
"""


@pytest.fixture
def location(tmp_path):
    return shutil.copytree(RELEASED_LOCATION, tmp_path / "tables")


def test_commands_need_neither_java_nor_pyspark(tmp_path):
    commands = [
        ["rules", "--involving", "Snacks"],
        ["affinities"],
        ["runs", "--run", "released"],
        ["explain", "--antecedent", "Cheese", "--consequent", "Biscuits", "--segment", "south"],
        ["export", "--sas", "--output", str(tmp_path / "sas")],
        ["export", "--flat", "--output", str(tmp_path / "flat.xlsx")],
        ["report", "--html", str(tmp_path / "report.html")],
    ]
    arguments = json.dumps([[name, str(RELEASED_LOCATION), *flags] for name, *flags in commands])
    environment = build_process_env(PATH="", JAVA_HOME="")
    process = run_process(sys.executable, "-c", IMPORT_CHECK_SCRIPT, arguments, env=environment)
    for expected in ("Chips ==> Salsa", "6 interesting", "Verdict: interesting", "102 rows"):
        assert expected in process.stdout
    assert "stored without affinities" in process.stderr
    assert "Biscuits" in (tmp_path / "report.html").read_text()


def test_table_limit_note_gives_the_total(capsys):
    assert len(run_command("rules", RELEASED_LOCATION, "--engine", "duckdb").splitlines()) == 1 + 50
    assert "The first 50 of 102 rules" in capsys.readouterr().err


@pytest.mark.parametrize("location", ["table:shop", "s3a://bucket/out"])
def test_duckdb_rejects_remote_location(location):
    assert "--engine duckdb reads only a local directory" in run_failing_command(
        "runs", location, "--engine", "duckdb"
    )


def test_missing_run_and_corrupt_files_give_short_errors(location, tmp_path):
    assert "no finished run" in run_failing_command("rules", tmp_path / "absent", "--engine", "duckdb")
    data_file = next(location.glob("rules/*/*/*.parquet"))
    content = data_file.read_bytes()
    data_file.write_bytes(content[:10] + b"\xff" * 2000 + content[2010:])
    assert "hierarules: Could not" in run_failing_command("rules", location, "--engine", "duckdb")
    data_file.write_text("not Parquet")
    assert "Could not read" in run_failing_command("rules", location, "--engine", "duckdb")
    data_file.unlink()
    assert "incomplete" in run_failing_command("rules", location, "--engine", "duckdb")
    next(location.glob("runs/_delta_log/*.json")).write_text("{not JSON")
    assert "Could not read" in run_failing_command("runs", location, "--engine", "duckdb")


def test_deleted_run_is_not_listed(location):
    DeltaTable(location / "runs").delete()
    assert "no finished run" in run_failing_command("runs", location, "--engine", "duckdb")


def test_deletion_vectors_select_spark(spark, location, monkeypatch):
    spark.sql(f"ALTER TABLE delta.`{location}/runs` SET TBLPROPERTIES (delta.enableDeletionVectors = true)")
    assert "only Spark reads" in run_failing_command("runs", location, "--engine", "duckdb")
    monkeypatch.setattr("hierarules_spark.cli.execution.has_spark_session", lambda: False)
    assert "released" in run_command("runs", location)


def interrupt_command(*arguments, marker):
    """Send SIGINT after `marker` is printed. Return the status and the remaining output."""
    command = [sys.executable, "-u", "-m", "hierarules_spark", *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "cwd": PROJECT_ROOT}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with start_process(*command, env=build_process_env(), pipesize=4096, **options) as process:
        assert any(marker in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()
        return process.wait(), output


def test_interrupted_query_prints_no_traceback():
    # The output exceeds the pipe's capacity, so the command is still running.
    status, output = interrupt_command("rules", RELEASED_LOCATION, "--format", "json", marker="rule_id")
    assert (status, "Traceback" in output) == (130, False)


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["Starting Spark", "Writing tables"])
def test_interrupted_job_prints_no_traceback(tmp_path, stage):
    flags = ["--config", "conf/sas-example.toml", "--output", tmp_path]
    status, output = interrupt_command("mine", *flags, marker=stage)
    assert status in (130, -signal.SIGINT)
    assert "Traceback" not in output
    assert not (tmp_path / "runs").exists()
