"""Declaring options once. Python keywords, `help()`, static types, flags and TOML keys derive from it."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import (
    Any,
    ClassVar,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    Self,
    TypeVar,
    dataclass_transform,
    get_args,
    overload,
)

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_suggestion

Input = TypeVar("Input")
Value = TypeVar("Value")
Owner = TypeVar("Owner")
Return = TypeVar("Return")
Keywords = ParamSpec("Keywords")


def parse_option(name: str, raw_value: Any, parse: Callable[[Any], Value]) -> Value:
    try:
        return parse(raw_value)
    except HierarulesError:  # already a complete message
        raise
    except ValueError as error:
        raise HierarulesError(f"`{name}` cannot be {raw_value!r}: {error}.") from None


class Option(Generic[Input, Value]):
    """A dataclass field that accepts an `Input` and stores the `Value` that `parse` returns for it.

    None selects `default`, unless `is_nullable` makes it a value of its own.
    """

    def __init__(
        self, default: Any, parse: Callable[[Any], Value], description: str, *, is_nullable: bool = False
    ) -> None:
        self.default, self.parse, self.description = default, parse, description
        self.is_nullable = is_nullable

    def with_default(self, default: Any, *, is_nullable: bool = False) -> Self:
        return type(self)(default, self.parse, self.description, is_nullable=is_nullable)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        return self.default if instance is None else vars(instance)[self.name]

    def __set__(self, instance: object, raw_value: Input | None) -> None:
        if raw_value is None and not self.is_nullable:
            raw_value = self.default
        is_unset = raw_value is None or (raw_value is self.default and raw_value == "")
        vars(instance)[self.name] = raw_value if is_unset else parse_option(self.name, raw_value, self.parse)


# Not declared frozen here: mypy would give inherited options their `Input` type.
@dataclass_transform(kw_only_default=True)
class Options:
    """The base of every group of options. Each subclass becomes a frozen, keyword-only dataclass."""

    excluded_names: ClassVar[frozenset[str]] = frozenset()  # inherited fields that a subclass rejects

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def get_names(cls) -> list[str]:
        """Return the accepted keywords: the options, and plain fields such as `taxonomy`."""
        return [name for name in inspect.signature(cls).parameters if name not in cls.excluded_names]

    @classmethod
    def get_options(cls) -> dict[str, Option]:
        attributes = {name: inspect.getattr_static(cls, name, None) for name in cls.get_names()}
        return {name: option for name, option in attributes.items() if isinstance(option, Option)}

    @classmethod
    def parse(cls, raw_values: Mapping[str, Any]) -> Self:
        """Build an instance from user input. Raises HierarulesError for an unknown name or invalid value."""
        names = cls.get_names()
        for name in raw_values:
            if name not in names:
                raise HierarulesError(f"There is no option {name!r}.{format_suggestion(name, names)}")
        options = cls(**raw_values)
        vars(options)["_explicit_names"] = {name for name in raw_values if raw_values[name] is not None}
        return options

    @property
    def explicit_names(self) -> frozenset[str]:
        """The names for which `parse` received a value."""
        return frozenset(vars(self).get("_explicit_names", ()))

    def with_values(self, **values: Any) -> Self:
        """Return a copy with `values`, which are neither parsed nor validated."""
        options = copy.copy(self)
        vars(options).update(values)
        return options

    def __post_init__(self) -> None:
        """Validate combinations of options. Overrides call this first."""

    def _validate_range(self, min_name: str, max_name: str) -> None:
        minimum, maximum = getattr(self, min_name), getattr(self, max_name)
        if minimum is not None and maximum is not None and minimum > maximum:
            raise HierarulesError(
                f"`{min_name}={minimum}` exceeds `{max_name}={maximum}`. Swap or change them."
            )


class _Decorator(Protocol[Keywords]):
    """For a function or method of one parameter before its options, or a method of two."""

    @overload
    def __call__(
        self, function: Callable[[Input, Any], Return], /
    ) -> Callable[Concatenate[Input, Keywords], Return]: ...

    @overload
    def __call__(
        self, method: Callable[[Owner, Input, Any], Return], /
    ) -> Callable[Concatenate[Owner, Input, Keywords], Return]: ...


def accept_options(options_class: Callable[Keywords, Options]) -> _Decorator[Keywords]:
    """Decorate a function whose last parameter is an `options_class`, so that it takes the keywords."""
    return functools.partial(_expand_last_parameter, options_class)


def _expand_last_parameter(options_class: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(function)
    *leading, _ = signature.parameters.values()
    leading_names = [parameter.name for parameter in leading]

    @functools.wraps(function)
    def call_with_options(*arguments: Any, **keywords: Any) -> Any:
        leading_keywords = {name: keywords.pop(name) for name in leading_names if name in keywords}
        bound = inspect.Signature(leading).bind(*arguments, **leading_keywords)
        return function(*bound.args, options_class.parse(keywords))

    options = options_class.get_options()
    declared = inspect.signature(options_class).parameters
    keywords = [
        declared[name].replace(annotation=get_args(declared[name].annotation)[0] | None)
        if name in options
        else declared[name]
        for name in options_class.get_names()
    ]
    descriptions = "\n".join(f"    {name}: {option.description}" for name, option in options.items())
    call_with_options.__doc__ = f"{inspect.getdoc(function)}\n\nKeywords:\n{descriptions}"
    vars(call_with_options)["__signature__"] = signature.replace(parameters=[*leading, *keywords])
    return call_with_options
