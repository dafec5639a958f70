//! Reads what rivals have left in the catalog of one table. It reads only what the log leaves open, and judges nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::Result;
use crate::catalog::condition::Condition;
use crate::catalog::deletes::{DeleteFileRows, InlinedDeleteRows};
use crate::catalog::files::FileRows;
use crate::catalog::inlined::{self, InlinedRead, RowVersion, WantedRows, WantedVersions};
use crate::catalog::{Batch, Connection, since, snapshots};
use crate::commit::rivals::{Logged, RivalLog};
use crate::prune::InlinedRun;
use crate::scan::Part;
use crate::spec::{DataFile, FileId, ObjectId, Snapshot, SnapshotId, Table};
use crate::state::{BEFORE_HISTORY, EagerStats, Segment, attach_deletes};
use crate::transaction::{RowName, SearchRequirement, Sensitivity, TableChanges};

/// Some writers log any change to the rows with the words for files, and an overwrite as an insert.
const MAY_END_ROWS: [Logged; 6] = [
    Logged::FileInsert,
    Logged::FileDelete,
    Logged::InlinedDelete,
    Logged::DeleteBesideFlush,
    Logged::Flush,
    Logged::Compaction,
];

/// The parts of a table that matter to a round, as they are at its head.
#[derive(Debug)]
pub(super) struct Survey {
    pub table: Arc<Table>,
    /// Whether rivals may have deleted or moved rows. If not, the next three are empty.
    pub may_have_ended_rows: bool,
    /// The files that the transaction deletes from or replaces, unless a merge or an expiry has removed their rows.
    pub used_files: BTreeMap<FileId, Arc<DataFile>>,
    /// The inlined rows that it deletes, each with its end, unless they have left the catalog.
    pub deleted_inlined_rows: HashMap<RowName, Option<SnapshotId>>,
    /// Of the inlined rows that it flushes, those that have ended since the base.
    pub ended_flushed_rows: Vec<RowVersion>,
    /// The files that are new since the base, and for a search also those that have lost rows. In order of id.
    pub changed_files: Vec<Part>,
    /// For a search, the inlined rows that were inserted or deleted since the base.
    pub changed_runs: Vec<InlinedRun>,
    /// Whether the rows that the first rival removed may have gone with the snapshot before it.
    pub has_lost_base: bool,
}

fn may_have_ended_rows(log: &RivalLog, table: ObjectId, local: Option<&TableChanges>) -> bool {
    // Expiry adds no snapshot, so the log does not show it.
    let may_expire = local.is_some_and(|local| used_files(local).any(|file| file.lifetime.end.is_some()));
    may_expire || MAY_END_ROWS.into_iter().any(|kind| log.may_have(table, kind))
}

/// Whether rivals can have done anything that the changes or the searches depend on.
pub(super) fn is_needed(
    log: &RivalLog,
    table: ObjectId,
    local: Option<&TableChanges>,
    searches: &[SearchRequirement],
) -> bool {
    let uses_rows = local
        .is_some_and(|local| !(local.deletions.is_empty() && local.compacted.is_empty()) || local.flushed.is_some());
    let may_have_ended_rows = may_have_ended_rows(log, table, local);
    let may_have_changed_rows = may_have_ended_rows || log.may_have(table, Logged::InlinedInsert);
    (uses_rows && may_have_ended_rows) || (!searches.is_empty() && may_have_changed_rows)
}

fn used_files(local: &TableChanges) -> impl Iterator<Item = &Arc<DataFile>> {
    let deleted_from = local.deletions.values().filter_map(|deletion| deletion.part.file());
    let replaced = local.compacted.values().map(|replaced| &replaced.file);
    deleted_from.chain(replaced).filter(|file| !file.id.is_local())
}

/// What a survey is of.
pub(super) struct Subject<'a> {
    /// The present definition.
    pub table: Arc<Table>,
    pub base: Snapshot,
    pub head: Snapshot,
    pub log: &'a RivalLog,
    pub local: Option<&'a TableChanges>,
    pub searches: &'a [SearchRequirement],
}

