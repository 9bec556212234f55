"""Source options in run records and in the command's messages."""

from hierarules_spark.api.inputs import describe_sources
from hierarules_spark.sources.options import TransactionSourceOptions
from hierarules_spark.sources.taxonomy_options import TaxonomySourceOptions
from tests.support.cli import run_failing_command


def test_describe_sources_redacts_credentials():
    description = describe_sources(
        "s3a://me:hunter2@b/x",
        TransactionSourceOptions.parse({"read_option": "fs.s3a.secret.key=hunter2"}),
        TaxonomySourceOptions.parse({"taxonomy": "https://h/t.csv?sig=hunter2"}),
    )
    assert set(description) == {"transactions", "taxonomy", "read_option"}
    assert "hunter2" not in str(description)


def test_command_prints_source_options_as_flags(spark, write_files):
    directory = write_files("Sales\nreceipt,product\n1,tea\n")
    arguments = ["--transactions", directory / "0.csv", "--basket", "basket", "--item", "item"]
    message = run_failing_command("mine", *arguments, "--output", directory / "out")
    assert "--skip-rows (--taxonomy-skip-rows" in message
    assert "--layout baskets" in message
