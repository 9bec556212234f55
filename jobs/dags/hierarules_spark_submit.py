"""Mine last week's baskets with spark-submit, then write the report. See docs/airflow.md."""

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG
from hierarules_week import WEEK_PARAMETERS, WEEKLY_DAG_OPTIONS

HOME = "{{ var.value.hierarules_home }}"
CONFIG = "{{ var.value.get('hierarules_config', var.value.hierarules_home ~ '/conf/weekly.toml') }}"
OUTPUT = "{{ var.value.hierarules_output }}"
REPORTS = "{{ var.value.hierarules_reports }}"


def create_submit_task(command: str, *arguments: str) -> SparkSubmitOperator:
    return SparkSubmitOperator(
        task_id=command,
        name=f"hierarules-{command}",
        application=f"{HOME}/jobs/{command}.py",
        application_args=[*arguments, "--run", WEEK_PARAMETERS["run"]],
        properties_file=f"{HOME}/conf/spark.properties",
    )


with DAG("hierarules_spark_submit", **WEEKLY_DAG_OPTIONS):
    window_flags = ["--since", WEEK_PARAMETERS["since"], "--until", WEEK_PARAMETERS["until"]]
    mine_task = create_submit_task("mine", "--config", CONFIG, "--output", OUTPUT, *window_flags)
    report_task = create_submit_task("report", OUTPUT, "--html", f"{REPORTS}/{WEEK_PARAMETERS['run']}.html")
    mine_task >> report_task
