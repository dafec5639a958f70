//! The rule for conflicts over rows, in both directions: when a commit must fail, and when it may.

use std::rc::Rc;

use super::draft::Search;
use super::footprint::Definitions;
use super::tables::{Key, Record, Table};
use super::{Draft, History};
use crate::statement::{Filter, Test};

/// What one rival's snapshot has done to one row.
struct RowChange<'a> {
    id: i64,
    old: Option<&'a Rc<Record>>,
    new: Option<&'a Rc<Record>>,
}

fn changes_between<'a>(before: &'a Table, after: &'a Table) -> impl Iterator<Item = RowChange<'a>> {
    let ids = before.rows_unlike(after).into_iter().chain(after.rows_unlike(before));
    ids.map(|id| RowChange {
        id,
        old: before.rows.get(&id),
        new: after.rows.get(&id),
    })
}

fn rivals_changes<'a>(history: &'a History, draft: &Draft, key: Key) -> Vec<RowChange<'a>> {
    let mut all = Vec::new();
    for snapshot in draft.start + 1..=history.head() {
        let table_at = |snapshot| history.tables_at(snapshot).0.get(&key);
        if let (Some(before), Some(after)) = (table_at(snapshot - 1), table_at(snapshot)) {
            // A restore need not write a row again that has the right values.
            let may_restore = history.footprint_of(snapshot).definitions == Definitions::Replaced;
            all.extend(changes_between(before, after).filter(|change| !may_restore || change.old != change.new));
        }
    }
    all
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Must,
    /// A row may also count as new that a search found at the start, lost, and would now find again.
    May,
}

/// A row over which the transaction conflicts with a rival, and why.
pub fn conflict(history: &History, draft: &Draft, certainty: Certainty) -> Option<String> {
    let at_start = &history.tables_at(draft.start).0;
    at_start.iter().find_map(|(key, start)| {
        let changes = rivals_changes(history, draft, *key);
        let (change, why) = changes
            .iter()
            .find_map(|change| Some((change, objection(draft, *key, start, change, certainty)?)))?;
        Some(format!(
            "a rival has changed row {} of table {}, {why}",
            change.id, start.name
        ))
    })
}

fn objection(
    draft: &Draft,
    key: Key,
    start: &Table,
    change: &RowChange<'_>,
    certainty: Certainty,
) -> Option<&'static str> {
    let finds = |search: &Search, record: Option<&Rc<Record>>| {
        record.is_some_and(|record| search.table.finds(&search.filter, record))
    };
    let searches = || draft.searches.iter().filter(|search| search.key == key);
    if draft.is_serializable && searches().any(|search| finds(search, change.old) || finds(search, change.new)) {
        return Some("which a serializable statement could see");
    }
    let Some(mine) = draft.tables.0.get(&key) else {
        return draft.read.contains(&key).then_some("which was read and dropped");
    };
    if draft.restored.contains(&key) {
        return Some("which was restored");
    }
    if start.rows_unlike(mine).contains(&change.id) {
        return Some("which the transaction has changed too");
    }
    let (earlier, has_inserted) = match certainty {
        Certainty::Must => (
            start.rows.get(&change.id),
            mine.rows.keys().any(|id| !start.rows.contains_key(id)),
        ),
        Certainty::May => (change.old, true),
    };
    let is_missed = |search: &Search| {
        let is_new_to = |filter: &Filter| {
            let finds = |record: Option<&Rc<Record>>| record.is_some_and(|record| search.table.finds(filter, record));
            finds(change.new) && !finds(earlier)
        };
        search.precedes_insert && key_by_key(&search.filter).iter().any(is_new_to)
    };
    (has_inserted && searches().any(is_missed)).then_some("which a look before an insert would have found")
}

/// A join looks for each of its keys apart, so a row that changes from one to another is new to the second.
fn key_by_key(filter: &Filter) -> Vec<Filter> {
    let Some(Test::In(column, keys)) = filter.iter().find(|test| matches!(test, Test::In(..))) else {
        return vec![filter.clone()];
    };
    let with_key = |key: &_| [&filter[..], &[Test::In(column, vec![Clone::clone(key)])]].concat();
    keys.iter().map(with_key).collect()
}
