//! Looks among the rows that rivals have added or removed for one that a statement of the transaction would have found.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::clash::{Clash, Deed};
use super::{Step, Stop, TableWork};
use crate::commit::rivals::LOG_INCOMPLETE;
use crate::error::conflict;
use crate::scan::keys::{self, KeySearch};
use crate::scan::{Candidate, Identify, Keep, Part, PartRead, Search, Selection};
use crate::spec::{DataFile, SnapshotId};
use crate::transaction::{SearchRequirement, Sensitivity};
use crate::{ErrorKind, Result};

/// Each batch of this many rows costs one pass over the search's keys.
const CANDIDATES_AT_ONCE: usize = 1 << 19;

/// A row that the search finds.
#[derive(Clone, Copy)]
struct Found<'a> {
    part: &'a Part,
    row: Candidate,
}

/// A set of row ids, each with the key under which it was found.
#[derive(Default)]
struct FoundRows {
    without_key: RoaringTreemap,
    with_key: HashSet<(i64, u64)>,
}

impl FoundRows {
    fn insert(&mut self, row: &Candidate) {
        match row.key {
            Some(key) => self.with_key.insert((row.row_id, key)),
            None => self.without_key.insert(row.row_id as u64),
        };
    }

    fn remove(&mut self, row: &Candidate) {
        match row.key {
            Some(key) => self.with_key.remove(&(row.row_id, key)),
            None => self.without_key.remove(row.row_id as u64),
        };
    }

    fn contains(&self, row: &Candidate) -> bool {
        match row.key {
            Some(key) => self.with_key.contains(&(row.row_id, key)),
            None => self.without_key.contains(row.row_id as u64),
        }
    }

    fn is_empty(&self) -> bool {
        self.without_key.is_empty() && self.with_key.is_empty()
    }
}

pub(super) fn check(work: &TableWork<'_>, required: &SearchRequirement) -> Step {
    if !work.log.is_complete() || (work.survey.has_lost_base && required.sensitivity != Sensitivity::NewRows) {
        return Err(conflict(&required.action, LOG_INCOMPLETE).into());
    }
    let search = &required.search;
    let runs = work.survey.changed_runs.iter().cloned().map(Part::Inlined);
    let mut parts: Vec<Part> = runs.chain(work.survey.changed_files.iter().cloned()).collect();
    parts.retain(|part| part.judge(&search.table, &search.predicate).matches);
    let checker = Checker {
        work,
        required,
        parts: &parts,
    };
    match required.sensitivity {
        Sensitivity::NewRows => checker.require_no_new_row(),
        Sensitivity::AnyChange => checker.require_no_change(),
        Sensitivity::LostKeys => checker.require_no_lost_key(),
    }
}

struct Checker<'a> {
    work: &'a TableWork<'a>,
    required: &'a SearchRequirement,
    /// Those that rivals have changed, and whose bounds the search does not rule out.
    parts: &'a [Part],
}

impl<'a> Checker<'a> {
    fn added_since_base(&self) -> Keep {
        Keep::Inserted(SnapshotId(self.work.base.id.0 + 1), self.work.head.id)
    }

    /// A new version of a row that the search has found already, and under the same key, is no new row.
    fn require_no_new_row(&self) -> Step {
        let mut added = FoundRows::default();
        self.each_found(self.added_since_base(), |found| added.insert(&found.row))?;
        if !added.is_empty() {
            let lost = Keep::Lost(self.work.base.id, self.work.head.id);
            self.each_found(lost, |found| added.remove(&found.row))?;
        }
        if added.is_empty() {
            return Ok(());
        }
        self.require_none(self.added_since_base(), Deed::Added, |row| added.contains(row))
    }

    fn require_no_change(&self) -> Step {
        self.require_none(self.added_since_base(), Deed::Added, |_| true)?;
        // From the start, since the official extension can date a deletion before an earlier round's head.
        let first = SnapshotId(self.work.context.start()?.id.0 + 1);
        self.require_none(Keep::Deleted(first, self.work.head.id), Deed::Ended, |_| true)?;
        self.parts
            .iter()
            .try_for_each(|part| self.require_no_backdated_deletion(part))
    }

    /// A key that an update or a rewrite has moved is in one of the changed parts.
    fn require_no_lost_key(&self) -> Step {
        let lost = Keep::Lost(self.work.base.id, self.work.head.id);
        let mut keys = HashSet::new();
        self.each_found(lost, |found| _ = keys.insert(found.row.key))?;
        if !keys.is_empty() {
            self.each_found(Keep::Live(self.work.head.id), |found| _ = keys.remove(&found.row.key))?;
        }
        if keys.is_empty() {
            return Ok(());
        }
        self.require_none(lost, Deed::Ended, |row| keys.contains(&row.key))
    }

    fn require_none(&self, keep: Keep, deed: Deed, counts: impl Fn(&Candidate) -> bool) -> Step {
        let mut first = None;
        self.each_found(keep, |found| {
            if first.is_none() && counts(&found.row) {
                first = Some(found);
            }
        })?;
        let Some(Found { part, row }) = first else {
            return Ok(());
        };
        Err(Stop::Clash(Box::new(Clash {
            action: self.required.action.clone(),
            table: self.required.search.table.clone(),
            deed,
            // A lost row tells the snapshot that inserted it.
            snapshot: if matches!(keep, Keep::Lost(..)) {
                self.work.head.id
            } else {
                row.snapshot
            },
            part: part.clone(),
            position: row.position,
            key_columns: self.required.search.key_columns.clone(),
        })))
    }

