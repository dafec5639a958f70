//! The statements of a migration.

use super::layout::columns_of;
use super::{inlined_tables, partial_files};
use crate::catalog::rows::*;
use crate::catalog::{Batch, Connection, postgres};
use crate::engine::Database;
use crate::spec::{FormatVersion, quote};
use crate::{Result, bail, values};

/// What `ducklake_file_column_stats` was called before format 0.3.
const OLD_FILE_STATS: &str = "ducklake_file_column_statistics";

/// The added columns that are not NULL in old rows, with their values as SQL. SQLite reads `true` and `false` as 1 and 0.
const FILLED_COLUMNS: [(CatalogTable, &str, &str); 6] = [
    (SchemaRow::TABLE, "path", "''"),
    (SchemaRow::TABLE, "path_is_relative", "true"),
    (TableRow::TABLE, "path", "''"),
    (TableRow::TABLE, "path_is_relative", "true"),
    (NameMappingRow::TABLE, "is_partition", "false"),
    (ColumnRow::TABLE, "default_value_type", "'literal'"),
];

pub struct Steps<'a> {
    database: &'a dyn Database,
    target: FormatVersion,
    /// These come first, because DuckDB cannot alter a table after its transaction has changed rows there.
    alterations: Batch<'static>,
    pub updates: Batch<'static>,
}

impl<'a> Steps<'a> {
    /// The steps from `source` to the connection's version. The caller holds the write lock.
    pub fn plan(connection: &mut Connection<'a>, source: FormatVersion) -> Result<Self> {
        let p = connection.prefix();
        let target = connection.version;
        let mut steps = Self {
            database: connection.database,
            target,
            alterations: Batch::default(),
            updates: Batch::default(),
        };
        for table in format_tables(target) {
            let mut found = columns_of(connection, table.name)?;
            if table.name == FileColumnStatsRow::TABLE.name && found.is_empty() {
                found = columns_of(connection, OLD_FILE_STATS)?;
                if !found.is_empty() {
                    steps.alter(format!("ALTER TABLE {p}{OLD_FILE_STATS} RENAME TO {}", table.name));
                }
            }
            if found.is_empty() {
                steps.create(connection, table);
            } else {
                steps.complete(connection, table, &found)?;
            }
        }
        if target >= FormatVersion::V1_1 {
            inlined_tables::rename_history_columns(connection, &mut steps)?;
        }
        steps.give_schema_versions_to_tables();
        if source == FormatVersion::V0_1 {
            steps.turn_partition_positions_into_ids();
        }
        let set_version = format!("UPDATE {p}ducklake_metadata SET value = $1 WHERE key = 'version'");
        steps.updates.execute(set_version, values![target.label()]);
        Ok(steps)
    }

    pub fn into_batch(self) -> Batch<'static> {
        let mut batch = self.alterations;
        batch.append(self.updates);
        batch
    }

    pub fn alter(&mut self, sql: String) {
        self.alterations.execute(sql, Vec::new());
    }

    pub fn update(&mut self, sql: String) {
        self.updates.execute(sql, Vec::new());
    }

    fn create(&mut self, connection: &Connection<'_>, table: CatalogTable) {
        self.alter(table.create_sql(self.database, self.target));
        postgres::share_table(connection, &mut self.alterations, table.name);
        if table.name == SchemaVersionRow::TABLE.name {
            let p = self.database.prefix();
            self.update(format!(
                "INSERT INTO {p}ducklake_schema_versions (begin_snapshot, schema_version) \
                 SELECT min(snapshot_id), schema_version FROM {p}ducklake_snapshot GROUP BY schema_version"
            ));
        }
    }

    /// Gives a table that has the columns `found` those of the target.
    fn complete(&mut self, connection: &mut Connection<'_>, table: CatalogTable, found: &[String]) -> Result<()> {
        let name = table.name;
        let is_dropped = |column: &str| name == DataFileRow::TABLE.name && column == partial_files::DROPPED_COLUMN;
        let kept: Vec<&str> = found
            .iter()
            .map(String::as_str)
            .filter(|column| !is_dropped(column))
            .collect();
        let wanted: Vec<&str> = table.columns(self.target).map(|column| column.name).collect();
        if !wanted.starts_with(&kept) {
            let columns = found.join(", ");
            bail!(
                Damaged,
                "Cannot migrate table {name}: no DuckLake version has the columns {columns}. Undo edits to it"
            );
        }
        if kept.len() < found.len() {
            partial_files::carry_over(connection, self)?;
        }
        for column in table.columns(self.target).skip(kept.len()) {
            self.add_column(table, column);
        }
        Ok(())
    }

    fn add_column(&mut self, table: CatalogTable, column: &CatalogColumn) {
        let qualified = format!("{}{}", self.database.prefix(), table.name);
        let sql_type = column.kind.sql_type(self.database.dialect());
        self.alter(format!(
            "ALTER TABLE {qualified} ADD COLUMN {} {sql_type}",
            quote(column.name)
        ));
        for (filled_table, filled_column, value) in FILLED_COLUMNS {
            if filled_table.name == table.name && filled_column == column.name {
                self.update(format!("UPDATE {qualified} SET {filled_column} = {value}"));
            }
        }
    }

    /// Before 0.4 a schema version named no table, so it counts for each that existed then.
    fn give_schema_versions_to_tables(&mut self) {
        let p = self.database.prefix();
        self.update(format!(
            "INSERT INTO {p}ducklake_schema_versions \
             SELECT v.begin_snapshot, v.schema_version, t.table_id \
             FROM {p}ducklake_schema_versions v JOIN {p}ducklake_table t ON {} \
             WHERE v.table_id IS NULL ORDER BY 1, 3",
            visible("t", "v.begin_snapshot")
        ));
        self.update(format!(
            "DELETE FROM {p}ducklake_schema_versions WHERE table_id IS NULL"
        ));
    }

    /// In 0.1 a partition key named its column by position, among the top-level columns of that time.
    fn turn_partition_positions_into_ids(&mut self) {
        let p = self.database.prefix();
        self.update(format!(
            "UPDATE {p}ducklake_partition_column AS k SET column_id = n.column_id \
             FROM (SELECT p.partition_id, p.table_id, c.column_id, \
                     row_number() OVER (PARTITION BY p.partition_id, p.table_id ORDER BY c.column_order) - 1 AS place \
                   FROM {p}ducklake_partition_info p JOIN {p}ducklake_column c \
                     ON c.table_id = p.table_id AND c.parent_column IS NULL AND {}) AS n \
             WHERE n.partition_id = k.partition_id AND n.table_id = k.table_id AND n.place = k.column_id",
            visible("c", "p.begin_snapshot")
        ));
    }
}

/// The condition that a row is visible in a snapshot.
fn visible(row: &str, snapshot: &str) -> String {
    format!("{row}.begin_snapshot <= {snapshot} AND ({row}.end_snapshot IS NULL OR {snapshot} < {row}.end_snapshot)")
}
