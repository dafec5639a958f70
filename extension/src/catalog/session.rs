//! A DuckDB transaction on a lake, or on the window onto its catalog.

use std::collections::HashMap;
use std::sync::Arc;

use lake::engine::Client;
use lake::operations::{self, maintenance};
use lake::spec::{ObjectId, Snapshot};
use lake::transaction::{Context, Transaction};
use lake::{Lake, Result, bail};
use parking_lot::Mutex;

use super::Relation;
use super::attachment::Face;
use crate::bridge::ffi::Engine;
use crate::bridge::{Outcome, guard};
use crate::functions::Call;

pub struct Session {
    pub transaction: Arc<Transaction>,
    /// The name that the lake is attached under.
    pub name: String,
    /// The calls and deletions of one query take turns, or two of them could start from the same files.
    pub calls: Mutex<()>,
    /// The flushes and compactions between BEGIN and COMMIT.
    pub maintenance_calls: Mutex<Vec<Call>>,
    face: Face,
    /// Those that time travel has asked for.
    pub(super) snapshots: Mutex<HashMap<(String, String), Snapshot>>,
    pub(super) row_estimates: Mutex<Option<HashMap<ObjectId, i64>>>,
    /// What an `append` that is being bound will make of its table.
    pub(super) proposed: Mutex<Option<Relation>>,
}

impl Session {
    pub fn new(lake: Arc<Lake>, name: &str, face: Face) -> Self {
        Self {
            transaction: Arc::new(Transaction::new(lake)),
            name: name.to_owned(),
            calls: Mutex::default(),
            maintenance_calls: Mutex::default(),
            face,
            snapshots: Mutex::default(),
            row_estimates: Mutex::default(),
            proposed: Mutex::default(),
        }
    }

    /// The lake's transaction, with the engine of the statement that uses it.
    pub fn context<'a>(&'a self, engine: &'a Engine) -> Context<'a> {
        self.transaction.with(engine)
    }

    pub(super) fn is_window(&self) -> bool {
        self.face == Face::Window
    }

    /// The first use fixes the snapshot, unless DuckDB is set to have BEGIN do that.
    pub fn begin(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            let is_immediate = || engine.setting("immediate_transaction_mode").as_deref() == Some("true");
            if !self.is_window() && !engine.IsAutoCommit() && is_immediate() {
                self.context(engine).start()?;
            }
            Ok(())
        })
    }

    pub fn commit(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            let context = self.context(engine);
            if self.transaction.has_claims() && engine.HasFailedStatement() {
                context.rollback();
                bail!(
                    Conflict,
                    "The transaction has claimed a batch and may lack its rows, since a statement failed or could not \
                     be parsed. It is rolled back. Correct the statement, and load the batch again"
                );
            }
            let calls = std::mem::take(&mut *self.maintenance_calls.lock());
            let outcome = match &calls[..] {
                [] => operations::commit(context)?,
                _ => operations::commit_maintenance(context, |context| {
                    calls.iter().try_for_each(|call| call.repeat(context))
                })?,
            };
            outcome.into_result().map(drop)
        })
    }

    pub fn rollback(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            self.context(engine).rollback();
            Ok(())
        })
    }

    /// Fails within `BEGIN READ ONLY`.
    pub fn require_read_write(&self, engine: &Engine) -> Result<()> {
        if engine.IsReadOnly() {
            bail!(
                Conflict,
                "Cannot write to database \"{}\" - transaction is launched in read-only mode. Begin one without READ ONLY",
                self.name
            );
        }
        Ok(())
    }

    pub fn checkpoint(&self, engine: &Engine) -> Outcome<()> {
        guard(|| {
            if self.is_window() {
                return Ok(());
            }
            self.require_read_write(engine)?;
            maintenance::checkpoint(self.context(engine))
        })
    }
}
