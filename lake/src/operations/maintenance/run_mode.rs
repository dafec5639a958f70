//! Whether an operation that destroys something does so.

/// Both modes return the same, unless others change the lake in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunMode {
    /// Changes nothing, and so works on a read-only lake too.
    DryRun,
    /// Takes effect at once, whatever becomes of the caller's transaction.
    Apply,
}
