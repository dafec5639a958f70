//! What the metadata functions report.

use std::collections::HashMap;
use std::sync::Arc;

pub use crate::catalog::snapshots::SnapshotInfo;
use crate::catalog::stats::Totals;
use crate::catalog::{VISIBLE, snapshots};
use crate::engine::OpenFile;
use crate::spec::options::{OptionEntry, Scope};
use crate::spec::{ObjectId, Snapshot, Table};
use crate::state::TableCache;
use crate::transaction::Context;
use crate::{Result, values};

/// The live files of one kind in a table.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileTotals {
    pub count: i64,
    pub bytes: i64,
    pub rows: i64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TableSize {
    pub data: FileTotals,
    pub deletes: FileTotals,
}

/// Up to the one that this transaction reads.
pub fn snapshots(context: Context<'_>) -> Result<Vec<SnapshotInfo>> {
    let start = context.start()?.id;
    let mut all = snapshots::all(&mut context.access().connect()?)?;
    all.retain(|info| info.snapshot.id <= start && !context.expires(info.snapshot.id));
    Ok(all)
}

/// Of the committed tables that have files.
pub fn table_sizes(context: Context<'_>) -> Result<HashMap<ObjectId, TableSize>> {
    let start = context.start()?.id;
    let mut connection = context.access().connect()?;
    let p = connection.prefix();
    let totals = |kind, rows| {
        format!(
            "SELECT '{kind}', table_id, count(*), CAST(sum(file_size_bytes) AS BIGINT), CAST(sum({rows}) AS BIGINT) FROM {p}ducklake_{kind}_file WHERE {VISIBLE}"
        )
    };
    let of_live_file = format!("data_file_id IN (SELECT data_file_id FROM {p}ducklake_data_file WHERE {VISIBLE})");
    let sql = format!(
        "{} GROUP BY table_id UNION ALL {} AND {of_live_file} GROUP BY table_id",
        totals("data", "record_count"),
        totals("delete", "delete_count")
    );
    let mut sizes: HashMap<ObjectId, TableSize> = HashMap::new();
    connection.rows(sql, values![start], |row| {
        let (kind, size): (String, _) = (row.get()?, sizes.entry(row.get()?).or_default());
        *(if kind == "data" {
            &mut size.data
        } else {
            &mut size.deletes
        }) = FileTotals {
            count: row.get()?,
            bytes: row.get()?,
            rows: row.get()?,
        };
        Ok(())
    })?;
    Ok(sizes)
}

/// About how many rows each committed table has. Deleted rows may count until their whole file is gone.
pub fn row_estimates(context: Context<'_>) -> Result<HashMap<ObjectId, i64>> {
    let mut connection = context.access().connect()?;
    let sql = format!(
        "SELECT table_id, record_count, next_row_id FROM {}ducklake_table_stats",
        connection.prefix()
    );
    let estimates = connection.rows(sql, Vec::new(), |row| {
        let table = row.get().unwrap_or_default();
        let totals = Totals {
            record_count: row.get().unwrap_or(0),
            next_row_id: row.get().unwrap_or(0),
            file_size_bytes: 0,
        };
        Ok((table, totals.estimated_rows()))
    })?;
    Ok(estimates.into_iter().collect())
}

/// The committed data files of a table, each with its delete file.
pub fn list_files(
    context: Context<'_>,
    table: &Arc<Table>,
    at: Option<Snapshot>,
) -> Result<Vec<(OpenFile, Option<OpenFile>)>> {
    if table.id.is_local() {
        return Ok(Vec::new());
    }
    let data = TableCache::read(context.access(), table, at.map_or_else(|| context.start(), Ok)?, None)?;
    let open = |stored| OpenFile::new(&table.directory, stored);
    data.files()
        .map(|file| {
            Ok((
                open(&file.stored)?,
                file.delete_files()
                    .last()
                    .map(|deletes| open(&deletes.stored))
                    .transpose()?,
            ))
        })
        .collect()
}

/// The stored options by name, each with the name of its schema or table.
pub fn list_options(context: Context<'_>) -> Result<Vec<(OptionEntry, Option<String>)>> {
    let options = context.options()?;
    let by_table = options.0.iter().any(|setting| matches!(setting.scope, Scope::Table(_)));
    let relations = if by_table {
        context.relations(None, None)?
    } else {
        Vec::new()
    };
    let schemas = context.schemas(None)?;
    let schema_name = |id| {
        schemas
            .iter()
            .find(|schema| schema.id == id)
            .map(|schema| schema.name.clone())
    };
    let entry = |setting: &OptionEntry| match setting.scope {
        Scope::Global => Some(None),
        Scope::Schema(id) => schema_name(id).map(Some),
        Scope::Table(id) => relations
            .iter()
            .find(|table| table.id() == id)
            .and_then(|table| Some(Some(format!("{}.{}", schema_name(table.schema())?, table.name())))),
    };
    let mut listed: Vec<_> = options
        .0
        .iter()
        .filter_map(|setting| Some((setting.clone(), entry(setting)?)))
        .collect();
    listed.sort_by(|(left, _), (right, _)| left.name.cmp(&right.name));
    Ok(listed)
}
