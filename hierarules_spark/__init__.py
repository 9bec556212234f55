"""Association rules across every level of a product taxonomy, on PySpark and Delta Lake."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hierarules_spark.common.errors import HierarulesError

if TYPE_CHECKING:
    from hierarules_spark.api.inputs import read_source
    from hierarules_spark.api.mining import estimate, mine
    from hierarules_spark.api.result import Result, load
    from hierarules_spark.api.session import create_session
    from hierarules_spark.taxonomy.forms import Taxonomy

__all__ = [
    "HierarulesError",
    "Result",
    "Taxonomy",
    "create_session",
    "estimate",
    "load",
    "mine",
    "read_source",
]
__version__ = "0.2.0"

_DEFINING_MODULES = {
    "Result": "api.result",
    "Taxonomy": "taxonomy.forms",
    "create_session": "api.session",
    "estimate": "api.mining",
    "load": "api.result",
    "mine": "api.mining",
    "read_source": "api.inputs",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: every Python worker imports this package, and needs none of these.
    if name not in _DEFINING_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_DEFINING_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
