//! Cases for each rule: a condition, what rivals have done since snapshot 10, and the verdict.

mod added_files;
mod definitions;
mod records;
mod rows;

use std::sync::Arc;

use super::{Verdict, judge};
use crate::ErrorKind;
use crate::commit::rivals::{CatalogFacts, Question, RivalLog, Rivals, StorageFacts};
use crate::spec::{Column, ColumnId, ObjectId, Snapshot, SnapshotId, Table, Type, changes};
use crate::transaction::{Condition, Requirement};

const START: Snapshot = Snapshot {
    id: SnapshotId(10),
    time: 0,
    schema_version: 3,
    next_catalog_id: 20,
    next_file_id: 100,
};
const SCHEMA: ObjectId = ObjectId(0);
const TABLE: ObjectId = ObjectId(1);
/// In the place of an entry of the log.
const EXPIRED: &str = "(expired)";
const LOG_INCOMPLETE: Expected =
    Expected::RivalHas("logged a change of an unknown kind, or expired the snapshots that would tell what has changed");

/// Has the columns 1 and 3, and once had 2.
fn table() -> Arc<Table> {
    Arc::new(Table {
        id: TABLE,
        schema: SCHEMA,
        name: "t".to_owned(),
        columns: vec![column(1), column(3)],
        next_column_id: ColumnId(4),
        ..Table::default()
    })
}

fn column(id: i64) -> Column {
    Column::new(ColumnId(id), format!("c{id}"), Type::Int64)
}

/// What rivals have done, and which facts of it are known.
#[derive(Default)]
struct History {
    /// The entries of the snapshots from 11 on.
    log: Vec<&'static str>,
    has_new_schema_version: bool,
    catalog: CatalogFacts,
    storage: StorageFacts,
}

fn logged(log: &[&'static str]) -> History {
    History {
        log: log.to_vec(),
        ..History::default()
    }
}

#[derive(Clone, Copy, Debug)]
enum Expected {
    Holds,
    RivalHas(&'static str),
    /// The same, with another action than the requirement's.
    Conflict(&'static str, &'static str),
    AsksCatalog,
    AsksStorage,
}

fn verdict(condition: Condition, history: History) -> Verdict {
    let head = Snapshot {
        id: SnapshotId(START.id.0 + history.log.len() as i64),
        schema_version: START.schema_version + i64::from(history.has_new_schema_version),
        ..START
    };
    let mut entries = Vec::new();
    for (id, text) in (START.id.0 + 1..).zip(history.log) {
        if text != EXPIRED {
            entries.push((SnapshotId(id), changes::parse(text)));
        }
    }
    // The catalog returns the newest first.
    entries.reverse();
    let rivals = Rivals {
        start: START,
        head,
        log: RivalLog::new(START.id, head.id, entries),
        catalog: history.catalog,
        storage: &history.storage,
    };
    judge(&Requirement::new("act", condition), &rivals)
}

fn assert_verdicts(cases: impl IntoIterator<Item = (Condition, History, Expected)>) {
    let message = |action, done| {
        format!(
            "Transaction conflict - attempting to {action} - but another transaction has {done}. Run the transaction again"
        )
    };
    for (index, (condition, history, expected)) in cases.into_iter().enumerate() {
        let found = verdict(condition, history);
        let is_expected = match (&found, expected) {
            (Verdict::Broken(error), _) if error.kind != ErrorKind::Conflict => false,
            (Verdict::Broken(error), Expected::RivalHas(done)) => error.message == message("act", done),
            (Verdict::Broken(error), Expected::Conflict(action, done)) => error.message == message(action, done),
            (Verdict::Holds, Expected::Holds)
            | (Verdict::Needs(Question::Catalog(_)), Expected::AsksCatalog)
            | (Verdict::Needs(Question::Storage(_)), Expected::AsksStorage) => true,
            _ => false,
        };
        assert!(is_expected, "case {index}: expected {expected:?}, found {found:?}");
    }
}