impl Subject<'_> {
    /// The caller holds the write lock.
    pub fn read(&self, connection: &mut Connection<'_>) -> Result<Survey> {
        let mut survey = Survey {
            table: self.table.clone(),
            may_have_ended_rows: may_have_ended_rows(self.log, self.table.id, self.local),
            used_files: BTreeMap::new(),
            deleted_inlined_rows: HashMap::new(),
            ended_flushed_rows: Vec::new(),
            changed_files: Vec::new(),
            changed_runs: Vec::new(),
            has_lost_base: false,
        };
        let mut has_moved_rows = false;
        if let Some(local) = self.local
            && survey.may_have_ended_rows
        {
            has_moved_rows = self.read_used_rows(connection, local, &mut survey)?;
        }
        let is_searched = !self.searches.is_empty();
        if has_moved_rows || (is_searched && survey.may_have_ended_rows) {
            survey.changed_files = self.read_changed_files(connection)?;
        }
        if is_searched {
            survey.changed_runs = self.read_changed_runs(connection)?;
        }
        let minds_deletions = |required: &SearchRequirement| required.sensitivity != Sensitivity::NewRows;
        if survey.may_have_ended_rows && self.searches.iter().any(minds_deletions) {
            survey.has_lost_base = snapshots::by_id(connection, self.base.id)?.is_none();
        }
        Ok(survey)
    }

    fn may_have(&self, kind: Logged) -> bool {
        self.log.may_have(self.table.id, kind)
    }

    fn has_inlined_deletes(&self, connection: &mut Connection<'_>) -> Result<bool> {
        // Only the expiry of the table itself drops it.
        if self.table.storage.has_inlined_deletes.load(Relaxed) {
            return Ok(true);
        }
        inlined::has_delete_table(connection, self.table.id)
    }

    /// Returns whether any row that the transaction deletes is no longer where it was.
    fn read_used_rows(
        &self,
        connection: &mut Connection<'_>,
        local: &TableChanges,
        survey: &mut Survey,
    ) -> Result<bool> {
        let seen: BTreeMap<FileId, &Arc<DataFile>> = used_files(local).map(|file| (file.id, file)).collect();
        let deleted_rows = local.deleted_inlined_rows();
        let mut flushed: BTreeSet<&str> = local.flushed.iter().flatten().map(String::as_str).collect();
        let mut deleted_from: BTreeSet<&str> = deleted_rows.keys().copied().collect();
        let may_be_flushed = self.may_have(Logged::Flush);
        if may_be_flushed && !(flushed.is_empty() && deleted_from.is_empty()) {
            let registered = inlined::registered(connection, self.table.id)?;
            for names in [&mut flushed, &mut deleted_from] {
                names.retain(|name| registered.iter().any(|known| known == name));
            }
        }
        // The earlier inlined deletions are known, unless a flush has moved them.
        let known_through = if may_be_flushed { BEFORE_HISTORY } else { self.base.id };
        let has_inlined_deletes = !seen.is_empty() && self.has_inlined_deletes(connection)?;

        let mut files = FileStates::default();
        let mut deleted_versions: Vec<Vec<RowVersion>> = deleted_from.iter().map(|_| Vec::new()).collect();
        let mut flushed_versions: Vec<Vec<RowVersion>> = flushed.iter().map(|_| Vec::new()).collect();
        let mut batch = Batch::default();
        if !seen.is_empty() {
            let wanted = Condition::of_files(self.table.id, seen.keys().copied());
            let inlined_after = has_inlined_deletes.then_some(known_through);
            files.query(connection, &mut batch, &self.table, &wanted, inlined_after);
        }
        for (name, into) in deleted_from.iter().zip(&mut deleted_versions) {
            let ids = deleted_rows[name].iter().map(|(id, _)| *id).collect();
            inlined::query_versions(
                connection,
                &mut batch,
                name,
                WantedVersions::Of(ids),
                self.base.id,
                into,
            );
        }
        for (name, into) in flushed.iter().zip(&mut flushed_versions) {
            inlined::query_versions(connection, &mut batch, name, WantedVersions::Ended, self.base.id, into);
        }
        connection.run(batch)?;

        for mut file in files.assemble(&self.table)? {
            let Some(seen) = seen.get(&file.id) else { continue };
            complete(Arc::make_mut(&mut file), seen, known_through);
            survey.used_files.insert(file.id, file);
        }
        let versions = deleted_versions.into_iter().flatten();
        survey.deleted_inlined_rows = versions
            .map(|row| ((row.row_id, row.lifetime.begin), row.lifetime.end))
            .collect();
        survey.ended_flushed_rows = flushed_versions.concat();

        let is_in_place = |id: &i64| {
            survey
                .used_files
                .get(&FileId(*id))
                .is_some_and(|file| file.lifetime.end.is_none())
        };
        let mut deleted_files = local
            .deletions
            .iter()
            .filter(|(key, deletion)| deletion.deletes_rows() && seen.contains_key(&FileId(**key)));
        let mut rows = deleted_rows.values().flatten();
        Ok(deleted_files.any(|(key, _)| !is_in_place(key))
            || rows.any(|row| !survey.deleted_inlined_rows.contains_key(row)))
    }

    fn read_changed_files(&self, connection: &mut Connection<'_>) -> Result<Vec<Part>> {
        let table = &self.table;
        let has_inlined_deletes = self.has_inlined_deletes(connection)?;
        let wanted = if self.searches.is_empty() {
            Condition::of_files_added(table.id, self.base.next_file_id..self.head.next_file_id)
        } else {
            let ids = since::changed_files(connection, &self.base, table.id, has_inlined_deletes)?;
            if ids.is_empty() {
                return Ok(Vec::new());
            }
            Condition::of_files(table.id, ids)
        };
        let mut files = FileStates::default();
        let mut stats = EagerStats::default();
        let mut batch = Batch::default();
        let inlined_after = has_inlined_deletes.then_some(BEFORE_HISTORY);
        files.query(connection, &mut batch, table, &wanted, inlined_after);
        if self
            .searches
            .iter()
            .any(|required| !required.search.predicate.columns().is_empty())
        {
            stats.query(connection, &mut batch, &wanted);
        }
        connection.run(batch)?;
        let segments = Segment::cut(files.assemble(table)?);
        stats.attach(table, &segments);
        Ok(Part::of_segments(&segments))
    }

    fn read_changed_runs(&self, connection: &mut Connection<'_>) -> Result<Vec<InlinedRun>> {
        let mut tables = self.table.storage.inlined_tables.lock().clone();
        // A flush drops inlined tables without a new schema version, and some writers add them so.
        if [Logged::Flush, Logged::FileInsert, Logged::FileDelete]
            .into_iter()
            .any(|kind| self.may_have(kind))
            || tables.len() != 1
        {
            tables.clear();
            let mut batch = Batch::default();
            inlined::query_tables(connection, &mut batch, self.table.id, i64::MAX, &mut tables);
            connection.run(batch)?;
        }
        let mut reads: Vec<_> = tables.into_iter().map(InlinedRead::of).collect();
        let wanted = WantedRows::InsertedOrDeleted {
            after: self.base.id,
            through: self.head.id,
        };
        let mut batch = Batch::default();
        for read in &mut reads {
            read.query(connection, &mut batch, wanted);
        }
        connection.run(batch)?;
        let mut runs = Vec::new();
        for read in reads.into_iter().filter(|read| !read.rows.is_empty()) {
            let columns = Arc::new(self.table.storage.columns_of(&read.table)?);
            runs.extend(inlined::into_runs(&read.table.name, columns, read.rows)?);
        }
        Ok(runs)
    }
}

