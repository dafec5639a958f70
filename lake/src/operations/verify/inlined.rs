//! Checks the rows and deletions that are kept in the catalog itself.

use std::collections::HashSet;
use std::sync::Arc;

use super::findings::{Fault, Findings, REPAIR_CATALOG};
use crate::Result;
use crate::scan::{Keep, Part, PartRead, RowReader, Selection};
use crate::spec::{Deletes, Lifetime, ROW_ID, Table};
use crate::state::TableData;

pub(super) fn check(
    engine: &dyn RowReader,
    table: &Arc<Table>,
    data: &TableData,
    object: &str,
    findings: &mut Findings,
) -> Result<()> {
    let mut report = |problem: String| findings.report(object, &problem, REPAIR_CATALOG);
    for file in data.files() {
        for (position, _) in file.inlined_deletes() {
            if !(0..file.record_count).contains(position) {
                report(format!(
                    "an inlined deletion names position {position} of {}, which has {} rows",
                    file.stored.path.text, file.record_count
                ));
            }
        }
    }
    let mut live_row_ids = HashSet::new();
    for run in &data.inlined {
        let read = PartRead {
            table: table.clone(),
            part: Part::Inlined(run.clone()),
            selection: Selection::new(Keep::All, Deletes::default(), Lifetime::default()),
            index: 0,
        };
        if let Err(error) = read.numbers(engine, &[ROW_ID], &mut |_| Ok(())) {
            report(Fault::unreadable(error)?.problem);
        }
        for (index, deleted) in run.history() {
            let id = run.rows.row_ids[index];
            if deleted.is_none() && !live_row_ids.insert(id) {
                report(format!("row id {id} has two current rows in {}", run.rows.table_name));
            }
        }
    }
    Ok(())
}
