"""Reading and writing one file through Hadoop's file systems."""

import pytest

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.spark.connect import is_connect
from hierarules_spark.spark.shared_files import read_shared_file, write_shared_file
from tests.support.cli import run_failing_command


@pytest.fixture(autouse=True)
def require_classic_session(spark):
    if is_connect(spark):
        pytest.skip("Spark Connect has no access to Hadoop's file systems")


def test_file_round_trips(tmp_path):
    uri = f"file:{tmp_path}/new directory/[a].html"
    assert read_shared_file(uri, 10) is None
    for content in (b"first content", b"\xff\x00second"):
        write_shared_file(uri, content)
        assert (tmp_path / "new directory/[a].html").read_bytes() == content
        assert read_shared_file(uri, 5) == content[:5]


def test_unknown_scheme_gives_short_error_without_credentials():
    with pytest.raises(HierarulesError, match=r"Could not read unknown://\*\*\*@.*No FileSystem") as caught:
        read_shared_file("unknown://ann:hunter2@localhost/job.toml", 10)
    assert "hunter2" not in str(caught.value)


def test_command_reads_config_from_uri(tmp_path):
    (tmp_path / "job.toml").write_text("min_suport = 0.5")
    for name, expected_message in [("job", "unknown key 'min_suport'"), ("absent", "No such file")]:
        assert expected_message in run_failing_command("mine", "--config", f"file:{tmp_path}/{name}.toml")
