//! Moves protocol messages over a socket, with or without TLS.

use std::io::{self, ErrorKind, Read, Write};

use bytes::{Buf, BytesMut};
use lake::{Result, bail};
use postgres_protocol::message::backend::Message;
use rustls::ClientConnection;

use super::errors::broken;
use super::socket::Socket;
use crate::wait::Wait;

const READ_SIZE: usize = 64 * 1024;
const LARGEST_KEPT_BUFFER: usize = 1024 * 1024;
/// What a server may send before it has shown that it speaks the protocol.
const LONGEST_GREETING: u32 = 64 * 1024;

pub struct Wire {
    socket: Socket,
    tls: Option<Box<ClientConnection>>,
    /// Messages that wait to be sent.
    pub output: BytesMut,
    input: BytesMut,
    scratch: Box<[u8]>,
}

impl Wire {
    pub fn new(socket: Socket) -> Self {
        Self { socket, tls: None, output: BytesMut::new(), input: BytesMut::new(), scratch: vec![0; READ_SIZE].into() }
    }

    /// The one-byte answer to a request for TLS.
    pub fn receive_byte(&mut self, wait: &Wait<'_>) -> Result<u8> {
        while self.input.is_empty() {
            self.transfer_within(wait)?;
        }
        Ok(self.input.get_u8())
    }

    pub fn start_tls(&mut self, tls: ClientConnection, wait: &Wait<'_>) -> Result<()> {
        // These bytes would pass for part of the encrypted stream.
        if !self.input.is_empty() {
            bail!(Io, "the server sent unencrypted data after agreeing to TLS");
        }
        self.tls = Some(Box::new(tls));
        while self.tls.as_ref().is_some_and(|tls| tls.is_handshaking()) {
            self.transfer_within(wait)?;
        }
        Ok(())
    }

    pub fn tls(&self) -> Option<&ClientConnection> {
        self.tls.as_deref()
    }

    /// The next message while logging in.
    pub fn receive(&mut self, wait: &Wait<'_>) -> Result<Message> {
        loop {
            if self.input.get(1..5).is_some_and(|mut length| length.get_u32() > LONGEST_GREETING) {
                bail!(Io, "the server does not speak PostgreSQL's protocol");
            }
            match self.next_message()? {
                Some(Message::NoticeResponse(_)) => {}
                Some(message) => return Ok(message),
                None => self.transfer_within(wait)?,
            }
        }
    }

    /// The next message, if all of it has arrived.
    pub fn next_message(&mut self) -> Result<Option<Message>> {
        Message::parse(&mut self.input).map_err(broken)
    }

    /// Sends and receives what it can, waiting for one poll interval at most. Tells whether the socket was ready.
    ///
    /// Both directions move together: the server stops reading a long batch while its replies go unread.
    pub fn transfer(&mut self) -> Result<bool> {
        // A server that hangs up says why first, so a failed write must not keep that from being read.
        let sent = self.send();
        let ready = self.socket.wait_until_ready(self.has_unsent()).map_err(broken)?;
        let received = ready && self.read_available()?;
        if received { Ok(true) } else { sent.map(|()| ready) }
    }

    /// Sends what the socket takes without waiting.
    pub fn send(&mut self) -> Result<()> {
        let was_large = self.output.len() > LARGEST_KEPT_BUFFER;
        while self.has_unsent() {
            match self.send_once() {
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => return Ok(()),
                outcome => outcome.map_err(broken)?,
            }
        }
        if was_large {
            self.output = BytesMut::new();
        }
        Ok(())
    }

    pub fn has_unsent(&self) -> bool {
        !self.output.is_empty() || self.tls.as_ref().is_some_and(|tls| tls.wants_write())
    }

    /// Reads without waiting, and tells whether anything came.
    pub fn read_available(&mut self) -> Result<bool> {
        match self.read_once() {
            Ok(0) => bail!(Disconnected, "the server closed the connection"),
            Ok(_) => Ok(true),
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(cause) if cause.kind() == ErrorKind::InvalidData => bail!(Io, "TLS failed: {cause}"),
            Err(cause) => Err(broken(cause)),
        }
    }

    pub fn close_tls(&mut self) {
        if let Some(tls) = &mut self.tls {
            tls.send_close_notify();
        }
    }

    fn transfer_within(&mut self, wait: &Wait<'_>) -> Result<()> {
        wait.check("the server's answer")?;
        self.transfer().map(drop)
    }

    fn send_once(&mut self) -> io::Result<()> {
        let taken = match &mut self.tls {
            None => self.socket.write(&self.output)?,
            Some(tls) if tls.wants_write() => tls.write_tls(&mut self.socket).map(|_| 0)?,
            Some(tls) => tls.writer().write(&self.output)?,
        };
        self.output.advance(taken);
        Ok(())
    }

    fn read_once(&mut self) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else {
            let length = self.socket.read(&mut self.scratch)?;
            self.input.extend_from_slice(&self.scratch[..length]);
            return Ok(length);
        };
        let length = tls.read_tls(&mut self.socket)?;
        let state = tls.process_new_packets().map_err(|cause| io::Error::new(ErrorKind::InvalidData, cause))?;
        let start = self.input.len();
        self.input.resize(start + state.plaintext_bytes_to_read(), 0);
        tls.reader().read_exact(&mut self.input[start..])?;
        Ok(length)
    }
}
