use super::*;
use crate::catalog::records::{Operation, Tag};
use crate::transaction::Edit;

#[test]
fn a_tag_of_the_transaction_itself_names_its_snapshot() {
    let tag = |snapshot| Some(Tag { snapshot, created: 0 });
    let mut changes = altered(add_column_b);
    for (name, before, after) in [
        ("dropped", tag(START), None),
        ("older", None, tag(START)),
        ("own", None, tag(UNCOMMITTED)),
    ] {
        changes.tags.insert(name.to_owned(), Edit { before, after });
    }
    let records = plan(&changes, facts()).unwrap().records;
    let tags: Vec<_> = records
        .tags
        .iter()
        .map(|row| (row.name.as_str(), row.snapshot_id))
        .collect();
    assert_eq!(tags, [("older", START), ("own", NEW)]);
    assert_eq!(records.dropped_tags, ["dropped"]);
}

#[test]
fn an_optimize_is_noted_only_if_no_row_changed() {
    let mut changes = Changes::default();
    let local = changes.of_table(&Arc::new(table()));
    local
        .compacted
        .insert(FileId(7), replaced(committed_file(7), Origin::Rewrite));
    local.operation = Some(Operation::Optimize);
    assert_eq!(
        plan(&changes, facts()).unwrap().records.operations[0].operation,
        "OPTIMIZE"
    );

    insert_file(&mut changes, table(), |_, _| {});
    assert_eq!(plan(&changes, facts()).unwrap().records.operations, []);
}
