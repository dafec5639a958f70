//! What a commit writes, as plain values, and the statements that those become.

mod edits;
mod ended;
mod new_rows;
mod records;

pub use edits::CatalogEdit;
pub use ended::Ended;
pub use new_rows::{InlinedInsert, NewRows};
pub use records::RecordWrites;
pub(super) use records::replace;

use super::{Batch, Connection, snapshots};
use crate::spec::changes::Change;
use crate::spec::{CommitMessage, Snapshot};

/// All that a snapshot changes in the format's tables.
#[derive(Debug, Default, PartialEq)]
pub struct SnapshotWrites {
    /// Its row goes first, so that a writer who has lost the race for the id fails on that, and on nothing else.
    pub snapshot: Snapshot,
    pub log: Vec<Change>,
    pub message: CommitMessage,
    /// In order. They touch none of the new rows.
    pub edits: Vec<CatalogEdit>,
    pub rows: NewRows,
    /// Of the new rows, they can end only those of backdated files.
    pub ended: Vec<Ended>,
}

impl SnapshotWrites {
    /// Adds the statements to a batch, to be sent under the write lock. All new rows of a table take one statement.
    pub fn queue(self, connection: &Connection<'_>, batch: &mut Batch<'_>) {
        snapshots::insert(connection, batch, self.snapshot, &self.log, self.message);
        for edit in self.edits {
            edit.queue(connection, batch, self.snapshot.id);
        }
        // A definition ends before its successor is inserted, because PostgreSQL lists rows as they were last written.
        let (of_files, of_definitions): (Vec<_>, Vec<_>) = self.ended.into_iter().partition(Ended::names_files);
        for ended in of_definitions {
            ended.queue(connection, batch, self.snapshot.id);
        }
        self.rows.queue(connection, batch);
        for ended in of_files {
            ended.queue(connection, batch, self.snapshot.id);
        }
    }
}
