use super::Expected::{AsksCatalog, Holds, RivalHas};
use super::{History, assert_verdicts, logged};
use crate::catalog::records::{Batches, CommittedBatch, Tag};
use crate::spec::SnapshotId;
use crate::transaction::Condition;

fn batch(number: i64, snapshot: i64) -> Option<CommittedBatch> {
    let snapshot = SnapshotId(snapshot);
    Some(CommittedBatch { number, snapshot })
}

fn batches(last: Option<CommittedBatch>) -> Batches {
    last.map(|last| ("app".to_owned(), last)).into_iter().collect()
}

fn with_batch(last: Option<CommittedBatch>) -> History {
    let mut history = logged(&[]);
    history.catalog.batches = Some(batches(last));
    history
}

#[test]
fn a_tag_must_be_as_it_was_seen() {
    let tag = |created| {
        let snapshot = SnapshotId(5);
        Some(Tag { snapshot, created })
    };
    let unchanged = |seen| Condition::TagUnchanged {
        name: "v1".to_owned(),
        seen,
    };
    let with_tag = |present: Option<Tag>| {
        let mut history = logged(&[]);
        history.catalog.tags = Some(present.map(|tag| ("v1".to_owned(), tag)).into_iter().collect());
        history
    };
    let changed = RivalHas("created or dropped it");
    assert_verdicts([
        (unchanged(None), logged(&[]), AsksCatalog),
        (unchanged(None), with_tag(None), Holds),
        (unchanged(None), with_tag(tag(1)), changed),
        (unchanged(tag(1)), with_tag(tag(1)), Holds),
        (unchanged(tag(1)), with_tag(tag(2)), changed),
        (unchanged(tag(1)), with_tag(None), changed),
    ]);
}

#[test]
fn a_tagged_snapshot_must_survive() {
    let survives = || Condition::SnapshotSurvives(SnapshotId(5));
    let found = |is_there| {
        let mut history = logged(&[]);
        history.catalog.survives.insert(SnapshotId(5), is_there);
        history
    };
    assert_verdicts([
        (survives(), logged(&[]), AsksCatalog),
        (survives(), found(true), Holds),
        (survives(), found(false), RivalHas("expired its snapshot")),
    ]);
}

#[test]
fn a_claim_follows_the_batch_that_was_seen() {
    let last = |seen| Condition::BatchIsLast {
        app: "app".to_owned(),
        seen,
    };
    assert_verdicts([
        (last(None), logged(&[]), AsksCatalog),
        (last(None), with_batch(None), Holds),
        (last(None), with_batch(batch(1, 10)), RivalHas("committed its batch 1")),
        (last(batch(1, 9)), with_batch(batch(1, 9)), Holds),
        (
            last(batch(1, 9)),
            with_batch(batch(2, 10)),
            RivalHas("committed its batch 2"),
        ),
    ]);
}

#[test]
fn listed_batches_must_be_those_of_the_start() {
    let unchanged = |seen| Condition::BatchesUnchanged(batches(seen));
    let changed = RivalHas("committed a batch");
    assert_verdicts([
        (unchanged(None), logged(&[]), AsksCatalog),
        (unchanged(batch(1, 10)), with_batch(batch(1, 10)), Holds),
        (unchanged(None), with_batch(batch(1, 10)), changed),
        (unchanged(batch(1, 11)), with_batch(batch(1, 11)), changed),
    ]);
}
