"""sitefold as a Polars expression."""

import polars

from sitefold import SuffixList, resolve


def field(
    column: str | polars.Expr, name: str = "site", *, icann_only: bool = False, list: SuffixList | None = None
) -> polars.Expr:
    """One field of a column's hosts or URLs, under that field's name."""

    def answer(values: polars.Series) -> polars.Series:
        table = resolve(values, [name], icann_only=icann_only, list=list)
        return polars.Series(table.column_names[0], table[0])

    empty = answer(polars.Series([], dtype=polars.String))
    source = polars.col(column) if isinstance(column, str) else column
    return source.map_batches(answer, return_dtype=empty.dtype, is_elementwise=True).alias(empty.name)
