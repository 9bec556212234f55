"""The metadata of a run: its row of the `runs` table."""

from dataclasses import dataclass, field


@dataclass
class RunRecord:
    """The settings and statistics of one run. Field names are the stored column names of `runs`."""

    settings: str  # JSON
    baskets: int
    segment_baskets: dict[str, int]  # without segments, one entry whose key is the empty string
    lines: int
    lines_skipped: int  # blank item or basket key
    lines_dropped: int  # by `drop`
    baskets_dropped: int  # by basket size
    items_missing: int  # in the transactions, but not in the taxonomy
    items_missing_examples: list[str]
    frequent_nodes: dict[str, int]  # segment -> node count
    item_rows: int
    itemset_rows: int
    rule_rows: int
    candidate_rules: int
    removed: dict[str, int]  # threshold -> number of candidate rules that it removed
    best_reached: dict[str, float]  # threshold -> best value that it was applied to; for min_support, a count
    verdicts: dict[str, int]
    notes: list[str]
    seconds: dict[str, float]  # stage -> duration
    versions: dict[str, str]
    sources: dict[str, str] = field(default_factory=dict)  # option name -> input location or option value
    # A run that was stored without one of these gets its default.
    affinity_rows: int | None = None  # None if the run has no `affinities` table
    affinity_kinds: dict[str, int] = field(default_factory=dict)  # kind -> row count
    pooled_baskets: int | None = None  # with `customer`: those of anonymous and infrequent customers
    lines_filtered: dict[str, int] = field(default_factory=dict)  # "where" or "date_range" -> lines removed
    blank_segment: str | None = None  # the name of the segment of blank values, if there is one
    verdict_version: int = 1  # the definition of verdicts; see docs/measures.md
    affinity_nodes: dict[str, int] = field(default_factory=dict)  # segment -> number of eligible nodes
    customers: int | None = None  # with `customer`: distinct non-blank values, summed over segments
    first_date: str | None = None  # ISO dates of `date_column`, or else of the only date-typed column
    last_date: str | None = None
