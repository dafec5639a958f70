use std::sync::Arc;

use super::Expected::{AsksCatalog, AsksStorage, Holds, RivalHas};
use super::{EXPIRED, Expected, History, LOG_INCOMPLETE, TABLE, assert_verdicts, logged, table};
use crate::commit::rivals::{DeleteFileSet, DeletedRows, FlushedFile, Flushes};
use crate::scan::Part;
use crate::spec::{DataFile, DeleteFile, FileId, SnapshotId, StoredPath};
use crate::state::Segment;
use crate::transaction::{Condition, Deletion, FileUse, RivalChange};

const INSERT: &str = "inserted_into_table:1";
const INLINED_INSERT: &str = "inlined_insert:1";
const DELETE: &str = "deleted_from_table:1";
const INLINED_DELETE: &str = "inlined_delete:1";
const FLUSH: &str = "inline_flush:1";
const FLUSH_OF_DELETES: &str = "deleted_from_table:1,inline_flush:1";
const MERGE: &str = "merge_adjacent:1";
const REWRITE: &str = "rewrite_delete:1";
const ELSEWHERE: &str = "inserted_into_table:2,deleted_from_table:2,inlined_delete:2,inline_flush:2,merge_adjacent:2";
const UNKNOWN: &str = "reticulated_table:2";

const FILE: FileId = FileId(50);
const DELETED: Expected = RivalHas("deleted from it");

fn file() -> DataFile {
    DataFile {
        id: FILE,
        record_count: 100,
        ..DataFile::default()
    }
}

fn ended_at(end: i64) -> DataFile {
    let mut file = file();
    file.lifetime.end = Some(SnapshotId(end));
    file
}

fn with_inlined_delete(position: i64, snapshot: i64) -> DataFile {
    let mut file = file();
    file.deletes_mut().inlined.push((position, SnapshotId(snapshot)));
    file
}

/// The delete file is a rival's if its id is 100 or more.
fn with_delete_file(id: i64, begin: i64, partial_max: Option<i64>) -> DataFile {
    let mut deletes = DeleteFile {
        id: FileId(id),
        partial_max: partial_max.map(SnapshotId),
        ..DeleteFile::default()
    };
    deletes.lifetime.begin = SnapshotId(begin);
    deletes.stored.path = StoredPath::relative("deletes.parquet");
    let mut file = file();
    file.deletes_mut().files.push(deletes);
    file
}

/// With a rival's delete file whose row does not tell whether it holds a later deletion.
fn flushed_file() -> DataFile {
    with_delete_file(100, 5, None)
}

/// The history, once the delete file of [`flushed_file`] has been read.
fn holding(mut history: History, positions: &[u64], newest: i64) -> History {
    let set = DeleteFileSet {
        row_count: 100,
        files: flushed_file().delete_files().to_vec(),
    };
    let rows = DeletedRows {
        positions: positions.iter().copied().collect(),
        newest: Some(SnapshotId(newest)),
    };
    history.storage.deleted_rows.insert(set.key(), rows);
    history
}

fn now(entry: &'static str, present: Option<DataFile>) -> History {
    let mut history = logged(&[entry]);
    history.catalog.files.insert(FILE, present.map(Arc::new));
    history
}

fn live(usage: FileUse) -> Condition {
    Condition::FileRowsLive {
        table: table(),
        files: vec![(FILE, usage)],
    }
}

/// Of the rows at the positions 7 and 8.
fn delete() -> FileUse {
    let segment = Segment::cut(vec![Arc::new(file())]).remove(0);
    FileUse::Delete(Arc::new(Deletion {
        positions: vec![7, 8],
        ..Deletion::of(Part::Stored(segment, 0))
    }))
}

#[test]
fn each_kind_of_change_is_read_from_its_own_words_in_the_log() {
    let entries = [
        INSERT,
        INLINED_INSERT,
        DELETE,
        INLINED_DELETE,
        FLUSH,
        FLUSH_OF_DELETES,
        MERGE,
        REWRITE,
        ELSEWHERE,
        UNKNOWN,
        EXPIRED,
        "",
    ];
    let no = |change| Condition::NoRivalChange(TABLE, change);
    let rules: [(Condition, &[&str], Expected); 6] = [
        (
            no(RivalChange::Insert),
            &[INSERT, INLINED_INSERT],
            RivalHas("inserted into it"),
        ),
        (no(RivalChange::Delete), &[DELETE, INLINED_DELETE], DELETED),
        (no(RivalChange::InlinedDelete), &[INLINED_DELETE], DELETED),
        (
            no(RivalChange::Flush),
            &[FLUSH, FLUSH_OF_DELETES],
            RivalHas("flushed its inlined data"),
        ),
        (no(RivalChange::Unknown), &[UNKNOWN, EXPIRED, ""], LOG_INCOMPLETE),
        (
            Condition::NotCompacted(TABLE),
            &[MERGE, REWRITE, UNKNOWN, EXPIRED, ""],
            RivalHas("compacted it"),
        ),
    ];
    for (condition, broken_by, conflict) in rules {
        assert_verdicts(entries.map(|entry| {
            let expected = if broken_by.contains(&entry) { conflict } else { Holds };
            (condition.clone(), logged(&[ELSEWHERE, entry, ELSEWHERE]), expected)
        }));
        assert_verdicts([(condition, logged(&[]), Holds)]);
    }
}

