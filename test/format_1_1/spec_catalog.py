"""Writes a DuckLake 1.1 catalog with plain SQL, as another implementation would, and without the extension."""

import sqlite3
import uuid
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from scripts.hosts import plain_connection

# A column is a BIGINT unless it has a suffix: text, flag, uuid or time.
LIFETIME = "begin_snapshot end_snapshot"
PATH = "path:text path_is_relative:flag"
COUNTS = "column_size_bytes value_count null_count"
BOUNDS = "min_value:text max_value:text"
EXACTNESS = "min_is_exact:flag max_is_exact:flag"
TABLES = {
    "metadata": "key:text value:text scope:text scope_id",
    "snapshot": "snapshot_id snapshot_time:time schema_version next_catalog_id next_file_id",
    "snapshot_changes": "snapshot_id changes_made:text author:text commit_message:text commit_extra_info:text",
    "schema": f"schema_id schema_uuid:uuid {LIFETIME} schema_name:text {PATH} parent_schema_id",
    "table": f"table_id table_uuid:uuid {LIFETIME} schema_id table_name:text {PATH}",
    "view": f"view_id view_uuid:uuid {LIFETIME} schema_id view_name:text dialect:text sql:text column_aliases:text",
    "column": f"column_id {LIFETIME} table_id column_order column_name:text column_type:text initial_default:text "
    "default_value:text nulls_allowed:flag parent_column default_value_type:text default_value_dialect:text",
    "tag": f"object_id {LIFETIME} key:text value:text",
    "column_tag": f"table_id column_id {LIFETIME} key:text value:text",
    "view_column_tag": f"view_id column_name:text {LIFETIME} key:text value:text",
    "data_file": f"data_file_id table_id {LIFETIME} file_order {PATH} file_format:text record_count file_size_bytes "
    "footer_size row_id_start partition_id encryption_key:text mapping_id partial_max row_group_count",
    "delete_file": f"delete_file_id table_id {LIFETIME} data_file_id {PATH} format:text delete_count file_size_bytes "
    "footer_size encryption_key:text partial_max row_group_count",
    "file_column_stats": f"data_file_id table_id column_id {COUNTS} {BOUNDS} contains_nan:flag extra_stats:text "
    f"{EXACTNESS}",
    "file_variant_stats": f"data_file_id table_id column_id variant_path:text shredded_type:text {COUNTS} {BOUNDS} "
    "contains_nan:flag extra_stats:text",
    "table_stats": "table_id record_count next_row_id file_size_bytes",
    "table_column_stats": f"table_id column_id contains_null:flag contains_nan:flag {BOUNDS} extra_stats:text "
    f"{EXACTNESS}",
    "partition_info": f"partition_id table_id {LIFETIME}",
    "partition_column": "partition_id table_id partition_key_index column_id transform:text",
    "file_partition_value": "data_file_id table_id partition_key_index partition_value:text",
    "sort_info": f"sort_id table_id {LIFETIME}",
    "sort_expression": "sort_id table_id sort_key_index expression:text dialect:text sort_direction:text "
    "null_order:text",
    "files_scheduled_for_deletion": f"data_file_id {PATH} schedule_start:time",
    "inlined_data_tables": "table_id table_name:text schema_version",
    "schema_versions": "begin_snapshot schema_version table_id",
    "column_mapping": "mapping_id table_id type:text",
    "name_mapping": "mapping_id column_id source_name:text target_field_id parent_column is_partition:flag",
    "macro": f"schema_id macro_id macro_name:text {LIFETIME}",
    "macro_impl": "macro_id impl_id dialect:text sql:text type:text",
    "macro_parameters": "macro_id impl_id column_id parameter_name:text parameter_type:text default_value:text "
    "default_value_type:text",
}
KEYED_BY_FIRST_COLUMN = {"snapshot", "snapshot_changes", "schema", "data_file", "delete_file"}
NATIVE_TYPES = {"": "BIGINT", "text": "VARCHAR", "flag": "BOOLEAN", "uuid": "UUID", "time": "TIMESTAMPTZ"}
SQLITE_TYPES = {**NATIVE_TYPES, "flag": "BIGINT", "uuid": "VARCHAR", "time": "VARCHAR"}