/// Gives a file that was just read what is known of it already.
fn complete(file: &mut DataFile, seen: &DataFile, inlined_through: SnapshotId) {
    file.rows_by_snapshot = seen.rows_by_snapshot.clone();
    let mut earlier = seen.inlined_deletes().to_vec();
    earlier.retain(|(_, snapshot)| *snapshot <= inlined_through);
    if !earlier.is_empty() {
        file.deletes_mut().inlined.extend(earlier);
    }
}

/// The result of a query for data files with their deletions.
#[derive(Default)]
struct FileStates {
    files: FileRows,
    delete_files: DeleteFileRows,
    inlined_deletes: InlinedDeleteRows,
}

impl FileStates {
    fn query<'a>(
        &'a mut self,
        connection: &Connection<'_>,
        batch: &mut Batch<'a>,
        table: &'a Table,
        wanted: &Condition,
        inlined_after: Option<SnapshotId>,
    ) {
        self.files.query(connection, batch, table, wanted);
        self.delete_files.query(connection, batch, wanted);
        if let Some(after) = inlined_after {
            self.inlined_deletes
                .query_of_files(connection, batch, table.id, wanted, after);
        }
    }

    fn assemble(self, table: &Table) -> Result<Vec<Arc<DataFile>>> {
        let mut files = self.files.assemble(table)?;
        attach_deletes(&mut files, self.delete_files, self.inlined_deletes);
        Ok(files)
    }
}
