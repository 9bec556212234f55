"""Recognizing URIs and escaping globs. This module does not import PySpark."""

import re

GLOB_CHARACTER = re.compile(r"[*?{}\[\]]")
_SCHEME_PATTERN = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")  # a Windows drive letter is too short to match


def is_uri(path: str) -> bool:
    return bool(_SCHEME_PATTERN.match(path))


def escape_glob(path: str) -> str:
    return GLOB_CHARACTER.sub(r"\\\g<0>", path)
