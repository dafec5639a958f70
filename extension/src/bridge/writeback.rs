//! Lets the disk work on a file while more of it is written, so that little is left for the sync before the commit.

/// Only a hint. It waits for nothing, and leaves any error for the sync to report.
#[cfg(target_os = "linux")]
pub fn start_writeback(path: &str) {
    use std::os::fd::AsRawFd;

    if let Ok(file) = std::fs::File::open(path) {
        // SAFETY: the descriptor is open, and the call takes no pointer.
        unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn start_writeback(_path: &str) {}
