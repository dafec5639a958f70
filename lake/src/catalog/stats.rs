//! Statistics of files and of whole tables.

use std::collections::BTreeMap;

use super::files::Condition;
use super::{Batch, Connection, Row, id_list};
use crate::spec::{ColumnId, ColumnStats, FIRST_LOCAL_ROW_ID, FileId, ObjectId, TableColumnStats};
use crate::{Error, Result, error, values};

/// A query for all columns stops here, in case the table has grown beyond what its caller believes.
pub const MOST_EAGER_STATS: usize = 200_000;

/// Asks for the statistics that meet a condition on `table_id` and `data_file_id`, for some or all columns.
pub fn query_file_stats<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    files: &Condition,
    columns: Option<&[ColumnId]>,
    mut each: impl FnMut(FileId, ColumnId, ColumnStats) + 'a,
) {
    let p = connection.prefix();
    let (columns, limit) = match columns {
        Some(ids) => (format!("column_id IN ({}) AND", id_list(ids)), String::new()),
        None => (String::new(), format!("LIMIT {MOST_EAGER_STATS}")),
    };
    let sql = format!(
        "SELECT data_file_id, column_id, value_count, null_count, min_value, max_value, contains_nan, extra_stats
         FROM {p}ducklake_file_column_stats WHERE {columns} {} {limit}",
        files.sql
    );
    batch.query(sql, files.parameters.clone(), move |row| {
        let (Ok(file), Ok(column)) = (row.get(), row.get()) else {
            return Ok(());
        };
        // What cannot be read is unknown, which only costs pruning.
        let (value_count, null_count) = (row.get().unwrap_or(None), row.get().unwrap_or(None));
        let (min, max, contains_nan) = (
            row.get().unwrap_or(None),
            row.get().unwrap_or(None),
            row.get().unwrap_or(None),
        );
        let extra = row.get().unwrap_or(None);
        each(
            file,
            column,
            ColumnStats {
                value_count,
                null_count,
                min,
                max,
                contains_nan,
                extra,
                ..ColumnStats::default()
            },
        );
        Ok(())
    });
}

/// A row of `ducklake_table_stats`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub record_count: i64,
    pub next_row_id: i64,
    pub file_size_bytes: i64,
}

/// What a commit that drops files leaves in `record_count` beyond the rows. When that count equals the live rows, the
/// official extension answers `min()` and `max()` from the table's bounds. Those cannot be narrowed, since it also
/// applies them to older snapshots.
pub const SPARE_ROW: i64 = 1;

impl Totals {
    /// About how many rows the table has. A count below the number of row ids has been lowered.
    pub fn estimated_rows(self) -> i64 {
        let spare = if self.record_count < self.next_row_id {
            SPARE_ROW
        } else {
            0
        };
        self.record_count.saturating_sub(spare).max(0)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableStats {
    /// Absent before the first insert.
    pub totals: Option<Totals>,
    pub columns: BTreeMap<ColumnId, TableColumnStats>,
    /// The schema version of the newest inlined table, if there are totals. It is read with them to spare a statement.
    pub newest_inlined_version: Option<i64>,
}

/// These only guide the optimizer.
fn count(row: &mut Row<'_>) -> i64 {
    row.get().unwrap_or(0)
}

impl TableStats {
    pub fn load(connection: &mut Connection<'_>, table: ObjectId) -> Result<Self> {
        let (mut stats, mut batch) = (Self::default(), Batch::default());
        stats.query(connection, &mut batch, table);
        connection.read(batch)?;
        Ok(stats)
    }
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, table: ObjectId) {
        let p = connection.prefix();
        let Self {
            totals,
            columns,
            newest_inlined_version,
        } = self;
        let sql = format!(
            "SELECT record_count, next_row_id, file_size_bytes,
                    (SELECT max(schema_version) FROM {p}ducklake_inlined_data_tables WHERE table_id = $1)
             FROM {p}ducklake_table_stats WHERE table_id = $1"
        );
        batch.query(sql, values![table], move |row| {
            let (record_count, next_row_id) = (count(row), row.get().ok().filter(|id| (0..FIRST_LOCAL_ROW_ID).contains(id)));
            let next_row_id = next_row_id.ok_or_else(|| error!(Damaged, "The row of table {table} in ducklake_table_stats has no valid next_row_id. Set it above every row id"))?;
            *totals = Some(Totals { record_count, next_row_id, file_size_bytes: count(row) });
            *newest_inlined_version = row.get()?;
            Ok(())
        });
        let sql = format!(
            "SELECT column_id, contains_null, contains_nan, min_value, max_value, extra_stats
             FROM {p}ducklake_table_column_stats WHERE table_id = $1"
        );
        let mut read = |row: &mut Row<'_>| {
            let (id, contains_null, contains_nan) = (row.get()?, row.get()?, row.get()?);
            columns.insert(
                id,
                TableColumnStats {
                    contains_null,
                    contains_nan,
                    min: row.get()?,
                    max: row.get()?,
                    extra: row.get()?,
                },
            );
            Ok(())
        };
        batch.query(sql, values![table], move |row| {
            read(row).map_err(|error: Error| {
                error.context(format!(
                    "Delete the damaged row of table {table} from ducklake_table_column_stats"
                ))
            })
        });
    }
}
