//! Repeats a read until the catalog tables that it named were the right ones.
//!
//! A table's inlined rows and deletions have catalog tables of their own, which come and go without a new schema
//! version. So a read names those that it knows of, and asks along the way whether there are others.

use std::sync::atomic::Ordering::Relaxed;

use super::Access;
use crate::catalog::deletes::InlinedDeleteRows;
use crate::catalog::table_probe::TableProbe;
use crate::catalog::{Batch, Connection, inlined};
use crate::spec::{InlinedTable, Snapshot, SnapshotId, Table};
use crate::{Error, ErrorKind, Result, error};

/// Each further attempt takes another flush, between two of our statements.
const ATTEMPTS: usize = 20;

/// How one attempt to read a table went.
pub(super) enum ReadOutcome<T> {
    Done(T),
    /// It missed a catalog table, of which the table has now learnt.
    ReadAgain,
}

/// Runs `read` on a new connection until it is done. If it names a catalog table that is gone, the table forgets that.
pub(super) fn retry_read<T>(
    access: Access<'_>,
    table: &Table,
    mut read: impl FnMut(&mut Connection<'_>) -> Result<ReadOutcome<T>>,
) -> Result<T> {
    let action = || format!("Cannot read table \"{}\"", table.name);
    let mut failure = error!(Io, "its catalog tables keep changing");
    for _ in 0..ATTEMPTS {
        let outcome = read(&mut access.connect()?);
        match outcome {
            Ok(ReadOutcome::Done(result)) => return Ok(result),
            Ok(ReadOutcome::ReadAgain) => {}
            Err(error) if error.kind == ErrorKind::MissingTable => {
                forget_dropped_tables(access, table)?;
                failure = error;
            }
            Err(error) if error.kind == ErrorKind::Damaged => return Err(error.context(action())),
            Err(error) => return Err(migration_or(access, error)),
        }
    }
    Err(failure.context(action()))
}

/// A migration renames the columns of inlined tables, so it explains the failure better than the database does.
fn migration_or(access: Access<'_>, failure: Error) -> Error {
    if matches!(failure.kind, ErrorKind::Interrupted | ErrorKind::Disconnected) {
        return failure;
    }
    match access
        .connect()
        .and_then(|mut connection| connection.require_same_version())
    {
        Err(mismatch) if mismatch.kind == ErrorKind::NotSupported => mismatch,
        _ => failure,
    }
}

fn forget_dropped_tables(access: Access<'_>, table: &Table) -> Result<()> {
    let storage = &table.storage;
    // Listed before the catalog is asked, so that one which another thread adds meanwhile stays.
    let mut gone = storage.inlined_tables.lock().clone();
    let registered = inlined::registered(&mut access.connect()?, table.id)?;
    gone.retain(|known| !registered.contains(&known.name));
    storage.inlined_tables.lock().retain(|known| !gone.contains(known));
    storage.has_inlined_deletes.store(false, Relaxed);
    Ok(())
}

/// Asks for inlined deletions if their catalog table is known to exist, and otherwise whether it has appeared.
pub(super) struct InlinedDeletesProbe {
    is_expected: bool,
    probe: TableProbe,
}

impl InlinedDeletesProbe {
    pub fn new(table: &Table) -> Self {
        Self {
            is_expected: table.storage.has_inlined_deletes.load(Relaxed),
            probe: TableProbe::default(),
        }
    }

    /// Whether this read takes their catalog table to exist. Another thread may learn better meanwhile.
    pub fn is_expected(&self) -> bool {
        self.is_expected
    }

    /// For the deletions after one snapshot, through another.
    pub fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        table: &Table,
        after: SnapshotId,
        through: SnapshotId,
        into: &'a mut InlinedDeleteRows,
    ) {
        if self.is_expected {
            into.query(connection, batch, table.id, after, through);
        } else {
            self.probe
                .query(connection, batch, &inlined::delete_table_name(table.id));
        }
    }

    /// Whether the read has missed the catalog table. If so, the table learns of it.
    pub fn has_missed(&self, connection: &mut Connection<'_>, table: &Table) -> Result<bool> {
        if self.is_expected {
            return Ok(false);
        }
        let has_appeared = self.probe.exists(connection, &inlined::delete_table_name(table.id))?;
        table.storage.has_inlined_deletes.fetch_or(has_appeared, Relaxed);
        Ok(has_appeared)
    }
}

/// Asks which inlined tables there are. Some writers add one without a new schema version.
#[derive(Default)]
pub(super) struct InlinedTablesProbe {
    expected: Vec<InlinedTable>,
    found: Vec<InlinedTable>,
}

impl InlinedTablesProbe {
    /// `expected` are those that the read has allowed for.
    pub fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        table: &Table,
        snapshot: &Snapshot,
        expected: Vec<InlinedTable>,
    ) {
        self.expected = expected;
        inlined::query_tables(connection, batch, table.id, snapshot.schema_version, &mut self.found);
    }

    /// Whether the read has missed any. The table learns of those that it has.
    pub fn has_missed(&self, table: &Table) -> bool {
        let mut known = table.storage.inlined_tables.lock();
        let mut has_missed = false;
        for missed in self.found.iter().filter(|found| !self.expected.contains(found)) {
            has_missed = true;
            if !known.contains(missed) {
                let place = known.partition_point(|other| other.schema_version <= missed.schema_version);
                known.insert(place, missed.clone());
            }
        }
        has_missed
    }
}
