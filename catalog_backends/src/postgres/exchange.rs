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
use super::batch::{Pipeline, Request};
use super::decode::decode_row;
use super::encode::parameters;
use super::encoding::Encoding;
use super::errors::{convert, during_statement, lost, lost_by, may_be_stale_plan};
use super::link::Link;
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

pub struct Exchange<'a> {
    pub link: &'a mut Link,
    pub statements: Option<&'a mut Statements>,
    pub in_transaction: &'a mut bool,
    pub encoding: Encoding,
    pub sink: RowSink<'a>,
    pub interrupt: Interrupt<'a>,
    pub mishaps: Mishaps,
}

/// What went wrong while the replies could still be read. Of the errors, it has the first.
#[derive(Default)]
pub struct Mishaps {
    pub first_and_last_cancel: Option<(Instant, Instant)>,
    pub server_error: Option<Error>,
    pub stale_step: Option<usize>,
    pub sink_error: Option<Error>,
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
            sent.into_iter().try_for_each(|sent| self.read(sent))?;
            if self.mishaps.server_error.is_some() {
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
            let (replies, was_prepared) = match request {
                Request::Begin(sql) => (vec![command(sql)], false),
                Request::Commit => (vec![command("COMMIT")], false),
                Request::Statement { sql, parameters, .. } => self.statement(client, sql, parameters),
            };
            for reply in replies {
                sent.push(Sent {
                    request,
                    was_prepared,
                    reply: queue(reply)?,
                });
            }
        }
        Ok(sent)
    }

    /// Runs it, and perhaps prepares it for later. Tells whether it was prepared already.
    fn statement<'p>(&mut self, client: &'p Client, sql: &'p str, values: &'p [Value]) -> (Vec<Reply<'p>>, bool) {
        let (bound, types): (Vec<_>, Vec<_>) = parameters(sql, values).unzip();
        let key = (sql.to_owned(), types);
        let found = self
            .statements
            .as_mut()
            .map_or(Found::Unprepared, |statements| statements.find(&key));
        if let Found::Prepared(statement) = found {
            return (
                vec![async move { client.query_raw(&statement, bound).await.map(Answer::Rows) }.boxed()],
                true,
            );
        }
        let typed: Vec<_> = bound.into_iter().zip(key.1.clone()).collect();
        let mut replies = vec![client.query_typed_raw(sql, typed).map_ok(Answer::Rows).boxed()];
        if let Found::WorthPreparing = found {
            let prepare = async move {
                let statement = client.prepare_typed(sql, &key.1).await?;
                Ok(Answer::Prepared(key, statement))
            };
            replies.push(prepare.boxed());
        }
        (replies, false)
    }

    fn read(
        &mut self,
        Sent {
            request,
            was_prepared,
            mut reply,
        }: Sent<'_>,
    ) -> Result<()> {
        let step = if let Request::Statement { step, .. } = request {
            *step
        } else {
            None
        };
        *self.in_transaction |= matches!(request, Request::Begin(_));
        let outcome = match self.wait(reply.as_mut())? {
            Ok(Answer::Rows(rows)) => self.read_rows(rows, step)?,
            Ok(Answer::Prepared(key, statement)) => {
                if let Some(statements) = &mut self.statements {
                    statements.add(key, statement);
                }
                Ok(())
            }
            outcome => outcome.map(drop),
        };
        let Err(cause) = outcome else {
            *self.in_transaction &= !matches!(request, Request::Commit);
            return Ok(());
        };
        let was_cancelled = self.mishaps.first_and_last_cancel.is_some();
        let may_be_stale = was_prepared && may_be_stale_plan(&cause);
        let mut error = match &self.link.failure {
            Some(failure) if cause.is_closed() => failure.clone(),
            _ if was_cancelled && cause.code() == Some(&SqlState::QUERY_CANCELED) => interrupted(),
            _ => during_statement(cause),
        };
        // Where a transaction has failed to begin, a pooler may have sent the rest anywhere.
        if error.kind == ErrorKind::Disconnected || matches!(request, Request::Begin(_)) {
            return Err(error);
        }
        if self.mishaps.server_error.is_some() {
            return Ok(());
        }
        if may_be_stale && let Some(statements) = &mut self.statements {
            statements.forget_all();
            error.kind = ErrorKind::Contended;
            self.mishaps.stale_step = step;
        }
        self.mishaps.server_error = Some(error);
        Ok(())
    }

    /// The sink is called outside the reactor, so it may use other connections.
    fn read_rows(&mut self, rows: RowStream, step: Option<usize>) -> Result<Result<(), tokio_postgres::Error>> {
        let mut rows = pin!(rows);
        let mut cells = Vec::new();
        loop {
            let row = match self.wait(pin!(rows.try_next()))? {
                Ok(Some(row)) => row,
                end => return Ok(end.map(drop)),
            };
            if let (
                Some(step),
                Mishaps {
                    server_error: None,
                    sink_error: None,
                    ..
                },
            ) = (step, &self.mishaps)
            {
                let decoded = decode_row(&row, self.encoding, &mut cells);
                self.mishaps.sink_error = decoded.and_then(|()| (self.sink)(step, &mut cells)).err();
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
        let first = match self.mishaps.first_and_last_cancel {
            Some((first, _)) if first.elapsed() > CANCEL_WAIT => {
                return Err(lost("the server did not stop the statement"));
            }
            Some((first, last)) if last.elapsed() > CANCEL_INTERVAL => first,
            None if (self.interrupt)() => Instant::now(),
            _ => return Ok(()),
        };
        // If the request cannot be sent, the replies or `CANCEL_WAIT` still end the wait.
        self.link.cancel().ok();
        self.mishaps.first_and_last_cancel = Some((first, Instant::now()));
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
