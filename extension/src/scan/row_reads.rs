//! The reads of rows that the lake asks for itself.

use std::sync::Arc;

use cxx::SharedPtr;
use lake::Result;
use lake::scan::{Candidate, EachRow, Part, Projection, RowReader, Selection, Virtual};
use lake::spec::{Column, Opaque, ROW_ID, SNAPSHOT_ID, SnapshotId, Table, Type, Value};

use super::PartRead;
use crate::bridge::ffi::{self, Engine};
use crate::bridge::{from_engine, vectors};
use crate::values::fields;

impl RowReader for Engine {
    fn contains_null(&self, table: &Arc<Table>, column: &Column, part: &Part, selection: Selection) -> Result<bool> {
        let part = PartRead::new(lake::scan::PartRead {
            table: table.clone(),
            part: part.clone(),
            selection,
            index: 0,
        });
        from_engine(ffi::ContainsNull(self, part, &column.into()))
    }

    fn read_rows(&self, read: lake::scan::PartRead, projection: &Projection<'_>, each: EachRow<'_>) -> Result<()> {
        let columns = fields(projection.columns);
        let seed = read.part.key();
        let mut receiver = vectors::RowReceiver(each);
        from_engine(ffi::ReadRows(
            self,
            PartRead::new(read),
            &columns,
            projection.expressions,
            projection.share,
            seed,
            &mut receiver,
        ))
    }

    fn find_candidates(
        &self,
        read: lake::scan::PartRead,
        conditions: Option<&Opaque>,
        each: &mut dyn FnMut(Candidate) -> Result<()>,
    ) -> Result<()> {
        let columns = fields(&[Virtual::POSITION, ROW_ID, SNAPSHOT_ID].map(|id| Column::new(id, "", Type::Int64)));
        let mut receive = |cells: &mut [Value]| {
            each(Candidate {
                position: integer(&cells[0]).unwrap_or_default(),
                row_id: integer(&cells[1]).unwrap_or(-1),
                snapshot: SnapshotId(integer(&cells[2]).unwrap_or_default()),
                key: cells.get(3).and_then(integer).map(|hash| hash as u64),
            })
        };
        let conditions = conditions.map_or_else(SharedPtr::null, own_conditions);
        let mut receiver = vectors::RowReceiver(&mut receive);
        from_engine(ffi::FindCandidates(
            self,
            PartRead::new(read),
            &columns,
            &conditions,
            &mut receiver,
        ))
    }

    fn each_key(&self, conditions: &Opaque, each: &mut dyn FnMut(u64)) -> Result<()> {
        let conditions = own_conditions(conditions);
        let Some(conditions) = conditions.as_ref() else {
            return Ok(());
        };
        let mut receive = |cells: &mut [Value]| {
            each(integer(&cells[0]).unwrap_or_default() as u64);
            Ok(())
        };
        from_engine(ffi::ReadKeys(conditions, &mut vectors::RowReceiver(&mut receive)))
    }
}

fn own_conditions(opaque: &Opaque) -> SharedPtr<ffi::SearchConditions> {
    opaque.downcast_ref().cloned().unwrap_or_else(SharedPtr::null)
}

fn integer(cell: &Value) -> Option<i64> {
    match cell {
        Value::Int(number) => Some(*number),
        _ => None,
    }
}
