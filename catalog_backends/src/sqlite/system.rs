//! All that the SQLite driver needs of `unsafe`.
//!
//! SQLite's POSIX locks belong to the process, so another copy of SQLite in it neither sees ours nor leaves them
//! standing when it closes the file. The hooks here make every connection of our copy act like a process of its own,
//! with locks that belong to its open file description. Linux and macOS both have those, and on both they conflict
//! with POSIX locks.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::mem::{transmute, zeroed};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use lake::engine::Interrupt;
use lake::{Result, bail};
use rusqlite::ffi;

use super::descriptor;
use crate::fork::{self, Private};

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("A SQLite catalog needs the open-file-description locks of Linux or macOS");

const INSTRUCTIONS_PER_POLL: c_int = 10_000;
/// What all connections share, in the order in which SQLite nests them.
const GLOBAL_MUTEXES: [c_int; 6] = [
    ffi::SQLITE_MUTEX_STATIC_VFS1,
    ffi::SQLITE_MUTEX_STATIC_PRNG,
    ffi::SQLITE_MUTEX_STATIC_MAIN,
    ffi::SQLITE_MUTEX_STATIC_LRU,
    ffi::SQLITE_MUTEX_STATIC_PMEM,
    ffi::SQLITE_MUTEX_STATIC_MEM,
];

pub fn install_hooks() -> Result<()> {
    static INSTALLED: LazyLock<bool> = LazyLock::new(|| {
        let hooks = [
            (c"open", open_hook as *const ()),
            (c"close", close_hook as *const ()),
            (c"fstat", fstat_hook as *const ()),
            #[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
            (c"fcntl", fcntl_hook as *const ()),
            #[cfg(all(target_os = "macos", target_arch = "aarch64"))]
            (c"fcntl", fcntl_hook_from_stack as *const ()),
            #[cfg(target_os = "linux")]
            (c"mmap", mmap_hook as *const ()),
        ];
        fork::install_handlers();
        // SAFETY: the handlers take no arguments, and a loaded extension is never unloaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork)) };
        // SAFETY: no connection is open yet, and each hook takes its arguments where SQLite puts them.
        hooks.into_iter().all(|(name, hook)| unsafe {
            let vfs = ffi::sqlite3_vfs_find(c"unix".as_ptr());
            let hook = transmute::<*const (), ffi::sqlite3_syscall_ptr>(hook);
            let set = vfs.as_ref().and_then(|vfs| vfs.xSetSystemCall);
            set.is_some_and(|set| set(vfs, name.as_ptr(), hook) == ffi::SQLITE_OK)
        })
    });
    if !*INSTALLED {
        bail!(Internal, "SQLite refused the hooks that protect the catalog's locks");
    }
    Ok(())
}

unsafe extern "C" fn open_hook(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: SQLite passes a C string.
    let name = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    match descriptor::revive(name.as_ref(), flags) {
        Some(file) => file.into_raw_fd(),
        // SAFETY: these are the arguments that SQLite meant for `open`, and what that returns has no other owner.
        None => match unsafe { libc::open(path, flags, mode) } {
            -1 => -1,
            fd => Private::new(unsafe { File::from_raw_fd(fd) }).into_raw_fd(),
        },
    }
}

unsafe extern "C" fn close_hook(fd: c_int) -> c_int {
    // SAFETY: SQLite gives up an open descriptor.
    descriptor::retire(Private::new(unsafe { File::from_raw_fd(fd) }));
    0
}

/// Connections to one device and inode share their lock state, so that one releases what another has taken. That
/// cannot work across descriptions. A new device number in each answer keeps them apart, and apart from those that a
/// forked child has inherited. SQLite uses the number for nothing else.
unsafe extern "C" fn fstat_hook(fd: c_int, status: *mut libc::stat) -> c_int {
    static ANSWERS: AtomicU64 = AtomicU64::new(0);
    // SAFETY: SQLite passes a writable `stat`.
    unsafe {
        let outcome = libc::fstat(fd, status);
        (*status).st_dev = !ANSWERS.fetch_add(1, Relaxed) as libc::dev_t;
        outcome
    }
}

/// SQLite calls it as a variadic function, which Rust cannot define. Most systems pass the arguments alike either way.
unsafe extern "C" fn fcntl_hook(fd: c_int, command: c_int, argument: *mut c_void) -> c_int {
    // SAFETY: the lock commands come with a writable `flock`, and the argument of any other is only passed on.
    unsafe {
        let command = match command {
            libc::F_GETLK => libc::F_OFD_GETLK,
            libc::F_SETLK => libc::F_OFD_SETLK,
            libc::F_SETLKW => libc::F_OFD_SETLKW,
            other => return libc::fcntl(fd, other, argument),
        };
        (*argument.cast::<libc::flock>()).l_pid = 0;
        libc::fcntl(fd, command, argument)
    }
}

