//! Gives the tables of inlined rows the form that format 1.1 prescribes.

use super::layout::columns_of;
use super::steps::Steps;
use crate::catalog::inlined::{self, HistoryColumns, InlinedRead, WantedRows};
use crate::catalog::{Batch, Connection, namings, relations};
use crate::engine::Dialect;
use crate::spec::{Column, FormatVersion, InlinedTable, SnapshotId, Type, Value};
use crate::{Result, bail};

/// Adds the steps that rename the first three columns of each. It fails on a table for which that cannot be done.
pub fn rename_history_columns(connection: &mut Connection<'_>, steps: &mut Steps<'_>) -> Result<()> {
    let old_names = HistoryColumns::of(FormatVersion::V1_0).names();
    let new_names = HistoryColumns::of(FormatVersion::V1_1).names();
    for table in registered_tables(connection)? {
        let columns = columns_of(connection, &table.name)?;
        let columns: Vec<&str> = columns.iter().map(String::as_str).collect();
        if columns.starts_with(&new_names) {
            continue;
        }
        if !columns.starts_with(&old_names) {
            bail!(
                Damaged,
                "Failed to read inlined-data table {} of table \"{}\": it is missing, or does not begin with the columns {}. \
                 Restore it, or delete its row from ducklake_inlined_data_tables",
                table.name,
                table.owner,
                old_names.join(", ")
            );
        }
        let is_taken = |column: &&&str| new_names.iter().any(|name| name.eq_ignore_ascii_case(column));
        if let Some(taken) = columns.iter().find(is_taken) {
            bail!(
                InvalidInput,
                "Failed to rename inlined-data metadata columns: table \"{}\" has or had a column \"{taken}\", a name that \
                 format 1.1 needs. Rename the column and call flush_inlined_data, or if the table is dropped, expire its snapshots",
                table.owner
            );
        }
        let qualified = connection.table(&table.name);
        for (old, new) in old_names.into_iter().zip(new_names) {
            steps.alter(format!("ALTER TABLE {qualified} RENAME COLUMN {old} TO {new}"));
        }
    }
    Ok(())
}

struct RegisteredTable {
    name: String,
    /// The last name of the lake's table.
    owner: String,
}

fn registered_tables(connection: &mut Connection<'_>) -> Result<Vec<RegisteredTable>> {
    let p = connection.prefix();
    let sql = format!(
        "SELECT DISTINCT i.table_name, t.table_name FROM {p}ducklake_inlined_data_tables i
         LEFT JOIN (SELECT table_id, table_name,
                           row_number() OVER (PARTITION BY table_id ORDER BY begin_snapshot DESC) AS age
                    FROM {p}ducklake_table) t ON t.table_id = i.table_id AND age = 1
         ORDER BY 1"
    );
    connection.rows(sql, Vec::new(), |row| {
        Ok(RegisteredTable {
            name: row.get()?,
            owner: row.get::<Option<String>>()?.unwrap_or_default(),
        })
    })
}

/// Makes those tables anew that a reader of 1.1 would misread: format 0.3 gave the columns PostgreSQL's own types, and some
/// structs that 1.0 wrote as SQL source pass for the text form of another value.
pub fn convert_old_forms(connection: &mut Connection<'_>) -> Result<()> {
    if connection.dialect() == Dialect::DuckDb {
        return Ok(());
    }
    let owners = namings::one_for_each_table(connection)?;
    let mut storages = relations::storages(connection)?;
    for (id, owner) in owners {
        // A table that cannot be read as it is will say so when it is used.
        let Ok(storage) = storages.take(id) else { continue };
        let inlined_tables = storage.inlined_tables.lock().clone();
        for table in inlined_tables {
            let Ok(columns) = storage.columns_of(&table) else {
                continue;
            };
            let outcome = convert(connection, table, &columns);
            outcome.map_err(|error| error.context(format!("Table \"{owner}\"")))?;
        }
    }
    Ok(())
}

fn convert(connection: &mut Connection<'_>, table: InlinedTable, columns: &[Column]) -> Result<()> {
    let dialect = connection.dialect();
    let has_native_types = dialect == Dialect::Postgres && !inlined::has_usual_types(connection, &table.name, columns)?;
    if !has_native_types && columns.iter().all(|column| column.ty != Type::Struct) {
        return Ok(());
    }
    let mut read = InlinedRead::of(table);
    let mut batch = Batch::default();
    let all = WantedRows::Inserted {
        after: SnapshotId(-1),
        through: SnapshotId(i64::MAX),
    };
    read.query(connection, &mut batch, all);
    connection.run(batch)?;
    let mut cells = read.rows.iter().flat_map(|row| columns.iter().zip(&row.cells));
    if !has_native_types && !cells.any(|(column, cell)| changes_meaning(column, cell)) {
        return Ok(());
    }
    let name = &read.table.name;
    for row in &mut read.rows {
        if row.cells.len() != columns.len() {
            bail!(Damaged, "{name} does not have the columns of its schema version");
        }
        for (column, cell) in columns.iter().zip(&mut row.cells) {
            *cell = as_written(dialect, column, cell.clone())?;
        }
    }
    let mut batch = Batch::default();
    batch.execute(format!("DROP TABLE {}", connection.table(name)), Vec::new());
    inlined::create_data_table(connection, &mut batch, name, columns);
    inlined::insert_rows(connection, &mut batch, name, columns, read.rows);
    connection.run(batch)
}

fn changes_meaning(column: &Column, cell: &Value) -> bool {
    let read_as = |version| inlined::decode(version, column, cell.clone()).ok();
    column.ty == Type::Struct && read_as(FormatVersion::V1_0) != read_as(FormatVersion::V1_1)
}

/// A stored cell as an insert would give it.
fn as_written(dialect: Dialect, column: &Column, cell: Value) -> Result<Value> {
    let cell = inlined::as_inserted(column, inlined::decode(FormatVersion::V1_0, column, cell)?);
    if !inlined::can_store(dialect, FormatVersion::V1_1, column, &cell) {
        bail!(
            NotSupported,
            "column \"{}\" has an inlined value that cannot be converted. Call flush_inlined_data first",
            column.name
        );
    }
    Ok(cell)
}
