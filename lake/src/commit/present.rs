//! Takes the write lock, and reads what a commit builds on.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::{Duration, Instant};

use super::{caches, plan};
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
    /// Of the committed tables whose statistics the changes alter.
    pub stats: BTreeMap<ObjectId, TableStats>,
}

/// Whether a connection has the write lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    ToTake,
    Held,
}

impl Present {
    /// Waits for the write lock, which the connection then holds until it commits or is dropped. Fails if the catalog has
    /// lost the transaction's start, or has been migrated.
    pub fn read(context: Context<'_>, connection: &mut Connection<'_>, lock: Lock, changes: &Changes) -> Result<Self> {
        let start = context.start()?;
        let began = Instant::now();
        let counted = plan::tables_with_new_stats(changes, connection.version);
        let mut stats: BTreeMap<_, _> = counted.map(|id| (id, TableStats::default())).collect();
        let mut succession = Succession::of(start);
        let expected_head;
        let mut batch = Batch::default();
        if connection.is_remote() {
            if lock == Lock::ToTake {
                batch.lock();
            }
            version::check(connection, &mut batch);
            succession.query(connection, &mut batch, None);
            // A lone writer is sure enough of the head to risk another round trip.
            expected_head = caches::writes_alone(context.lake(), start).then_some(start);
        } else {
            // Without a network, the fewest statements are the fastest, and the head tells which are needed.
            if lock == Lock::ToTake {
                connection.lock()?;
            }
            succession = read_succession(context, connection, start)?;
            expected_head = succession.head();
        }
        for (id, stats) in &mut stats {
            match caches::remembered_stats(context.lake(), expected_head, *id) {
                Some(remembered) => *stats = remembered,
                None => stats.query(connection, &mut batch, *id),
            }
        }
        for local in changes.tables.values().filter(|local| !local.inlined.is_empty()) {
            inlined::query_types(connection, &mut batch, &local.table);
        }
        connection.run(batch)?;
        log_wait(context, began);
        let head = succession.require_head()?;
        if expected_head.is_some_and(|expected| expected != head) {
            let mut batch = Batch::default();
            for (id, stats) in &mut stats {
                *stats = TableStats::default();
                stats.query(connection, &mut batch, *id);
            }
            connection.run(batch)?;
        }
        Ok(Self {
            head,
            succession,
            stats,
        })
    }

    /// Catching up can make a deletion the end of its file, which alters the table's statistics.
    pub fn complete_stats(&mut self, connection: &mut Connection<'_>, changes: &Changes) -> Result<()> {
        for table in plan::tables_with_new_stats(changes, connection.version) {
            if let Entry::Vacant(entry) = self.stats.entry(table) {
                entry.insert(TableStats::load(connection, table)?);
            }
        }
        Ok(())
    }
}

/// Call it once the write lock is held.
pub fn log_wait(context: Context<'_>, began: Instant) {
    const NOTABLE: Duration = Duration::from_millis(20);
    let waited = began.elapsed();
    if waited >= NOTABLE {
        context.engine.log(&format!(
            "Waited {} ms for the catalog's write lock",
            waited.as_millis()
        ));
    }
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
