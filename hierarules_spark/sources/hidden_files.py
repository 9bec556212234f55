"""Finding the data files that Spark would skip, because a name starts with an underscore or a dot."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.sources.files import Files
from hierarules_spark.sources.paths import get_suffix, match_files

# What Spark, Delta, Hadoop, macOS and editors store beside the data.
_METADATA_FILE_PATTERN = re.compile(r"_(SUCCESS|(common_)?metadata|(committed|started)_.*)|\._.*|\.[^.]*")
_METADATA_DIRECTORY_PATTERN = re.compile(r"\..*|_(temporary|delta_log|spark_metadata|_MACOSX|_pycache__)")


def validate_no_hidden_files(files: Files, data_suffixes: Collection[str]) -> None:
    """Raise if Spark hides a file with one of `data_suffixes`, or with the suffix of the visible `files`."""
    if all(path.startswith("file:") for path in files.paths):
        suffixes = {*data_suffixes, *files.suffixes}
        hidden = sorted(path for path in _list_local_files(files.pattern) if get_suffix(path) in suffixes)
    else:
        hidden = match_hidden_patterns(files)
    if hidden:
        raise HierarulesError(
            "Spark skips names that start with _ or a dot, so it would not read "
            f"{format_truncated_list(hidden)}. Rename them, move them away, or select the other files with a "
            "glob."
        )


def _list_local_files(pattern: str) -> Iterator[str]:
    """Yield the non-empty hidden files under `pattern`, other than metadata files."""
    pattern = re.sub(r"^file:(//[^/]*)?", "", pattern)
    for match in glob.iglob(re.sub(r"\\(.)", lambda escaped: glob.escape(escaped[1]), pattern)):  # noqa: PTH207
        root = Path(match)
        for path in _walk_files(root):
            parts = path.relative_to(root if root.is_dir() else root.parent).parts
            is_hidden = any(part[0] == "." or (part[0] == "_" and "=" not in part) for part in parts)
            if (
                is_hidden
                and not _METADATA_FILE_PATTERN.fullmatch(path.name)
                and path.is_file()
                and path.stat().st_size
            ):
                yield str(path)


def _walk_files(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for directory, directory_names, file_names in os.walk(root, followlinks=True):
        directory_names[:] = [
            name for name in directory_names if not _METADATA_DIRECTORY_PATTERN.fullmatch(name)
        ]
        yield from (Path(directory, name) for name in file_names)


def match_hidden_patterns(files: Files) -> list[str]:
    """Return the globs that match hidden files. On a remote file system, Spark reveals no more than that."""
    directory, _, name = files.pattern.rstrip("/").rpartition("/")
    # A glob lists directories one at a time, so partition directories, which can be many, are not searched.
    depths = [""] if files.partition_names else ["", "*/"]
    patterns = [
        pattern
        for suffix in filter(None, {Path(urlsplit(path).path).suffix for path in files.paths})
        for pattern in (
            [f"{directory}/_{name}{suffix * name.endswith('*')}"]
            if name.startswith("*")
            else [f"{directory}/{name}/{depth}_*{suffix}" for depth in depths]
        )
    ]
    return [pattern for pattern in patterns if match_files(files.spark, pattern, files.options) is not None]
