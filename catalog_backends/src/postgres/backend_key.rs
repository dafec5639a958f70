//! The process id and secret that the server sends at login.
//!
//! `tokio-postgres` shows them only in a request to cancel, and hangs up so soon after one that PgBouncer drops it. So
//! it writes that request to memory here.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use lake::{Result, error};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::Client;
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

pub struct BackendKey {
    /// A length, a code, the process id and the secret, of four bytes each.
    pub cancel_request: [u8; 16],
}

impl BackendKey {
    pub fn of(client: &Client) -> Result<Self> {
        let mut written = Vec::new();
        let outcome = client
            .cancel_token()
            .cancel_query_raw(Recorder(&mut written), Unencrypted)
            .now_or_never();
        match (outcome, written.last_chunk()) {
            (Some(Ok(())), Some(request)) => Ok(Self {
                cancel_request: *request,
            }),
            _ => Err(error!(Internal, "the session's key is not to be had")),
        }
    }

    pub fn process_id(&self) -> i32 {
        let [.., a, b, c, d, _, _, _, _] = self.cancel_request;
        i32::from_be_bytes([a, b, c, d])
    }
}

/// A server that agrees to TLS, and keeps what it is sent.
struct Recorder<'a>(&'a mut Vec<u8>);

struct Unencrypted;

impl<'a> TlsConnect<Recorder<'a>> for Unencrypted {
    type Stream = Recorder<'a>;
    type Error = Infallible;
    type Future = Ready<Result<Recorder<'a>, Infallible>>;

    fn connect(self, stream: Recorder<'a>) -> Self::Future {
        ready(Ok(stream))
    }
}

impl TlsStream for Recorder<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl AsyncRead for Recorder<'_> {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        buffer.put_slice(b"S");
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Recorder<'_> {
    fn poll_write(mut self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.extend_from_slice(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
