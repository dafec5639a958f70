//! What the change log says about a table, and what follows for data that was read earlier.

use crate::spec::changes::Change;
use crate::spec::{ObjectId, SnapshotId};

/// The last snapshot that changed each of a table's stores.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Touched {
    files: SnapshotId,
    file_deletes: SnapshotId,
    inlined_rows: SnapshotId,
    inlined_deletes: SnapshotId,
    /// Another writer may have added an inlined table without a new schema version.
    inlined_tables: SnapshotId,
    flush: SnapshotId,
    merge: SnapshotId,
    rewrite: SnapshotId,
    /// Anything after which the table has to be read anew.
    other: SnapshotId,
}

/// Who made an entry of the log, which decides how much its words tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Writer {
    ThisAttachment,
    Any,
}

/// How data that was read at one snapshot serves another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Validity {
    Current,
    /// A refresh may bring it forward.
    Behind,
    Useless,
}

/// What may have happened to a table since a snapshot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Activity {
    pub has_new_files: bool,
    /// Files may have ended, or have got a delete file.
    pub has_ended_files: bool,
    pub has_new_inlined_rows: bool,
    /// Of inlined rows, or of positions in files.
    pub has_inlined_deletes: bool,
    pub has_new_inlined_tables: bool,
    pub is_flushed: bool,
    pub is_merged: bool,
}

/// The table whose rows or files a change concerns.
pub(super) fn touched_table(change: &Change) -> Option<ObjectId> {
    match *change {
        Change::Inserted(table)
        | Change::Deleted(table)
        | Change::InlinedInsert(table)
        | Change::InlinedDelete(table)
        | Change::Flushed(table)
        | Change::Merged(table)
        | Change::Rewritten(table)
        | Change::Compacted(table)
        | Change::DroppedTable(table) => Some(table),
        _ => None,
    }
}

impl Touched {
    /// Notes a change to this table. Snapshots may come in any order.
    pub fn record(&mut self, snapshot: SnapshotId, change: &Change, writer: Writer) {
        let raise = |last: &mut SnapshotId| *last = snapshot.max(*last);
        match change {
            // The specification has no words for inlined changes, and some writers log an overwrite as an insert. So
            // either of its words for a change to the rows can mean any of them.
            Change::Inserted(_) | Change::Deleted(_) if writer == Writer::Any => {
                raise(&mut self.files);
                raise(&mut self.file_deletes);
                raise(&mut self.inlined_rows);
                raise(&mut self.inlined_deletes);
                raise(&mut self.inlined_tables);
            }
            Change::Inserted(_) => raise(&mut self.files),
            Change::Deleted(_) => raise(&mut self.file_deletes),
            Change::InlinedInsert(_) => raise(&mut self.inlined_rows),
            Change::InlinedDelete(_) => raise(&mut self.inlined_deletes),
            Change::Flushed(_) => raise(&mut self.flush),
            Change::Merged(_) => raise(&mut self.merge),
            Change::Rewritten(_) => raise(&mut self.rewrite),
            _ => raise(&mut self.other),
        }
    }

    /// The last snapshot that changed where older snapshots have their rows.
    fn last_move(&self) -> SnapshotId {
        self.flush.max(self.merge).max(self.other)
    }

    fn last_change(&self) -> SnapshotId {
        let of_files = self.files.max(self.file_deletes).max(self.rewrite);
        let of_inlined = self.inlined_rows.max(self.inlined_deletes);
        of_files.max(of_inlined).max(self.last_move())
    }

    /// The log must be known from the earlier of the two snapshots on.
    pub fn validity(&self, read_at: SnapshotId, wanted: SnapshotId) -> Validity {
        let is_same_and_unmoved = read_at == wanted && self.last_move() <= wanted;
        let is_unchanged_since_both = self.last_change() <= read_at.min(wanted);
        if is_same_and_unmoved || is_unchanged_since_both {
            Validity::Current
        } else if read_at < wanted && self.other <= read_at {
            Validity::Behind
        } else {
            Validity::Useless
        }
    }

    pub fn since(&self, snapshot: SnapshotId) -> Activity {
        Activity {
            has_new_files: self.files.max(self.flush).max(self.merge).max(self.rewrite) > snapshot,
            has_ended_files: self.file_deletes.max(self.rewrite) > snapshot,
            has_new_inlined_rows: self.inlined_rows > snapshot,
            has_inlined_deletes: self.inlined_deletes > snapshot,
            has_new_inlined_tables: self.inlined_tables > snapshot,
            is_flushed: self.flush > snapshot,
            is_merged: self.merge > snapshot,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: ObjectId = ObjectId(1);

    fn touched_at_5(change: Change, writer: Writer) -> Touched {
        let mut touched = Touched::default();
        touched.record(SnapshotId(5), &change, writer);
        touched
    }

    fn validity(change: Change, read_at: i64, wanted: i64) -> Validity {
        touched_at_5(change, Writer::ThisAttachment).validity(SnapshotId(read_at), SnapshotId(wanted))
    }

    #[test]
    fn an_insert_leaves_earlier_data_behind_and_makes_later_data_useless_before_it() {
        let insert = || Change::Inserted(TABLE);
        assert_eq!(validity(insert(), 4, 4), Validity::Current);
        assert_eq!(validity(insert(), 4, 5), Validity::Behind);
        assert_eq!(validity(insert(), 5, 4), Validity::Useless);
        assert_eq!(validity(insert(), 7, 5), Validity::Current);
    }

    #[test]
    fn a_merge_or_flush_changes_the_files_of_an_earlier_snapshot() {
        assert_eq!(validity(Change::Merged(TABLE), 4, 4), Validity::Useless);
        assert_eq!(validity(Change::Flushed(TABLE), 4, 4), Validity::Useless);
        assert_eq!(validity(Change::Rewritten(TABLE), 4, 4), Validity::Current);
    }

    #[test]
    fn a_compaction_of_unknown_kind_cannot_be_followed() {
        assert_eq!(validity(Change::Merged(TABLE), 4, 5), Validity::Behind);
        assert_eq!(validity(Change::Compacted(TABLE), 4, 5), Validity::Useless);
    }

    #[test]
    fn another_writers_insert_may_have_changed_any_store() {
        let own = touched_at_5(Change::Inserted(TABLE), Writer::ThisAttachment).since(SnapshotId(4));
        assert!(own.has_new_files && !own.has_ended_files && !own.has_new_inlined_rows);

        let foreign = touched_at_5(Change::Inserted(TABLE), Writer::Any).since(SnapshotId(4));
        assert!(foreign.has_new_files && foreign.has_ended_files);
        assert!(foreign.has_new_inlined_rows && foreign.has_inlined_deletes && foreign.has_new_inlined_tables);
    }
}
