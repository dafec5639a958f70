//! What the metadata functions report.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::Result;
pub use crate::catalog::sizes::{FileTotals, TableSize};
pub use crate::catalog::snapshots::SnapshotInfo;
use crate::catalog::{sizes, snapshots, stats};
use crate::engine::OpenFile;
use crate::spec::options::{OptionEntry, Scope};
use crate::spec::{ObjectId, Partition, PartitionKey, Relation, Snapshot, Table, literal, skipped_stats};
use crate::state::TableCache;
use crate::transaction::Context;

/// The snapshots up to the one that this transaction reads, oldest first, without those that it has chosen to expire.
pub fn snapshots(context: Context<'_>) -> Result<Vec<SnapshotInfo>> {
    let start = context.start()?.id;
    let mut all = snapshots::all(&mut context.access().connect()?)?;
    all.retain(|info| info.snapshot.id <= start && !context.expires(info.snapshot.id));
    Ok(all)
}

/// The size of each table that has files in the transaction's snapshot. Its own changes do not count.
pub fn table_sizes(context: Context<'_>) -> Result<HashMap<ObjectId, TableSize>> {
    let start = context.start()?.id;
    sizes::of_tables(&mut context.access().connect()?, start)
}

/// About how many rows each committed table has now. Deleted rows may count until their whole file is gone.
pub fn row_estimates(context: Context<'_>) -> Result<HashMap<ObjectId, i64>> {
    stats::row_estimates(&mut context.access().connect()?)
}

/// The committed data files of a table in order of id, each with its newest delete file, at a snapshot or else at the
/// transaction's. It fails with `Conflict` if that has expired.
pub fn list_files(
    context: Context<'_>,
    table: &Arc<Table>,
    at: Option<Snapshot>,
) -> Result<Vec<(OpenFile, Option<OpenFile>)>> {
    if table.id.is_local() {
        return Ok(Vec::new());
    }
    let snapshot = match at {
        Some(snapshot) => snapshot,
        None => context.start()?,
    };
    let data = TableCache::read(context.access(), table, snapshot, None)?;
    let mut listed = Vec::new();
    for file in data.files() {
        let data_file = OpenFile::new(&table.directory, &file.stored)?;
        let delete_file = match file.delete_files().last() {
            Some(newest) => Some(OpenFile::new(&table.directory, &newest.stored)?),
            None => None,
        };
        listed.push((data_file, delete_file));
    }
    Ok(listed)
}

/// The files and live rows of each partition, which is named as in `region=eu/year(ts)=2024`. `None` stands for the inlined
/// rows and for files without a partition.
pub fn partitions(context: Context<'_>, table: &Arc<Table>) -> Result<BTreeMap<Option<String>, FileTotals>> {
    let name_of = |partition: &Partition| {
        let label = |(key, value): (&PartitionKey, &Option<String>)| {
            let column = table.column(key.column).map_or("(dropped)", |column| &column.name);
            let value = match value.as_deref() {
                None => "NULL".to_owned(),
                // Or two partitions could have one name.
                Some(text) if text == "NULL" || text.contains(['/', '\'']) => literal(text),
                Some(text) => text.to_owned(),
            };
            format!("{}={value}", key.transform.applied_to(column))
        };
        let pairs = table
            .partition_keys(partition.partitioning)?
            .iter()
            .zip(&partition.values);
        Some(Vec::from_iter(pairs.map(label)).join("/"))
    };
    let mut partitions = BTreeMap::<_, FileTotals>::new();
    let scan = context.scan(table, None)?;
    for (_, part) in scan.parts(context.reader())? {
        let name = part.file().and_then(|file| name_of(file.partition.as_ref()?));
        let totals = partitions.entry(name).or_default();
        totals.rows += part.row_count() - scan.select(context.engine, part)?.deletes.len();
        totals.count += i64::from(part.file().is_some());
        totals.bytes += part.file().map_or(0, |file| file.stored.size);
    }
    partitions.retain(|_, totals| totals.rows > 0 || totals.count > 0);
    Ok(partitions)
}

/// The stored options by name, each with the name of its schema or table. Those of one that is dropped are left out.
pub fn list_options(context: Context<'_>) -> Result<Vec<(OptionEntry, Option<String>)>> {
    let options = context.options()?;
    let has_table_option = options.0.iter().any(|entry| matches!(entry.scope, Scope::Table(_)));
    let relations = if has_table_option {
        context.relations(None, None)?
    } else {
        Vec::new()
    };
    let schemas = context.schemas(None)?;
    let schema_name = |id| {
        let schema = schemas.iter().find(|schema| schema.id == id)?;
        Some(schema.name.to_string())
    };
    let table_name = |id| {
        let table = relations.iter().find(|table| table.id() == id)?;
        Some(format!("{}.{}", schema_name(table.schema())?, table.name()))
    };
    let mut listed = Vec::new();
    for entry in &options.0 {
        let owner = match entry.scope {
            Scope::Global => None,
            Scope::Schema(id) => schema_name(id),
            Scope::Table(id) => table_name(id),
        };
        if owner.is_some() || entry.scope == Scope::Global {
            listed.push((as_shown(entry, &relations), owner));
        }
    }
    listed.sort_by(|(left, _), (right, _)| left.name.cmp(&right.name));
    Ok(listed)
}

/// Gives names in the place of stored ids.
fn as_shown(entry: &OptionEntry, relations: &[Relation]) -> OptionEntry {
    let mut shown = entry.clone();
    let mut tables = relations.iter().filter_map(Relation::table);
    if entry.name == skipped_stats::OPTION
        && let Some(table) = tables.find(|table| entry.scope == Scope::Table(table.id))
    {
        shown.value = skipped_stats::to_names(table, &entry.value);
    }
    shown
}
