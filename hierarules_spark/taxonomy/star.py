"""Joining the tables of a star or snowflake schema into one level table."""

from collections import Counter
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_count, format_truncated_list
from hierarules_spark.spark.columns import fold_column_name
from hierarules_spark.taxonomy.tables import InputTable

# In each table such a column describes that table's own rows, so equal values do not relate them.
_GENERIC_NAMES = {"id", "code", "key", "name", "index"}
_IS_MATCHED = " is_matched"  # no folded name starts with a space


def list_column_names(tables: Sequence[InputTable]) -> list[str]:
    """Return the columns of the join of `tables`. A shared column has its first spelling."""
    names: list[str] = []
    for table in tables:
        earlier_names = set(map(fold_column_name, names))
        names += [name for name in table.names if fold_column_name(name) not in earlier_names]
    return names


def join_tables(
    tables: Sequence[InputTable], column_names: Sequence[str]
) -> tuple[list[pa.Array], list[str]]:
    """Return the columns `column_names` of the left join of `tables` on their shared names, and notes.

    The join starts at the first table that has `column_names[0]`, the item column.
    """
    requested = [fold_column_name(name) for name in column_names]
    table_counts = Counter(name for table in tables for name in _get_indices(table))
    shared = {name for name, count in table_counts.items() if count > 1}
    remaining = {
        number: _collect_table(table, shared | set(requested)) for number, table in enumerate(tables, start=1)
    }
    joined = remaining.pop(
        next(key for key, table in remaining.items() if requested[0] in table.column_names)
    )
    notes = []
    while remaining:
        linked = (
            key for key, table in remaining.items() if set(table.column_names) & set(joined.column_names)
        )
        if (number := next(linked, None)) is None:
            number = min(remaining)
            raise HierarulesError(
                f"Taxonomy table {number} (columns {format_truncated_list(tables[number - 1].names)}) "
                "shares no column name with the items' table. Give its key column the same name in both."
            )
        joined, join_notes = _join_lookup_table(joined, remaining.pop(number), number, requested[0])
        notes += join_notes
    return [joined[name].combine_chunks() for name in requested], notes


def _get_indices(table: InputTable) -> dict[str, int]:
    return {fold_column_name(table.names[index]): index for index in table.data_indices}


def _collect_table(table: InputTable, names: Collection[str]) -> pa.Table:
    indices = {name: index for name, index in _get_indices(table).items() if name in names}
    return pa.table(table.collect(list(indices.values())), names=list(indices))


def _join_lookup_table(
    rows: pa.Table, lookup: pa.Table, number: int, item_column: str
) -> tuple[pa.Table, list[str]]:
    keys = [name for name in lookup.column_names if name in rows.column_names]
    subject = f"Taxonomy table {number} is joined on its shared columns, {format_truncated_list(keys)}"
    hint = "Rename the columns so that only its key has the same name in another table."
    if _GENERIC_NAMES.intersection(keys):
        raise HierarulesError(
            f"{subject}, but a name this generic means something else in each table. {hint}"
        )
    lookup = _deduplicate_rows(lookup.filter(_has_values(lookup, keys)))
    # An item may have several parents. Any other repeated key would give its items all of those rows.
    if item_column not in keys and len(_deduplicate_rows(lookup.select(keys))) < len(lookup):
        raise HierarulesError(f"{subject}, but different rows of it have the same values there. {hint}")
    lookup = lookup.append_column(_IS_MATCHED, pa.repeat(True, len(lookup)))
    joined = rows.join(lookup, keys, join_type="left outer", use_threads=False)
    keyed = joined.filter(_has_values(joined, keys))
    unmatched = keyed.filter(keyed[_IS_MATCHED].is_null()).select(keys)
    joined = joined.drop_columns(_IS_MATCHED)
    if not len(unmatched):
        return joined, []
    example = format_truncated_list(list(unmatched.slice(0, 1).to_pylist()[0].values()))
    message = f"{subject}, and has no match for {format_count(len(unmatched), 'row')}, such as {example}."
    if len(unmatched) == len(keyed) or (len(keys) > 1 and 2 * len(unmatched) > len(keyed)):
        raise HierarulesError(f"{message} {hint}")
    return joined, [message]


def _has_values(table: pa.Table, names: list[str]) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*table.select(names).columns, "").is_valid()


def _deduplicate_rows(table: pa.Table) -> pa.Table:
    return table.group_by(table.column_names, use_threads=False).aggregate([])
