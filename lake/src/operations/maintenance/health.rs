//! How each table is, and what would help it.

use std::sync::Arc;

use super::automatic::inlined_worth_a_round;
use super::compact::{FILES_WORTH_A_ROUND, SMALL_SHARE};
use crate::Result;
use crate::catalog::health::{self, SmallSizes};
use crate::catalog::{sizes, upkeep};
use crate::spec::{Relation, SchemaName, Table};
use crate::transaction::Context;

/// Below this, the files of old snapshots are not worth a word.
const NOTABLE_HISTORY_BYTES: i64 = 100 << 20;
const NOTABLE_DELETED_ROWS: i64 = 1000;

/// One table at the transaction's snapshot, without its own changes.
pub struct Health {
    /// The name of its schema.
    pub schema: SchemaName,
    /// Its definition.
    pub table: Arc<Table>,
    /// Without the deleted ones.
    pub rows: i64,
    /// Its data files.
    pub files: i64,
    /// Those below a quarter of the target size.
    pub small_files: i64,
    /// Those that its files still hold.
    pub deleted_rows: i64,
    /// Those of its rows that are in the catalog.
    pub inlined_rows: i64,
    /// Of its data and delete files.
    pub data_bytes: i64,
    /// Of the files that only older snapshots need.
    pub history_bytes: i64,
    /// In microseconds since 1970.
    pub last_maintenance: Option<i64>,
    /// `None` if nothing needs doing.
    pub advice: Option<String>,
}

/// In the order of the names of schemas and tables.
pub fn health(context: Context<'_>) -> Result<Vec<Health>> {
    let start = context.start()?;
    let relations = context.relations(None, Some(start))?;
    let tables: Vec<_> = relations.iter().filter_map(Relation::table).collect();
    let small = small_sizes(context, &tables)?;
    let mut connection = context.access().connect()?;
    connection.begin_read()?;
    let sizes = sizes::of_tables(&mut connection, start.id)?;
    let with_files: Vec<_> = sizes.keys().copied().collect();
    let totals = health::totals(&mut connection, start.id, &with_files, &small)?;
    let mut failures = upkeep::failures(&mut connection)?;
    drop(connection);
    failures.extend(context.lake().agenda.unrecorded_failures());

    let mut report = Vec::new();
    for table in tables {
        let size = sizes.get(&table.id).copied().unwrap_or_default();
        let totals = totals.get(&table.id).copied().unwrap_or_default();
        let deleted_rows = size.deletes.rows + totals.inlined_deletes;
        let mut health = Health {
            schema: context.schema_by_id(table.schema, Some(start))?.name.clone(),
            table: table.clone(),
            rows: size.data.rows - deleted_rows + totals.inlined_rows,
            files: size.data.count,
            small_files: totals.small_files,
            deleted_rows,
            inlined_rows: totals.inlined_rows,
            data_bytes: size.data.bytes + size.deletes.bytes,
            history_bytes: totals.history_bytes,
            last_maintenance: totals.last_maintenance,
            advice: None,
        };
        health.advice = advice(context, &health, failures.get(&table.uuid))?;
        report.push(health);
    }
    report.sort_by_cached_key(|health| (health.schema.to_string(), health.table.name.clone()));
    Ok(report)
}

fn small_sizes(context: Context<'_>, tables: &[&Arc<Table>]) -> Result<SmallSizes> {
    let mut own = Vec::new();
    for table in tables {
        own.push((table.id, context.target_file_size(table)? / SMALL_SHARE));
    }
    let usual = own.first().map_or(0, |(_, size)| *size);
    own.retain(|(_, size)| *size != usual);
    Ok(SmallSizes { usual, own })
}

/// It speaks of files and rows only well beyond the point at which automatic maintenance would act.
fn advice(context: Context<'_>, health: &Health, failure: Option<&String>) -> Result<Option<String>> {
    let mut burdens = Vec::new();
    if health.small_files >= 2 * FILES_WORTH_A_ROUND as i64 {
        burdens.push(format!("{} small files", health.small_files));
    }
    if health.inlined_rows / 2 >= inlined_worth_a_round(context, &health.table)? {
        burdens.push(format!("{} inlined rows", health.inlined_rows));
    }
    if health.deleted_rows >= NOTABLE_DELETED_ROWS.max(health.rows / 2) {
        burdens.push(format!("{} deleted rows", health.deleted_rows));
    }
    let mut sentences = Vec::new();
    sentences.extend(failure.map(|cause| format!("Automatic maintenance has failed: {cause}")));
    if !burdens.is_empty() {
        let or_option = match context.options()?.is_kept_up(&health.table) {
            true => "",
            false => ", or set the options auto_maintenance and auto_compact",
        };
        sentences.push(format!("It has {}. Run OPTIMIZE{or_option}", burdens.join(" and ")));
    }
    if health.history_bytes > NOTABLE_HISTORY_BYTES.max(health.data_bytes) {
        sentences
            .push("Its history is larger than its rows. Call vacuum, or set the option expire_older_than".to_owned());
    }
    Ok((!sentences.is_empty()).then(|| sentences.join(". ")))
}
