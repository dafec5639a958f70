//! How a table's rows differ from those that it had at a snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::RoaringTreemap;

use crate::Result;
use crate::catalog::FromValue;
use crate::catalog::snapshots::ChangeLog;
use crate::engine::parallel;
use crate::scan::{Keep, Part, PartRead, Rows, Scan, Selection, Virtual};
use crate::spec::changes::Change;
use crate::spec::*;
use crate::transaction::{Context, Marks};

/// Between the committed rows at the transaction's start and those of an earlier snapshot.
#[derive(Default)]
pub(super) struct Difference {
    /// The rows that it had then and has no longer.
    pub lost: Vec<(Part, Selection)>,
    /// The rows that it has now and did not have then.
    pub gained: Marks,
    pub gained_rows: i64,
}

/// The committed rows of a table, whatever the transaction has done to them.
fn selected(
    context: Context<'_>,
    table: &Arc<Table>,
    rows: Rows,
    is_wanted: impl Fn(&Part) -> bool,
) -> Result<Vec<(Part, Selection)>> {
    let scan = Scan::new(table.clone(), rows, None);
    let parts: Vec<_> = scan
        .parts(context.reader())?
        .iter()
        .map(|(_, part)| part)
        .filter(|part| is_wanted(part))
        .collect();
    parallel::map(&parts, |part| {
        Ok((Part::clone(part), scan.select(context.engine, part)?))
    })
}

/// Reads which rows the parts of a table hold, without their values.
struct Reader<'a> {
    context: Context<'a>,
    table: &'a Arc<Table>,
}

impl Reader<'_> {
    /// Passes on each selected row's position, its id, and the snapshot that inserted it or, in a change feed, deleted it.
    fn each(&self, (part, selection): &(Part, Selection), mut each: impl FnMut(i64, u64, SnapshotId)) -> Result<()> {
        let read = PartRead {
            table: self.table.clone(),
            part: part.clone(),
            selection: selection.clone(),
            index: 0,
        };
        read.numbers(
            self.context.engine,
            &[Virtual::POSITION, ROW_ID, SNAPSHOT_ID],
            &mut |row| {
                let mut number = |index: usize| {
                    Option::<i64>::from_value(std::mem::take(&mut row[index])).map(|number| number.unwrap_or(-1))
                };
                each(number(0)?, number(1)? as u64, SnapshotId(number(2)?));
                Ok(())
            },
        )
    }
}

impl Difference {
    /// For when no stored row can stay.
    pub fn of_all(context: Context<'_>, present: Option<&Arc<Table>>, then: &Arc<Table>, at: Snapshot) -> Result<Self> {
        let mut difference = Self {
            lost: selected(context, then, Rows::At(at), |_| true)?,
            ..Self::default()
        };
        if let Some(table) = present {
            let parts = selected(context, table, Rows::At(context.start()?), |_| true)?;
            difference.mark_gained(
                &Reader { context, table },
                &parts,
                SnapshotId(-1),
                &RoaringTreemap::new(),
            )?;
        }
        Ok(difference)
    }

    /// Reads only the parts that have changed since `at`. Rows that rewrites have merely moved are on neither side.
    pub fn between(context: Context<'_>, table: &Arc<Table>, then: &Table, at: Snapshot) -> Result<Self> {
        let start = context.start()?;
        let reader = Reader { context, table };
        let deleted = selected(context, table, Rows::Deleted(SnapshotId(at.id.0 + 1), start), |_| true)?;
        let mut lost = Vec::new();
        for (part, selection) in &deleted {
            let may_be_old = part.file().is_none_or(|file| file.lifetime.begin <= at.id);
            let has_ended = selection.ended.is_some_and(|end| end <= start.id);
            if may_be_old && (has_ended || selection.deletes.newest() > Some(at.id)) {
                let mut selection = selection.clone();
                selection.keep = Keep::Lost(at.id, start.id);
                lost.push((part.clone(), selection));
            }
        }
        let may_be_new = |part: &Part| match (part, part.file()) {
            (Part::Inlined(run), _) => run.rows.inserted_at.iter().any(|inserted| *inserted > at.id),
            (_, file) => file.is_some_and(|file| file.lifetime.begin > at.id || file.partial_max > Some(at.id)),
        };
        let gained = selected(context, table, Rows::At(start), may_be_new)?;

        let moved = only_moved(&reader, then, at, &deleted, &lost, &gained)?;
        if !moved.is_empty() {
            for entry in &mut lost {
                // A row that counts as deleted at `at` is not among those lost since.
                let mut staying = Vec::new();
                reader.each(entry, |position, row_id, _| {
                    if moved.contains(row_id) {
                        staying.push((position, at.id));
                    }
                })?;
                entry.1.deletes.extend(staying);
            }
        }
        let mut difference = Self {
            lost,
            ..Self::default()
        };
        difference.mark_gained(&reader, &gained, at.id, &moved)?;
        Ok(difference)
    }

