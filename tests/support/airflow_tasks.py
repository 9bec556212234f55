"""Run a DAG's cleared tasks in their existing DAG run. `airflow dags test` would create a new one.

Run this file with the Python of Airflow's environment, and the DAG's id as its argument.
"""

import sys
from pathlib import Path

from airflow import settings
from airflow.dag_processing.dagbag import BundleDagBag
from airflow.models import DagRun
from airflow.sdk.definitions.dag import _run_task

if __name__ == "__main__":
    dag = BundleDagBag(bundle_path=Path(settings.DAGS_FOLDER), bundle_name="dags-folder").dags[sys.argv[1]]
    (dag_run,) = DagRun.find(dag_id=dag.dag_id)
    for task_instance in dag_run.get_task_instances():
        assert task_instance.state is None, "the task was not cleared"
        _run_task(ti=task_instance, task=dag.get_task(task_instance.task_id))
        assert task_instance.state == "success"
