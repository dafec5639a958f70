//! Asks for the inlined rows of a table, along with its files.

use super::{HistoryColumns, StoredRow};
use crate::catalog::{Batch, Connection, among};
use crate::spec::{FormatVersion, InlinedTable, Lifetime, ObjectId, SnapshotId};
use crate::{Result, values};

/// SQLite joins at most 500 queries into one.
const TABLES_PER_COUNT: usize = 100;

/// Asks for a table's inlined tables, up to those of one schema version.
pub fn query_tables<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    table: ObjectId,
    last_version: i64,
    into: &'a mut Vec<InlinedTable>,
) {
    let p = connection.prefix();
    let sql = format!(
        "SELECT table_name, schema_version FROM {p}ducklake_inlined_data_tables
         WHERE table_id = $1 AND schema_version <= $2"
    );
    batch.collect(sql, values![table, last_version], into, |row| {
        Ok(InlinedTable {
            name: row.get()?,
            schema_version: row.get()?,
        })
    });
}

/// Which rows of an inlined table to read.
#[derive(Clone, Copy, Debug)]
pub enum WantedRows {
    /// Those that are visible in some snapshot of the range.
    Alive {
        first: SnapshotId,
        last: SnapshotId,
    },
    Inserted {
        after: SnapshotId,
        through: SnapshotId,
    },
    InsertedOrDeleted {
        after: SnapshotId,
        through: SnapshotId,
    },
}

/// One inlined table, and the rows that were read of it.
pub struct InlinedRead {
    pub table: InlinedTable,
    pub rows: Vec<StoredRow>,
    /// That of the lake, once it is queried.
    pub version: FormatVersion,
}

impl InlinedRead {
    /// Empty until it is queried.
    pub fn of(table: InlinedTable) -> Self {
        Self {
            table,
            rows: Vec::new(),
            version: FormatVersion::DEFAULT,
        }
    }

    /// The batch fails with `MissingTable` if the inlined table has been dropped.
    pub fn query<'a>(&'a mut self, connection: &Connection<'_>, batch: &mut Batch<'a>, wanted: WantedRows) {
        self.version = connection.version;
        let HistoryColumns { begin, end, .. } = HistoryColumns::of(connection.version);
        let (condition, parameters) = match wanted {
            WantedRows::Alive { first, last } => (
                format!("{begin} <= $1 AND ({end} IS NULL OR {end} > $2)"),
                values![last, first],
            ),
            WantedRows::Inserted { after, through } => {
                (format!("{begin} > $1 AND {begin} <= $2"), values![after, through])
            }
            WantedRows::InsertedOrDeleted { after, through } => (
                format!("({begin} > $1 AND {begin} <= $2) OR ({end} > $1 AND {end} <= $2)"),
                values![after, through],
            ),
        };
        let name = &self.table.name;
        let sql = format!("SELECT * FROM {} WHERE {condition}", connection.table(name));
        batch.unless_empty(name);
        batch.collect(sql, parameters, &mut self.rows, |row| {
            Ok(StoredRow {
                row_id: row.get()?,
                lifetime: row.lifetime()?,
                cells: row.rest().collect(),
            })
        });
    }
}

/// How many rows a table's inlined tables hold, deleted ones included. Without the write lock, it fails with
/// `MissingTable` if one is dropped meanwhile.
pub fn count_stored_rows(connection: &mut Connection<'_>, table: ObjectId) -> Result<i64> {
    let mut tables = Vec::new();
    let mut batch = Batch::default();
    query_tables(connection, &mut batch, table, i64::MAX, &mut tables);
    connection.run(batch)?;
    if tables.is_empty() {
        return Ok(0);
    }
    let count_of = |inlined: &InlinedTable| format!("SELECT count(*) FROM {}", connection.table(&inlined.name));
    let counts: Vec<_> = tables.iter().map(count_of).collect();
    let mut sum = 0;
    for some in counts.chunks(TABLES_PER_COUNT) {
        let rows: Vec<i64> = connection.rows(some.join(" UNION ALL "), Vec::new(), |row| row.get())?;
        sum += rows.iter().sum::<i64>();
    }
    Ok(sum)
}

/// One version of an inlined row, without its values.
#[derive(Clone, Copy, Debug)]
pub struct RowVersion {
    pub row_id: i64,
    pub lifetime: Lifetime,
}

/// Which versions to read, of those that had not ended by some snapshot.
pub enum WantedVersions {
    /// Of the rows with these ids.
    Of(Vec<i64>),
    /// Those that have ended since.
    Ended,
}

/// The batch fails with `MissingTable` if the inlined table has been dropped.
pub fn query_versions<'a>(
    connection: &Connection<'_>,
    batch: &mut Batch<'a>,
    inlined_table: &str,
    wanted: WantedVersions,
    live_at: SnapshotId,
    into: &'a mut Vec<RowVersion>,
) {
    let HistoryColumns { row_id, begin, end } = HistoryColumns::of(connection.version);
    let mut parameters = values![live_at];
    let condition = match wanted {
        WantedVersions::Ended => format!("{end} > $1"),
        // Bound, so that the commonest statement is prepared once.
        WantedVersions::Of(ids) if ids.len() == 1 => {
            parameters.extend(values![ids[0]]);
            format!("({end} IS NULL OR {end} > $1) AND {row_id} = $2")
        }
        WantedVersions::Of(ids) => format!("({end} IS NULL OR {end} > $1) AND {}", among(row_id, ids)),
    };
    let table = connection.table(inlined_table);
    let sql = format!("SELECT {row_id}, {begin}, {end} FROM {table} WHERE {condition}");
    batch.collect(sql, parameters, into, |row| {
        Ok(RowVersion {
            row_id: row.get()?,
            lifetime: row.lifetime()?,
        })
    });
}
