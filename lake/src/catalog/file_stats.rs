//! The statistics of data files.

use super::condition::Condition;
use super::stats::{exactness_columns, read_exactness};
use super::{Batch, Connection, Row, id_list};
use crate::spec::{ColumnId, ColumnStats, FileId};

/// A query for all columns stops here, in case the table has grown beyond what its caller believes.
pub const MOST_EAGER_STATS: usize = 200_000;

/// The columns whose statistics are wanted.
#[derive(Clone, Copy, Debug)]
pub enum Columns<'a> {
    /// If [`MOST_EAGER_STATS`] rows come, others may be missing.
    All,
    Only(&'a [ColumnId]),
}

/// The statistics of one leaf column in one data file.
#[derive(Debug)]
pub struct FileStats {
    pub file: FileId,
    pub column: ColumnId,
    pub stats: ColumnStats,
}

/// Asks for the statistics that meet a condition, which may test only the ids of tables and data files.
///
/// What cannot be read is unknown, since that only costs pruning.
pub fn query<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    files: &Condition,
    columns: Columns<'_>,
    mut each: impl FnMut(FileStats) + 'a,
) {
    let p = connection.prefix();
    let clauses = match columns {
        Columns::All => format!("{} LIMIT {MOST_EAGER_STATS}", files.sql),
        Columns::Only(ids) => format!("column_id IN ({}) AND {}", id_list(ids), files.sql),
    };
    let exactness = exactness_columns(connection);
    let sql = format!(
        "SELECT data_file_id, column_id, value_count, null_count, min_value, max_value, contains_nan, extra_stats{exactness}
         FROM {p}ducklake_file_column_stats WHERE {clauses}"
    );
    batch.query(sql, files.parameters.clone(), move |row| {
        if let Some(stats) = read(row) {
            each(stats);
        }
        Ok(())
    });
}

fn read(row: &mut Row<'_>) -> Option<FileStats> {
    Some(FileStats {
        file: row.get().ok()?,
        column: row.get().ok()?,
        stats: ColumnStats {
            value_count: row.get().unwrap_or(None),
            null_count: row.get().unwrap_or(None),
            min: row.get().unwrap_or(None),
            max: row.get().unwrap_or(None),
            contains_nan: row.get().unwrap_or(None),
            extra: row.get().unwrap_or(None),
            exact: read_exactness(row),
            ..ColumnStats::default()
        },
    })
}
