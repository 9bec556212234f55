"""The DAGs under real Airflow, set up as docs/airflow.md describes."""

import json
import os
import shutil
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from tests.support import grocery
from tests.support.paths import PROJECT_ROOT
from tests.support.processes import build_process_env, get_spark_home, prepare_venv, read_table, run_process

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A copy of jobs/ and conf/, edited as a user would."""
    home = tmp_path_factory.mktemp("home")
    for name in ("jobs", "conf"):
        shutil.copytree(PROJECT_ROOT / name, home / name)
    (home / "reports").mkdir()
    transactions = grocery.write_csv(home / "sales.csv", grocery.TRANSACTION_COLUMNS, grocery.TRANSACTIONS)
    products = grocery.write_csv(home / "products.csv", grocery.PRODUCT_COLUMNS, grocery.PRODUCTS)
    config = home / "conf/weekly.toml"
    config.write_text(
        config.read_text().replace("s3a://shop/sales", transactions).replace("s3a://shop/products", products)
    )
    with (home / "conf/spark.properties").open("a") as properties:
        properties.write(f"spark.pyspark.python {sys.executable}\n")
        properties.write("spark.sql.shuffle.partitions 2\nspark.ui.enabled false\n")
    return home


@pytest.fixture(scope="module")
def run_airflow(home):
    spark_home = get_spark_home(sys.prefix)
    venv = prepare_venv("airflow")
    env = build_process_env(
        SPARK_HOME=spark_home,
        PATH=os.pathsep.join([f"{spark_home}/bin", f"{venv}/bin", os.environ["PATH"]]),
        AIRFLOW_HOME=home / "airflow",
        AIRFLOW__CORE__DAGS_FOLDER=home / "jobs/dags",
        AIRFLOW__CORE__LOAD_EXAMPLES=False,
        AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY=0,
        AIRFLOW__METRICS__OTEL_ON=False,
        AIRFLOW__TRACES__OTEL_ON=False,
        OTEL_SDK_DISABLED="true",
        DO_NOT_TRACK="true",
        AIRFLOW_CONN_SPARK_DEFAULT=json.dumps({"conn_type": "spark", "host": "local[2]"}),
        AIRFLOW_VAR_HIERARULES_HOME=home,
        AIRFLOW_VAR_HIERARULES_OUTPUT=home / "out",
        AIRFLOW_VAR_HIERARULES_REPORTS=f"file:{home}/reports",
    )

    def run_airflow(*arguments, program="airflow", expected_status=0, **variables):
        result = run_process(
            f"{venv}/bin/{program}",
            *arguments,
            expected_status=expected_status,
            env=env | variables,
            cwd=home,
        )
        return result.stdout + result.stderr

    run_airflow("db", "migrate")
    return run_airflow


def test_dag_writes_one_run_per_week_and_rerun_replaces_it(run_airflow, home):
    attempts = []
    for day in ("2026-12-14", "2026-12-21", "2026-12-14"):
        run_airflow("dags", "test", "hierarules_spark_submit", day)
        attempts.append({row["run"]: row["attempt"] for row in read_table(home / "out", "runs")})
    assert attempts[2]["week-2026-12-07"] != attempts[1]["week-2026-12-07"]
    assert attempts[2]["week-2026-12-14"] == attempts[1]["week-2026-12-14"]

    rules = defaultdict(list)
    for rule in read_table(home / "out", "rules"):
        rules[rule["run"]].append(rule)
    copy_counts = {"week-2026-12-07": 5, "week-2026-12-14": 6}
    assert rules.keys() == copy_counts.keys()
    for name in copy_counts:
        grocery.assert_rules(rules[name], copy_counts[name])
        assert "Cheddar Cheese" in (home / f"reports/{name}.html").read_text()


def test_failed_job_fails_task(run_airflow, home):
    invalid_output = {"AIRFLOW_VAR_HIERARULES_OUTPUT": "table:a.b.c"}
    log = run_airflow(
        "dags", "test", "hierarules_spark_submit", "2026-12-28", expected_status=1, **invalid_output
    )
    assert "must name a schema" in log
    assert "Error code is: 2" in log
    assert "jobs/report.py" not in log


class MockJobsApi(BaseHTTPRequestHandler):
    """The Databricks Jobs API with one job, whose runs succeed immediately."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.endswith("/run-now"):
            self.server.run_requests.append(json.loads(body))
        response = {
            "jobs": [{"job_id": 7, "settings": {"name": self.server.job["name"]}}],
            "run_id": 1,
            "run_page_url": "",
            "state": {"life_cycle_state": "TERMINATED", "result_state": "SUCCESS", "state_message": ""},
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(response).encode())

    do_POST = do_GET


def test_databricks_dag_starts_bundle_job_and_cleared_task_starts_it_again(run_airflow, home):
    job = yaml.safe_load((home / "conf/databricks.yml").read_text())["resources"]["jobs"]["hierarules"]
    with HTTPServer(("127.0.0.1", 0), MockJobsApi) as server:
        server.job, server.run_requests = job, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = {"schema": "http", "host": "127.0.0.1", "port": server.server_port}
        connection = json.dumps({"conn_type": "databricks", "password": "test"} | address)
        variables = {"AIRFLOW_CONN_DATABRICKS_DEFAULT": connection}
        thursday = "2026-12-17"
        run_airflow("dags", "test", "hierarules_databricks", thursday, **variables)
        run_airflow("tasks", "clear", "hierarules_databricks", "--yes")
        run_airflow(
            "-P",
            PROJECT_ROOT / "tests/support/airflow_tasks.py",
            "hierarules_databricks",
            program="python",
            **variables,
        )
        server.shutdown()
    request, repeated_request = server.run_requests
    assert int(request["job_id"]) == 7
    expected_parameters = {"since": "2026-12-07", "until": "2026-12-14", "run": "week-2026-12-07"}
    assert request["job_parameters"] == repeated_request["job_parameters"] == expected_parameters
    assert expected_parameters.keys() == {parameter["name"] for parameter in job["parameters"]}
