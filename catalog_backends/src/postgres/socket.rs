//! TCP and Unix sockets.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, RawFd};
use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;

use lake::Result;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpStream, UnixStream, lookup_host};

use super::config::Host;
use super::errors::broken;
use super::keywords::Keywords;
use crate::fork::Private;

const READ_SIZE: usize = 64 * 1024;

pub type Socket = BufReader<Pin<Private<Box<dyn Stream>>>>;

pub trait Stream: AsyncRead + AsyncWrite + AsRawFd + Send + Unpin {}

impl Stream for TcpStream {}
impl Stream for UnixStream {}

#[derive(Clone)]
pub enum Address {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

/// By default a peer that has vanished is noticed within a minute, not after the system's two hours.
#[derive(Clone)]
pub struct TcpSettings {
    keepalive: Option<TcpKeepalive>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has the option"))]
    user_timeout: Option<Duration>,
}

impl TcpSettings {
    pub fn new(keywords: &Keywords) -> Result<Self> {
        let positive = |keyword| Ok::<_, lake::Error>(keywords.number::<u32>(keyword)?.filter(|number| *number > 0));
        let keepalive = TcpKeepalive::new()
            .with_time(Duration::from_secs(positive("keepalives_idle")?.unwrap_or(30).into()))
            .with_interval(Duration::from_secs(
                positive("keepalives_interval")?.unwrap_or(10).into(),
            ))
            .with_retries(positive("keepalives_count")?.unwrap_or(3));
        Ok(Self {
            keepalive: (keywords.number::<u32>("keepalives")? != Some(0)).then_some(keepalive),
            user_timeout: positive("tcp_user_timeout")?.map(|limit| Duration::from_millis(limit.into())),
        })
    }

    fn apply(&self, socket: &TcpStream) -> io::Result<()> {
        let socket = SockRef::from(socket);
        socket.set_tcp_nodelay(true)?;
        #[cfg(target_os = "linux")]
        socket.set_tcp_user_timeout(self.user_timeout)?;
        self.keepalive
            .as_ref()
            .map_or(Ok(()), |keepalive| socket.set_tcp_keepalive(keepalive))
    }
}

pub async fn addresses(host: &Host) -> Result<Vec<Address>> {
    if let Some(path) = host.socket_path() {
        let path = path.to_string_lossy();
        let path = path
            .strip_prefix('@')
            .map_or_else(|| path.to_string(), |name| format!("\0{name}"));
        return Ok(vec![Address::Unix(path.into())]);
    }
    let name = host
        .address
        .map_or_else(|| host.name.clone(), |address| address.to_string());
    Ok(lookup_host((name, host.port))
        .await
        .map_err(broken)?
        .map(Address::Tcp)
        .collect())
}

pub async fn connect(address: &Address, settings: &TcpSettings) -> Result<Socket> {
    let stream: Box<dyn Stream> = match address {
        Address::Unix(path) => Box::new(UnixStream::connect(path).await.map_err(broken)?),
        Address::Tcp(address) => {
            let stream = TcpStream::connect(address).await.map_err(broken)?;
            settings.apply(&stream).map_err(broken)?;
            Box::new(stream)
        }
    };
    Ok(BufReader::with_capacity(READ_SIZE, Pin::new(Private::new(stream))))
}

impl AsRawFd for Box<dyn Stream> {
    fn as_raw_fd(&self) -> RawFd {
        (**self).as_raw_fd()
    }
}
