//! The reads of rows that the lake asks for itself.

use std::sync::Arc;

use cxx::SharedPtr;
use lake::Result;
use lake::scan::{Candidate, EachKey, EachRow, Identify, Part, Projection, RowReader, Selection, Terms, Virtual};
use lake::spec::{Column, Opaque, ROW_ID, SNAPSHOT_ID, SnapshotId, Table, Type, Value};

use super::{KeyReceiver, PartRead};
use crate::bridge::ffi::{self, Engine};
use crate::bridge::{from_engine, vectors};
use crate::values::{fields, texts};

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
        let columns = row_numbers();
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

    fn read_keys(
        &self,
        read: lake::scan::PartRead,
        terms: &Terms,
        identify: Identify,
        each: EachKey<'_>,
    ) -> Result<()> {
        let mut numbers = row_numbers();
        if identify == Identify::Position {
            numbers.truncate(1);
        }
        let part = PartRead::new(read);
        from_engine(ffi::ReadRowKeys(
            self,
            part,
            &terms.into(),
            &numbers,
            &mut KeyReceiver(each),
        ))
    }

    fn key_of(&self, columns: &[Column], texts: &[String]) -> Result<Vec<u8>> {
        from_engine(ffi::KeyOf(&fields(columns), texts))
    }

    fn first_row(
        &self,
        read: lake::scan::PartRead,
        terms: &Terms,
        condition: &str,
    ) -> Result<Option<Vec<Option<String>>>> {
        let mut values = Vec::new();
        let is_found = from_engine(ffi::FindRow(
            self,
            PartRead::new(read),
            &terms.into(),
            condition,
            &mut values,
        ))?;
        Ok(is_found.then(|| texts(&values)))
    }

    fn memory_limit(&self) -> usize {
        self.MemoryLimit()
    }
}

/// A row's position, id and snapshot.
fn row_numbers() -> Vec<ffi::Field> {
    fields(&[Virtual::POSITION, ROW_ID, SNAPSHOT_ID].map(|id| Column::new(id, "", Type::Int64)))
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
