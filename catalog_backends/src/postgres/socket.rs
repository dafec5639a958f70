//! Non-blocking TCP and Unix sockets.

use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use lake::{Result, error};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use socket2::{SockAddr, TcpKeepalive, Type};

use super::config::Host;
use super::errors::broken;
use super::keywords::Keywords;
use crate::fork::Private;
use crate::wait::{POLL_INTERVAL, Wait};

/// By default a peer that has vanished is noticed within a minute, not after the system's two hours.
#[derive(Clone)]
pub struct TcpSettings {
    keepalive: Option<TcpKeepalive>,
    user_timeout: Option<Duration>,
}

impl TcpSettings {
    pub fn new(keywords: &Keywords) -> Result<Self> {
        let positive = |keyword| Ok::<_, lake::Error>(keywords.number::<u32>(keyword)?.filter(|number| *number > 0));
        let keepalive = TcpKeepalive::new()
            .with_time(Duration::from_secs(positive("keepalives_idle")?.unwrap_or(30).into()))
            .with_interval(Duration::from_secs(positive("keepalives_interval")?.unwrap_or(10).into()))
            .with_retries(positive("keepalives_count")?.unwrap_or(3));
        Ok(Self {
            keepalive: (keywords.number::<u32>("keepalives")? != Some(0)).then_some(keepalive),
            user_timeout: positive("tcp_user_timeout")?.map(|limit| Duration::from_millis(limit.into())),
        })
    }

    fn apply(&self, socket: &socket2::Socket) -> io::Result<()> {
        socket.set_tcp_nodelay(true)?;
        #[cfg(target_os = "linux")]
        socket.set_tcp_user_timeout(self.user_timeout)?;
        self.keepalive.as_ref().map_or(Ok(()), |keepalive| socket.set_tcp_keepalive(keepalive))
    }
}

pub fn addresses(host: &Host, wait: &Wait<'_>) -> Result<Vec<SockAddr>> {
    if let Some(path) = host.socket_path() {
        let path = path.to_string_lossy();
        let path = path.strip_prefix('@').map_or_else(|| path.to_string(), |name| format!("\0{name}"));
        return Ok(vec![SockAddr::unix(path).map_err(broken)?]);
    }
    if let Some(address) = host.address.or_else(|| host.name.parse::<IpAddr>().ok()) {
        return Ok(vec![SocketAddr::new(address, host.port).into()]);
    }
    // The resolver cannot be interrupted, so it gets a thread that can be left to finish alone.
    let (sender, receiver) = mpsc::channel();
    let name = (host.name.clone(), host.port);
    thread::Builder::new().spawn(move || sender.send(name.to_socket_addrs())).map_err(broken)?;
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(found) => return Ok(found.map_err(broken)?.map(SockAddr::from).collect()),
            Err(RecvTimeoutError::Timeout) => wait.check("the host's address")?,
            Err(RecvTimeoutError::Disconnected) => return Err(error!(Internal, "the resolver gave no answer")),
        }
    }
}

pub struct Socket(Private<socket2::Socket>);

impl Socket {
    pub fn connect(address: &SockAddr, settings: &TcpSettings, wait: &Wait<'_>) -> Result<Self> {
        let socket = Self(Private::new(socket2::Socket::new(address.domain(), Type::STREAM, None).map_err(broken)?));
        socket.0.set_nonblocking(true).map_err(broken)?;
        if !address.is_unix() {
            settings.apply(&socket.0).map_err(broken)?;
        }
        match socket.0.connect(address) {
            Err(cause) if cause.raw_os_error() == Some(libc::EINPROGRESS) => {
                while !socket.wait_until_ready(true).map_err(broken)? {
                    wait.check("the connection")?;
                }
                socket.0.take_error().map_err(broken)?.map_or(Ok(socket), |cause| Err(broken(cause)))
            }
            outcome => outcome.map(|()| socket).map_err(broken),
        }
    }

    /// Waits for one poll interval at most.
    pub fn wait_until_ready(&self, to_write: bool) -> io::Result<bool> {
        let events = if to_write { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
        let timeout = Timespec { tv_sec: 0, tv_nsec: POLL_INTERVAL.subsec_nanos().into() };
        match poll(&mut [PollFd::new(&*self.0, events)], Some(&timeout)) {
            Err(rustix::io::Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Socket {
    /// The host need not ignore SIGPIPE, as Rust programs do.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send_with_flags(bytes, libc::MSG_NOSIGNAL)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
