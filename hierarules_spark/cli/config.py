"""Options from a TOML file, whose keys are the command's flags."""

import argparse
import errno
import tomllib
from pathlib import Path
from typing import Any

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_suggestion
from hierarules_spark.spark.paths import is_uri

_RESERVED_NAMES = {"config", "verbose", "prepare_action"}
_MAX_FILE_BYTES = 16 << 20


def add_config_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="path or URI of a TOML file, which flags override")


def apply_config(args: argparse.Namespace) -> None:
    """Copy the values of the file `args.config` to the flags that are unset."""
    names = vars(args).keys() - _RESERVED_NAMES
    for key, value in _read_toml(args.config, verbose=args.verbose).items():
        if key not in names:
            hint = format_suggestion(key, sorted(names))
            if isinstance(value, dict):
                hint = " Write every key at the top level, with no [section] before it."
            raise HierarulesError(f"{args.config} has the unknown key {key!r}.{hint}")
        if getattr(args, key) is None:
            setattr(args, key, value)


def _read_file(path: str, *, verbose: bool) -> bytes:
    if not is_uri(path):
        with Path(path).open("rb") as file:
            return file.read(_MAX_FILE_BYTES + 1)
    from hierarules_spark.api.session import open_session
    from hierarules_spark.spark.shared_files import read_shared_file

    open_session(verbose=verbose, needs_catalog=True)  # the file may name catalog tables
    if (content := read_shared_file(path, _MAX_FILE_BYTES + 1)) is None:
        raise FileNotFoundError(errno.ENOENT, "No such file")
    return content


def _read_toml(path: str, *, verbose: bool) -> dict[str, Any]:
    try:
        content = _read_file(path, verbose=verbose)
        if len(content) > _MAX_FILE_BYTES:
            raise HierarulesError(f"The settings file {path} exceeds 16 MB. Name a TOML file of settings.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise HierarulesError(f"Cannot read the settings file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise HierarulesError(f"The settings file {path} is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise HierarulesError(
            f"{path} is not valid TOML: {error}. Put strings in straight quotes, a Windows path in single "
            'quotes, and write numbers as 0.01 or "1%".'
        ) from None
