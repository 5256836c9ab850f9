"""sitefold as DuckDB functions."""

from collections.abc import Callable, Sequence

import duckdb
import pyarrow
from duckdb.func import FunctionNullHandling, PythonUDFType
from duckdb.sqltypes import BOOLEAN, VARCHAR

from sitefold import SuffixList, resolve
from sitefold._columns import DEFAULT_FIELDS, field_names


def register(
    connection: duckdb.DuckDBPyConnection,
    fields: str | Sequence[str] = ("site", *DEFAULT_FIELDS),
    *,
    icann_only: bool = False,
    list: SuffixList | None = None,
) -> duckdb.DuckDBPyConnection:
    """Gives a connection a function for each field, such as `site(host)`, and returns the connection."""

    def function_for(field: str) -> Callable[[pyarrow.Array], pyarrow.ChunkedArray]:
        return lambda values: resolve(values, [field], icann_only=icann_only, list=list)[0]

    for field, column in zip(field_names(fields), resolve([], fields).schema, strict=True):
        result = BOOLEAN if column.type == pyarrow.bool_() else VARCHAR
        connection.create_function(
            column.name,
            function_for(field),
            [VARCHAR],
            result,
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
        )
    return connection
