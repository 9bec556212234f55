"""The operands of the operators in `where`: their types, and the columns that they read."""

from dataclasses import dataclass
from functools import cache, partial

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from sqlglot import exp

from hierarules_spark.baskets.numbers import infer_decimal_mark

DATE_TYPES = (T.DateType, T.TimestampType, T.TimestampNTZType)


@dataclass(frozen=True)
class Operand:
    node: exp.Expr
    data_type: T.DataType | None  # None if it cannot be resolved out of context, as a lambda's parameter

    @property
    def sql(self) -> str:
        return self.node.sql("spark")

    @property
    def literal(self) -> str | None:
        """The value, if this is a string literal."""
        node = self.node.unnest()
        return node.name if node.is_string or isinstance(node, exp.RawString) else None

    @property
    def label(self) -> str:
        """The operand in error messages. Its SQL would show literals."""
        return ", ".join(field.name for field in self.node.meta.get("fields", ())) or "an expression"

    @property
    def is_text(self) -> bool:
        return isinstance(self.data_type, T.StringType)

    @property
    def is_convertible_type(self) -> bool:
        """Whether the type is one that Spark converts strings to."""
        return isinstance(self.data_type, (*DATE_TYPES, T.NumericType, T.BooleanType))

    def replace(self, sql: str) -> None:
        replacement = exp.var(sql)
        replacement.meta.update(self.node.meta)
        self.node.replace(replacement)


class OperandResolver:
    """Resolves the nodes of `tree`, a condition on `frame`."""

    def __init__(self, frame: DataFrame, tree: exp.Expr, decimal: str | None) -> None:
        self.frame, self._decimal = frame, decimal
        self._infer_decimal_mark = cache(partial(infer_decimal_mark, frame))
        text_fields = [field for field in frame.schema if isinstance(field.dataType, T.StringType)]
        for node in tree.walk():  # recorded first, because rewriting replaces subtrees by text
            names = {column.name.lower() for column in node.find_all(exp.Column)}
            node.meta["fields"] = [field for field in text_fields if field.name.lower() in names]
            node.meta["inserts_point"] = any(
                literal.name == "." and isinstance(literal.parent, exp.Func)
                for literal in node.find_all(exp.Literal)
            )
        self.text_fields: list[T.StructField] = tree.meta["fields"]

    def resolve(self, node: exp.Expr) -> Operand:
        if isinstance(node, exp.Literal):
            return Operand(node, T.StringType() if node.is_string else T.DoubleType())
        try:
            return Operand(node, self.frame.select(F.expr(node.sql("spark"))).schema[0].dataType)
        except AnalysisException:
            return Operand(node, None)

    def get_decimal_mark(self, operand: Operand) -> str | None:
        """Return the decimal mark of the text `operand`, or None if it is unknown."""
        if operand.node.meta.get("inserts_point"):  # replace(price, ',', '.')
            return "."
        marks = map(self._infer_decimal_mark, operand.node.meta.get("fields", ()))
        return self._decimal or next(filter(None, marks), None)
