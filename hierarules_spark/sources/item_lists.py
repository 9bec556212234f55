"""A basket in one string: separated items, or a list as Python, NumPy, R, JSON or PostgreSQL prints it."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from hierarules_spark.sources.null_values import remove_missing_items
from hierarules_spark.sources.patterns import escape_regex, split_string
from hierarules_spark.spark.codes import STRAY_QUOTE_MESSAGE
from hierarules_spark.spark.errors import build_error_column

# The patterns are valid in Java and in Python.
_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_MISSING = "None|nan|NaN|NA|NULL|null|<NA>|NA_character_"
# The lookaheads exclude `[new] tea, jam [large]` and `(blank)`, which are not lists.
_BODY = r"""(?=\s*['"]|(?![^\[{(]*[\]})].)).*"""
LIST_PATTERN = (
    rf"(?s)^\s*(?:(?:frozenset|array|list|set)\()?(?:\[{_BODY}\]|\{{{_BODY}\}})(?:,\s*dtype=[^)]*)?\)?\s*$"
    rf"""|^\s*(?:(?:c|list|set|frozenset)\(.*|\((?:\s*['"].*|[\d\s,]*,[\d\s]*|)|character\(0)\)\s*$"""
)
_WRAPPER = (
    r"(?s)^(?:(?:frozenset|array|list|set)\()?[\[{](.*)[\]}](?:,\s*dtype=[^)]*)?\)?$"
    r"|^character\(0\)$|^\w*\((.*)\)$"
)


def parse_item_list(string: Column, separator: str | None, null_values: tuple[str, ...]) -> Column:
    """Return the items of the trimmed `string`. A `separator` of None is a comma, if that is unambiguous."""
    listed_items = remove_missing_items(_parse_list_syntax(string, separator), ("", *null_values))
    separated_items = remove_missing_items(_split_items(string, separator), null_values)
    return F.when(string.rlike(LIST_PATTERN), listed_items).otherwise(separated_items)


def reject_stray_quote(cell: Column, delimiter: str | None) -> Column:
    """Return `cell`, or fail the job if it has a line break and its file's `delimiter`, and is not a list."""
    if delimiter is None:
        return cell
    spans_rows = cell.contains(delimiter) & cell.rlike(r"[\r\n]") & ~cell.rlike(LIST_PATTERN)
    return F.when(spans_rows, build_stray_quote_error(cell)).otherwise(cell)


def build_stray_quote_error(value: Column) -> Column:
    return build_error_column("The value ", value, f" {STRAY_QUOTE_MESSAGE}")


def _split_items(string: Column, separator: str | None) -> Column:
    if separator:
        return split_string(string, separator)
    return F.when(string.rlike(r"[;|\t]"), _build_separator_error(string)).otherwise(
        split_string(string, ",")
    )


def _build_separator_error(string: Column) -> Column:
    return build_error_column("The item separator in ", string, " is ambiguous. Set `item_separator`.")


def _parse_list_syntax(string: Column, separator: str | None) -> Column:
    body = F.regexp_replace(string, _WRAPPER, "$1$2")
    body = F.regexp_replace(body, rf"\bnp\.\w+\(({_QUOTED}|[^()]*)\)", "$1")  # NumPy 2 prints np.str_('tea')
    boundary = escape_regex((separator or ",").strip() or ",")
    # NumPy separates quoted strings and numbers with white space only.
    token_pattern = (
        rf"""(?s)(?:{_QUOTED})(?=\s*(?:,|{boundary}|$)|\s+[^\s:])|(?:{_MISSING}|\.\.\.)(?=\s+(?:['"]|{_MISSING})|\s*$)"""
        rf"|(?!{boundary}|,)\S(?:(?!{boundary}).)*+"
    )
    tokens = F.when(
        body.rlike(r"^(?:[\d\s.]|nan)*+$") | F.lit(separator == " ") & ~body.rlike("['\",]"),
        F.regexp_extract_all(F.regexp_replace(body, r"(?<=\d)\.(?=\s|$)", ""), F.lit(r"\S+"), 0),
    ).otherwise(F.regexp_extract_all(body, F.lit(token_pattern), 0))

    def parse_token(token: Column) -> Column:
        token = F.trim(token)
        # Spark's JSON parser accepts single quotes, and Python's escapes other than \xNN.
        json_list = F.concat(F.lit("["), F.regexp_replace(token, r"(?<!\\)\\x", r"\\u00"), F.lit("]"))
        unescaped = F.get(
            F.from_json(
                json_list,
                "array<string>",
                {"allowBackslashEscapingAnyCharacter": "true", "allowUnquotedControlChars": "true"},
            ),
            0,
        )
        structure_error = build_error_column(
            "The list ", string, " is nested, truncated or a dictionary. Save a flat list of all its items."
        )
        parsed = (
            F.when(
                token.rlike(rf"(?s)^(?:{_QUOTED})$"),
                F.when(token.contains("\\"), unescaped).otherwise(
                    token.substr(F.lit(2), F.length(token) - 2)
                ),
            )
            .when(token.rlike(rf"^(?:{_MISSING})$"), None)
            .when(
                token.rlike(
                    rf"""(?s)^(?:\.\.\.$|(?:{_QUOTED})\s*:|[\[{{(]\s*['"]|[\[{{]\d+\s*(?:$|[\]}}]$))"""
                ),
                structure_error,
            )
        )
        if not separator:
            parsed = parsed.when(token.rlike(r"[;|\t]"), _build_separator_error(string))
        return parsed.otherwise(token)

    return F.transform(tokens, parse_token)
