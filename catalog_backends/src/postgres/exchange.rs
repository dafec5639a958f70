//! Sends the pipelines of one batch, and reads their replies.

use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt, TryStreamExt};
use lake::engine::{Interrupt, RowSink};
use lake::spec::Value;
use lake::{Error, ErrorKind, Result, bail};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, RowStream, Statement};

use super::LOCK_WAIT;
use super::decode::decode_row;
use super::encode::parameters;
use super::encoding::Encoding;
use super::errors::{convert, during_statement, lost, lost_by, may_be_stale_plan};
use super::link::Link;
use super::pipeline::{Pipeline, Request};
use super::statements::{Found, Key, Statements};
use crate::wait::interrupted;

/// Longer than the server's own limit on a lock wait, which gives the clearer error.
const SILENCE_LIMIT: Duration = LOCK_WAIT.saturating_add(Duration::from_secs(60));
/// The server ignores a request to cancel that falls between two statements.
const CANCEL_INTERVAL: Duration = Duration::from_millis(250);
const CANCEL_WAIT: Duration = Duration::from_secs(5);

/// The answer to come to a request that is in line.
pub type Reply<'a> = BoxFuture<'a, Result<Answer, tokio_postgres::Error>>;

pub enum Answer {
    Done,
    Rows(RowStream),
    Prepared(Key, Statement),
}

struct Sent<'a> {
    request: &'a Request<'a>,
    was_prepared: bool,
    reply: Reply<'a>,
}

impl<'a> Sent<'a> {
    fn queue(request: &'a Request<'a>, reply: Reply<'a>) -> Result<Self> {
        Ok(Self {
            request,
            was_prepared: false,
            reply: queue(reply)?,
        })
    }
}

/// One batch's use of a connection.
pub struct Exchange<'a> {
    pub link: &'a mut Link,
    pub statements: Option<&'a mut Statements>,
    pub in_transaction: &'a mut bool,
    pub encoding: Encoding,
    pub sink: RowSink<'a>,
    pub interrupt: Interrupt<'a>,
    pub failures: Failures,
}

/// What went wrong while the replies could still be read. Of the errors, it has the first.
#[derive(Default)]
pub struct Failures {
    pub cancellation: Option<Cancellation>,
    pub server_error: Option<Error>,
    /// The step that `server_error` belongs to, if its prepared statement may have been out of date.
    pub stale_step: Option<usize>,
    pub sink_error: Option<Error>,
}

/// When we asked the server to stop the statement.
#[derive(Clone, Copy)]
pub struct Cancellation {
    first_asked: Instant,
    last_asked: Instant,
}

