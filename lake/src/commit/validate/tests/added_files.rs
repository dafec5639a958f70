use super::Expected::{AsksCatalog, AsksStorage, Conflict, Holds};
use super::{EXPIRED, Expected, History, TABLE, assert_verdicts, logged, table};
use crate::commit::rivals::Presence;
use crate::spec::SnapshotId;
use crate::transaction::Condition;

const INSERT: &str = "inserted_into_table:1";
const MERGE: &str = "merge_adjacent:1";
const OURS: &str = "/in/a.parquet";

fn not_added(path: &str) -> Condition {
    Condition::FilesNotAdded {
        table: table(),
        paths: vec![path.to_owned()],
    }
}

fn lost(done: &'static str) -> Expected {
    Conflict("add file \"/in/a.parquet\" to table \"t\"", done)
}

fn added(log: &[&'static str], theirs: &str) -> History {
    let mut history = logged(log);
    history.catalog.added_paths.insert(TABLE, vec![theirs.to_owned()]);
    history
}

#[test]
fn a_file_is_added_once_under_any_spelling() {
    let leading_to = |target: &str| {
        let mut history = added(&[INSERT], "/link.parquet");
        let resolved = &mut history.catalog.canonical_paths;
        resolved.insert(OURS.to_owned(), OURS.to_owned());
        resolved.insert("/link.parquet".to_owned(), target.to_owned());
        history
    };
    let remote = || not_added("s3://bucket/a.parquet");
    let lost_remote = Conflict("add file \"s3://bucket/a.parquet\" to table \"t\"", "added it");
    assert_verdicts([
        (not_added(OURS), logged(&["inserted_into_table:2", MERGE]), Holds),
        (not_added(OURS), logged(&[INSERT]), AsksCatalog),
        (not_added(OURS), logged(&[EXPIRED, "altered_table:9"]), AsksCatalog),
        (not_added(OURS), added(&[INSERT], "/lake/ducklake-1.parquet"), Holds),
        (not_added(OURS), added(&[INSERT], "/link.parquet"), AsksCatalog),
        (not_added(OURS), leading_to("/in/b.parquet"), Holds),
        (not_added(OURS), leading_to(OURS), lost("added it")),
        (remote(), added(&[INSERT], "s3://bucket/b.parquet"), Holds),
        (remote(), added(&[INSERT], "s3a://bucket/a.parquet"), lost_remote),
    ]);
}

#[test]
fn a_file_that_a_rival_may_have_added_and_merged_must_still_be_there() {
    let unseen = |log| added(log, "/lake/ducklake-1.parquet");
    let looked_for = |log, first_missing: Option<&str>| {
        let mut history = unseen(log);
        let presence = Presence {
            as_of: SnapshotId(12),
            first_missing: first_missing.map(str::to_owned),
        };
        history.storage.presence.insert(TABLE, presence);
        history
    };
    assert_verdicts([
        (not_added(OURS), unseen(&[INSERT, MERGE]), AsksStorage),
        (not_added(OURS), looked_for(&[INSERT, MERGE], None), Holds),
        (
            not_added(OURS),
            looked_for(&[INSERT, MERGE], Some(OURS)),
            lost("deleted it"),
        ),
        // Only what came after the look makes another necessary.
        (not_added(OURS), looked_for(&[EXPIRED, MERGE, INSERT], None), Holds),
        (not_added(OURS), looked_for(&[INSERT, MERGE, MERGE], None), Holds),
        (
            not_added(OURS),
            looked_for(&[INSERT, MERGE, INSERT, MERGE], None),
            AsksStorage,
        ),
        (
            not_added(OURS),
            looked_for(&[INSERT, MERGE, EXPIRED, INSERT], None),
            AsksStorage,
        ),
    ]);
}
