//! What a driver needs to know about steps before it runs them.

use lake::engine::Step;

pub fn starts_with_keyword(sql: &str, keywords: &[&str]) -> bool {
    words(sql)
        .next()
        .is_some_and(|first| keywords.iter().any(|keyword| first.eq_ignore_ascii_case(keyword)))
}

/// Errs on the side of a write.
pub fn may_write(step: &Step) -> bool {
    match step {
        Step::BeginRead | Step::BeginWrite | Step::UnlessEmpty(_) | Step::Commit => false,
        Step::Insert { .. } => true,
        Step::Sql(sql, _) if starts_with_keyword(sql, &["with"]) => {
            words(sql).any(|word| starts_with_keyword(word, &["insert", "update", "delete", "merge"]))
        }
        Step::Sql(sql, _) => !starts_with_keyword(sql, &["select", "values", "show", "pragma"]),
    }
}

/// Whether the batch may make a write permanent, by a commit or by running it outside a transaction.
pub fn may_commit_writes(steps: &[Step], mut in_transaction: bool) -> bool {
    let mut written = in_transaction;
    for step in steps {
        match step {
            Step::BeginRead | Step::BeginWrite => in_transaction = true,
            Step::Commit => in_transaction = false,
            _ => written |= may_write(step),
        }
        if written && !in_transaction {
            return true;
        }
    }
    false
}

fn words(sql: &str) -> impl Iterator<Item = &str> {
    sql.split(|next: char| !next.is_alphanumeric() && next != '_')
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_writes_that_reach_a_commit_count() {
        let sql = |text: &str| Step::Sql(text.to_owned(), Vec::new());
        assert!(!may_commit_writes(
            &[Step::BeginRead, sql(" (select 1)"), Step::Commit],
            false
        ));
        assert!(!may_commit_writes(
            &[sql("WITH d AS (SELECT delete_count FROM t) SELECT * FROM d")],
            false
        ));
        assert!(!may_commit_writes(&[Step::BeginWrite, sql("DELETE FROM t")], false));
        assert!(may_commit_writes(
            &[Step::BeginWrite, sql("DELETE FROM t"), Step::Commit],
            false
        ));
        assert!(may_commit_writes(
            &[sql("WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d")],
            false
        ));
        assert!(may_commit_writes(&[sql("DROP TABLE t"), Step::BeginRead], false));
        assert!(may_commit_writes(&[Step::Commit], true));
    }
}
