use super::*;
use crate::write::StagedDeletes;

fn delete_file(id: i64, name: &str, begin: SnapshotId) -> DeleteFile {
    DeleteFile {
        id: FileId(id),
        lifetime: Lifetime { begin, end: None },
        stored: stored(name),
        ..DeleteFile::default()
    }
}

fn compacting(file: DataFile, kind: Origin) -> Changes {
    let mut changes = Changes::default();
    let local = changes.of_table(&Arc::new(table()));
    local.compacted.insert(file.id, replaced(file, kind));
    changes
}

fn mapping(id: FileId) -> Option<Arc<Mapping>> {
    let field = |target, children| NameMapping {
        source_name: "f".to_owned(),
        target: ColumnId(target),
        is_partition: false,
        children,
    };
    let fields = vec![field(1, vec![field(2, Vec::new())]), field(3, Vec::new())];
    Some(Arc::new(Mapping { id, fields }))
}

#[test]
fn new_files_continue_the_file_ids_and_the_row_ids() {
    let mut changes = Changes::default();
    insert_file(&mut changes, table(), |_, _| {});
    insert_file(&mut changes, table(), |_, _| {});
    let writes = writes(&changes, facts_with_rows());
    let files: Vec<_> = writes
        .rows
        .data_files
        .iter()
        .map(|row| (row.data_file_id.0, row.row_id_start))
        .collect();
    assert_eq!(files, [(300, Some(100)), (301, Some(110))]);
    assert_eq!(writes.rows.file_column_stats[1].data_file_id, FileId(301));
    assert_eq!((writes.snapshot.next_file_id, writes.snapshot.schema_version), (302, 4));
    assert_eq!(writes.log, [Change::Inserted(T)]);
}

#[test]
fn files_that_share_a_new_mapping_record_it_once() {
    let mut changes = Changes::default();
    let id = changes.new_id();
    insert_file(&mut changes, table(), |file, _| file.mapping = mapping(id));
    insert_file(&mut changes, table(), |file, _| file.mapping = mapping(id));
    let rows = writes(&changes, facts()).rows;
    assert_eq!(rows.mappings.len(), 1);
    assert_eq!(rows.data_files[1].mapping_id, Some(rows.mappings[0].mapping_id));
    let fields: Vec<_> = rows
        .mapped_fields
        .iter()
        .map(|row| (row.column_id, row.parent_column))
        .collect();
    assert_eq!(fields, [(0, None), (1, Some(0)), (2, None)]);
}

#[test]
fn a_partition_that_cannot_be_recorded_is_left_out() {
    let recorded = |dialect, partitioning, value: &str| {
        let mut changes = Changes::default();
        let values = vec![Some(value.to_owned())];
        insert_file(&mut changes, table(), |file, _| {
            file.partition = Some(Arc::new(Partition { partitioning, values }))
        });
        let rows = writes(&changes, Facts { dialect, ..facts() }).rows;
        (rows.data_files[0].partition_id, rows.partition_values.len())
    };
    assert_eq!(recorded(Dialect::Sqlite, ObjectId(2), "a\0"), (Some(ObjectId(2)), 1));
    assert_eq!(recorded(Dialect::Postgres, ObjectId(2), "a\0"), (None, 0));
    assert_eq!(recorded(Dialect::Sqlite, ObjectId(FIRST_LOCAL_ID + 50), "a"), (None, 0));
}

#[test]
fn an_absorbed_delete_file_is_removed_and_one_that_is_only_succeeded_is_ended() {
    let old = delete_file(50, "old.parquet", SnapshotId(3));
    let succeed = |absorbed, ended| {
        let mut changes = Changes::default();
        delete_from(&mut changes, Part::of_file(committed_file(7).into()), |deletion| {
            deletion.positions = [1].into();
            deletion.staged = Some(StagedDeletes {
                file: delete_file(FIRST_LOCAL_ID, "new.parquet", UNCOMMITTED),
                assumes: None,
                absorbed,
                ended,
            });
        });
        assert_eq!(Vec::from_iter(file_paths(&changes)), ["/lake/t/new.parquet"]);
        writes(&changes, facts())
    };
    let files = vec![old.id];

    let absorbing = succeed(vec![old.clone()], Vec::new());
    assert_eq!(
        absorbing.edits,
        [CatalogEdit::RemoveDeleteFiles {
            table: T,
            files: files.clone()
        }]
    );
    assert_eq!(absorbing.rows.scheduled_files[0].path, "t/old.parquet");
    assert_eq!(absorbing.ended, []);

    let ending = succeed(Vec::new(), vec![old]);
    assert_eq!(ending.ended, [Ended::DeleteFiles { table: T, files }]);
    assert_eq!(ending.rows.scheduled_files, []);
    let new = &ending.rows.delete_files[0];
    assert_eq!(
        (new.data_file_id, new.begin_snapshot, new.end_snapshot),
        (FileId(7), NEW, None)
    );
    assert_eq!(ending.log, [Change::Deleted(T)]);
}

#[test]
fn a_merge_removes_its_sources_and_a_rewrite_ends_them() {
    let files = vec![FileId(7)];
    let merge = writes(&compacting(committed_file(7), Origin::Merge), facts());
    assert_eq!(
        merge.edits,
        [CatalogEdit::RemoveDataFiles {
            table: T,
            files: files.clone()
        }]
    );
    assert_eq!(merge.rows.scheduled_files[0].path, "t/7.parquet");
    assert_eq!(merge.log, [Change::Merged(T)]);

    let rewrite = writes(&compacting(committed_file(7), Origin::Rewrite), facts());
    let data_files = files.clone();
    assert_eq!(
        rewrite.ended,
        [
            Ended::DataFiles { table: T, files },
            Ended::DeleteFilesOf { table: T, data_files }
        ]
    );
    assert_eq!(rewrite.rows.scheduled_files, []);
    assert_eq!(rewrite.log, [Change::Rewritten(T)]);
}

#[test]
fn a_merged_file_from_outside_the_data_path_is_noted_and_never_scheduled() {
    let mut file = committed_file(7);
    file.stored.path = StoredPath::under("/lake/t/", "/home/mine.parquet");
    file.mapping = mapping(FileId(6));
    let plan = plan(&compacting(file, Origin::Merge), facts()).unwrap();
    assert_eq!(plan.writes.rows.scheduled_files, []);
    assert_eq!(plan.records.added_files[0].path, "/home/mine.parquet");
}
