use super::*;
use crate::ErrorKind;

#[test]
fn a_new_table_in_a_new_schema_refers_to_it_by_its_real_id() {
    let mut changes = Changes::default();
    let schema = Schema {
        id: changes.new_id(),
        uuid: String::new(),
        parent: None,
        name: SchemaName::top_level("s"),
        path: StoredPath::relative("s/"),
        directory: "/lake/s/".to_owned(),
        directory_as_typed: "/lake/s/".to_owned(),
    };
    let new = Table {
        id: changes.new_id(),
        schema: schema.id,
        ..table()
    };
    let mut facts = facts();
    facts.schema_names.insert(schema.id, schema.name.clone());
    facts.inlining.insert(new.id);
    changes.schemas.record(schema.id, None, Some(Arc::new(schema)));
    record(&mut changes, None, new);

    let SnapshotWrites {
        snapshot, log, rows, ..
    } = writes(&changes, facts);
    assert_eq!((snapshot.schema_version, snapshot.next_catalog_id), (5, 22));
    assert_eq!(rows.schemas[0].schema_id, ObjectId(20));
    assert_eq!(
        (rows.tables[0].table_id, rows.tables[0].schema_id),
        (ObjectId(21), ObjectId(20))
    );
    assert_eq!(rows.columns[0].table_id, ObjectId(21));
    assert_eq!(rows.inlined_tables[0].table_name, "ducklake_inlined_data_21_5");
    assert_eq!(rows.schema_versions.len(), 1);
    assert_eq!(
        crate::spec::changes::to_text(&log),
        r#"created_schema:"s",created_table:"s"."t""#
    );
}

#[test]
fn a_rename_replaces_only_the_row_of_the_name() {
    let writes = writes(&altered(|table| table.name = "u".to_owned()), facts());
    assert_eq!(writes.ended, [Ended::TableName(T)]);
    assert_eq!(writes.rows.tables[0].table_name, "u");
    assert_eq!(writes.rows.columns, []);
    assert_eq!(writes.log, [Change::CreatedTable(SchemaName::main(), "u".to_owned())]);
}

#[test]
fn a_damaged_table_can_be_dropped_but_not_renamed() {
    let damaged = Relation::Damaged(Arc::new(DamagedTable {
        id: T,
        schema: MAIN,
        name: "t".to_owned(),
        problem: "it has no columns".to_owned(),
    }));
    let mut changes = Changes::default();
    changes.relations.record(T, Some(&damaged), Some(damaged.renamed("u")));
    assert_eq!(plan(&changes, facts()).unwrap_err().kind, ErrorKind::Damaged);
    changes.relations.record(T, Some(&damaged), None);
    assert_eq!(writes(&changes, facts()).ended, [Ended::Table(T)]);
}

#[test]
fn only_the_columns_that_differ_get_new_rows() {
    let added = writes(&altered(add_column_b), facts());
    assert_eq!(added.ended, []);
    assert_eq!(added.rows.columns.len(), 1);
    assert_eq!(added.rows.columns[0].column_name, "b");

    let required = writes(&altered(|table| table.columns[0].nullable = false), facts());
    assert_eq!(
        required.ended,
        [Ended::Columns {
            table: T,
            columns: vec![A]
        }]
    );
    assert_eq!(required.rows.columns[0].nulls_allowed, Some(false));
    assert_eq!(required.log, [Change::AlteredTable(T)]);
}

#[test]
fn the_text_null_as_a_default_is_stored_as_an_expression() {
    let changes = altered(|table| table.columns[0].default = DefaultValue::Literal("NULL".to_owned()));
    let row = writes(&changes, facts()).rows.columns.remove(0);
    assert_eq!(row.default_value.as_deref(), Some("'NULL'"));
    assert_eq!(row.default_value_type.as_deref(), Some("expression"));
}

#[test]
fn a_column_that_was_added_and_dropped_keeps_its_id_only_if_files_may_hold_it() {
    let mut changes = altered(|table| table.next_column_id = ColumnId(3));
    assert_eq!(writes(&changes, facts()).rows.columns, []);

    insert_file(&mut changes, table(), |_, _| {});
    let row = writes(&changes, facts()).rows.columns.remove(0);
    assert_eq!(
        (row.column_id, row.begin_snapshot, row.end_snapshot),
        (ColumnId(2), NEW, Some(NEW))
    );
}

#[test]
fn a_type_that_a_column_only_passed_through_gets_an_invisible_row() {
    let with_type = |ty, former_types| {
        let mut table = table();
        table.columns[0].ty = ty;
        table.columns[0].former_types = former_types;
        table
    };
    let after = with_type(Type::Int64, vec![Type::Int16, Type::Int32]);
    let mut changes = Changes::default();
    record(&mut changes, Some(with_type(Type::Int16, Vec::new())), after.clone());
    insert_file(&mut changes, after, |_, _| {});
    let rows = writes(&changes, facts()).rows.columns;
    let types: Vec<_> = rows
        .iter()
        .map(|row| (row.column_type.as_str(), row.end_snapshot))
        .collect();
    assert_eq!(types, [("int64", None), ("int32", Some(NEW))]);
}

#[test]
fn a_removed_comment_gets_a_row_without_a_value_and_no_schema_version_of_the_table() {
    let mut before = table();
    before.tags.insert(COMMENT_TAG.to_owned(), "old".to_owned());
    let mut changes = Changes::default();
    record(&mut changes, Some(before), table());
    let writes = writes(&changes, facts());
    assert_eq!(
        writes.ended,
        [Ended::Tag {
            object: T,
            key: COMMENT_TAG.to_owned()
        }]
    );
    assert_eq!(writes.rows.tags[0].value, None);
    assert_eq!(writes.rows.schema_versions, []);
    assert_eq!(writes.snapshot.schema_version, HEAD.schema_version + 1);
}
