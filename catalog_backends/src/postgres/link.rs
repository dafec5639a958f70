//! The socket's side of a connection, which moves messages only while a caller waits.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use futures_util::future::BoxFuture;
use lake::{Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::backend_key::BackendKey;
use super::errors::{broken, lost_by};
use super::reactor::Reactor;
use super::socket::{self, Address, TcpSettings};
use crate::wait::Wait;

const CANCEL_CONNECT_WAIT: Duration = Duration::from_secs(2);

/// `tokio_postgres::Connection`, which ends when the socket closes.
pub type Transport = BoxFuture<'static, Result<(), tokio_postgres::Error>>;

pub struct Link {
    /// Dropping it fails the requests that await a reply.
    transport: Option<Transport>,
    /// Why the transport has ended.
    pub failure: Option<Error>,
    canceller: Canceller,
    reactor: Reactor,
}

/// All that a request to cancel needs, which goes over a connection of its own.
pub struct Canceller {
    pub key: BackendKey,
    pub address: Address,
    pub tcp: TcpSettings,
}

impl Link {
    pub fn new(transport: Transport, canceller: Canceller, reactor: Reactor) -> Self {
        Self {
            transport: Some(transport),
            failure: None,
            canceller,
            reactor,
        }
    }

    /// Moves messages until `work` is done, for one poll interval at most.
    pub fn drive<F: Future + ?Sized>(&mut self, mut work: Pin<&mut F>) -> Option<F::Output> {
        self.reactor.run_briefly(poll_fn(|context| {
            if let Some(transport) = &mut self.transport
                && let Poll::Ready(end) = transport.as_mut().poll(context)
            {
                self.transport = None;
                self.failure = end.err().map(lost_by);
            }
            work.as_mut().poll(context)
        }))
    }

    /// Sends and receives what it can without waiting. Tells whether the socket is still open.
    pub fn catch_up(&mut self) -> bool {
        self.drive(pin!(tokio::task::yield_now()));
        self.transport.is_some()
    }

    /// Once the client is gone, lets the transport say goodbye, so that the server logs no error.
    pub fn finish(&mut self) {
        if let Some(transport) = self.transport.take() {
            self.reactor.run_briefly(transport);
        }
    }

    /// Asks the server to stop the running statement.
    pub fn cancel(&self) -> Result<()> {
        let Canceller { key, address, tcp } = &self.canceller;
        self.reactor
            .run(&Wait::new(CANCEL_CONNECT_WAIT, &|| false), "the server", async {
                let mut socket = socket::connect(address, tcp).await?;
                socket.write_all(&key.cancel_request).await.map_err(broken)?;
                // The server hangs up once it has acted.
                socket.read(&mut [0]).await.map(drop).map_err(broken)
            })
    }

    /// The server's process, as the other end of the socket has named it.
    pub fn announced_process(&self) -> i32 {
        self.canceller.key.process_id()
    }
}