    /// Marks the rows that were inserted after `at`, but for those that have only `moved`.
    fn mark_gained(
        &mut self,
        reader: &Reader<'_>,
        parts: &[(Part, Selection)],
        at: SnapshotId,
        moved: &RoaringTreemap,
    ) -> Result<()> {
        let start = reader.context.start()?.id;
        let mut whole = Vec::new();
        let mut marked = BTreeMap::new();
        for entry @ (part, selection) in parts {
            let is_all_new = |file: &Arc<DataFile>| file.lifetime.begin > at && file.partial_max <= Some(start);
            if moved.is_empty() && part.file().is_some_and(is_all_new) {
                self.gained_rows += part.row_count() - selection.deletes.len();
                whole.push(part.clone());
                continue;
            }
            let mut positions = RoaringTreemap::new();
            reader.each(entry, |position, row_id, inserted| {
                if inserted > at && !moved.contains(row_id) {
                    positions.insert(position as u64);
                }
            })?;
            self.gained_rows += positions.len() as i64;
            if !positions.is_empty() {
                marked.insert(part.key(), positions);
            }
        }
        self.gained = Marks::with_positions(whole, marked);
        Ok(())
    }
}

/// The snapshots since `at` that rewrote the table's files and changed no row, if the log is whole.
fn pure_rewrites(context: Context<'_>, table: ObjectId, at: SnapshotId) -> Result<Vec<SnapshotId>> {
    let start = context.start()?.id;
    let (log, is_complete) = ChangeLog::load(&mut context.access().connect()?, at)?.between(at, start);
    let changes_rows = [
        Change::Inserted,
        Change::Deleted,
        Change::InlinedInsert,
        Change::InlinedDelete,
    ]
    .map(|kind| kind(table));
    let is_pure = |changes: &[Change]| {
        changes.contains(&Change::Rewritten(table)) && !changes.iter().any(|change| changes_rows.contains(change))
    };
    Ok(log
        .into_iter()
        .filter(|(_, changes)| is_complete && is_pure(changes))
        .map(|(id, _)| id)
        .collect())
}

/// The ids of the rows that rewrites have carried to other files, and that nothing else has touched.
fn only_moved(
    reader: &Reader<'_>,
    then: &Table,
    at: Snapshot,
    deleted: &[(Part, Selection)],
    lost: &[(Part, Selection)],
    gained: &[(Part, Selection)],
) -> Result<RoaringTreemap> {
    let none = RoaringTreemap::new();
    if lost.is_empty() {
        return Ok(none);
    }
    // A rewrite at a time when one of the columns was dropped has lost its values.
    let mut rewrites = Vec::new();
    for rewrite in pure_rewrites(reader.context, then.id, at.id)? {
        let columns = reader.table.storage.columns_at(rewrite)?;
        if walk(&then.columns).all(|column| find_by_id(&columns, column.id).is_some()) {
            rewrites.push(rewrite);
        }
    }
    if rewrites.is_empty() {
        return Ok(none);
    }
    let mut moved = RoaringTreemap::new();
    let mut has_repeated_id = false;
    for entry in lost {
        reader.each(entry, |_, row_id, _| has_repeated_id |= !moved.insert(row_id))?;
    }
    for entry in deleted {
        reader.each(entry, |_, row_id, deleted_at| {
            if !rewrites.contains(&deleted_at) {
                moved.remove(row_id);
            }
        })?;
    }
    let mut found_again = 0;
    for entry in gained {
        reader.each(entry, |_, row_id, inserted| {
            if inserted > at.id && moved.contains(row_id) {
                found_again += 1;
            }
        })?;
    }
    // The official extension's merge can renumber rows, and then ids do not tell which are the same.
    if has_repeated_id || found_again != moved.len() {
        return Ok(none);
    }
    Ok(moved)
}
