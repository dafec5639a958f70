//! Reads the deletions of a part from where they are stored.

use std::ops::Range;

use super::Part;
use crate::engine::{Engine, OpenFile};
use crate::spec::{DataFile, DeleteFile, Deletes, SnapshotId, Table, puffin};
use crate::{ErrorKind, Result, bail};

/// Every deletion from a part that is recorded, in any store.
pub fn stored_deletes(engine: &dyn Engine, table: &Table, part: &Part) -> Result<Deletes> {
    match (part, part.file()) {
        (Part::Inlined(run), _) => Ok(Deletes::clone(&run.deletes)),
        (_, Some(file)) if file.deletes.is_some() => file_deletes(engine, table, file),
        _ => Ok(Deletes::default()),
    }
}

/// The deletions from a data file, in delete files and inlined.
fn file_deletes(engine: &dyn Engine, table: &Table, file: &DataFile) -> Result<Deletes> {
    let mut deletes = read_delete_files(engine, table, file.record_count, file.delete_files())?;
    deletes.extend(file.inlined_deletes().iter().copied());
    Ok(deletes)
}

/// The union of some delete files of a data file with `row_count` rows. A position beyond those is `Damaged`.
pub fn read_delete_files<'a>(
    engine: &dyn Engine,
    table: &Table,
    row_count: i64,
    files: impl IntoIterator<Item = &'a DeleteFile>,
) -> Result<Deletes> {
    read_deletes_within(engine, table, row_count, files, None)
}

/// Reads at least the deletions among `positions`. The result may hold others too.
pub fn read_deletes_within<'a>(
    engine: &dyn Engine,
    table: &Table,
    row_count: i64,
    files: impl IntoIterator<Item = &'a DeleteFile>,
    positions: Option<Range<i64>>,
) -> Result<Deletes> {
    let mut deletes = Deletes::default();
    for file in files {
        let open = OpenFile::new(&table.directory, &file.stored)?;
        match read_delete_file(engine, &open, file, row_count, positions.clone()) {
            Ok(entries) => deletes.extend(entries),
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                return Err(error.context(format!(
                    "Cannot read delete file \"{}\" of table \"{}\"",
                    open.path, table.name
                )));
            }
        }
    }
    Ok(deletes)
}

fn read_delete_file(
    engine: &dyn Engine,
    open: &OpenFile,
    file: &DeleteFile,
    row_count: i64,
    positions: Option<Range<i64>>,
) -> Result<Vec<(i64, SnapshotId)>> {
    let begin = file.lifetime.begin;
    if file.is_vector {
        return read_vectors(engine, open, file, row_count).map(Deletes::into_entries);
    }
    let read = engine.read_positions(open, positions)?;
    // No deletion counts before its file begins, and one without a snapshot counts from then.
    let own_snapshots = read.snapshots.into_iter().map(|id| SnapshotId(id).max(begin));
    let snapshots = own_snapshots.chain(std::iter::repeat(begin));
    let entries: Vec<_> = read.positions.into_iter().zip(snapshots).collect();
    if let Some((position, _)) = entries.iter().find(|(position, _)| !(0..row_count).contains(position)) {
        bail!(
            Damaged,
            "it deletes position {position}, and the data file has {row_count} rows"
        );
    }
    Ok(entries)
}

fn read_vectors(engine: &dyn Engine, open: &OpenFile, file: &DeleteFile, row_count: i64) -> Result<Deletes> {
    let row_count = row_count.max(0) as u64;
    let size = open.size as u64;
    // One request fetches most files. A long history is read vector by vector.
    let whole = if size <= puffin::most_vector_bytes(row_count) {
        Some(engine.read_range(&open.path, size, 0, size)?)
    } else if engine.file_size(&open.path)? == Some(size) {
        None
    } else {
        bail!(Damaged, "the catalog records {} as its size", open.size);
    };
    let read = |range: Range<u64>| {
        let fetched = whole.as_ref();
        match fetched.and_then(|whole| whole.get(range.start as usize..range.end as usize)) {
            Some(bytes) => Ok(bytes.to_vec()),
            None => engine.read_range(&open.path, size, range.start, range.end - range.start),
        }
    };
    let source = puffin::Source {
        size,
        read: &read,
        row_count,
    };
    let deletes = source.decode(file.lifetime.begin)?;
    // A footer has no checksum, so only this shows that it has lost a vector.
    let has_footer = file.stored.footer_size.is_some_and(|size| size > 0);
    if has_footer && deletes.len() < file.count {
        let (found, recorded) = (deletes.len(), file.count);
        bail!(Damaged, "it deletes {found} rows, and the catalog records {recorded}");
    }
    Ok(deletes)
}
