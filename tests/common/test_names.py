"""The canonical spelling of a name."""

from hierarules_spark.common.names import list_spellings, normalize_name

# Without Unicode forms, so that the table also applies to Spark.
CANONICAL_NAMES = {
    **dict.fromkeys(["7", " 7", "7.0", "7.00", "7.000000", "\ufeff7.0\xa0"], "7"),
    **dict.fromkeys(
        ["a b", "a  b", "a\xa0b", "a\tb", "a \u200b\u3000b", "\na b\r\n", "\u200ea b\xad"], "a b"
    ),
    **dict.fromkeys(["", " ", "\u200b\xa0"], ""),
    "-10.0": "-10",
    **{name: name for name in ["007", "007.0", "7.000", "1.10", "1,0", "v7.0", "1E12", "1e+05", "a\nb"]},
    **{name: name for name in ["a\u200db", "\u7eff\u8336", "x\xb2"]},
}


def test_spaces_and_integral_floats_are_normalized():
    assert {name: normalize_name(name) for name in CANONICAL_NAMES} == CANONICAL_NAMES


def test_unicode_is_composed():
    assert normalize_name("cafe\u0301 \u1112\u1161\u11ab") == "caf\xe9 \ud55c"


def test_spellings_cover_unicode_forms_and_floats():
    assert list_spellings("caf\xe9 ") == ["cafe\u0301", "caf\xe9"]
    assert list_spellings("7.0") == ["7", "7.0", "7.00"]
    assert list_spellings("007") == ["007"]
