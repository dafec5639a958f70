//! Tells whether a table already has the rows of a file that is to be added.
//!
//! Maintenance moves those rows to other files, but they keep their ids. So the table has a file for as long as it has a row
//! with one of the ids that the file's rows were given.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::catalog::FromValue;
use crate::catalog::records::{self, AddedFile};
use crate::scan::{Part, PartRead, Scan};
use crate::spec::paths::file_name;
use crate::spec::*;
use crate::transaction::Context;

/// A file to add, by its index, and the ids that its rows got when it was added before.
struct Sought {
    index: usize,
    row_ids: Range<i64>,
}

/// The indexes of those of the canonical paths whose rows the table has.
pub(super) fn files_in_table(context: Context<'_>, table: &Arc<Table>, paths: &[String]) -> Result<HashSet<usize>> {
    let names: HashSet<_> = paths.iter().map(|path| file_name(path)).collect();
    let indexes: HashMap<_, _> = paths
        .iter()
        .enumerate()
        .map(|(index, path)| (path.as_str(), index))
        .collect();
    let index_of = |path: &StoredPath| -> Result<Option<usize>> {
        if !names.contains(file_name(&path.text)) {
            return Ok(None);
        }
        Ok(indexes
            .get(context.engine.canonical_path(&path.resolve(&table.directory))?.as_str())
            .copied())
    };
    let mut found = HashSet::new();
    let scan = context.scan(table, None)?;
    for file in scan.parts(context.reader())?.iter().filter_map(|(_, part)| part.file()) {
        found.extend(index_of(&file.stored.path)?);
    }
    if table.id.is_local() || found.len() == paths.len() {
        return Ok(found);
    }
    let mut sought = Vec::new();
    let former = records::added_files(&mut context.access().connect()?, table.id)?;
    for AddedFile { path, size, row_ids } in former {
        let Some(index) = index_of(&path)?.filter(|index| !found.contains(index)) else {
            continue;
        };
        // Once its rows have moved, another file may take its place.
        if context.engine.file_size(&paths[index])? == u64::try_from(size).ok() {
            sought.push(Sought { index, row_ids });
        }
    }
    sought.sort_by_key(|file| file.row_ids.start);
    sought.dedup_by_key(|file| file.row_ids.start);
    for (_, part) in scan.parts(context.reader())? {
        sought.retain(|file| !found.contains(&file.index));
        if sought.is_empty() {
            break;
        }
        find_rows(context, &scan, part, &sought, &mut found)?;
    }
    Ok(found)
}

/// Adds to `found` each file of which the part has a row. `sought` is in order of row id.
fn find_rows(
    context: Context<'_>,
    scan: &Scan,
    part: &Part,
    sought: &[Sought],
    found: &mut HashSet<usize>,
) -> Result<()> {
    let overlapping = |row_ids: Range<i64>| {
        let first = sought.partition_point(|file| file.row_ids.end <= row_ids.start);
        sought[first..]
            .iter()
            .take_while(move |file| file.row_ids.start < row_ids.end)
            .map(|file| file.index)
    };
    let consecutive = part.file().and_then(|file| row_ids_of(file));
    if consecutive
        .clone()
        .is_some_and(|row_ids| overlapping(row_ids).next().is_none())
    {
        return Ok(());
    }
    let selection = scan.select(context.engine, part)?;
    if let Some(row_ids) = consecutive.filter(|_| selection.is_trivial()) {
        found.extend(overlapping(row_ids));
        return Ok(());
    }
    let read = PartRead {
        table: scan.table.clone(),
        part: part.clone(),
        selection,
        index: 0,
    };
    read.numbers(context.engine, &[ROW_ID], &mut |row| {
        if let Some(row_id) = Option::<i64>::from_value(std::mem::take(&mut row[0]))? {
            found.extend(overlapping(row_id..row_id.saturating_add(1)));
        }
        Ok(())
    })
}

fn row_ids_of(file: &DataFile) -> Option<Range<i64>> {
    file.row_id_start
        .map(|start| start..start.saturating_add(file.record_count))
}
