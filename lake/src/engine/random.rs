//! Random numbers, which the lake never takes from the system, so that a simulation can replay.

use uuid::Uuid;

use crate::Result;

/// A source of unpredictable values.
pub trait Random {
    /// Fills the buffer with bytes that are fit for an encryption key.
    fn fill_random(&self, bytes: &mut [u8]) -> Result<()>;

    /// A UUID of version 7. Its first 96 bits alone are unique, since a file's name replaces the rest.
    fn new_uuid(&self) -> Uuid;
}
