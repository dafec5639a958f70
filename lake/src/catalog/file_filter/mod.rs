//! The part of a predicate that the catalog can test, so that a first query reads only the files that matter.

mod candidates;
mod proofs;

use super::Connection;
use super::condition::Condition;
use crate::Result;
use crate::engine::Dialect;
use crate::prune::Predicate;
use crate::spec::ObjectId;

/// Narrows a condition on data files, or returns `None` if the catalog can rule out none. It keeps every file whose
/// bounds allow a match.
///
/// It may leave a read transaction open, in which the files must be read.
pub fn narrow(
    connection: &mut Connection<'_>,
    table: ObjectId,
    files: &Condition,
    predicate: &Predicate,
) -> Result<Option<Condition>> {
    let dialect = connection.dialect();
    let mut narrowed = files.clone();
    let proofs = proofs::by_column(dialect, predicate, &mut narrowed);
    if proofs.is_empty() {
        return Ok(None);
    }
    if let Some(by_ids) = candidates::narrow(connection, table, files, predicate)? {
        return Ok(Some(by_ids));
    }
    let p = connection.prefix();
    for (column, proof) in proofs {
        let proven = format!(
            "FROM {p}ducklake_file_column_stats s WHERE s.column_id = {column} AND s.table_id = $1 AND ({proof})"
        );
        let is_not_ruled_out = match dialect {
            // SQLite would run a correlated query once per file, and a lake that we have not written to has no index.
            Dialect::Sqlite => format!("data_file_id NOT IN (SELECT data_file_id {proven})"),
            _ => format!("NOT EXISTS (SELECT 1 {proven} AND s.data_file_id = f.data_file_id)"),
        };
        narrowed = narrowed.and(&is_not_ruled_out);
    }
    Ok(Some(narrowed))
}
