//! Keeps descriptors from a child that is forked without `exec`.
//!
//! A socket or a description's locks last until every copy of the descriptor is closed. A child's copy would keep the
//! write lock of a parent that was killed during its commit.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::File;
use std::mem::{ManuallyDrop, take};
use std::ops::{Deref, DerefMut};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// Not `parking_lot`'s mutex, which a child might hand over to a waiting thread that it does not have.
static PRIVATE: Mutex<BTreeSet<RawFd>> = Mutex::new(BTreeSet::new());

thread_local! {
    static DURING_FORK: Cell<Option<MutexGuard<'static, BTreeSet<RawFd>>>> = const { Cell::new(None) };
}

/// A descriptor that leads to `/dev/null` in a forked child.
pub struct Private<T: AsRawFd>(T);

impl<T: AsRawFd> Private<T> {
    pub fn new(descriptor: T) -> Self {
        install_handlers();
        private().insert(descriptor.as_raw_fd());
        Self(descriptor)
    }

    /// It stays open and private until it is wrapped again.
    pub fn into_raw_fd(self) -> RawFd {
        ManuallyDrop::new(self).as_raw_fd()
    }
}

impl<T: AsRawFd> Drop for Private<T> {
    fn drop(&mut self) {
        private().remove(&self.0.as_raw_fd());
    }
}

impl<T: AsRawFd> Deref for Private<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: AsRawFd> DerefMut for Private<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Handlers that are installed later take their locks earlier.
pub fn install_handlers() {
    static INSTALLED: Once = Once::new();
    // SAFETY: the handlers take no arguments, and a loaded extension is never unloaded.
    INSTALLED.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) });
}

fn private() -> MutexGuard<'static, BTreeSet<RawFd>> {
    PRIVATE.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn before_fork() {
    DURING_FORK.set(Some(private()));
}

extern "C" fn in_parent() {
    DURING_FORK.take();
}

/// The numbers stay taken, because the child's copies of our objects still name them.
extern "C" fn in_child() {
    let Some(mut private) = DURING_FORK.take() else { return };
    let Ok(null) = File::open("/dev/null") else { return };
    for descriptor in take(&mut *private) {
        // SAFETY: both are open, and the one that is replaced is ours.
        unsafe {
            libc::dup2(null.as_raw_fd(), descriptor);
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}
