//! The reads of rows that the lake asks for itself.

use std::sync::Arc;

use lake::Result;
use lake::scan::{EachRow, Part, Projection, RowReader, Selection};
use lake::spec::{Column, Table};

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
}
