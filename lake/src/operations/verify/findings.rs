//! What a verification has found, and the remedies that several checks give.

use crate::catalog::locations::FileKind;
use crate::{Error, ErrorKind, Result};

pub(super) const REPAIR_CATALOG: &str = "Correct the row in the catalog, or restore the catalog from a backup";
pub(super) const RESTORE_FILE: &str =
    "Restore the file from a backup. Without one, restore_table to a version before it, or drop the table";

/// One piece of damage, in words for the user.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    /// What is damaged, such as `table main.orders`.
    pub object: String,
    /// What is wrong with it.
    pub problem: String,
    /// What the user can do.
    pub remedy: &'static str,
}

/// A problem whose object is known from elsewhere.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub problem: String,
    pub remedy: &'static str,
}

impl Fault {
    pub fn new(problem: impl Into<String>, remedy: &'static str) -> Self {
        Self {
            problem: problem.into(),
            remedy,
        }
    }

    /// Blames a failed read on what was read, unless it is the user's doing.
    pub fn unreadable(error: Error) -> Result<Self> {
        match error.kind {
            ErrorKind::Interrupted | ErrorKind::Permission => Err(error),
            _ => Ok(Self::new(format!("it cannot be read: {error}"), RESTORE_FILE)),
        }
    }

    pub fn of(self, object: impl Into<String>) -> Problem {
        Problem {
            object: object.into(),
            problem: self.problem,
            remedy: self.remedy,
        }
    }
}

/// A problem of a file itself, and not of its row. It is void if the file has left the catalog since.
pub(super) struct FileProblem {
    pub path: String,
    pub problem: Problem,
}

/// The object that a file is to the user. `table` is the object of its table.
pub(super) fn describe_file(kind: FileKind, path: &str, table: &str) -> String {
    format!("{kind} file {path} of {table}")
}

#[derive(Default)]
pub(super) struct Findings {
    pub of_catalog: Vec<Problem>,
    pub of_files: Vec<FileProblem>,
}

impl Findings {
    pub fn report(&mut self, object: &str, problem: &str, remedy: &'static str) {
        self.of_catalog.push(Fault::new(problem, remedy).of(object));
    }

    /// Separates what is wrong with the thing that was read, which is reported, from what is wrong with the reading.
    pub fn unless_damaged<T>(&mut self, object: &str, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Ok(read) => Ok(Some(read)),
            Err(error) if matches!(error.kind, ErrorKind::Damaged | ErrorKind::MissingTable) => {
                self.report(object, &error.message, REPAIR_CATALOG);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Each once, in order.
    pub fn into_problems(self) -> Vec<Problem> {
        let mut problems = self.of_catalog;
        problems.extend(self.of_files.into_iter().map(|found| found.problem));
        problems.sort();
        problems.dedup();
        problems
    }
}
