//! One connection, and its state between batches.

use std::sync::Arc;

use futures_util::FutureExt;
use lake::engine::{Interrupt, RowSink, Step};
use lake::spec::Value;
use lake::{ErrorKind, Result};
use tokio_postgres::Client;

use super::errors::lost;
use super::exchange::{Answer, Exchange, Failures, Reply, queue};
use super::link::Link;
use super::pipeline::to_pipelines;
use super::statements::Statements;
use super::transactions::{LakeSchema, SessionLifetime};
use crate::pooled;
use crate::steps::{Start, may_commit_writes};
use crate::wait::interrupted;

pub struct Connection {
    /// `None` while replies are unaccounted for, and after a cancellation, which might still hit a later statement.
    client: Option<Arc<Client>>,
    /// A rollback is sent without waiting for its reply.
    rollback: Option<Reply<'static>>,
    link: Link,
    /// Only in a session of the connection's own.
    statements: Option<Statements>,
    in_transaction: bool,
    /// The step at which the last batch failed, if its prepared statement may have been out of date.
    pub stale_step: Option<usize>,
    /// As PostgreSQL names it.
    pub database_encoding: String,
}

impl Connection {
    pub fn new(client: Client, link: Link, database_encoding: String) -> Self {
        Self {
            client: Some(Arc::new(client)),
            rollback: None,
            link,
            statements: None,
            in_transaction: false,
            stale_step: None,
            database_encoding,
        }
    }

    pub fn announced_process(&self) -> i32 {
        self.link.announced_process()
    }

    /// From now on the connection relies on its session's settings, and prepares statements in it.
    pub fn own_session(&mut self) {
        self.statements = Some(Statements::new());
    }

    /// Notices a server that has hung up, before anything is sent whose outcome would be in doubt.
    pub fn is_alive(&mut self) -> bool {
        self.client.is_some() && self.link.catch_up()
    }

    /// Runs a batch once. An error of the kind `Disconnected` leaves it open whether a commit took place.
    pub fn run(
        &mut self,
        lake: &LakeSchema,
        steps: &[Step],
        sink: RowSink<'_>,
        interrupt: Interrupt<'_>,
    ) -> Result<()> {
        self.stale_step = None;
        let start = if self.in_transaction {
            Start::InTransaction
        } else {
            Start::OutsideTransaction
        };
        let lifetime = if self.statements.is_some() {
            SessionLifetime::Connection
        } else {
            SessionLifetime::Transaction
        };
        let pipelines = to_pipelines(lake, lifetime, steps, start)?;
        let client = self.client.take().ok_or_else(|| lost("an earlier statement failed"))?;
        let mut exchange = Exchange {
            link: &mut self.link,
            statements: self.statements.as_mut(),
            in_transaction: &mut self.in_transaction,
            encoding: lake.encoding,
            sink,
            interrupt,
            failures: Failures::default(),
        };
        let replies = exchange.run(&client, self.rollback.take(), &pipelines);
        let failures = exchange.failures;
        let was_cancelled = failures.cancellation.is_some();
        let may_commit = may_commit_writes(steps, start);
        self.stale_step = failures.stale_step;
        if let Err(error) = replies {
            return Err(if was_cancelled && !may_commit {
                interrupted()
            } else {
                error
            });
        }
        if !was_cancelled {
            self.client = Some(client);
        }
        if let Some(error) = failures.sink_error {
            // The batch ran to its end, though the caller could not take its rows.
            if may_commit && failures.server_error.is_none() && !self.in_transaction {
                return Err(error
                    .with_kind(ErrorKind::Disconnected)
                    .context("The commit may have succeeded, but"));
            }
            return Err(error);
        }
        if let Some(error) = failures.server_error {
            return Err(error);
        }
        // A cancellation that came too late must not hide a commit.
        if was_cancelled && self.in_transaction {
            return Err(interrupted());
        }
        Ok(())
    }

    /// Runs one query, and returns its first column.
    pub fn column(&mut self, lake: &LakeSchema, query: Step, interrupt: Interrupt<'_>) -> Result<Vec<Value>> {
        let mut cells = Vec::new();
        let mut sink = |_, row: &mut [Value]| {
            cells.extend(row.first_mut().map(std::mem::take));
            Ok(())
        };
        self.run(lake, &[query], &mut sink, interrupt)?;
        Ok(cells)
    }
}

impl pooled::Connection for Connection {
    fn in_transaction(&self) -> bool {
        self.in_transaction
    }

    fn reset(&mut self) -> bool {
        if std::mem::take(&mut self.in_transaction)
            && let Some(client) = self.client.clone()
        {
            self.rollback =
                queue(async move { client.batch_execute("ROLLBACK").await.map(|()| Answer::Done) }.boxed()).ok();
            if self.rollback.is_none() || !self.link.catch_up() {
                self.client = None;
            }
        }
        self.client.is_some()
    }
}

impl Drop for Connection {
    /// Without a client, half a batch may be in line, which must not be completed.
    fn drop(&mut self) {
        self.rollback = None;
        if self.client.take().is_some() {
            self.link.finish();
        }
    }
}
