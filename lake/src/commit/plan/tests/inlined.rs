use super::*;
use crate::catalog::inlined::InlinedDeleteRow;

const OPEN: &str = "ducklake_inlined_data_1_2";

fn facts_with_open_table() -> Facts<'static> {
    let mut facts = facts_with_rows();
    let open = InlinedTable {
        name: OPEN.to_owned(),
        schema_version: 2,
    };
    facts.open_inlined_tables.insert(T, open);
    facts.inlining.insert(T);
    facts
}

fn insert_rows(changes: &mut Changes, count: i64) -> InlinedRun {
    let row_ids: Vec<i64> = (0..count).map(|index| FIRST_LOCAL_ROW_ID + index).collect();
    let run = run_of("", &row_ids, UNCOMMITTED);
    let local = changes.of_table(&Arc::new(table()));
    local.row_ids += count;
    local.inlined.push(crate::write::NewRows {
        run: run.clone(),
        origin: Origin::Insert,
        stats: stats_of_a(12, 15),
    });
    run
}

#[test]
fn a_small_insert_writes_its_rows_and_the_totals_and_nothing_else() {
    let mut changes = Changes::default();
    insert_rows(&mut changes, 1);
    let mut writes = writes(&changes, facts_with_open_table());
    let insert = writes.rows.inlined.remove(0);
    assert_eq!(insert.table_name, OPEN);
    assert_eq!((insert.rows[0].row_id, insert.rows[0].lifetime.begin), (100, NEW));
    assert_eq!(writes.rows, super::NewRows::default());
    assert!(matches!(writes.edits[..], [CatalogEdit::UpdateTableStats(_)]));
    assert_eq!(writes.ended, []);
    assert_eq!(writes.snapshot.schema_version, HEAD.schema_version);
    // The official extension reads the statistics again only if this moves.
    assert_eq!(writes.snapshot.next_file_id, HEAD.next_file_id + 1);
}

#[test]
fn rows_that_the_transaction_deleted_again_are_never_written() {
    let mut changes = Changes::default();
    let run = insert_rows(&mut changes, 3);
    delete_from(&mut changes, Part::Inlined(run), |deletion| {
        deletion.positions = [1].into()
    });
    let writes = writes(&changes, facts_with_open_table());
    let row_ids: Vec<_> = writes.rows.inlined[0].rows.iter().map(|row| row.row_id).collect();
    assert_eq!(row_ids, [100, 102]);
    assert_eq!(writes.log, [Change::InlinedInsert(T)]);
}

#[test]
fn rows_get_a_new_table_and_schema_version_if_another_writer_has_added_a_newer_one() {
    let mut changes = Changes::default();
    insert_rows(&mut changes, 1);
    let mut facts = facts_with_open_table();
    facts.stats.get_mut(&T).unwrap().newest_inlined_version = Some(3);
    let writes = writes(&changes, facts);
    assert_eq!(writes.rows.inlined[0].table_name, "ducklake_inlined_data_1_5");
    assert_eq!(writes.rows.schema_versions[0].schema_version, 5);
    assert_eq!(writes.snapshot.schema_version, 5);
}

#[test]
fn a_new_column_gets_a_successor_or_else_the_inlined_tables_are_given_up() {
    let changes = altered(add_column_b);
    let edits = writes(&changes, facts_with_open_table()).edits;
    assert!(matches!(&edits[..], [CatalogEdit::CreateInlinedTable { columns, .. }] if columns.len() == 2));

    let without_right = Facts {
        may_create_tables: false,
        ..facts_with_open_table()
    };
    assert_eq!(
        writes(&changes, without_right).edits,
        [CatalogEdit::UnregisterInlinedTables(T)]
    );
}

#[test]
fn a_committed_row_is_deleted_by_its_id_and_its_first_snapshot() {
    let mut changes = Changes::default();
    let run = run_of(OPEN, &[40, 41], SnapshotId(3));
    delete_from(&mut changes, Part::Inlined(run), |deletion| {
        deletion.positions = [1].into()
    });
    let writes = writes(&changes, facts());
    let rows = vec![(41, SnapshotId(3))];
    assert_eq!(
        writes.edits,
        [CatalogEdit::DeleteInlinedRows {
            table_name: OPEN.to_owned(),
            rows
        }]
    );
    assert_eq!(writes.log, [Change::InlinedDelete(T)]);
}

#[test]
fn the_first_inlined_deletion_from_a_file_creates_its_table() {
    let mut changes = Changes::default();
    delete_from(&mut changes, Part::of_file(committed_file(7).into()), |deletion| {
        deletion.positions = [4].into()
    });
    let first = writes(&changes, facts());
    assert_eq!(first.edits, [CatalogEdit::CreateInlinedDeleteTable(T)]);
    let row = InlinedDeleteRow {
        file_id: FileId(7),
        position: 4,
        begin_snapshot: NEW,
    };
    assert_eq!(first.rows.inlined_deletes[&T], [row]);

    let mut later = facts();
    later.with_inlined_deletes.insert(T);
    assert_eq!(writes(&changes, later).edits, []);
}

#[test]
fn a_flush_spares_the_rows_that_came_after_its_start() {
    let mut changes = Changes::default();
    changes.of_table(&Arc::new(table())).flushed = Some(vec![OPEN.to_owned()]);
    let writes = writes(&changes, facts());
    assert_eq!(
        writes.edits,
        [CatalogEdit::RemoveInlinedRows {
            table_name: OPEN.to_owned(),
            through: START
        }]
    );
    assert_eq!(writes.log, [Change::Flushed(T)]);
}
