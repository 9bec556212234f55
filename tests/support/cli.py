"""Running the `hierarules` command in this process, from the project root."""

import io
from contextlib import chdir, redirect_stderr, redirect_stdout

import pytest

from hierarules_spark.cli import main
from tests.support.paths import PROJECT_ROOT


def run_command(*arguments):
    """Return the standard output of a command that succeeds."""
    with chdir(PROJECT_ROOT), redirect_stdout(io.StringIO()) as output:
        assert main(list(map(str, arguments))) is None
    return output.getvalue()


def run_failing_command(*arguments):
    """Return the standard error of a command that exits with 2."""
    with redirect_stderr(io.StringIO()) as output, pytest.raises(SystemExit, match="2"):
        run_command(*arguments)
    return output.getvalue()
