//! A shortcut that finds the files which statistics do not rule out in one pass over those, with no join.
//!
//! A file without statistics would be missed. So a column counts only if the number and the sum of its files' ids, its
//! checksum, are those of all of the table's files.

use std::collections::{BTreeMap, BTreeSet};

use super::proofs;
use crate::catalog::condition::Condition;
use crate::catalog::{Batch, Connection, id_list};
use crate::engine::Step;
use crate::prune::Predicate;
use crate::spec::{ColumnId, ObjectId};
use crate::{Result, values};

/// With more files than this left, the catalog picks them itself instead of being given their ids.
const MOST_CANDIDATES: usize = 4096;

/// What the statistics of one column say.
struct ColumnSummary {
    checksum: Option<String>,
    /// The ids of the files that they do not rule out, with commas between them.
    remaining: Option<String>,
}

impl ColumnSummary {
    fn remaining_ids(&self) -> BTreeSet<i64> {
        let ids = self.remaining.as_deref().unwrap_or_default();
        ids.split(',').filter_map(|id| id.parse().ok()).collect()
    }
}

/// Narrows the condition to a list of ids. It returns `None` if no column has statistics for all files, or if too many
/// files remain. The predicate must have a proof, and a read transaction is left open.
pub(super) fn narrow(
    connection: &mut Connection<'_>,
    table: ObjectId,
    files: &Condition,
    predicate: &Predicate,
) -> Result<Option<Condition>> {
    let p = connection.prefix();
    let mut of_stats = Condition::on(table);
    let proofs = proofs::by_column(connection.dialect(), predicate, &mut of_stats);
    let mut checksum_of_files: Option<String> = None;
    let mut columns = Vec::new();

    let mut batch = Batch::default();
    batch.step(Step::BeginRead);
    let sql = format!("SELECT {} FROM {p}ducklake_data_file WHERE table_id = $1", checksum(""));
    batch.query(sql, values![table], |row| {
        checksum_of_files = row.get()?;
        Ok(())
    });
    let sql = format!(
        "SELECT {} FROM {p}ducklake_file_column_stats WHERE column_id IN ({}) AND table_id = $1",
        summaries(&proofs),
        id_list(proofs.keys())
    );
    batch.query(sql, of_stats.parameters, |row| {
        for _ in 0..proofs.len() {
            columns.push(ColumnSummary {
                checksum: row.get()?,
                remaining: row.get()?,
            });
        }
        Ok(())
    });
    connection.run(batch)?;

    columns.retain(|column| column.checksum == checksum_of_files);
    let of_each = columns.iter().map(ColumnSummary::remaining_ids);
    let Some(ids) = of_each.reduce(|left, right| &left & &right) else {
        return Ok(None);
    };
    if ids.len() > MOST_CANDIDATES {
        return Ok(None);
    }
    Ok(Some(Condition {
        // The unary plus, in front of `table_id`, keeps the database on the primary key.
        sql: format!("data_file_id IN ({}) AND +{}", id_list(ids), files.sql),
        parameters: files.parameters.clone(),
    }))
}

fn checksum(filter: &str) -> String {
    format!("count(*) {filter} || ' ' || sum(data_file_id) {filter}")
}

/// The select list that gives a [`ColumnSummary`] for each column.
fn summaries(proofs: &BTreeMap<ColumnId, String>) -> String {
    let mut summaries = Vec::new();
    for (column, proof) in proofs {
        let mut is_left_out = proof.clone();
        let mut filter = String::new();
        if proofs.len() > 1 {
            is_left_out = format!("column_id <> {column} OR {proof}");
            filter = format!("FILTER (WHERE column_id = {column})");
        }
        // With FILTER in place of CASE, DuckDB would work out every part of the proof, and each id's text.
        summaries.push(format!(
            "{}, string_agg(CASE WHEN {is_left_out} THEN NULL ELSE CAST(data_file_id AS text) END, ',')",
            checksum(&filter)
        ));
    }
    summaries.join(", ")
}
