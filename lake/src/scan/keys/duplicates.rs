//! The two questions that keys ask of new rows: whether one is there twice, and whether one is missing elsewhere.

use std::collections::{BTreeMap, HashSet};

use super::{KeySet, KeyedRows, Row};
use crate::Result;
use crate::scan::{Scan, Terms};

/// Nearly every equal hash is an equal key, so few are looked at before one is.
const SUSPECTS_AT_ONCE: usize = 16;

/// Two rows with the same key.
pub(crate) struct Duplicate(pub [Row; 2]);

/// A key that one of the `new` rows shares with another row of the scan, which includes them.
pub(crate) fn duplicate(new: &KeyedRows<'_>, scan: &Scan) -> Result<Option<Duplicate>> {
    let batches = new.batches();
    // A batch meets a later one when that has its turn.
    let mut pending: HashSet<_> = new.stretch_names().collect();
    for batch in &batches {
        let keys = batch.keys()?;
        let near = || KeyedRows::of_scan(new.reader, scan, new.terms, Some(&batch.ranges()));
        let mut others = near()?;
        others.retain(|name| !pending.contains(name));
        let suspects: Vec<_> = others.having(&keys)?.iter().chain(keys.repeated()).collect();
        for some in suspects.chunks(SUSPECTS_AT_ONCE) {
            if let Some(found) = confirm(&near()?, &KeySet::of(some.to_vec()))? {
                return Ok(Some(found));
            }
        }
        for name in batch.stretch_names() {
            pending.remove(&name);
        }
    }
    Ok(None)
}

/// Compares the keys themselves.
fn confirm(rows: &KeyedRows<'_>, suspects: &KeySet) -> Result<Option<Duplicate>> {
    // Of three rows with one hash, two have one key.
    const ENOUGH: usize = 3;
    let mut by_hash: BTreeMap<u64, Vec<Row>> = BTreeMap::new();
    rows.find(suspects, |part, position, hash| {
        let known = by_hash.entry(hash).or_default();
        if known.len() < ENOUGH {
            let part = part.clone();
            known.push(Row { part, position });
        }
    })?;
    // The message then does not depend on the seed of the hashes.
    let mut groups: Vec<_> = by_hash.into_values().collect();
    groups.sort_by_key(|group| (group[0].part.key(), group[0].position));
    for group in groups {
        let mut seen = BTreeMap::new();
        for row in group {
            if let Some(earlier) = seen.insert(rows.bytes_of(&row)?, row.clone()) {
                return Ok(Some(Duplicate([earlier, row])));
            }
        }
    }
    Ok(None)
}

/// One of the `new` rows whose key no row of the parent has.
pub(crate) fn missing_key(new: &KeyedRows<'_>, parent: &Scan, parent_terms: &Terms) -> Result<Option<Row>> {
    for batch in new.batches() {
        let keys = batch.keys()?;
        if keys.is_empty() {
            continue;
        }
        let parents = KeyedRows::of_scan(new.reader, parent, parent_terms, Some(&batch.ranges()))?;
        if let Some(row) = batch.any_with(&keys.without(&parents.having(&keys)?))? {
            return Ok(Some(row));
        }
    }
    Ok(None)
}
