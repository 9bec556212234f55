"""The directories that tests read."""

from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parents[2]
CASES_DIRECTORY = PROJECT_ROOT / "tests" / "cases"
SHARED_DATA_DIRECTORY = PROJECT_ROOT.parent / "shared" / "data"
