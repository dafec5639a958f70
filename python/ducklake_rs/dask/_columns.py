"""Settles the types of a frame once, since its partitions would otherwise each guess those of `object` columns."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

import dask.dataframe
import duckdb
import numpy
import pandas
import pyarrow

from ducklake_rs._sql import identifier

# pandas lacks these types, so a frame can only hold what stands in for them.
STAND_INS = {
    "uuid": [pyarrow.string(), pyarrow.large_string()],
    "hugeint": [pyarrow.decimal128(38, 0)],
    "uhugeint": [pyarrow.decimal128(38, 0)],
}
# Dask's `convert-string` turns every `object` into text. `append` reads dates and numbers back from theirs, but the
# text of these is Python's own.
TYPES_WITHOUT_SQL_TEXT = ("blob", "list", "struct", "map")


@dataclass(frozen=True)
class Columns:
    schema: pyarrow.Schema
    select_list: str

    def arrow_table(self, partition: pandas.DataFrame) -> pyarrow.Table:
        return pyarrow.table([arrow_column(partition[field.name], field) for field in self.schema], self.schema.names)


def columns_of(
    frame: dask.dataframe.DataFrame, table: duckdb.DuckDBPyRelation | None, types: Mapping[str, pyarrow.DataType]
) -> Columns:
    """`table` has the columns of the destination, if that exists, and no rows."""
    if unknown := set(types) - set(frame.columns):
        raise ValueError(f"`types` names {sorted(unknown)}, which the frame lacks. It has {list(frame.columns)}")
    stored = {} if table is None else dict(zip(map(str.lower, table.columns), table.types, strict=True))
    fields, selected = {}, []
    for name, dtype in frame.dtypes.items():
        sql_type = stored.get(name.lower())
        arrow_type = types[name] if name in types else arrow_type_of(dtype)
        if name not in types and table is not None and sql_type is not None:
            was_object = is_text(arrow_type) and sql_type.id in TYPES_WITHOUT_SQL_TEXT
            if arrow_type is None or was_object:
                arrow_type = table.select(identifier(name)).to_arrow_table().schema.types[0]
        fields[name] = pyarrow.string() if arrow_type is None else arrow_type
        stands_in = sql_type is not None and fields[name] in STAND_INS.get(sql_type.id, [])
        selected.append(f"{identifier(name)}::{sql_type} AS {identifier(name)}" if stands_in else identifier(name))
    return Columns(pyarrow.schema(fields), ", ".join(selected))


def arrow_type_of(dtype: Any) -> pyarrow.DataType | None:
    if isinstance(dtype, pandas.CategoricalDtype):
        return arrow_type_of(dtype.categories.dtype)
    if isinstance(dtype, pandas.ArrowDtype):
        return dtype.pyarrow_dtype
    return None if pandas.api.types.is_object_dtype(dtype) else pyarrow.array(pandas.Series(dtype=dtype)).type


def is_text(arrow_type: pyarrow.DataType | None) -> bool:
    return arrow_type in (pyarrow.string(), pyarrow.large_string())


def arrow_column(values: pandas.Series, field: pyarrow.Field) -> pyarrow.Array | pyarrow.ChunkedArray:
    try:
        if is_text(arrow_type_of(values.dtype)):
            texts = pyarrow.array(values, from_pandas=True).cast(pyarrow.large_string())
            if not pyarrow.types.is_nested(field.type):
                return texts.cast(field.type)
            values = pandas.Series(
                [None if text is None else restored(text) for text in texts.to_pylist()], dtype=object
            )
        if values.dtype == numpy.dtype(object):
            for value in values:
                require_whole(value, field.type)
        return pyarrow.array(values, field.type, from_pandas=True)
    except (ValueError, TypeError, pyarrow.ArrowNotImplementedError) as error:
        raise TypeError(f"Column {field.name!r}: {error}. Convert it, or give its Arrow type in `types`") from error


def require_whole(value: object, arrow_type: pyarrow.DataType) -> None:
    """Arrow drops the keys that a struct lacks, and the time of day that a date does."""
    if isinstance(value, dict) and pyarrow.types.is_struct(arrow_type):
        for key, item in value.items():
            if arrow_type.get_field_index(key) < 0:
                raise ValueError(f"{value!r} would change, since {arrow_type} has no field {key!r}")
            require_whole(item, arrow_type.field(key).type)
    elif isinstance(value, list | tuple) and pyarrow.types.is_list(arrow_type):
        for item in value:
            require_whole(item, arrow_type.value_type)
    elif pyarrow.types.is_date(arrow_type) and has_time_of_day(value):
        raise ValueError(f"{value!r} would change, since a date has no time of day")


def has_time_of_day(value: object) -> bool:
    return isinstance(value, datetime) and value is not pandas.NaT and value.time() != time()


def restored(text: str) -> object:
    """The list or dictionary that was printed as this text."""
    try:
        value = ast.literal_eval(text)
        # NumPy prints `[1 -2]`, which Python takes for a subtraction.
        if isinstance(value, list | tuple | dict) and repr(value) == text:
            return value
    except (ValueError, SyntaxError):
        pass
    raise ValueError(
        f"Dask has made the text {text[:200]!r} of a value, and that cannot be undone. Make the frame under "
        "dask.config.set({'dataframe.convert-string': False})"
    )
