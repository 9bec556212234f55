import pytest


@pytest.fixture
def write_files(tmp_path):
    """A function that writes strings or bytes to 0.csv, 1.csv, ... and returns the directory."""

    def write_contents(*contents):
        for index, content in enumerate(contents):
            (tmp_path / f"{index}.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write_contents
