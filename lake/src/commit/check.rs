//! Has each requirement judged under the write lock, and sets aside the questions for when it is let go.

use std::cmp::Ordering;

use super::rivals::{self, Question, Rivals, StorageQuestion};
use super::validate::{Verdict, judge};
use crate::catalog::Connection;
use crate::transaction::{Context, Requirement};
use crate::{Error, Result};

/// Returns no question if all requirements hold at the rivals' head, or else those that only storage can answer. Fails with
/// the conflict of the first that is broken. The caller holds the write lock.
pub(super) fn check(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    requirements: &[Requirement],
    rivals: &mut Rivals<'_>,
) -> Result<Vec<StorageQuestion>> {
    let mut questions = Vec::new();
    for requirement in requirements {
        match judge_by_catalog(context, connection, requirement, rivals) {
            Ok(None) => {}
            Ok(Some(question)) => questions.push(question),
            Err(error) if questions.is_empty() => return Err(error),
            // An earlier requirement may be broken too, and be the cause. If not, the next attempt gets here again.
            Err(_) => break,
        }
    }
    Ok(questions)
}

/// Returns `None` if the requirement holds, or else what only storage can tell. Fails if it is broken.
fn judge_by_catalog(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    requirement: &Requirement,
    rivals: &mut Rivals<'_>,
) -> Result<Option<StorageQuestion>> {
    loop {
        match judge(requirement, rivals) {
            Verdict::Holds => return Ok(None),
            Verdict::Broken(conflict) => return Err(with_snapshots(conflict, rivals)),
            Verdict::Needs(Question::Storage(question)) => return Ok(Some(question)),
            Verdict::Needs(Question::Catalog(question)) => rivals::ask_catalog(context, connection, rivals, question)?,
        }
    }
}

/// The catalog shows what has changed, and not always in which of the rivals' snapshots.
fn with_snapshots(conflict: Error, rivals: &Rivals<'_>) -> Error {
    let (first, last) = (rivals.start.id.0 + 1, rivals.head.id.0);
    match first.cmp(&last) {
        Ordering::Less => conflict.with_remark(format!("The others have committed snapshots {first} to {last}")),
        Ordering::Equal => conflict.with_remark(format!("The other has committed snapshot {last}")),
        Ordering::Greater => conflict,
    }
}