/// Apple's arm64 passes a variadic argument on the stack, where a plain function finds its ninth.
#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
unsafe extern "C" fn fcntl_hook_from_stack(
    fd: c_int,
    command: c_int,
    _x2: usize,
    _x3: usize,
    _x4: usize,
    _x5: usize,
    _x6: usize,
    _x7: usize,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: these are the arguments that SQLite meant for `fcntl`.
    unsafe { fcntl_hook(fd, command, argument) }
}

/// On Linux a mapping keeps the locks of its description alive as a descriptor does, so a forked child must not inherit
/// it. On macOS it refers only to the file.
#[cfg(target_os = "linux")]
unsafe extern "C" fn mmap_hook(
    address: *mut c_void,
    length: usize,
    protection: c_int,
    flags: c_int,
    fd: c_int,
    offset: libc::off_t,
) -> *mut c_void {
    // SAFETY: these are the arguments that SQLite meant for `mmap`, and a child never uses an inherited connection.
    unsafe {
        let mapping = libc::mmap(address, length, protection, flags, fd, offset);
        if mapping != libc::MAP_FAILED {
            libc::madvise(mapping, length, libc::MADV_DONTFORK);
        }
        mapping
    }
}

/// A child could open no catalog if another thread held one of these mutexes during the fork.
extern "C" fn before_fork() {
    for mutex in GLOBAL_MUTEXES {
        // SAFETY: a static mutex always exists, and this thread is outside SQLite.
        unsafe { ffi::sqlite3_mutex_enter(ffi::sqlite3_mutex_alloc(mutex)) };
    }
    descriptor::before_fork();
}

extern "C" fn after_fork() {
    descriptor::after_fork();
    for mutex in GLOBAL_MUTEXES {
        // SAFETY: `before_fork` has entered it on this thread.
        unsafe { ffi::sqlite3_mutex_leave(ffi::sqlite3_mutex_alloc(mutex)) };
    }
}

pub fn lock_shared(file: &File, bytes: Range<i64>) -> io::Result<()> {
    lock_call(file, libc::F_OFD_SETLK, libc::F_RDLCK as _, bytes).map(drop)
}

pub fn unlock(file: &File, bytes: Range<i64>) -> io::Result<()> {
    lock_call(file, libc::F_OFD_SETLK, libc::F_UNLCK as _, bytes).map(drop)
}

/// Where one of the locks begins that others hold on these bytes.
pub fn find_lock(file: &File, bytes: Range<i64>) -> io::Result<Option<i64>> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let found = lock_call(file, libc::F_OFD_GETLK, libc::F_WRLCK as _, bytes)?;
    Ok((found.l_type != libc::F_UNLCK as libc::c_short).then_some(found.l_start))
}

fn lock_call(file: &File, command: c_int, kind: libc::c_short, bytes: Range<i64>) -> io::Result<libc::flock> {
    // SAFETY: `flock` holds only integers, and zero is `SEEK_SET`.
    let mut lock: libc::flock = unsafe { zeroed() };
    lock.l_type = kind;
    lock.l_start = bytes.start;
    lock.l_len = bytes.end - bytes.start;
    // SAFETY: the descriptor is open, and the command takes a `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock),
    }
}

/// Lets the interrupt stop the statements that `action` runs. `rusqlite` takes only `'static` handlers.
pub fn interruptible<T>(connection: &rusqlite::Connection, interrupt: Interrupt<'_>, action: impl FnOnce() -> T) -> T {
    struct Installed(*mut ffi::sqlite3);

    impl Drop for Installed {
        fn drop(&mut self) {
            // SAFETY: the connection is borrowed for longer than this value lives.
            unsafe { ffi::sqlite3_progress_handler(self.0, 0, None, std::ptr::null_mut()) }
        }
    }

    unsafe extern "C" fn poll(interrupt: *mut c_void) -> c_int {
        // SAFETY: this is the pointer given below.
        c_int::from(unsafe { (*interrupt.cast::<Interrupt<'_>>())() })
    }

    // SAFETY: `_installed` removes the handler before `interrupt` goes out of scope, even in a panic.
    let _installed = unsafe {
        let handle = connection.handle();
        let argument = (&raw const interrupt).cast_mut().cast();
        ffi::sqlite3_progress_handler(handle, INSTRUCTIONS_PER_POLL, Some(poll), argument);
        Installed(handle)
    };
    action()
}
