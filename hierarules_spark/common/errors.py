"""The one exception that users see."""

INPUT_CHANGED_MESSAGE = (
    "The input changed while the job was reading it, so its counts would be inconsistent. "
    "Rerun on a snapshot, or set `scratch_schema`."
)


class HierarulesError(ValueError):
    """Invalid settings or input. The message names the value and the remedy.

    Options are in backticks as Python keywords: `min_support`, `max_items=2`. The command prints them as
    flags: --min-support, --max-items 2.
    """
