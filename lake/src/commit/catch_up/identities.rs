//! Reads which row stands at each position of a file.

use super::{Step, TableWork};
use crate::scan::{Keep, Part, PartRead, Projection, Selection, Virtual};
use crate::spec::{Column, Deletes, ROW_ID, SNAPSHOT_ID, SnapshotId, Type, Value, quote};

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
        let columns = [
            (Virtual::POSITION, "position"),
            (ROW_ID, "id"),
            (SNAPSHOT_ID, "snapshot"),
        ];
        let columns = columns.map(|(id, name)| Column::new(id, name, Type::Int64));
        let projection = Projection {
            expressions: &columns.each_ref().map(|column| quote(&column.name)),
            columns: &columns,
            share: 1.0,
        };
        self.context.engine.read_rows(read, &projection, &mut |cells| {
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
