//! Which requirements each kind of change implies.

use std::sync::Arc;

use super::{Condition, Requirements};
use crate::engine::Isolation;
use crate::scan::Part;
use crate::spec::{Column, ColumnId, DataFile, Deletes, FileId, NewFile, ObjectId, Origin, Relation, Table, Type};
use crate::transaction::{Changes, Deletion, Replaced, TableChanges};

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
    Part::of_file(stored_file())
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
fn changes_to_rows_rely_on_a_definition_that_takes_them() {
    let replaced = |origin| Replaced {
        file: stored_file(),
        origin,
        successors: Arc::default(),
    };
    let compact = |origin| of_rows(|local| local.compacted = [(FileId(50), replaced(origin))].into());
    assert_implied([
        (of_rows(|_| {}), ""),
        (of_rows(insert), "same Existence, same PlaceForRows(Additions)"),
        (
            of_rows(|local| delete(local, stored_part()).positions = [0].into()),
            "same Existence, same PlaceForRows(Additions)",
        ),
        (
            of_rows(|local| local.flushed = Some(vec!["rows".to_owned()])),
            "same Existence, no Flush",
        ),
        (
            of_rows(|local| delete(local, stored_part()).folds = true),
            "same Existence, no Flush",
        ),
        (compact(Origin::Merge), "same Existence"),
        (compact(Origin::Rewrite), "same Existence, same DroppedColumns"),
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
