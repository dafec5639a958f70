"""A lake with every feature of format 1.1. Each function adds one, and returns the snapshots that tests travel to."""

import uuid
from datetime import datetime

import pyarrow as pa
from spec_bytes import puffin, variant
from spec_catalog import SNAPSHOT_COLUMN, SpecCatalog, Sql

from scripts.hosts import plain_connection

LONG_BIO = "b" * 300


def integers(*values):
    return pa.array(values, pa.int64())


def inserted(table):
    return f"inserted_into_table:{table.id}"


def text_type(catalog):
    return "BYTEA" if catalog.lake.kind == "postgres" else "VARCHAR"


def text_cell(catalog, text):
    return text.encode() if catalog.lake.kind == "postgres" else text


def nested_schemas(catalog):
    sales = catalog.create_schema("sales")
    europe = catalog.create_schema("europe", sales)
    lookalike = catalog.create_schema("sales.europe")
    for number, schema in enumerate([sales, europe, catalog.create_schema("north", europe), lookalike]):
        table = catalog.create_table("orders", {"id": "int64"}, schema)
        catalog.add_file(table, {"id": integers(number)})
        catalog.changes.append(inserted(table))
    return {"nested": catalog.commit()}


def view_column_comments(catalog):
    view = catalog.new_id()
    catalog.insert(
        "view",
        view_id=view,
        view_uuid=uuid.uuid4(),
        schema_id=catalog.main.id,
        view_name="prices",
        dialect="duckdb",
        sql="SELECT 1 AS net, 2 AS gross",
        column_aliases="",
    )
    catalog.insert("view_column_tag", view_id=view, column_name="net", key="comment", value="first")
    catalog.commit('created_view:"main"."prices"')
    catalog.end("view_column_tag", f"view_id = {view}")
    catalog.insert("view_column_tag", view_id=view, column_name="net", key="comment", value="before tax")
    catalog.insert("view_column_tag", view_id=view, column_name="gross", key="owner", value="accounting")
    return {"commented": catalog.commit(f"altered_view:{view}")}


def macro_parameters(catalog):
    macro = catalog.new_id()
    catalog.insert("macro", schema_id=catalog.main.id, macro_id=macro, macro_name="label")
    body = "concat(array_to_string(words, '-'), coalesce(suffix, '?'), list_sum(numbers))"
    catalog.insert("macro_impl", macro_id=macro, impl_id=0, dialect="duckdb", sql=body, type="scalar")
    parameters = [
        ("words", "VARCHAR[]", "NULL", "unknown"),
        ("suffix", "unknown", "NULL", "null"),
        ("numbers", "unknown", "[1, 2]", "expression"),
    ]
    for index, (name, parameter_type, default, default_type) in enumerate(parameters):
        catalog.insert(
            "macro_parameters",
            macro_id=macro,
            impl_id=0,
            column_id=index,
            parameter_name=name,
            parameter_type=parameter_type,
            default_value=default,
            default_value_type=default_type,
        )
    return {"macro": catalog.commit('created_scalar_macro:"main"."label"')}


def inlined_rows(catalog):
    table = catalog.create_table("readings", {"row_id": "int64", "end_snapshot": "varchar"})
    inlined = catalog.create_inlined_table(table, f"row_id BIGINT, end_snapshot {text_type(catalog)}")
    catalog.inline(table, inlined, (70, text_cell(catalog, "kept")), (80, text_cell(catalog, "deleted")))
    before_delete = catalog.commit()
    catalog.statements.append(
        f"UPDATE ducklake_{inlined} SET _ducklake_end_snapshot = {catalog.snapshot} WHERE _ducklake_row_id = 1"
    )
    catalog.commit(f"inlined_delete:{table.id}")
    return {"inlined": before_delete}


def inlined_variants(catalog):
    table = catalog.create_table("events", {"id": "int64", "payload": "variant", "parts": "list"})
    catalog.define_column(table, "element", "variant", parent="parts")
    if catalog.lake.kind == "duckdb":
        columns = "payload VARIANT, parts VARIANT[]"
        number, user = Sql("42::VARIANT"), Sql("{clicks: 3, name: 'ada'}::VARIANT")
        parts = Sql("[7::VARIANT, 'x'::VARIANT]")
    else:
        columns = f"payload {'BYTEA' if catalog.lake.kind == 'postgres' else 'BLOB'}, parts VARCHAR"
        number, user = variant(42), variant({"name": "ada", "clicks": 3})
        with plain_connection() as host:
            [parts] = host.execute("SELECT [$1, $2]::VARCHAR", [variant(7), variant("x")]).fetchone()
    inlined = catalog.create_inlined_table(table, f"id BIGINT, {columns}")
    catalog.inline(table, inlined, (1, number, None), (2, user, parts), (3, None, None))
    return {"variants": catalog.commit()}


def null_type(catalog):
    table = catalog.create_table("signups", {"id": "int64", "referrer": "null", "campaign": "null"})
    catalog.add_file(table, {"id": integers(1), "referrer": pa.nulls(1), "campaign": pa.nulls(1)})
    stand_in = "BIGINT" if catalog.lake.kind == "sqlite" else "INTEGER"
    inlined = catalog.create_inlined_table(table, f"id BIGINT, referrer {stand_in}, campaign {stand_in}")
    catalog.inline(table, inlined, (2, None, None))
    before_promotion = catalog.commit(inserted(table))
    catalog.end("column", f"table_id = {table.id} AND column_name = 'referrer'")
    catalog.define_column(table, "referrer", "varchar")
    catalog.new_version_of(table)
    catalog.add_file(table, {"id": integers(3), "referrer": pa.array(["ad"]), "campaign": pa.nulls(1)})
    catalog.commit(f"altered_table:{table.id}", inserted(table))
    return {"null": before_promotion}


