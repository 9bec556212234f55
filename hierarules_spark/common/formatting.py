"""Numbers, lists and tables as plain text."""

import difflib
from collections.abc import Iterable, Sequence


def format_percent(fraction: float) -> str:
    if fraction < 0.001:
        return f"{100 * fraction:.2g}%"
    return f"{100 * fraction:.2f}".rstrip("0").rstrip(".") + "%"


def format_number(value: float | None) -> str:
    """Format `value` with at most two decimals, or None as a dash."""
    return "-" if value is None else f"{round(value, 2) + 0:,.2f}".rstrip("0").rstrip(".")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def format_truncated_list(values: Sequence[object], max_count: int = 5) -> str:
    """Quote the first `max_count` values: `'a', 'b' and 7 more`."""
    prefix = ", ".join(repr(value) for value in values[:max_count])
    return prefix if len(values) <= max_count else f"{prefix} and {len(values) - max_count:,} more"


def format_suggestion(value: str, candidates: Iterable[str]) -> str:
    """Return " Did you mean ...?" for the `candidates` most similar to `value`, or the empty string."""
    by_folded = {candidate.casefold(): candidate for candidate in candidates}
    folded = value.casefold()
    matches = difflib.get_close_matches(folded, by_folded, n=3, cutoff=0.7)
    matches += sorted((key for key in by_folded if folded in key and key not in matches), key=len)[:3]
    return f" Did you mean {' or '.join(repr(by_folded[key]) for key in matches[:4])}?" if matches else ""


def escape_unprintable(string: str) -> str:
    """Replace line breaks, terminal escapes and other unprintable characters by escape sequences."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in string)


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table in which every column but the last is right-aligned."""
    lines = [[escape_unprintable(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)][:-1]
    return ["  ".join([*map(str.rjust, line, widths), line[-1]]).rstrip() for line in lines]
