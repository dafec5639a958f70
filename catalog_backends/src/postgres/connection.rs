//! One connection: sends a batch and reads the replies.

use std::time::{Duration, Instant};

use lake::database::{Interrupt, RowSink, Step};
use lake::{Error, ErrorKind, Result, bail, error};
use postgres::error::SqlState;
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

use super::batch::{Execution, Lake, Pipeline, is_definition};
use super::connect::{Canceller, LOCK_WAIT, Link};
use super::decode::Rows;
use super::errors::{ServerError, unexpected_message};
use super::statements::Statements;
use super::wire::Wire;
use crate::pooled;
use crate::steps::may_commit_writes;
use crate::wait::interrupted;

/// Longer than the server's own limit on a lock wait, which gives the clearer error.
const SILENCE_LIMIT: Duration = LOCK_WAIT.saturating_add(Duration::from_secs(60));
/// The server ignores a request to cancel that falls between two statements.
const CANCEL_INTERVAL: Duration = Duration::from_millis(250);
const CANCEL_WAIT: Duration = Duration::from_secs(5);
const IDLE: u8 = b'I';

pub struct Connection {
    wire: Wire,
    canceller: Canceller,
    statements: Statements,
    in_transaction: bool,
    /// Whether the open transaction has defined tables, which a rollback would take from under prepared statements.
    has_definitions: bool,
    /// Rollbacks are sent without waiting for their replies.
    unread_rollbacks: usize,
    /// False while replies are unaccounted for, and after a cancellation, which might still hit a later statement.
    is_usable: bool,
}

pub struct Failure {
    pub error: Error,
    /// The step that failed, if preparing it again may help.
    pub stale_step: Option<usize>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, stale_step: None }
    }
}

/// The clocks of one batch.
struct Patience<'a> {
    interrupt: Interrupt<'a>,
    last_heard: Instant,
    first_and_last_cancel: Option<(Instant, Instant)>,
}

impl Connection {
    pub fn new(Link { wire, canceller }: Link) -> Self {
        Self {
            wire,
            canceller,
            statements: Statements::new(),
            in_transaction: false,
            has_definitions: false,
            unread_rollbacks: 0,
            is_usable: true,
        }
    }

    /// Notices a server that has hung up, before anything is sent whose outcome would be in doubt.
    pub fn is_alive(&mut self) -> bool {
        while self.is_usable {
            match self.wire.next_message() {
                Ok(Some(Message::ReadyForQuery(_))) => self.unread_rollbacks = self.unread_rollbacks.saturating_sub(1),
                Ok(Some(Message::ErrorResponse(_))) | Err(_) => self.is_usable = false,
                Ok(Some(_)) => {}
                Ok(None) => match self.wire.read_available() {
                    Ok(false) => break,
                    outcome => self.is_usable = outcome.is_ok(),
                },
            }
        }
        self.is_usable
    }

    pub fn run(
        &mut self,
        lake: &Lake,
        steps: &[Step],
        sink: RowSink<'_>,
        interrupt: Interrupt<'_>,
    ) -> Result<(), Failure> {
        if !std::mem::replace(&mut self.is_usable, false) {
            return Err(lost(error!(Disconnected, "an earlier statement failed")).into());
        }
        let (was_in_transaction, last_cached) = (self.in_transaction, self.statements.issued());
        let executions = Pipeline::new(&mut self.wire.output, &mut self.statements)
            .write(lake, steps, was_in_transaction)
            .inspect_err(|_| self.wire.output.clear())?;
        self.has_definitions |= steps.iter().any(|step| matches!(step, Step::Sql(sql, _) if is_definition(sql)));
        let mut patience = Patience { interrupt, last_heard: Instant::now(), first_and_last_cancel: None };
        let commits = || may_commit_writes(steps, was_in_transaction);
        let replies = self.read_replies(&executions, sink, &mut patience);
        let was_cancelled = patience.first_and_last_cancel.is_some();
        self.is_usable = replies.is_ok() && !was_cancelled;
        match replies {
            Err(_) if was_cancelled && !commits() => Err(interrupted().into()),
            Err(error) => Err(lost(error).into()),
            // The batch ran to its end, though the caller could not take its rows.
            Ok(Replies { sink_error: Some(error), server_error: None }) if !self.in_transaction && commits() => {
                Err(error!(Disconnected, "The commit may have succeeded, but: {error}").into())
            }
            Ok(Replies { sink_error, server_error: Some((error, execution)) }) => {
                // The statements after the one that failed were never prepared.
                self.statements.forget_after(last_cached);
                let failure = self.explain(error, executions.get(execution), was_cancelled);
                Err(sink_error.map_or(failure, Failure::from))
            }
            Ok(Replies { sink_error: Some(error), .. }) => Err(error.into()),
            // A cancellation that came too late must not hide a commit.
            Ok(_) if was_cancelled && self.in_transaction => Err(interrupted().into()),
            Ok(_) => {
                self.has_definitions &= self.in_transaction;
                Ok(())
            }
        }
    }

