//! Reads which row stands at each position of a file.

use super::{Step, TableWork};
use crate::scan::{Keep, Part, PartRead, Selection, Virtual};
use crate::spec::{Deletes, ROW_ID, SNAPSHOT_ID, SnapshotId, Value};

/// One version of a row, and its place in its part.
#[derive(Clone, Copy, Debug)]
pub(super) struct Identity {
    pub position: i64,
    pub row_id: u64,
    pub inserted_at: SnapshotId,
}

impl TableWork<'_> {
    /// Goes through all rows of a file in order, deleted ones too. It passes over those that have no id.
    pub(super) fn each_identity(&self, part: &Part, mut each: impl FnMut(Identity)) -> Step {
        self.require_files()?;
        let lifetime = part.file().map(|file| file.lifetime).unwrap_or_default();
        let read = PartRead {
            table: self.table().clone(),
            part: part.clone(),
            selection: Selection::new(Keep::All, Deletes::default(), lifetime),
            index: 0,
        };
        let columns = [Virtual::POSITION, ROW_ID, SNAPSHOT_ID];
        read.numbers(self.context.engine, &columns, &mut |cells| {
            if let [Value::Int(position), Value::Int(row_id), snapshot] = cells {
                each(Identity {
                    position: *position,
                    row_id: *row_id as u64,
                    inserted_at: match snapshot {
                        Value::Int(id) => SnapshotId(*id),
                        _ => lifetime.begin,
                    },
                });
            }
            Ok(())
        })?;
        Ok(())
    }
}
