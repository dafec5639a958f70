//! The statistics of whole tables.

use std::collections::{BTreeMap, HashMap};

use super::{Batch, Connection, Row};
use crate::spec::{ColumnId, Exactness, FIRST_LOCAL_ROW_ID, FormatVersion, ObjectId, TableColumnStats};
use crate::{Result, bail, values};

/// A table's counts, over all of its live files and inlined rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Deleted rows may count until their whole file is gone. It must cover every row that is in a file or that a flush
    /// would put there, or the official extension fails when it drops that file.
    pub record_count: i64,
    pub next_row_id: i64,
    pub file_size_bytes: i64,
}

/// What a commit that drops files leaves in `record_count` beyond the rows.
///
/// When that count equals the live rows, the official extension answers `min()` and `max()` from the table's bounds. In
/// a 1.0 lake those cannot be narrowed, since the extension for DuckDB 1.5 also applies them to older snapshots, nor
/// removed without costing it `SET NOT NULL`.
pub fn spare_rows(version: FormatVersion) -> i64 {
    (version < FormatVersion::V1_1).into()
}

impl Totals {
    /// About how many rows the table has.
    pub fn estimated_rows(self, version: FormatVersion) -> i64 {
        let has_been_lowered = self.record_count < self.next_row_id;
        let spare = if has_been_lowered { spare_rows(version) } else { 0 };
        self.record_count.saturating_sub(spare).max(0)
    }
}

/// The statistics of one table, as of the newest snapshot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableStats {
    /// Absent before the first insert.
    pub totals: Option<Totals>,
    pub columns: BTreeMap<ColumnId, TableColumnStats>,
    /// The schema version of the newest inlined table, if there are totals. It is read with them to spare a statement.
    pub newest_inlined_version: Option<i64>,
}

impl TableStats {
    /// It fails with `Damaged` if a commit could not build on them.
    pub fn load(connection: &mut Connection<'_>, table: ObjectId) -> Result<Self> {
        let mut stats = Self::default();
        let mut batch = Batch::default();
        stats.query(connection, &mut batch, table);
        connection.read(batch)?;
        Ok(stats)
    }

    /// Asks for what [`Self::load`] reads, along with other queries.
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
            *totals = Some(read_totals(row, table)?);
            *newest_inlined_version = row.get()?;
            Ok(())
        });
        let exactness = exactness_columns(connection);
        let sql = format!(
            "SELECT column_id, contains_null, contains_nan, min_value, max_value, extra_stats{exactness}
             FROM {p}ducklake_table_column_stats WHERE table_id = $1"
        );
        batch.query(sql, values![table], move |row| {
            let (column, stats) = read_column_stats(row).map_err(|error| {
                error.context(format!(
                    "Delete the damaged row of table {table} from ducklake_table_column_stats"
                ))
            })?;
            columns.insert(column, stats);
            Ok(())
        });
    }
}

/// The counts only guide the optimizer, so they may be damaged.
fn read_totals(row: &mut Row<'_>, table: ObjectId) -> Result<Totals> {
    let record_count = row.get().unwrap_or(0);
    let next_row_id = match row.get() {
        Ok(id @ 0..FIRST_LOCAL_ROW_ID) => id,
        _ => bail!(
            Damaged,
            "The row of table {table} in ducklake_table_stats has no valid next_row_id. Set it above every row id"
        ),
    };
    Ok(Totals {
        record_count,
        next_row_id,
        file_size_bytes: row.get().unwrap_or(0),
    })
}

fn read_column_stats(row: &mut Row<'_>) -> Result<(ColumnId, TableColumnStats)> {
    let column = row.get()?;
    let stats = TableColumnStats {
        contains_null: row.get()?,
        contains_nan: row.get()?,
        min: row.get()?,
        max: row.get()?,
        extra: row.get()?,
        exact: read_exactness(row),
    };
    Ok((column, stats))
}

/// What a query selects last, for [`read_exactness`].
pub(super) fn exactness_columns(connection: &Connection<'_>) -> &'static str {
    if connection.version >= FormatVersion::V1_1 {
        ", min_is_exact, max_is_exact"
    } else {
        ""
    }
}

/// A flag that is absent, NULL or damaged is false.
pub(super) fn read_exactness(row: &mut Row<'_>) -> Exactness {
    let mut flag = || matches!(row.get(), Ok(Some(true)));
    Exactness {
        min: flag(),
        max: flag(),
    }
}

/// About how many rows each table has now, if it has ever had one. A damaged count is taken for 0.
pub fn row_estimates(connection: &mut Connection<'_>) -> Result<HashMap<ObjectId, i64>> {
    let p = connection.prefix();
    let sql = format!("SELECT table_id, record_count, next_row_id FROM {p}ducklake_table_stats");
    let version = connection.version;
    let estimates = connection.rows(sql, Vec::new(), |row| {
        let table = row.get().unwrap_or_default();
        let totals = Totals {
            record_count: row.get().unwrap_or(0),
            next_row_id: row.get().unwrap_or(0),
            file_size_bytes: 0,
        };
        Ok((table, totals.estimated_rows(version)))
    })?;
    Ok(estimates.into_iter().collect())
}
