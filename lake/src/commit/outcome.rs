//! How a commit has ended.

use crate::spec::Snapshot;
use crate::{Error, Result};

/// How a commit has ended, short of a failure that has left the lake unchanged. In each case the transaction is over.
#[derive(Clone, Debug)]
#[must_use = "the transaction may have lost a conflict"]
pub enum CommitOutcome {
    /// The changes are durable, as this snapshot.
    Committed(Snapshot),
    /// The changes are durable, and needed no snapshot: options, tags, claims or an expiry.
    CommittedWithoutSnapshot,
    /// The transaction has changed nothing.
    NothingToCommit,
    /// Rivals came first. Nothing has changed, and running the transaction again may succeed.
    Conflict(Error),
    /// The writes were sent, and nothing tells whether they have landed. Their files are kept, and the error says where
    /// to look. Running the transaction again may do its work twice.
    Unknown(Error),
}

impl CommitOutcome {
    /// The snapshot that the commit has added, if any. Fails with the error for the user, unless all changes are durable.
    pub fn into_result(self) -> Result<Option<Snapshot>> {
        match self {
            Self::Committed(snapshot) => Ok(Some(snapshot)),
            Self::CommittedWithoutSnapshot | Self::NothingToCommit => Ok(None),
            Self::Conflict(error) | Self::Unknown(error) => Err(error),
        }
    }
}
