//! What a driver needs to know about steps before it runs them.

use lake::engine::Step;

/// Whether the batch writes, or takes the write lock.
pub fn needs_write_access(steps: &[Step]) -> bool {
    takes_write_lock(steps) || steps.iter().any(Step::is_write)
}

pub fn takes_write_lock(steps: &[Step]) -> bool {
    steps.iter().any(|step| matches!(step, Step::BeginWrite))
}

/// Where a connection stands before a batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    OutsideTransaction,
    /// Earlier batches of the transaction may have written.
    InTransaction,
}

/// Whether the batch may make a write permanent, by a commit or by running it outside a transaction.
pub fn may_commit_writes(steps: &[Step], start: Start) -> bool {
    let mut in_transaction = start == Start::InTransaction;
    let mut has_written = in_transaction;
    for step in steps {
        match step {
            Step::BeginRead | Step::BeginWrite => in_transaction = true,
            Step::Commit => in_transaction = false,
            _ => has_written |= step.is_write(),
        }
        if has_written && !in_transaction {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_writes_that_reach_a_commit_count() {
        let query = || Step::Query(String::new(), Vec::new());
        let write = || Step::Write(String::new(), Vec::new());
        let commits = |steps: &[Step]| may_commit_writes(steps, Start::OutsideTransaction);
        assert!(!commits(&[query()]));
        assert!(!commits(&[Step::BeginRead, query(), Step::Commit]));
        assert!(!commits(&[Step::BeginWrite, write()]));
        assert!(commits(&[Step::BeginWrite, write(), Step::Commit]));
        assert!(commits(&[write(), Step::BeginRead]));
        assert!(may_commit_writes(&[Step::Commit], Start::InTransaction));
    }
}
