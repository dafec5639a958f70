//! Keeping a row of `ducklake_table_column_stats` true as rows are added.
//!
//! The official extension drops filters by these rows and answers `min()` and `max()` from them. NULL bounds mean
//! "no values yet" to some of its versions and "unknown" to others, so the only way to say "unknown" is to have no row.

use super::geometry::Extent;
use super::{bounds, variant};
use crate::spec::key::{self, BoundSource, Key, Side};
use crate::spec::text::blob;
use crate::spec::{Column, ColumnStats, Exactness, TableColumnStats, Type};

/// The table's row after an insert, or `None` if it must be deleted. `table` is `None` for the table's first rows.
pub fn widen(column: &Column, table: Option<&TableColumnStats>, added: &ColumnStats) -> Option<TableColumnStats> {
    let had_nulls = table.map_or(Some(false), |table| table.contains_null);
    let adds_nulls = if is_uncounted(column, added) {
        None
    } else {
        added.null_count.map(|nulls| nulls > 0)
    };
    let mut row = TableColumnStats {
        contains_null: either(had_nulls, adds_nulls),
        ..TableColumnStats::default()
    };

    let adds_values = adds_values(column, added);
    if column.ty.is_float() {
        let had_nan = table.map_or(Some(false), contains_nan);
        let adds_nan = if adds_values { added.contains_nan } else { Some(false) };
        row.contains_nan = either(had_nan, adds_nan);
    }

    if table.is_none() && column.former_types.is_empty() && added.min.is_some() && added.max.is_some() {
        row.min = added.min.clone();
        row.max = added.max.clone();
        row.exact = added.exact;
    } else if adds_values && can_have_bounds(column.ty) {
        let widened = widen_bounds(column, table, added)?;
        row.min = Some(widened.min?);
        row.max = Some(widened.max?);
        row.exact = widened.exact;
    } else if adds_values {
        // Bounds from a former type or from the official extension's inlined rows cannot be kept up.
        if table.is_some_and(|table| table.min.is_some() || table.max.is_some()) {
            return None;
        }
    } else if let Some(table) = table {
        // Adding NULLs must not make unknown bounds look like those of a column without values.
        if key::has_bounds(column.ty) && table.min.is_none() && !has_no_values(table) {
            return None;
        }
        row.min = table.min.clone();
        row.max = table.max.clone();
        row.exact = table.exact;
    }

    row.extra = match column.ty {
        Type::Geometry => Some(widen_extent(column, table, added)?.to_json()),
        Type::Variant => widen_shredding(table, added),
        _ => None,
    };
    Some(row)
}

/// For these types the official extension stores two zeros, whatever a file holds.
fn is_uncounted(column: &Column, added: &ColumnStats) -> bool {
    matches!(column.ty, Type::Interval | Type::TimeTz) && added.value_count == Some(0) && added.null_count == Some(0)
}

fn adds_values(column: &Column, added: &ColumnStats) -> bool {
    is_uncounted(column, added) || added.value_count != Some(0)
}

/// Those of a BLOB are stored, though no filter is tested against them.
fn can_have_bounds(ty: Type) -> bool {
    key::has_bounds(ty) || ty == Type::Blob
}

/// `None` if the extent is unknown.
fn widen_extent(column: &Column, table: Option<&TableColumnStats>, added: &ColumnStats) -> Option<Extent> {
    let before = match table {
        Some(table) => Extent::parse(table.extra.as_ref()?)?,
        None => Extent::default(),
    };
    if !adds_values(column, added) {
        return Some(before);
    }
    Some(before.union(Extent::parse(added.extra.as_ref()?)?))
}

/// `None` if no leaf is shredded alike in all rows.
fn widen_shredding(table: Option<&TableColumnStats>, added: &ColumnStats) -> Option<String> {
    match table {
        Some(table) => variant::union(table.extra.as_ref()?, added.extra.as_ref()?),
        None => added.extra.clone(),
    }
}

/// Whether a stored row lacks bounds that its type could have. If the table has rows, new values cannot fill them in.
pub(crate) fn may_be_unknown(column: &Column, table: &TableColumnStats) -> bool {
    can_have_bounds(column.ty) && (table.min.is_none() || table.max.is_none())
}

/// SQL's OR.
fn either(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if left == Some(true) || right == Some(true) {
        Some(true)
    } else {
        left.and(right)
    }
}

/// The official extension records an inlined NaN only as the greatest value.
fn contains_nan(table: &TableColumnStats) -> Option<bool> {
    if is_nan(&table.max) {
        Some(true)
    } else {
        table.contains_nan
    }
}

fn is_nan(bound: &Option<String>) -> bool {
    bound.as_deref().is_some_and(|text| text.parse().is_ok_and(f64::is_nan))
}

/// The official extension also leaves NULL bounds when it does not know them. Without a NULL, that must be the case.
fn has_no_values(table: &TableColumnStats) -> bool {
    table.min.is_none() && table.max.is_none() && table.contains_null != Some(false) && table.contains_nan != Some(true)
}

/// A stored bound, and whether some value equals it.
type Bound<'a> = (&'a str, bool);

/// The result holds only bounds. If they are unknown, it lacks them or is `None`.
fn widen_bounds(column: &Column, table: Option<&TableColumnStats>, added: &ColumnStats) -> Option<ColumnStats> {
    let mut lower: Vec<Bound<'_>> = vec![(added.min.as_deref()?, added.exact.min)];
    let mut upper: Vec<Bound<'_>> = vec![(added.max.as_deref()?, added.exact.max)];
    let mut nan_is_max = false;
    if let Some(table) = table.filter(|table| !has_no_values(table)) {
        let min = table.min.as_deref()?;
        upper.push((table.max.as_deref()?, table.exact.max));
        nan_is_max = column.ty.is_float() && is_nan(&table.max);
        if !nan_is_max || !is_nan(&table.min) {
            lower.push((min, table.exact.min));
        }
    }
    let (min, reaches_min) = outermost(column, &lower, Side::Min)?;
    let (max, reaches_max) = if nan_is_max {
        (Key::Float(f64::NAN), true)
    } else {
        outermost(column, &upper, Side::Max)?
    };
    let reached = Exactness {
        min: reaches_min,
        max: reaches_max,
    };
    Some(bounds::between(column.ty, &min, &max, reached))
}

/// The outermost of the bounds, provided that it is the same whichever type each was written in, and whether some value
/// equals it.
fn outermost(column: &Column, candidates: &[Bound<'_>], side: Side) -> Option<(Key, bool)> {
    let read_toward = |reading| {
        let keys = candidates.iter().map(|(text, _)| read_bound(column, text, reading));
        let keys = keys.collect::<Option<Vec<_>>>()?;
        let (min, max) = bounds::extremes(&keys)?;
        let outer = if side == Side::Min { min } else { max };
        let mut with_flags = keys.iter().zip(candidates);
        let is_reached = with_flags.any(|(key, (_, is_exact))| key == outer && *is_exact);
        Some((outer.clone(), is_reached))
    };
    let (read_low, is_reached) = read_toward(Side::Min)?;
    let (read_high, _) = read_toward(Side::Max)?;
    (read_low == read_high).then_some((read_low, is_reached))
}

fn read_bound(column: &Column, text: &str, reading: Side) -> Option<Key> {
    match column.ty {
        // Files give hex, and the official extension's inlined rows give the text form.
        Type::Blob => bounds::parse_stored(Type::Blob, text).or_else(|| blob::parse(text).map(Key::Bytes)),
        _ => key::parse_bound(column, text, reading, BoundSource::Lake),
    }
}
