"""Mine last week's baskets and write the report, with the job in conf/databricks.yml. See docs/airflow.md."""

from airflow.providers.databricks.operators.databricks import DatabricksRunNowOperator
from airflow.sdk import DAG
from hierarules_week import WEEK_PARAMETERS, WEEKLY_DAG_OPTIONS

with DAG("hierarules_databricks", **WEEKLY_DAG_OPTIONS):
    DatabricksRunNowOperator(task_id="mine_and_report", job_name="hierarules", job_parameters=WEEK_PARAMETERS)
