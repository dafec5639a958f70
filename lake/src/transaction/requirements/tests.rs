//! Which requirements each kind of change implies.

use std::sync::Arc;

use super::{Condition, FileUse, Requirements};
use crate::engine::Isolation;
use crate::prune::{InlinedRows, InlinedRun};
use crate::scan::Part;
use crate::spec::{
    Column, ColumnId, DataFile, Deletes, FileId, NewFile, ObjectId, Origin, Relation, SnapshotId, Table, Type,
};
use crate::state::Segment;
use crate::transaction::{Changes, Deletion, TableChanges};

fn table() -> Arc<Table> {
    Arc::new(Table {
        id: ObjectId(1),
        name: "t".to_owned(),
        ..Table::default()
    })
}

fn stored_file() -> Arc<DataFile> {
    Arc::new(DataFile {
        id: FileId(50),
        ..DataFile::default()
    })
}

fn stored_part() -> Part {
    Part::Stored(Segment::cut(vec![stored_file()]).remove(0), 0)
}

fn inlined_part() -> Part {
    let mut rows = InlinedRows::new("rows".into(), Arc::default());
    rows.push(0, SnapshotId(5), []);
    Part::Inlined(InlinedRun {
        rows: Arc::new(rows),
        deletes: Arc::default(),
    })
}

fn insert(local: &mut TableChanges) {
    local.files.push(Arc::new(NewFile {
        file: Arc::default(),
        origin: Origin::Insert,
        stats: Vec::new(),
        deleted: Deletes::default(),
    }));
}

fn delete(local: &mut TableChanges, part: Part) -> &mut Deletion {
    let deletion = local
        .deletions
        .entry(part.key())
        .or_insert(Arc::new(Deletion::of(part)));
    Arc::make_mut(deletion)
}

fn of_rows(change: impl FnOnce(&mut TableChanges)) -> Changes {
    let mut changes = Changes::default();
    change(changes.of_table(&table()));
    changes
}

fn of_definition(before: Option<Relation>, after: Option<Relation>) -> Changes {
    let mut changes = Changes::default();
    changes.relations.record(table().id, before.as_ref(), after);
    changes
}

fn describe(condition: &Condition) -> String {
    match condition {
        Condition::DefinitionUnchanged { aspect, .. } => format!("same {aspect:?}"),
        Condition::NoRivalChange(_, change) => format!("no {change:?}"),
        Condition::RelationNameFree { name, .. } => format!("{name} is free"),
        Condition::InlinedRowsLive { .. } => "inlined rows".to_owned(),
        Condition::FileRowsLive { files, .. } => match &files[..] {
            [(_, FileUse::Delete(_))] => "file for Delete".to_owned(),
            [(_, usage)] => format!("file for {usage:?}"),
            _ => format!("{files:?}"),
        },
        other => format!("{other:?}"),
    }
}

fn assert_implied(cases: impl IntoIterator<Item = (Changes, &'static str)>) {
    for (changes, expected) in cases {
        let all = Requirements::default().of_commit(&changes, Isolation::Snapshot, &[]);
        let found: Vec<_> = all.iter().map(|required| describe(&required.condition)).collect();
        assert_eq!(found.join(", "), expected);
    }
}

#[test]
fn changes_to_rows_rely_on_the_definition_and_on_where_the_rows_are() {
    let compact = |origin| of_rows(|local| local.compacted = [(FileId(50), (stored_file(), origin))].into());
    assert_implied([
        (of_rows(|_| {}), ""),
        (of_rows(insert), "same Existence, same AllButName, no Delete"),
        (
            of_rows(|local| delete(local, stored_part()).is_whole = true),
            "same Existence, same AllButName, file for Delete",
        ),
        (
            of_rows(|local| delete(local, stored_part()).positions = vec![0]),
            "same Existence, same AllButName, no InlinedDelete, file for Delete",
        ),
        (
            of_rows(|local| delete(local, inlined_part()).positions = vec![0]),
            "same Existence, same AllButName, no InlinedDelete, no Flush, inlined rows",
        ),
        (
            of_rows(|local| local.flushed = Some(vec!["rows".to_owned()])),
            "same Existence, no InlinedDelete, no Flush, no Unknown, inlined rows",
        ),
        (
            of_rows(|local| delete(local, stored_part()).folds = true),
            "same Existence, no InlinedDelete, no Flush, no Unknown, file for Fold",
        ),
        (compact(Origin::Merge), "same Existence, file for Merge"),
        (
            compact(Origin::Rewrite),
            "same Existence, same DroppedColumns, file for Rewrite",
        ),
    ]);
}

#[test]
fn a_change_to_a_definition_relies_only_on_what_it_changes() {
    let plain = || Some(Relation::Table(table()));
    let renamed = || Some(Relation::Table(table()).renamed("u"));
    let altered = Table {
        columns: vec![Column::new(ColumnId(1), "c", Type::Int64)],
        ..Table::clone(&table())
    };
    let mut undone = of_definition(plain(), renamed());
    undone.relations.record(table().id, renamed().as_ref(), plain());
    assert_implied([
        (of_definition(None, plain()), "t is free"),
        (of_definition(plain(), None), "same Existence, same Name"),
        (
            of_definition(plain(), renamed()),
            "same Existence, same Name, u is free",
        ),
        (
            of_definition(plain(), Some(Relation::Table(Arc::new(altered)))),
            "same Existence, same AllButName",
        ),
        (undone, ""),
    ]);
}
