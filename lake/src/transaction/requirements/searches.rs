//! Which rows a transaction's statements have looked for, and for which of those looks its commit answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::recorded::counts_reads;
use super::{SearchRequirement, Sensitivity};
use crate::Result;
use crate::engine::{Isolation, Settings};
use crate::scan::Search;
use crate::spec::{ObjectId, Relation, Table};
use crate::transaction::{Changes, Context};

/// By committed table.
#[derive(Debug, Default)]
pub(super) struct Searches(BTreeMap<ObjectId, TableSearches>);

#[derive(Debug)]
struct TableSearches {
    /// As it was first read.
    table: Arc<Table>,
    is_read: bool,
    /// A statement has read it without telling which rows.
    is_read_whole: bool,
    /// The verb of a statement that answers for all of its rows.
    whole_change: Option<&'static str>,
    /// Those of serializable statements.
    reads: Vec<Search>,
    /// Those for rows to change, in order.
    looks: Vec<Search>,
    /// How many of `looks` came before the last insert.
    looks_before_insert: usize,
}

impl Searches {
    fn of(&mut self, table: &Arc<Table>) -> &mut TableSearches {
        self.0.entry(table.id).or_insert_with(|| TableSearches {
            table: table.clone(),
            is_read: false,
            is_read_whole: false,
            whole_change: None,
            reads: Vec::new(),
            looks: Vec::new(),
            looks_before_insert: 0,
        })
    }

    pub fn note_whole_change(&mut self, table: &Arc<Table>, verb: &'static str) {
        self.of(table).whole_change = Some(verb);
    }

    /// What was read of the table still counts.
    pub fn forget_changes_to(&mut self, table: ObjectId) {
        if let Some(searches) = self.0.get_mut(&table) {
            searches.whole_change = None;
            searches.looks.clear();
            searches.looks_before_insert = 0;
        }
    }

    pub fn of_commit(&self, changes: &Changes, isolation: Isolation) -> Vec<SearchRequirement> {
        let counts_reads = counts_reads(changes, isolation);
        let committed = self.0.values().filter(|searches| !searches.table.id.is_local());
        committed
            .flat_map(|searches| searches.of_commit(changes, counts_reads))
            .collect()
    }
}

impl TableSearches {
    fn of_commit(&self, changes: &Changes, counts_reads: bool) -> Vec<SearchRequirement> {
        let name = &self.table.name;
        let require = |action: &str, search: &Search, sensitivity| SearchRequirement {
            action: action.to_owned(),
            search: search.clone(),
            sensitivity,
        };
        let of_all_rows = |action: &str| {
            vec![require(
                action,
                &Search::of_all(self.table.clone()),
                Sensitivity::AnyChange,
            )]
        };
        let after_reading = format!("commit a serializable transaction that read table \"{name}\"");
        if counts_reads && self.is_read_whole {
            return of_all_rows(&after_reading);
        }
        // A table that is read and then dropped has mostly been copied, and a rival's later rows would be lost with it.
        if self.is_read && changes.relations.drops(self.table.id) {
            return of_all_rows(&format!("drop or replace table \"{name}\" after reading it"));
        }
        if let Some(verb) = self.whole_change.filter(|_| changes.needs_snapshot()) {
            return of_all_rows(&format!("{verb} table \"{name}\""));
        }
        if counts_reads {
            let reads = self.reads.iter();
            return reads
                .map(|search| require(&after_reading, search, Sensitivity::AnyChange))
                .collect();
        }
        if !changes
            .tables
            .get(&self.table.id)
            .is_some_and(|local| local.adds_rows())
        {
            return Vec::new();
        }
        let action = format!("insert into table \"{name}\" after looking for rows in it");
        let looks = self.looks[..self.looks_before_insert].iter();
        looks
            .map(|search| require(&action, search, Sensitivity::NewRows))
            .collect()
    }
}

impl Context<'_> {
    /// Whether every scan must tell its [search](Self::note_search), and not only those for rows to change.
    pub fn is_serializable(self) -> Result<bool> {
        Ok(Settings::of(self.engine).isolation()? == Isolation::Serializable)
    }

    pub(super) fn note_read_of_all_rows(self, table: &Arc<Table>) {
        self.record_search(table, |searches| {
            searches.is_read = true;
            searches.is_read_whole = true;
        });
    }

    /// Records that a user's statement is going to scan a table as it is now. A serializable one counts by its searches,
    /// and any other as a read of all rows, should the transaction be serializable by its commit.
    pub fn note_scan(self, table: &Arc<Table>) -> Result<()> {
        let is_whole = !self.is_serializable()?;
        self.record_search(table, |searches| {
            searches.is_read = true;
            searches.is_read_whole |= is_whole;
        });
        self.note_read_of_definition(&Relation::Table(table.clone()));
        Ok(())
    }

    /// Records what a scan looks for, as it begins. `finds_targets` is for the scan of a DELETE, UPDATE or MERGE.
    pub fn note_search(self, search: Search, finds_targets: bool) -> Result<()> {
        let is_serializable = self.is_serializable()?;
        self.record_search(&search.table.clone(), |searches| {
            if is_serializable {
                searches.reads.push(search.clone());
            }
            if finds_targets {
                searches.looks.push(search);
            }
        });
        Ok(())
    }

    /// Records that a statement has added new rows, and not only new versions of rows. It may have done so because of what
    /// the transaction's searches so far did not find.
    pub fn note_insert(self, table: ObjectId) {
        if let Some(searches) = self.transaction.requirements.lock().searches.0.get_mut(&table) {
            searches.looks_before_insert = searches.looks.len();
        }
    }

    fn record_search(self, table: &Arc<Table>, record: impl FnOnce(&mut TableSearches)) {
        record(self.transaction.requirements.lock().searches.of(table));
    }
}
