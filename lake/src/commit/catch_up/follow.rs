//! Finds rows again that rivals' maintenance has moved.
//!
//! A row id does not tell a moved row from a new version of it. A merge or flush keeps the snapshot that inserted each row,
//! which does. A rewrite gives its rows its own snapshot, so the row is followed only if it was live in the file that the
//! rewrite ended.
//!
//! The official extension's merge numbers rows by position if their files have first ids that follow each other, whatever ids
//! the files hold. So an id is trusted in its files only if the row's position gave it that id already.

use std::collections::BTreeMap;

use roaring::RoaringTreemap;

use super::{Step, Stop, TableWork};
use crate::error::conflict;
use crate::scan::Part;
use crate::spec::file_names::Author;
use crate::spec::{DataFile, SnapshotId};

/// Which version of a row is wanted. The order is that of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Version {
    /// The one that the base has.
    OfBase,
    /// The copy that a rewrite has made in this snapshot.
    Rewritten(SnapshotId),
}

impl Version {
    fn may_be_in(self, file: &DataFile, base: SnapshotId) -> bool {
        let begin = file.lifetime.begin;
        match self {
            Self::OfBase => begin <= base,
            Self::Rewritten(snapshot) => (begin..=file.partial_max.unwrap_or(begin)).contains(&snapshot),
        }
    }

    fn is(self, inserted_at: SnapshotId, deleted_at: Option<SnapshotId>, base: SnapshotId) -> bool {
        match self {
            Self::OfBase => inserted_at <= base && deleted_at.is_none_or(|deleted| deleted > base),
            Self::Rewritten(snapshot) => inserted_at == snapshot,
        }
    }
}

/// The ids of the rows to find.
#[derive(Default)]
pub(super) struct Followed {
    by_version: BTreeMap<Version, RoaringTreemap>,
    /// Those that a numbering by position may have given to other rows.
    unanchored: RoaringTreemap,
}

/// Some of those rows, in a file that is live at the head.
pub(super) struct Landing {
    pub part: Part,
    pub positions: RoaringTreemap,
    pub row_ids: RoaringTreemap,
}

impl Followed {
    /// For rows that a merge or a flush has taken. `is_anchored` says that a numbering by position leaves them their ids.
    pub fn add_moved_with_history(&mut self, row_ids: RoaringTreemap, is_anchored: bool) {
        if !is_anchored {
            self.unanchored |= &row_ids;
        }
        self.add(Version::OfBase, row_ids);
    }

    pub fn add_rewritten(&mut self, snapshot: SnapshotId, row_ids: RoaringTreemap) {
        self.add(Version::Rewritten(snapshot), row_ids);
    }

    fn add(&mut self, version: Version, row_ids: RoaringTreemap) {
        if !row_ids.is_empty() {
            *self.by_version.entry(version).or_default() |= row_ids;
        }
    }

    /// Fails unless every row is live at the head, and unchanged.
    pub fn find(mut self, work: &TableWork<'_>) -> Step<Vec<Landing>> {
        let mut landings = Vec::new();
        while let Some((version, mut missing)) = self.by_version.pop_first() {
            for part in &work.survey.changed_files {
                let Some(file) = part.file() else { continue };
                let is_new = file.id.0 >= work.base.next_file_id;
                if missing.is_empty() || !is_new || !version.may_be_in(file, work.base.id) {
                    continue;
                }
                let found = find_in(work, part, version, &missing)?;
                let Some(first) = found.positions.min() else { continue };
                if !self.unanchored.is_disjoint(&found.row_ids) && may_be_renumbered(work, file) {
                    return Err(conflict(
                        work.change_of_rows(),
                        "compacted it, and may have given its rows other ids",
                    )
                    .into());
                }
                missing -= &found.row_ids;
                match file.lifetime.end {
                    None => landings.push(found),
                    Some(end)
                        if Version::Rewritten(end) > version
                            && work.log.has_only_rewritten_files(work.table().id, end) =>
                    {
                        self.add_rewritten(end, found.row_ids);
                    }
                    Some(end) => return Err(work.clash_at(part, first as i64, end)),
                }
            }
            if let Some(row_id) = missing.min() {
                return Err(not_found(work, version, row_id));
            }
        }
        Ok(landings)
    }
}

fn may_be_renumbered(work: &TableWork<'_>, file: &DataFile) -> bool {
    let is_ours = matches!(Author::of(&file.stored.path.resolve("")), Author::Catalog { .. });
    !is_ours && work.log.may_have_merged(work.table().id)
}

/// Fails if one of the rows is deleted there.
fn find_in(work: &TableWork<'_>, part: &Part, version: Version, wanted: &RoaringTreemap) -> Step<Landing> {
    let deletes = work.all_deletes(part)?;
    let mut deleted_at = deletes.lookup_from(0);
    let mut first_deleted = None;
    let mut found = Landing {
        part: part.clone(),
        positions: RoaringTreemap::new(),
        row_ids: RoaringTreemap::new(),
    };
    work.each_identity(part, |row| {
        let deleted = deleted_at(row.position);
        if wanted.contains(row.row_id) && version.is(row.inserted_at, deleted, work.base.id) {
            first_deleted = first_deleted.or(deleted.map(|snapshot| (row.position, snapshot)));
            found.positions.insert(row.position as u64);
            found.row_ids.insert(row.row_id);
        }
    })?;
    if let Some((position, snapshot)) = first_deleted {
        return Err(work.clash_at(part, position, snapshot));
    }
    if found.positions.len() != found.row_ids.len() {
        return Err(conflict(work.change_of_rows(), "moved its rows, some of which share an id").into());
    }
    Ok(found)
}

fn not_found(work: &TableWork<'_>, version: Version, row_id: u64) -> Stop {
    let done = match version {
        Version::Rewritten(snapshot) => {
            format!("deleted from it or compacted it: snapshot {snapshot} has not kept the row with rowid = {row_id}")
        }
        Version::OfBase => format!(
            "deleted from it or compacted it: the row with rowid = {row_id} has left its place by snapshot {}, and the \
             snapshots that would tell where to may have expired",
            work.head.id
        ),
    };
    conflict(work.change_of_rows(), &done).into()
}
