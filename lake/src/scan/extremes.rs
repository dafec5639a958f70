//! Whether a scan's bounds are its MIN and MAX. The format lets a writer store bounds that no row reaches.

use super::part::Part;
use crate::engine::Engine;
use crate::prune::Range;
use crate::spec::file_names::Author;
use crate::spec::key::{Key, Side};
use crate::spec::{Column, DataFile, Table};
use crate::{ErrorKind, Result, footer};

/// Whether a range of the file that seems exact can be believed: we computed it from the rows, or it is of text, which
/// seems so only if its writer has vouched for that.
pub fn has_tight_bounds(file: &DataFile, column: &Column) -> bool {
    let is_written_by_us = matches!(Author::of(&file.stored.path.text), Author::Catalog { .. });
    column.ty.is_text() || (file.mapping.is_none() && is_written_by_us)
}

/// Whether each bound of the range is a value in one of the parts, all of whose rows the scan returns.
///
/// For a bound that only files of other writers have, it reads the footer of one of them.
pub fn are_reached<'a>(
    engine: &dyn Engine,
    table: &Table,
    column: &Column,
    range: &Range,
    parts: impl Iterator<Item = &'a Part> + Clone,
) -> Result<bool> {
    for side in [Side::Min, Side::Max] {
        let Some(wanted) = bound(range, side) else {
            return Ok(false);
        };
        let reaches = |range: Range| range.contents.exact && bound(&range, side) == Some(wanted);
        let claimants: Vec<_> = parts
            .clone()
            .filter(|part| part.range(column).is_some_and(reaches))
            .collect();
        let is_trusted = |part: &&Part| part.file().is_none_or(|file| has_tight_bounds(file, column));
        if claimants.iter().any(is_trusted) {
            continue;
        }
        let Some(file) = claimants.first().and_then(|part| part.file()) else {
            return Ok(false);
        };
        if !range_in_footer(engine, table, column, file)?.is_some_and(reaches) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn bound(range: &Range, side: Side) -> Option<&Key> {
    match side {
        Side::Min => range.min.as_ref(),
        Side::Max => range.max.as_ref(),
    }
}

/// A file that cannot be read is left for the scan to report.
fn range_in_footer(engine: &dyn Engine, table: &Table, column: &Column, file: &DataFile) -> Result<Option<Range>> {
    const TAIL_BYTES: u64 = 8;
    let stored = &file.stored;
    if stored.encryption_key.is_some() {
        return Ok(None);
    }
    let Some(length) = stored.footer_size.map(u64::from) else {
        return Ok(None);
    };
    let size = u64::try_from(stored.size).unwrap_or(0);
    let Some(offset) = size.checked_sub(length + TAIL_BYTES) else {
        return Ok(None);
    };
    let path = stored.path.resolve(&table.directory);
    let stats = engine
        .read_range(&path, size, offset, length)
        .and_then(|footer| footer::exact_stats(&path, size, &footer, column, file.mapping.as_deref()));
    match stats {
        Ok(stats) => Ok(stats.map(|stats| Range::of_file(column, file, &stats))),
        Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
        Err(_) => Ok(None),
    }
}