impl Exchange<'_> {
    /// Fails only if the replies cannot be read to their end.
    pub fn run(&mut self, client: &Client, mut rollback: Option<Reply<'_>>, pipelines: &[Pipeline<'_>]) -> Result<()> {
        for pipeline in pipelines {
            // A pooler ends its loan of a session at a rollback.
            if self.statements.is_none() {
                self.await_rollback(rollback.take())?;
            }
            let sent = self.send(client, pipeline)?;
            self.await_rollback(rollback.take())?;
            for request in sent {
                self.read(request)?;
            }
            if self.failures.server_error.is_some() {
                break;
            }
        }
        self.await_rollback(rollback)
    }

    fn await_rollback(&mut self, rollback: Option<Reply<'_>>) -> Result<()> {
        let Some(mut reply) = rollback else { return Ok(()) };
        self.wait(reply.as_mut())?.map(drop).map_err(lost_by)
    }

    fn send<'p>(&mut self, client: &'p Client, pipeline: &'p Pipeline<'p>) -> Result<Vec<Sent<'p>>> {
        if let Some(statements) = &mut self.statements {
            statements.start_pipeline();
        }
        let mut sent = Vec::with_capacity(pipeline.len());
        for request in pipeline {
            let command = |sql| client.batch_execute(sql).map_ok(|()| Answer::Done).boxed();
            match request {
                Request::Begin(sql) => sent.push(Sent::queue(request, command(sql))?),
                Request::Commit => sent.push(Sent::queue(request, command("COMMIT"))?),
                Request::Statement { sql, parameters, .. } => {
                    self.send_statement(client, request, sql, parameters, &mut sent)?;
                }
            }
        }
        Ok(sent)
    }

    /// Asks to run it, and perhaps also to prepare it for later.
    fn send_statement<'p>(
        &mut self,
        client: &'p Client,
        request: &'p Request<'p>,
        sql: &'p str,
        values: &'p [Value],
        sent: &mut Vec<Sent<'p>>,
    ) -> Result<()> {
        let (bound, types): (Vec<_>, Vec<_>) = parameters(sql, values).unzip();
        let key = Key {
            sql: sql.to_owned(),
            types,
        };
        let found = match &mut self.statements {
            Some(statements) => statements.find(&key),
            None => Found::Unprepared,
        };
        if let Found::Prepared(statement) = found {
            let run = async move { client.query_raw(&statement, bound).await.map(Answer::Rows) };
            sent.push(Sent {
                was_prepared: true,
                ..Sent::queue(request, run.boxed())?
            });
            return Ok(());
        }
        let typed: Vec<_> = bound.into_iter().zip(key.types.clone()).collect();
        let run = client.query_typed_raw(sql, typed).map_ok(Answer::Rows);
        sent.push(Sent::queue(request, run.boxed())?);
        if let Found::WorthPreparing = found {
            let prepare = async move {
                let statement = client.prepare_typed(sql, &key.types).await?;
                Ok(Answer::Prepared(key, statement))
            };
            sent.push(Sent::queue(request, prepare.boxed())?);
        }
        Ok(())
    }

    fn read(&mut self, mut sent: Sent<'_>) -> Result<()> {
        if let Request::Begin(_) = sent.request {
            *self.in_transaction = true;
        }
        let outcome = match self.wait(sent.reply.as_mut())? {
            Ok(Answer::Done) => Ok(()),
            Ok(Answer::Rows(rows)) => self.read_rows(rows, sent.request.step())?,
            Ok(Answer::Prepared(key, statement)) => {
                if let Some(statements) = &mut self.statements {
                    statements.add(key, statement);
                }
                Ok(())
            }
            Err(cause) => Err(cause),
        };
        if let Err(cause) = outcome {
            return self.note_failure(&sent, cause);
        }
        if let Request::Commit = sent.request {
            *self.in_transaction = false;
        }
        Ok(())
    }

    /// Keeps the first error of a request. It fails itself if the remaining replies cannot be read or trusted.
    fn note_failure(&mut self, sent: &Sent<'_>, cause: tokio_postgres::Error) -> Result<()> {
        let may_be_stale = sent.was_prepared && may_be_stale_plan(&cause);
        let was_cancelled = self.failures.cancellation.is_some() && cause.code() == Some(&SqlState::QUERY_CANCELED);
        let mut error = match &self.link.failure {
            Some(failure) if cause.is_closed() => failure.clone(),
            _ if was_cancelled => interrupted(),
            _ => during_statement(cause),
        };
        // Where a transaction has failed to begin, a pooler may have sent the rest anywhere.
        if error.kind == ErrorKind::Disconnected || matches!(sent.request, Request::Begin(_)) {
            return Err(error);
        }
        if self.failures.server_error.is_some() {
            return Ok(());
        }
        if may_be_stale && let Some(statements) = &mut self.statements {
            statements.forget_all();
            error.kind = ErrorKind::Contended;
            self.failures.stale_step = sent.request.step();
        }
        self.failures.server_error = Some(error);
        Ok(())
    }

    /// The sink is called outside the reactor, so it may use other connections.
    ///
    /// The outer error is ours, when we give up waiting. The inner one is the statement's.
    fn read_rows(&mut self, rows: RowStream, step: Option<usize>) -> Result<Result<(), tokio_postgres::Error>> {
        let mut rows = pin!(rows);
        let mut cells = Vec::new();
        loop {
            let row = match self.wait(pin!(rows.try_next()))? {
                Ok(Some(row)) => row,
                end => return Ok(end.map(drop)),
            };
            let has_failed = self.failures.server_error.is_some() || self.failures.sink_error.is_some();
            if !has_failed && let Some(step) = step {
                let decoded = decode_row(&row, self.encoding, &mut cells);
                self.failures.sink_error = decoded.and_then(|()| (self.sink)(step, &mut cells)).err();
            }
        }
    }

    fn wait<F: Future + ?Sized>(&mut self, mut work: Pin<&mut F>) -> Result<F::Output> {
        if let Some(output) = work.as_mut().now_or_never() {
            return Ok(output);
        }
        let began = Instant::now();
        loop {
            let output = self.link.drive(work.as_mut());
            if output.is_none() && began.elapsed() > SILENCE_LIMIT {
                return Err(lost(format_args!("the server sent nothing for {SILENCE_LIMIT:?}")));
            }
            self.cancel_if_interrupted()?;
            if let Some(output) = output {
                return Ok(output);
            }
        }
    }

    fn cancel_if_interrupted(&mut self) -> Result<()> {
        let first_asked = match self.failures.cancellation {
            Some(earlier) if earlier.first_asked.elapsed() > CANCEL_WAIT => {
                return Err(lost("the server did not stop the statement"));
            }
            Some(earlier) if earlier.last_asked.elapsed() > CANCEL_INTERVAL => earlier.first_asked,
            None if (self.interrupt)() => Instant::now(),
            _ => return Ok(()),
        };
        // If the request cannot be sent, the replies or `CANCEL_WAIT` still end the wait.
        self.link.cancel().ok();
        self.failures.cancellation = Some(Cancellation {
            first_asked,
            last_asked: Instant::now(),
        });
        Ok(())
    }
}

/// The first poll puts a request in line. If it fails, nothing of its pipeline may be sent, least of all a COMMIT.
pub fn queue(mut reply: Reply<'_>) -> Result<Reply<'_>> {
    match reply.as_mut().now_or_never() {
        None => Ok(reply),
        Some(Err(cause)) if cause.is_closed() => Err(during_statement(cause)),
        Some(Err(cause)) => Err(convert(ErrorKind::InvalidInput, cause).context("Cannot send this to PostgreSQL")),
        Some(Ok(_)) => bail!(Internal, "PostgreSQL answered a request that was not sent"),
    }
}