#[test]
fn maintenance_leaves_the_rows_unchanged() {
    let unchanged = || Condition::RowsUnchanged(table());
    assert_verdicts([
        (unchanged(), logged(&[FLUSH, MERGE, REWRITE, ELSEWHERE]), Holds),
        (
            unchanged(),
            logged(&[DELETE, INLINED_INSERT]),
            RivalHas("inserted into it"),
        ),
        (unchanged(), logged(&[INLINED_DELETE]), DELETED),
        (unchanged(), logged(&[EXPIRED, DELETE]), DELETED),
        (unchanged(), logged(&[EXPIRED, MERGE]), LOG_INCOMPLETE),
    ]);
}

#[test]
fn a_flush_that_logs_deletions_changes_no_row_if_it_has_only_moved_them() {
    let unchanged = || Condition::RowsUnchanged(table());
    let flushed = |flushes| {
        let mut history = logged(&[FLUSH_OF_DELETES]);
        history.catalog.flushes.insert(TABLE, flushes);
        history
    };
    let moved = |file, seen_deletes| {
        let file = Arc::new(file);
        flushed(Flushes {
            ended_a_file: false,
            files_with_new_deletes: vec![FlushedFile { file, seen_deletes }],
        })
    };
    let ended = flushed(Flushes {
        ended_a_file: true,
        ..Flushes::default()
    });
    let new_file = DataFile {
        id: FileId(101),
        ..flushed_file()
    };
    let suspect = RivalHas("flushed it, and may have deleted from it");
    assert_verdicts([
        (unchanged(), logged(&[FLUSH_OF_DELETES]), AsksCatalog),
        (unchanged(), ended, suspect),
        (unchanged(), moved(flushed_file(), Some(2)), AsksStorage),
        (unchanged(), holding(moved(flushed_file(), Some(2)), &[1, 2], 10), Holds),
        (
            unchanged(),
            holding(moved(flushed_file(), Some(2)), &[1, 2], 11),
            suspect,
        ),
        (
            unchanged(),
            holding(moved(flushed_file(), Some(1)), &[1, 2], 10),
            suspect,
        ),
        (unchanged(), holding(moved(flushed_file(), None), &[1, 2], 10), suspect),
        (unchanged(), holding(moved(new_file, None), &[1, 2], 10), Holds),
    ]);
}

#[test]
fn inlined_rows_are_looked_at_if_a_rival_may_have_ended_them_under_other_words() {
    let live = || Condition::InlinedRowsLive {
        table: TABLE,
        inlined_tables: ["rows".to_owned()].into(),
    };
    let found = |entry, has_lost_rows| {
        let mut history = logged(&[entry]);
        history
            .catalog
            .lost_inlined_rows
            .insert("rows".to_owned(), has_lost_rows);
        history
    };
    assert_verdicts([
        (live(), logged(&[MERGE, ELSEWHERE]), Holds),
        (live(), logged(&[DELETE]), AsksCatalog),
        (live(), found(DELETE, false), Holds),
        (live(), found(DELETE, true), DELETED),
        (live(), found(INSERT, true), DELETED),
    ]);
}

#[test]
fn files_are_looked_at_if_the_log_allows_any_change_to_them() {
    assert_verdicts([(live(delete()), logged(&[ELSEWHERE, "altered_table:1"]), Holds)]);
    let entries = [INSERT, DELETE, INLINED_DELETE, FLUSH, MERGE, REWRITE, UNKNOWN, EXPIRED];
    assert_verdicts(entries.map(|entry| (live(delete()), logged(&[entry, ELSEWHERE]), AsksCatalog)));
}

#[test]
fn no_use_of_a_file_survives_a_later_change_to_its_rows() {
    let gone = RivalHas("deleted from it or compacted it");
    for usage in [delete(), FileUse::Fold, FileUse::Merge, FileUse::Rewrite] {
        let live = || live(usage.clone());
        assert_verdicts([
            (live(), now(DELETE, Some(file())), Holds),
            (live(), now(MERGE, None), RivalHas("compacted it")),
            (live(), now(REWRITE, Some(ended_at(11))), gone),
            (live(), now(INLINED_DELETE, Some(with_inlined_delete(1, 11))), DELETED),
            (live(), now(DELETE, Some(with_delete_file(100, 11, None))), DELETED),
            (live(), now(DELETE, Some(with_delete_file(100, 5, Some(11)))), DELETED),
            (live(), now(FLUSH_OF_DELETES, Some(flushed_file())), AsksStorage),
            (
                live(),
                holding(now(FLUSH_OF_DELETES, Some(flushed_file())), &[1], 11),
                DELETED,
            ),
        ]);
    }
}

#[test]
fn a_deletion_that_is_dated_early_counts_where_it_is_in_the_way() {
    let moved = |positions| holding(now(FLUSH_OF_DELETES, Some(flushed_file())), positions, 10);
    let inlined = |position| now(INLINED_DELETE, Some(with_inlined_delete(position, 10)));
    assert_verdicts([
        (live(delete()), now(DELETE, Some(with_delete_file(99, 5, None))), Holds),
        (live(delete()), moved(&[1, 9]), Holds),
        (live(delete()), moved(&[1, 8]), DELETED),
        (live(delete()), inlined(1), Holds),
        (live(delete()), inlined(7), DELETED),
        (live(FileUse::Rewrite), moved(&[1]), Holds),
        (live(FileUse::Merge), moved(&[1]), DELETED),
        (live(FileUse::Merge), inlined(1), DELETED),
    ]);
}

#[test]
fn only_a_flush_may_use_a_file_that_ended_before_the_start() {
    let ended = || now(INSERT, Some(ended_at(10)));
    assert_verdicts([
        (live(FileUse::FoldEnded), ended(), Holds),
        (live(FileUse::FoldEnded), logged(&[ELSEWHERE]), AsksCatalog),
        (live(delete()), ended(), RivalHas("deleted from it or compacted it")),
    ]);
}
