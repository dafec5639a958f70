//! Takes the write lock, and reads what a commit builds on.

use std::collections::HashMap;

use crate::Result;
use crate::catalog::stats::TableStats;
use crate::catalog::succession::Succession;
use crate::catalog::{Batch, Connection, inlined, version};
use crate::spec::{ObjectId, Snapshot};
use crate::transaction::{Changes, Context};

/// The state of the catalog under the write lock.
pub struct Present {
    pub head: Snapshot,
    /// From the transaction's start.
    pub succession: Succession,
    pub stats: HashMap<ObjectId, TableStats>,
}

/// It fails if the catalog has lost the transaction's start, or has been migrated.
pub fn lock_and_read(context: Context<'_>, connection: &mut Connection<'_>, changes: &Changes) -> Result<Present> {
    let start = context.start()?;
    let counted = changes
        .tables
        .iter()
        .filter(|(id, table)| !id.is_local() && super::plan::changes_stats(table));
    let mut stats: HashMap<_, _> = counted.map(|(id, _)| (*id, TableStats::default())).collect();
    let mut succession = Succession::of(start);
    let mut known_head = None;
    let mut batch = Batch::default();
    if connection.is_remote() {
        batch.lock();
        version::check(connection, &mut batch);
        succession.query(connection, &mut batch, None);
    } else {
        // Without a network, the fewest statements are the fastest, and the head tells which are needed.
        connection.lock()?;
        succession = read_succession(context, connection, start)?;
        known_head = succession.head();
    }
    for (id, stats) in &mut stats {
        let memo = context.lake().memo.lock();
        match memo
            .stats
            .get(id)
            .filter(|_| known_head.is_some() && memo.snapshot == known_head)
        {
            Some(remembered) => stats.clone_from(remembered),
            None => stats.query(connection, &mut batch, *id),
        }
    }
    for local in changes.tables.values().filter(|local| !local.inlined.is_empty()) {
        inlined::query_types(connection, &mut batch, &local.table);
    }
    connection.run(batch)?;
    Ok(Present {
        head: succession.require_head()?,
        succession,
        stats,
    })
}

fn read_succession(context: Context<'_>, connection: &mut Connection<'_>, start: Snapshot) -> Result<Succession> {
    let certain_head = context.lake().certain_head();
    if certain_head == Some(start) {
        return Ok(Succession::ending_at(start));
    }
    let mut succession = Succession::of(start);
    let mut batch = Batch::default();
    if certain_head.is_none() {
        version::check(connection, &mut batch);
    }
    succession.query(connection, &mut batch, None);
    connection.run(batch)?;
    Ok(succession)
}
