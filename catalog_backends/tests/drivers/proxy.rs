//! A loopback proxy in front of the scratch server, which counts round trips and loses replies.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use crate::support::variable;

#[derive(Default)]
pub struct Proxy {
    port: u16,
    round_trips: AtomicUsize,
    has_answered: AtomicBool,
    loses_next_reply: AtomicBool,
}

impl Proxy {
    pub fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Arc::new(Self {
            port: listener.local_addr().unwrap().port(),
            ..Self::default()
        });
        let (shared, server) = (proxy.clone(), format!("{}:{}", variable("PGHOST"), variable("PGPORT")));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(&server).unwrap();
                for (from, to, is_reply) in [(&client, &server, false), (&server, &client, true)] {
                    let (proxy, from, to) = (shared.clone(), from.try_clone().unwrap(), to.try_clone().unwrap());
                    thread::spawn(move || proxy.forward(from, to, is_reply));
                }
            }
        });
        proxy
    }

    pub fn keywords(&self) -> String {
        format!("host=127.0.0.1 port={}", self.port)
    }

    /// How often the client has spoken after an answer, since the last call.
    pub fn take_round_trips(&self) -> usize {
        self.round_trips.swap(0, SeqCst)
    }

    /// Cuts the connection when the server next answers.
    pub fn lose_next_reply(&self) {
        self.loses_next_reply.store(true, SeqCst);
    }

    fn forward(&self, mut from: TcpStream, mut to: TcpStream, is_reply: bool) {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if self.has_answered.swap(is_reply, SeqCst) && !is_reply {
                self.round_trips.fetch_add(1, SeqCst);
            }
            if (is_reply && self.loses_next_reply.swap(false, SeqCst)) || to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both).ok();
    }
}
