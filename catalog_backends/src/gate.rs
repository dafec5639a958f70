//! A semaphore that admits threads in the order of their arrival.

use std::collections::VecDeque;
use std::thread::{self, Thread};

use lake::Result;
use parking_lot::Mutex;

use crate::wait::{POLL_INTERVAL, Wait};

pub struct Gate {
    width: usize,
    /// The first `width` entries have been admitted, and the others wait.
    line: Mutex<Line>,
}

#[derive(Default)]
struct Line {
    entries: VecDeque<Entry>,
    issued: u64,
}

struct Entry {
    number: u64,
    thread: Thread,
}

/// A place in the line, which is given up when dropped.
pub struct Pass<'a> {
    gate: &'a Gate,
    number: u64,
}

impl Gate {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            line: Mutex::default(),
        }
    }

    /// Waits until the gate admits this thread. `awaited` names it in the error of a wait that times out.
    pub fn enter(&self, wait: &Wait<'_>, awaited: &str) -> Result<Pass<'_>> {
        let pass = self.join();
        while !self.has_admitted(|entry| entry.number == pass.number) {
            wait.check(awaited)?;
            thread::park_timeout(POLL_INTERVAL);
        }
        Ok(pass)
    }

    pub fn has_admitted_this_thread(&self) -> bool {
        let this = thread::current().id();
        self.has_admitted(|entry| entry.thread.id() == this)
    }

    fn has_admitted(&self, is_wanted: impl Fn(&Entry) -> bool) -> bool {
        self.line.lock().entries.iter().take(self.width).any(is_wanted)
    }

    fn join(&self) -> Pass<'_> {
        let mut line = self.line.lock();
        line.issued += 1;
        let number = line.issued;
        line.entries.push_back(Entry {
            number,
            thread: thread::current(),
        });
        Pass { gate: self, number }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut line = self.gate.line.lock();
        line.entries.retain(|entry| entry.number != self.number);
        if let Some(last_admitted) = line.entries.get(self.gate.width - 1) {
            last_admitted.thread.unpark();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn admits_in_order_of_arrival() {
        let gate = Gate::new(1);
        let wait = Wait::new(Duration::from_secs(600), &|| false);
        let order = Mutex::new(Vec::new());
        let first = gate.enter(&wait, "the gate").unwrap();
        thread::scope(|scope| {
            for arrival in 0..8 {
                let (gate, order) = (&gate, &order);
                scope.spawn(move || {
                    let _pass = gate.enter(&wait, "the gate").unwrap();
                    order.lock().push(arrival);
                });
                while gate.line.lock().entries.len() < arrival + 2 {
                    thread::yield_now();
                }
            }
            drop(first);
        });
        assert_eq!(order.into_inner(), (0..8).collect::<Vec<_>>());
    }
}
