//! Plans for small, made-up changes. The lake has the table `t` (id 1) in the schema `main` (id 0).

mod definitions;
mod files;
mod inlined;
mod records;
mod stats;

use std::sync::Arc;

use super::*;
use crate::catalog::stats::Totals;
use crate::prune::{InlinedRows, InlinedRun};
use crate::scan::Part;
use crate::spec::*;
use crate::transaction::{Deletion, Replaced};

const MAIN: ObjectId = ObjectId(0);
const T: ObjectId = ObjectId(1);
const A: ColumnId = ColumnId(1);
const START: SnapshotId = SnapshotId(8);
const HEAD: Snapshot = Snapshot {
    id: SnapshotId(9),
    time: 1_000,
    schema_version: 4,
    next_catalog_id: 20,
    next_file_id: 300,
};
const NEW: SnapshotId = SnapshotId(10);

fn replaced(file: DataFile, origin: Origin) -> Replaced {
    Replaced {
        file: Arc::new(file),
        origin,
        successors: Arc::default(),
    }
}

fn facts() -> Facts<'static> {
    Facts {
        head: HEAD,
        start: START,
        now: 2_000,
        dialect: Dialect::Sqlite,
        version: FormatVersion::V1_0,
        data_path: "/lake/",
        may_create_tables: true,
        stats: BTreeMap::new(),
        schema_names: BTreeMap::from([(MAIN, SchemaName::main())]),
        inlining: BTreeSet::new(),
        open_inlined_tables: BTreeMap::new(),
        with_inlined_deletes: BTreeSet::new(),
        emptied: BTreeMap::new(),
        unbounded: BTreeMap::new(),
    }
}

/// `t` has 100 rows in 5,000 bytes, and its column `a` holds 10 to 20.
fn facts_with_rows() -> Facts<'static> {
    let bounds = TableColumnStats {
        contains_null: Some(false),
        min: Some("10".to_owned()),
        max: Some("20".to_owned()),
        ..TableColumnStats::default()
    };
    let stats = TableStats {
        totals: Some(Totals {
            record_count: 100,
            next_row_id: 100,
            file_size_bytes: 5_000,
        }),
        columns: BTreeMap::from([(A, bounds)]),
        newest_inlined_version: None,
    };
    Facts {
        stats: BTreeMap::from([(T, stats)]),
        ..facts()
    }
}

/// `t(a BIGINT)`.
fn table() -> Table {
    Table {
        id: T,
        schema: MAIN,
        name: "t".to_owned(),
        directory: "/lake/t/".to_owned(),
        columns: vec![Column::new(A, "a", Type::Int64)],
        next_column_id: ColumnId(2),
        ..Table::default()
    }
}

fn record(changes: &mut Changes, before: Option<Table>, after: Table) {
    let relation = |table| Relation::Table(Arc::new(table));
    changes
        .relations
        .record(after.id, before.map(relation).as_ref(), Some(relation(after)));
}

fn altered(alter: impl FnOnce(&mut Table)) -> Changes {
    let mut after = table();
    alter(&mut after);
    let mut changes = Changes::default();
    record(&mut changes, Some(table()), after);
    changes
}

fn add_column_b(table: &mut Table) {
    table.columns.push(Column::new(ColumnId(2), "b", Type::Varchar));
    table.next_column_id = ColumnId(3);
}

fn stored(name: &str) -> StoredFile {
    StoredFile {
        path: StoredPath::relative(name),
        size: 500,
        ..StoredFile::default()
    }
}

/// It has 10 rows in 500 bytes.
fn committed_file(id: i64) -> DataFile {
    DataFile {
        id: FileId(id),
        stored: stored(&format!("{id}.parquet")),
        record_count: 10,
        row_id_start: Some(0),
        ..DataFile::default()
    }
}

fn stats_of_a(min: i64, max: i64) -> Vec<(ColumnId, ColumnStats)> {
    let stats = ColumnStats {
        value_count: Some(2),
        null_count: Some(0),
        min: Some(min.to_string()),
        max: Some(max.to_string()),
        ..ColumnStats::default()
    };
    vec![(A, stats)]
}

/// Inserts a file of 10 rows, in which `a` holds 12 to 15 unless `adjust` says otherwise.
fn insert_file(
    changes: &mut Changes,
    table: Table,
    adjust: impl FnOnce(&mut DataFile, &mut Vec<(ColumnId, ColumnStats)>),
) {
    let id: FileId = changes.new_id();
    let local = changes.of_table(&Arc::new(table));
    let mut file = committed_file(id.0);
    file.lifetime.begin = UNCOMMITTED;
    file.row_id_start = Some(FIRST_LOCAL_ROW_ID + local.row_ids);
    let mut stats = stats_of_a(12, 15);
    adjust(&mut file, &mut stats);
    local.row_ids += file.record_count;
    local.files.push(Arc::new(NewFile {
        file: Arc::new(file),
        origin: Origin::Insert,
        stats,
        deleted: Deletes::default(),
    }));
}

fn run_of(table_name: &str, row_ids: &[i64], inserted_at: SnapshotId) -> InlinedRun {
    let mut rows = InlinedRows::new(table_name.into(), Arc::new(table().columns));
    for (value, row_id) in (12..).zip(row_ids) {
        rows.push(*row_id, inserted_at, [Value::Text(value.to_string())]);
    }
    InlinedRun {
        rows: Arc::new(rows),
        deletes: Arc::default(),
    }
}

fn delete_from(changes: &mut Changes, part: Part, describe: impl FnOnce(&mut Deletion)) {
    let mut deletion = Deletion::of(part);
    describe(&mut deletion);
    let local = changes.of_table(&Arc::new(table()));
    local.deletions.insert(deletion.part.key(), Arc::new(deletion));
}

fn writes(changes: &Changes, facts: Facts<'_>) -> SnapshotWrites {
    plan(changes, facts).unwrap().writes
}

#[test]
fn a_snapshot_is_later_than_the_head_though_the_clock_is_behind() {
    let changes = altered(add_column_b);
    assert_eq!(writes(&changes, facts()).snapshot.time, 2_000);
    assert_eq!(
        writes(&changes, Facts { now: 5, ..facts() }).snapshot.time,
        HEAD.time + 1
    );
}

#[test]
fn a_second_attempt_takes_its_ids_from_the_new_head() {
    let mut changes = Changes::default();
    insert_file(&mut changes, table(), |_, _| {});
    let head = Snapshot {
        id: NEW,
        next_file_id: 307,
        ..HEAD
    };
    let file_in = |writes: SnapshotWrites| {
        (
            writes.rows.data_files[0].data_file_id,
            writes.rows.data_files[0].begin_snapshot,
        )
    };
    assert_eq!(file_in(writes(&changes, facts())), (FileId(300), NEW));
    assert_eq!(
        file_in(writes(&changes, Facts { head, ..facts() })),
        (FileId(307), SnapshotId(11))
    );
}

#[test]
fn equal_inputs_give_equal_plans() {
    let mut changes = Changes::default();
    for number in 0..20 {
        let new = Table {
            id: changes.new_id(),
            name: format!("t{number}"),
            ..table()
        };
        record(&mut changes, None, new.clone());
        insert_file(&mut changes, new, |_, _| {});
    }
    let first = plan(&changes, facts()).unwrap();
    assert_eq!(first.writes.rows.data_files.len(), 20);
    assert_eq!(first, plan(&changes, facts()).unwrap());
}
