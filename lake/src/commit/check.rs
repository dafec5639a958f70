//! Has each requirement judged under the write lock, and sets aside the work on files for when it is let go.

use super::overtaken::{self, StaleDeleteFile};
use super::rivals::{self, Question, Rivals, StorageFacts, StorageQuestion};
use super::validate::{Verdict, judge};
use crate::Result;
use crate::catalog::Connection;
use crate::spec::SnapshotId;
use crate::transaction::{Changes, Context, Requirement};

/// What must be done before an attempt can go on. It takes as long as storage does, so no other writer may wait for it.
#[derive(Debug)]
pub(super) struct FileWork {
    /// The newest snapshot when the work was found.
    pub head: SnapshotId,
    pub task: FileTask,
}

#[derive(Debug)]
pub(super) enum FileTask {
    Answer(Vec<StorageQuestion>),
    Rewrite(Vec<StaleDeleteFile>),
}

impl FileWork {
    /// The caller has let go of the write lock.
    pub fn run(self, context: Context<'_>, changes: &mut Changes, facts: &mut StorageFacts) -> Result<()> {
        match self.task {
            FileTask::Answer(questions) => {
                for question in questions {
                    rivals::ask_storage(context.engine, facts, self.head, question)?;
                }
                Ok(())
            }
            FileTask::Rewrite(stale) => overtaken::rewrite(context, changes, &stale, self.head),
        }
    }
}

/// Returns `None` if all requirements hold at the rivals' head, or else the work that must come first. Fails with the
/// conflict of the first that is broken. The caller holds the write lock.
pub(super) fn check(
    context: Context<'_>,
    connection: &mut Connection<'_>,
    requirements: &[Requirement],
    rivals: &mut Rivals<'_>,
) -> Result<Option<FileWork>> {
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
    if questions.is_empty() {
        return Ok(None);
    }
    Ok(Some(FileWork {
        head: rivals.head.id,
        task: FileTask::Answer(questions),
    }))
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
            Verdict::Broken(conflict) => return Err(conflict),
            Verdict::Needs(Question::Storage(question)) => return Ok(Some(question)),
            Verdict::Needs(Question::Catalog(question)) => rivals::ask_catalog(context, connection, rivals, question)?,
        }
    }
}