    /// The official extension dates a deletion from its transaction's start, which may lie before ours.
    fn require_no_backdated_deletion(&self, part: &Part) -> Step {
        let work = self.work;
        let start = work.context.start()?;
        let Some(file) = part.file().filter(|file| self.has_new_delete_file(file)) else {
            return Ok(());
        };
        let seen = match work.context.reader().view_of(work.table())? {
            Some(view) => match view.locate(file.id) {
                Some((segment, slot)) => view.segments[segment].files[slot].estimated_deletes(),
                None => return Ok(()),
            },
            None if file.id.0 >= start.next_file_id => return Ok(()),
            None => 0,
        };
        if work.all_deletes(part)?.as_of(start.id).len() > seen {
            return Err(conflict(&self.required.action, "deleted from it, or may have").into());
        }
        Ok(())
    }

    fn has_new_delete_file(&self, file: &DataFile) -> bool {
        file.delete_files()
            .iter()
            .any(|deletes| deletes.id.0 >= self.work.base.next_file_id)
    }

    /// Whether the catalog allows that the part has a row to keep.
    fn may_have_rows(&self, part: &Part, keep: Keep, unlisted: &[SnapshotId]) -> bool {
        let Some(file) = part.file().filter(|_| !matches!(keep, Keep::Live(_))) else {
            return true;
        };
        let base = self.work.base.id;
        let counts = |snapshot: SnapshotId| snapshot > base && !unlisted.contains(&snapshot);
        if matches!(keep, Keep::Inserted(..)) {
            return file
                .partial_max
                .map_or(counts(file.lifetime.begin), |newest| newest > base);
        }
        let has_inlined_deletion = file.inlined_deletes().iter().any(|(_, snapshot)| *snapshot > base);
        file.lifetime.end.is_some_and(counts) || has_inlined_deletion || self.has_new_delete_file(file)
    }

    /// Calls `each` for the rows of a kind that the search finds, in no order.
    fn each_found(&self, keep: Keep, mut each: impl FnMut(Found<'a>)) -> Step {
        let work = self.work;
        let search = &self.required.search;
        // A rewrite inserts and deletes every row that it moves.
        let unlisted = match keep {
            Keep::Lost(..) => Arc::default(),
            _ => work.log.pure_rewrites(work.table().id),
        };
        let mut candidates = Vec::new();
        for part in self
            .parts
            .iter()
            .filter(|part| self.may_have_rows(part, keep, &unlisted))
        {
            if part.file().is_some() || search.keys.as_deref().is_some_and(KeySearch::reads_files) {
                work.require_files()?;
            }
            let lifetime = part.file().map(|file| file.lifetime).unwrap_or_default();
            let read = PartRead {
                table: search.table.clone(),
                part: part.clone(),
                selection: Selection {
                    needs_insertions: true,
                    unlisted: unlisted.clone(),
                    ..Selection::new(keep, work.all_deletes(part)?, lifetime)
                },
                index: 0,
            };
            let mut collect = |row| {
                candidates.push(Found { part, row });
                if candidates.len() == CANDIDATES_AT_ONCE {
                    self.pass_on_those_with_keys(search, &mut candidates, &mut each)?;
                }
                Ok(())
            };
            let engine = work.context.engine;
            let tested = match &search.keys {
                Some(keys) => engine.read_keys(read, &keys.terms, Identify::History, &mut |row, key| {
                    let key = Some(keys::hash(key));
                    collect(Candidate { key, ..row })
                }),
                None => engine.find_candidates(read, search.conditions.as_ref(), &mut collect),
            };
            tested.map_err(|cause| match cause.kind {
                ErrorKind::InvalidInput => conflict(
                    &self.required.action,
                    &format!("changed rows on which its filter fails ({cause})"),
                ),
                _ => cause,
            })?;
        }
        Ok(self.pass_on_those_with_keys(search, &mut candidates, &mut each)?)
    }

    /// Empties the candidates. The search's keys may be too many for memory, so they are what streams by.
    fn pass_on_those_with_keys(
        &self,
        search: &Search,
        candidates: &mut Vec<Found<'a>>,
        each: &mut impl FnMut(Found<'a>),
    ) -> Result<()> {
        let mut by_key: HashMap<u64, Vec<Found<'a>>> = HashMap::new();
        for found in candidates.drain(..) {
            match found.row.key {
                Some(key) => by_key.entry(key).or_default().push(found),
                None => each(found),
            }
        }
        if by_key.is_empty() {
            return Ok(());
        }
        let reader = self.work.context.key_reader();
        if let Some(keys) = &search.keys {
            keys.each_hash(reader, &keys.excepted, &mut |key| _ = by_key.remove(&key))?;
        }
        let mut pass_on = |key| by_key.remove(&key).into_iter().flatten().for_each(&mut *each);
        match (&search.keys, &search.conditions) {
            (Some(keys), _) => keys.each_hash(reader, &keys.wanted, &mut pass_on),
            (None, Some(conditions)) => reader.engine.each_key(conditions, &mut pass_on),
            (None, None) => Ok(()),
        }
    }
}