SNAPSHOT_COLUMN = ("_ducklake_internal_snapshot_id", 2147483539)


class Sql(str):
    """A cell that is written as it stands."""


@dataclass
class Schema:
    id: int
    quoted_path: str
    directory: Path


@dataclass
class Table:
    id: int
    directory: Path
    column_ids: dict[str, int] = field(default_factory=dict)
    rows: int = 0
    file_bytes: int = 0


class SpecCatalog:
    """Collects the rows of one snapshot after another. `store` writes them all."""

    def __init__(self, lake):
        self.lake = lake
        self.statements = []
        self.snapshot = 0
        self.schema_version = 0
        self.changes = []
        self.next_catalog_id = 0
        self.next_file_id = 0
        self.tables = []
        types = SQLITE_TYPES if lake.kind == "sqlite" else NATIVE_TYPES
        for name, columns in TABLES.items():
            parts = [column.partition(":") for column in columns.split()]
            declared = [f'"{column}" {types[suffix]}' for column, _, suffix in parts]
            if name in KEYED_BY_FIRST_COLUMN:
                declared[0] += " PRIMARY KEY"
            self.statements.append(f"CREATE TABLE ducklake_{name} ({', '.join(declared)})")
        options = {"version": "1.1", "created_by": "a test", "data_path": lake.data_url, "encrypted": "false"}
        for key, value in options.items():
            self.insert("metadata", key=key, value=value)
        self.main = self.create_schema("main")
        self.commit()

    def literal(self, cell):
        match cell:
            case None:
                return "NULL"
            case Sql() | int():
                return str(cell)
            case bytes():
                forms = {"sqlite": "X'{}'", "postgres": "decode('{}', 'hex')", "duckdb": "from_hex('{}')"}
                return forms[self.lake.kind].format(cell.hex())
        return "'" + str(cell).replace("'", "''") + "'"

    def insert(self, table, /, **cells):
        """A row that has a lifetime begins in the snapshot that is being made, unless the cells say otherwise."""
        if "begin_snapshot" in TABLES[table]:
            cells.setdefault("begin_snapshot", self.snapshot)
        names = ", ".join(f'"{name}"' for name in cells)
        values = ", ".join(map(self.literal, cells.values()))
        self.statements.append(f"INSERT INTO ducklake_{table} ({names}) VALUES ({values})")

    def end(self, table, condition):
        self.statements.append(
            f"UPDATE ducklake_{table} SET end_snapshot = {self.snapshot} WHERE end_snapshot IS NULL AND {condition}"
        )

    def commit(self, *changes):
        """Returns the snapshot's id."""
        log = [*self.changes, *changes]
        if self.snapshot > 0 and any(change.startswith(("created_", "altered_")) for change in log):
            self.schema_version += 1
        self.insert(
            "snapshot",
            snapshot_id=self.snapshot,
            snapshot_time=f"2026-01-01 00:{self.snapshot:02}:00+00",
            schema_version=self.schema_version,
            next_catalog_id=self.next_catalog_id,
            next_file_id=self.next_file_id,
        )
        self.insert("snapshot_changes", snapshot_id=self.snapshot, changes_made=",".join(log))
        self.changes = []
        self.snapshot += 1
        return self.snapshot - 1

    def new_id(self):
        self.next_catalog_id += 1
        return self.next_catalog_id - 1

    def new_file_id(self):
        self.next_file_id += 1
        return self.next_file_id - 1

    def create_schema(self, name, parent=None):
        schema_uuid = uuid.uuid4()
        folder = name if name.isalnum() and not parent else str(schema_uuid)
        quoted_path = f'{parent.quoted_path}."{name}"' if parent else f'"{name}"'
        schema = Schema(self.new_id(), quoted_path, self.lake.data_path / folder)
        self.insert(
            "schema",
            schema_id=schema.id,
            schema_uuid=schema_uuid,
            schema_name=name,
            path=f"{folder}/",
            path_is_relative=True,
            parent_schema_id=parent and parent.id,
        )
        self.changes.append(f"created_schema:{quoted_path}")
        return schema

    def create_table(self, name, columns, schema=None):
        schema = schema or self.main
        table = Table(self.new_id(), schema.directory / name)
        self.tables.append(table)
        self.insert(
            "table",
            table_id=table.id,
            table_uuid=uuid.uuid4(),
            schema_id=schema.id,
            table_name=name,
            path=f"{name}/",
            path_is_relative=True,
        )
        for column, column_type in columns.items():
            self.define_column(table, column, column_type)
        self.new_version_of(table)
        self.changes.append(f'created_table:{schema.quoted_path}."{name}"')
        return table

    def define_column(self, table, name, column_type, default=None, parent=None):
        column_id = table.column_ids.setdefault(name, len(table.column_ids) + 1)
        self.insert(
            "column",
            column_id=column_id,
            table_id=table.id,
            column_order=column_id,
            column_name=name,
            column_type=column_type,
            initial_default=default,
            default_value=default or "NULL",
            nulls_allowed=True,
            parent_column=parent and table.column_ids[parent],
            default_value_type="literal",
            default_value_dialect="duckdb",
        )

    def new_version_of(self, table):
        self.insert("schema_versions", schema_version=self.schema_version + 1, table_id=table.id)

    def add_file(self, table, columns, folder="", row_group_size=None, **cells):
        """`columns` maps names to Arrow arrays. Returns the file's id and its path."""
        file_id = self.new_file_id()
        field_ids = {**table.column_ids, SNAPSHOT_COLUMN[0]: SNAPSHOT_COLUMN[1]}
        fields = [
            pa.field(name, array.type, metadata={"PARQUET:field_id": str(field_ids[name])})
            for name, array in columns.items()
        ]
        path = table.directory / f"{folder}{file_id}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns, pa.schema(fields)), path, row_group_size=row_group_size, store_schema=False)
        footer = pq.read_metadata(path)
        self.insert(
            "data_file",
            data_file_id=file_id,
            table_id=table.id,
            path=path.relative_to(table.directory),
            path_is_relative=True,
            file_format="parquet",
            record_count=footer.num_rows,
            file_size_bytes=path.stat().st_size,
            footer_size=footer.serialized_size,
            row_id_start=table.rows,
            row_group_count=footer.num_row_groups,
            **cells,
        )
        table.rows += footer.num_rows
        table.file_bytes += path.stat().st_size
        return file_id, path

    def add_stats(self, table, file_id, column, **cells):
        column_id = table.column_ids[column]
        self.insert("file_column_stats", data_file_id=file_id, table_id=table.id, column_id=column_id, **cells)

    def create_inlined_table(self, table, columns):
        """In the snapshot that creates the table. `columns` is SQL. Returns the name, without its `ducklake_`."""
        version = self.schema_version + 1
        name = f"inlined_data_{table.id}_{version}"
        internal = ", ".join(f"_ducklake_{column} BIGINT" for column in ["row_id", *LIFETIME.split()])
        self.statements.append(f"CREATE TABLE ducklake_{name} ({internal}, {columns})")
        self.insert("inlined_data_tables", table_id=table.id, table_name=f"ducklake_{name}", schema_version=version)
        return name

    def inline(self, table, inlined_table, *rows):
        for row in rows:
            cells = ", ".join(map(self.literal, [table.rows, self.snapshot, None, *row]))
            self.statements.append(f"INSERT INTO ducklake_{inlined_table} VALUES ({cells})")
            table.rows += 1
        self.changes.append(f"inlined_insert:{table.id}")

    def store(self):
        for table in self.tables:
            totals = {"record_count": table.rows, "next_row_id": table.rows, "file_size_bytes": table.file_bytes}
            self.insert("table_stats", table_id=table.id, **totals)
        script = ";\n".join(["BEGIN", *self.statements, "COMMIT"])
        if self.lake.kind == "postgres":
            self.lake.catalog_sql(script)
        elif self.lake.kind == "sqlite":
            with closing(sqlite3.connect(self.lake.catalog_file)) as file:
                file.executescript(script)
        else:
            with plain_connection() as host:
                # Earlier storage versions have no VARIANT.
                host.execute(f"ATTACH '{self.lake.catalog_file}' AS c (STORAGE_VERSION 'v1.5.0'); USE c; {script}")
