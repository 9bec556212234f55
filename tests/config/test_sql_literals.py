"""Masking the string literals of `where`."""

import pytest

from hierarules_spark.config.sql_literals import redact_string_literals


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("qty > 0", "qty > 0"),
        ("""a IN ('x', "y's")""", "a IN ('***', '***')"),
        (r"a = 'it\'s' AND b = 'it''s'", "a = '***' AND b = '***'"),
        (r"a = r'c:\' AND b = 'secret'", "a = '***' AND b = '***'"),
        (r"a = 'c:\\' OR'x\'secret' = b", "a = '***' OR'***' = b"),
        ("`it's` = 'secret'", "`it's` = '***'"),
        ("a = 1 -- it's\nAND b = 'secret'", "a = 1  \nAND b = '***'"),
        ("a /* it's */ = '--secret'", "a   = '***'"),
        ("a /* /* */ it's */ = 'secret'", "a"),
        ("a = 'line\nsecret", "a = '***'"),
    ],
)
def test_string_literals_and_comments_are_masked(sql, expected):
    assert redact_string_literals(sql) == expected
    assert redact_string_literals(expected) == expected
