//! Commits a statement that runs outside a transaction, and has the adapter run it again if it loses a conflict.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use lake::operations::{self, CommitOutcome, Rerun};
use lake::transaction::UsedSql;
use lake::{Error, spec};

use super::{Relation, Session};
use crate::bridge::ffi::{Engine, Obstacle, Repetition};
use crate::bridge::{Outcome, from_engine, guard};

/// Their rows are made anew for each query, and a plan can name them.
const GENERATORS: [&str; 7] = [
    "range",
    "generate_series",
    "unnest",
    "repeat",
    "repeat_row",
    "json_each",
    "json_tree",
];
const FILE_READERS: [&str; 7] = [
    "parquet_scan",
    "read_parquet",
    "read_csv",
    "read_json",
    "read_ndjson",
    "read_text",
    "read_blob",
];

/// Whether a table function gives its rows again when a statement is bound anew. A frame or a stream of the client's
/// program does not, nor does a pipe.
pub fn can_be_read_again(function: &str, reads_pipe: bool) -> bool {
    let reads_files = FILE_READERS.iter().any(|reader| function.starts_with(reader));
    is_generator(function) || (reads_files && !reads_pipe) || function.starts_with("duckdb_")
}

pub fn is_generator(function: &str) -> bool {
    GENERATORS.contains(&function)
}

/// A statement after its first commit.
pub struct Reruns {
    /// `None` once it has committed.
    conflict: Option<Error>,
    policy: operations::Reruns,
    /// The saved plan has them built in.
    used_sql: UsedSql,
}

impl Reruns {
    pub fn has_committed(&self) -> bool {
        self.conflict.is_none()
    }

    /// For a statement that cannot run again. It fails with the first conflict.
    pub fn give_up(&self, obstacle: Obstacle) -> Outcome<()> {
        let reason = match obstacle {
            Obstacle::SourceIsSpent => "its source can be read only once, and what it was bound to has changed",
            Obstacle::OtherColumns => "it would return other columns",
            _ => "it comes from the client's program, which alone can make it anew",
        };
        let explained = |conflict: Error| conflict.with_remark(format!("It could not run again by itself: {reason}"));
        guard(|| self.conflict.clone().map(explained).map_or(Ok(()), Err))
    }
}

impl Session {
    /// Fails as a commit does, except for a conflict.
    pub fn commit_statement(&self, engine: &Engine, microseconds_run: u64) -> Outcome<Box<Reruns>> {
        guard(|| {
            let used_sql = self.context(engine).used_sql();
            let conflict = match operations::commit(self.context(engine))? {
                CommitOutcome::Conflict(error) => Some(error),
                outcome => outcome.into_result().map(|_| None)?,
            };
            let policy = operations::Reruns::after(Duration::from_micros(microseconds_run));
            Ok(Box::new(Reruns {
                conflict,
                policy,
                used_sql,
            }))
        })
    }

    /// The session is still unused, and the statement runs in its transaction.
    pub fn run_again(&self, engine: &Engine, reruns: &mut Reruns, statement: Pin<&mut Repetition>) -> Outcome<()> {
        guard(|| {
            let context = self.context(engine);
            context.note_single_statement();
            let run = || from_engine(statement.Run(context.use_again(&reruns.used_sql)?));
            if reruns.policy.run(context, run)? == Rerun::Committed {
                reruns.conflict = None;
            }
            Ok(())
        })
    }

    /// The table that an earlier transaction has bound a plan to, as this one has it. It fails if the plan no longer fits.
    pub fn find_again(&self, engine: &Engine, earlier: &Relation) -> Outcome<Box<Relation>> {
        guard(|| {
            let seen = earlier.table()?;
            let present = self.context(engine).relation(seen.schema, &seen.name, earlier.at)?;
            let fits = |table: &Arc<spec::Table>| table.columns == seen.columns;
            let Some(relation) = present.filter(|relation| relation.table().is_some_and(fits)) else {
                lake::bail!(Catalog, "The columns of table \"{}\" have changed", seen.name);
            };
            Ok(Box::new(Relation {
                relation,
                ..earlier.clone()
            }))
        })
    }
}