    fn explain(&mut self, error: ServerError, execution: Option<&Execution>, was_cancelled: bool) -> Failure {
        if was_cancelled && error.state == SqlState::QUERY_CANCELED {
            return interrupted().into();
        }
        let stale = execution.filter(|execution| execution.was_cached && error.may_be_stale_plan());
        let mut error = error.during_statement().context("PostgreSQL catalog");
        if stale.is_some() {
            self.statements.forget_all();
            error.kind = ErrorKind::Contended;
        }
        Failure { error, stale_step: stale.map(|execution| execution.step) }
    }

    /// Fails only if the replies cannot be read to their end.
    fn read_replies(
        &mut self,
        executions: &[Execution],
        sink: RowSink<'_>,
        patience: &mut Patience<'_>,
    ) -> Result<Replies> {
        let mut replies = Replies { sink_error: None, server_error: None };
        let mut rows = Rows::default();
        let (mut completed, mut is_described) = (0, false);
        loop {
            match self.receive(patience)? {
                Message::ErrorResponse(body) => match ServerError::read(&body) {
                    error if error.is_fatal || self.unread_rollbacks > 0 => return Err(error.during_statement()),
                    error => replies.server_error = Some((error, completed)),
                },
                Message::ReadyForQuery(_) if self.unread_rollbacks > 0 => self.unread_rollbacks -= 1,
                _ if self.unread_rollbacks > 0 => {}
                Message::ReadyForQuery(ready) => {
                    self.in_transaction = ready.status() != IDLE;
                    return Ok(replies);
                }
                Message::RowDescription(description) => {
                    rows.describe(&description)?;
                    is_described = true;
                }
                Message::DataRow(row) if is_described && replies.sink_error.is_none() => {
                    let step = executions.get(completed).ok_or_else(unexpected_message)?.step;
                    replies.sink_error = rows.decode(&row).and_then(|cells| sink(step, cells)).err();
                }
                Message::CommandComplete(_) | Message::EmptyQueryResponse => {
                    (completed, is_described) = (completed + 1, false);
                }
                _ => {}
            }
        }
    }

    fn receive(&mut self, patience: &mut Patience<'_>) -> Result<Message> {
        loop {
            if let Some(message) = self.wire.next_message()? {
                return Ok(message);
            }
            if self.wire.transfer()? {
                patience.last_heard = Instant::now();
            } else if patience.last_heard.elapsed() > SILENCE_LIMIT {
                bail!(Io, "the server sent nothing for {SILENCE_LIMIT:?}");
            }
            let first = match patience.first_and_last_cancel {
                Some((first, _)) if first.elapsed() > CANCEL_WAIT => bail!(Io, "the server did not stop the statement"),
                Some((first, last)) if last.elapsed() > CANCEL_INTERVAL => first,
                None if (patience.interrupt)() => Instant::now(),
                _ => continue,
            };
            patience.first_and_last_cancel = Some((first, Instant::now()));
            // If the request cannot be sent, the replies or `CANCEL_WAIT` still end the wait.
            self.canceller.cancel().ok();
        }
    }
}

struct Replies {
    sink_error: Option<Error>,
    /// With the index of the execution that failed.
    server_error: Option<(ServerError, usize)>,
}

fn lost(cause: Error) -> Error {
    error!(Disconnected, "Lost the connection to the PostgreSQL catalog: {cause}")
}

impl pooled::Connection for Connection {
    fn in_transaction(&self) -> bool {
        self.in_transaction
    }

    fn reset(&mut self) -> bool {
        if std::mem::take(&mut self.has_definitions) {
            self.statements.forget_all();
        }
        if std::mem::take(&mut self.in_transaction) && self.is_usable {
            self.unread_rollbacks += 1;
            let queued = frontend::query("ROLLBACK", &mut self.wire.output).is_ok();
            self.is_usable = queued && self.wire.send().is_ok() && !self.wire.has_unsent();
        }
        self.is_usable
    }
}

impl Drop for Connection {
    /// Says goodbye, so that the server logs no error. Never after half a batch, which must not be completed.
    fn drop(&mut self) {
        if !self.wire.has_unsent() {
            frontend::terminate(&mut self.wire.output);
            if self.wire.send().is_ok() {
                self.wire.close_tls();
                self.wire.send().ok();
            }
        }
    }
}
