import pytest

from hierarules_spark.common.redaction import redact, redact_options


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s3a://AKIA:hunter2@bucket/lines", "s3a://***@bucket/lines"),
        ("s3a://AKIA:hun/ter+2@bucket/lines", "s3a://***@bucket/lines"),
        ("ftp://ann:hun@ter2@host/lines", "ftp://***@host/lines"),
        ("ftp://ann:1234@host/lines", "ftp://***@host/lines"),
        ("https://hunter2@host/lines", "https://***@host/lines"),
        ("wasbs://box@shop.example/a?sv=2024&sig=hunter2%3D", "wasbs://box@shop.example/a?***"),
        ("No 'https://host/a?X-Amz-Signature=hunter2' here", "No 'https://host/a?***' here"),
        ("jdbc:sqlserver://host;password={hun;ter2};db=x", "jdbc:sqlserver://host;password=***;db=x"),
        ("jdbc:oracle:thin:ann/hunter2@host", "jdbc:oracle:thin:***@host"),
        ("AccountName=shop;AccountKey=hunter2==;", "AccountName=shop;AccountKey=***;"),
        ("fs.s3a.secret.key = hunter2 failed", "fs.s3a.secret.key = *** failed"),
        ("fs.azure.account.key.shop.example=hunter2", "fs.azure.account.key.shop.example=***"),
        ("{'token': 'hunter 2', 'sep': ';'}", "{'token': ***, 'sep': ';'}"),
        ("Authorization: Bearer hunter2", "Authorization: ***"),
        ("s3a://a:b@one/x,s3a://c:d@two/y", "s3a://***@one/x,s3a://***@two/y"),
    ],
)
def test_credentials_are_masked(text, expected):
    assert redact(text) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "abfss://box@shop.example/lines",
        "hdfs://host:8020/home/ann@shop/lines",
        "s3a://bucket/ann@shop/day=2027-01-0?/part=1",
        "table:main.shop.lines",
        "basket_key=7 and design=8",
    ],
)
def test_text_without_credentials_is_unchanged(text):
    assert redact(text) == text


def test_options_are_masked_by_name_or_by_content():
    options = {"sep": ";", "fs.s3a.access.key": "a", "sfPassword": "b", "url": "ftp://c:d@host"}
    assert redact_options(options) == {
        "sep": ";",
        "fs.s3a.access.key": "***",
        "sfPassword": "***",
        "url": "ftp://***@host",
    }