def zoned_nanoseconds(catalog):
    table = catalog.create_table("ticks", {"moment": "timestamptz_ns"})
    rows = [1, 3] if catalog.lake.kind == "duckdb" else [1]
    file, _ = catalog.add_file(table, {"moment": pa.array(rows, pa.timestamp("ns", "UTC"))})
    least, greatest = (f"1970-01-01 00:00:00.00000000{row}+00" for row in (rows[0], rows[-1]))
    catalog.add_stats(table, file, "moment", value_count=len(rows), null_count=0, min_value=least, max_value=greatest)
    # A DuckDB catalog would hold the type itself, which DuckDB 1.5 cannot open.
    if catalog.lake.kind != "duckdb":
        inlined = catalog.create_inlined_table(table, "moment VARCHAR")
        catalog.inline(table, inlined, ("1970-01-01 02:00:00.000000003+02",))
    return {"ticks": catalog.commit(inserted(table))}


def epoch_partitions(catalog):
    table = catalog.create_table("clicks", {"moment": "timestamp"})
    partitioning = catalog.new_id()
    catalog.insert("partition_info", partition_id=partitioning, table_id=table.id)
    transforms = ["epoch_year", "epoch_month", "epoch_day", "epoch_hour"]
    for index, transform in enumerate(transforms):
        key = {"table_id": table.id, "partition_key_index": index}
        catalog.insert("partition_column", partition_id=partitioning, column_id=1, transform=transform, **key)
    partitions = {"1969-12-31 23:30": [-1, -1, -1, -1], "2020-01-01 05:00": [50, 600, 18262, 438293]}
    for moment, values in partitions.items():
        folder = "".join(f"{transform}={value}/" for transform, value in zip(transforms, values, strict=True))
        rows = {"moment": pa.array([datetime.fromisoformat(moment)])}
        file, _ = catalog.add_file(table, rows, folder, partition_id=partitioning)
        for index, value in enumerate(values):
            key = {"table_id": table.id, "partition_key_index": index}
            catalog.insert("file_partition_value", data_file_id=file, partition_value=str(value), **key)
    return {"clicks": catalog.commit(inserted(table))}


def text_bounds(catalog):
    table = catalog.create_table("users", {"name": "varchar", "bio": "varchar", "notes": "varchar"})
    skipped = str(table.column_ids["notes"])
    catalog.insert("metadata", key="skip_stats_columns", value=skipped, scope="table", scope_id=table.id)
    rows = {"name": ["ada lovelace", "grace hopper", "kay"], "bio": ["a", LONG_BIO, "a"], "notes": ["x", "y", "z"]}
    file, _ = catalog.add_file(table, {name: pa.array(texts) for name, texts in rows.items()}, row_group_size=2)
    bounds = {
        "name": {"min_value": "ada lovelace", "max_value": "kay", "min_is_exact": True, "max_is_exact": True},
        "bio": {"min_value": "a", "max_value": "bc", "min_is_exact": True, "max_is_exact": False},
        "notes": {},
    }
    for name, cells in bounds.items():
        catalog.add_stats(table, file, name, value_count=3, null_count=0, **cells)
        column_id = table.column_ids[name]
        catalog.insert("table_column_stats", table_id=table.id, column_id=column_id, contains_null=False, **cells)
    return {"users": catalog.commit(inserted(table))}


def deletion_vectors(catalog):
    table = catalog.create_table("stock", {"id": "int64"})
    file, path = catalog.add_file(table, {"id": integers(*range(8))})
    full = catalog.commit(inserted(table))
    deleted = {full + 1: [1], full + 2: [1, 2, 6], full + 3: [0, 1, 2, 6]}
    for _ in range(2):
        catalog.new_file_id()
        catalog.commit(f"deleted_from_table:{table.id}")
    contents, footer_size = puffin(path, deleted)
    (table.directory / "deletes.puffin").write_bytes(contents)
    catalog.insert(
        "delete_file",
        delete_file_id=catalog.new_file_id(),
        table_id=table.id,
        begin_snapshot=min(deleted),
        data_file_id=file,
        path="deletes.puffin",
        path_is_relative=True,
        format="puffin",
        delete_count=4,
        file_size_bytes=len(contents),
        footer_size=footer_size,
        partial_max=max(deleted),
    )
    catalog.commit(f"deleted_from_table:{table.id}")
    return {"stock": full}


def merge_across_a_column(catalog):
    """The merge has left no trace of the two files that it joined."""
    table = catalog.create_table("parcels", {"id": "int64"})
    catalog.new_file_id()
    first = catalog.commit(inserted(table))
    catalog.define_column(table, "weight", "int64", default="7")
    catalog.new_version_of(table)
    catalog.commit(f"altered_table:{table.id}")
    catalog.new_file_id()
    second = catalog.commit(inserted(table))
    rows = {"id": integers(1, 2), "weight": integers(7, 9), SNAPSHOT_COLUMN[0]: integers(first, second)}
    catalog.add_file(table, rows, begin_snapshot=first, partial_max=second)
    catalog.commit(f"merge_adjacent:{table.id}")
    return {"parcels": first}


FEATURES = [
    nested_schemas,
    view_column_comments,
    macro_parameters,
    inlined_rows,
    inlined_variants,
    null_type,
    zoned_nanoseconds,
    epoch_partitions,
    text_bounds,
    deletion_vectors,
    merge_across_a_column,
]


def build(lake):
    """Returns the snapshots that the features name."""
    catalog = SpecCatalog(lake)
    snapshots = {}
    for feature in FEATURES:
        snapshots.update(feature(catalog))
    catalog.store()
    return snapshots
