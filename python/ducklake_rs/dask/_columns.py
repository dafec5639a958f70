"""Settles the types of a frame once, since its partitions would otherwise each guess those of `object` columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dask.dataframe
import duckdb
import pandas
import pyarrow

from ducklake_rs._sql import identifier

# pandas lacks these types, so a frame can only hold what stands in for them.
STAND_INS = {
    "uuid": [pyarrow.string(), pyarrow.large_string()],
    "hugeint": [pyarrow.decimal128(38, 0)],
    "uhugeint": [pyarrow.decimal128(38, 0)],
}


@dataclass(frozen=True)
class Columns:
    schema: pyarrow.Schema
    select_list: str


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
        if arrow_type is None and table is not None and sql_type is not None:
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
