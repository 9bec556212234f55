"""The schedule and the date window that the DAGs share."""

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import CronTriggerTimetable


def get_previous_week(dag_run: Any) -> dict[str, str]:
    """Return the last complete Monday-to-Monday week before `dag_run`'s date; stable across retries."""
    day = (dag_run.logical_date or dag_run.run_after).date()  # a manual run may have no logical date
    until = day - timedelta(days=day.weekday())
    since = until - timedelta(weeks=1)
    return {"since": str(since), "until": str(until), "run": f"week-{since}"}


WEEK_PARAMETERS = {key: f"{{{{ get_previous_week(dag_run).{key} }}}}" for key in ("since", "until", "run")}

WEEKLY_DAG_OPTIONS: dict[str, Any] = {
    "schedule": CronTriggerTimetable("0 12 * * MON", timezone="UTC"),
    "start_date": datetime(2020, 1, 1, tzinfo=UTC),
    "catchup": False,
    "max_active_runs": 1,  # on S3, Delta before 4.5 is safe for one driver at a time
    # A durable task that is cleared finds its finished job, and succeeds without running it again.
    "default_args": {"retries": 2, "durable": False},
    "user_defined_macros": {"get_previous_week": get_previous_week},
}
