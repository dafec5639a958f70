//! Keeping a row of `ducklake_table_column_stats` true as rows are added.
//!
//! The official extension drops filters by these rows and answers `min()` and `max()` from them. NULL bounds mean
//! "no values yet" to some of its versions and "unknown" to others, so the only way to say "unknown" is to have no row.

use super::geometry::Extent;
use super::{bounds, variant};
use crate::spec::key::{self, BoundSource, Key, Side};
use crate::spec::text::blob;
use crate::spec::{Column, ColumnStats, TableColumnStats, Type};

/// The table's row after an insert, or `None` if it must be deleted. `table` is `None` for the table's first rows.
pub fn widen(column: &Column, table: Option<&TableColumnStats>, added: &ColumnStats) -> Option<TableColumnStats> {
    // For these types the official extension stores two zeros, whatever a file holds.
    let uncounted = matches!(column.ty, Type::Interval | Type::TimeTz)
        && (added.value_count, added.null_count) == (Some(0), Some(0));
    let adds_values = uncounted || added.value_count != Some(0);
    let adds_nulls = added.null_count.filter(|_| !uncounted).map(|nulls| nulls > 0);
    let before = |flag: fn(&TableColumnStats) -> Option<bool>| table.map_or(Some(false), flag);
    let mut row = TableColumnStats {
        contains_null: either(before(|table| table.contains_null), adds_nulls),
        ..TableColumnStats::default()
    };
    if column.ty.is_float() {
        let adds_nan = if adds_values { added.contains_nan } else { Some(false) };
        row.contains_nan = either(before(contains_nan), adds_nan);
    }
    if table.is_none() && column.former_types.is_empty() && added.min.is_some() && added.max.is_some() {
        (row.min, row.max) = (added.min.clone(), added.max.clone());
    } else if adds_values {
        (row.min, row.max) = widen_bounds(column, table, added)?.unzip();
    } else if let Some(table) = table {
        (row.min, row.max) = (table.min.clone(), table.max.clone());
        // Adding NULLs must not make unknown bounds look like those of a column without values.
        if key::has_bounds(column.ty) && row.min.is_none() && !has_no_values(table) {
            return None;
        }
    }
    row.extra = match (column.ty, table) {
        (Type::Geometry, _) => {
            let before = table.map_or(Some(Extent::default()), |table| Extent::parse(table.extra.as_ref()?))?;
            let after = if adds_values {
                before.union(Extent::parse(added.extra.as_ref()?)?)
            } else {
                before
            };
            Some(after.to_json())
        }
        (Type::Variant, None) => added.extra.clone(),
        (Type::Variant, Some(table)) => table
            .extra
            .as_ref()
            .zip(added.extra.as_ref())
            .and_then(|(before, added)| variant::union(before, added)),
        _ => None,
    };
    Some(row)
}

/// Whether a stored row lacks bounds that its type could have. If the table has rows, new values cannot fill them in.
pub fn may_be_unknown(column: &Column, table: &TableColumnStats) -> bool {
    (key::has_bounds(column.ty) || column.ty == Type::Blob) && (table.min.is_none() || table.max.is_none())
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

/// `None` if the bounds are unknown, and `Some(None)` for a type that has none.
fn widen_bounds(
    column: &Column,
    table: Option<&TableColumnStats>,
    added: &ColumnStats,
) -> Option<Option<(String, String)>> {
    if !key::has_bounds(column.ty) && column.ty != Type::Blob {
        // Bounds from a former type or from the official extension's inlined rows cannot be kept up.
        return table
            .is_none_or(|table| table.min.is_none() && table.max.is_none())
            .then_some(None);
    }
    let mut ranges = vec![(added.min.as_deref()?, added.max.as_deref()?)];
    let mut nan_is_max = false;
    if let Some(table) = table.filter(|table| !has_no_values(table)) {
        let (min, max) = (table.min.as_deref()?, table.max.as_deref()?);
        nan_is_max = column.ty.is_float() && is_nan(&table.max);
        if !(nan_is_max && is_nan(&table.min)) {
            ranges.push((min, if nan_is_max { min } else { max }));
        }
    }
    let min = exact_extreme(column, ranges.iter().map(|(min, _)| *min), Side::Min)?;
    let max = match nan_is_max {
        true => Key::Float(f64::NAN),
        false => exact_extreme(column, ranges.iter().map(|(_, max)| *max), Side::Max)?,
    };
    bounds::to_stored(column.ty, &min, &max).map(Some)
}

/// The outermost of the bounds, provided that it is the same whichever type each was written in.
fn exact_extreme<'a>(column: &Column, texts: impl Iterator<Item = &'a str> + Clone, side: Side) -> Option<Key> {
    let [lowest, highest] = [Side::Min, Side::Max].map(|reading| {
        let keys = texts
            .clone()
            .map(|text| read_bound(column, text, reading))
            .collect::<Option<Vec<_>>>()?;
        bounds::extremes(&keys).map(|(min, max)| if side == Side::Min { min } else { max }.clone())
    });
    lowest.filter(|lowest| Some(lowest) == highest.as_ref())
}

fn read_bound(column: &Column, text: &str, reading: Side) -> Option<Key> {
    match column.ty {
        // Files give hex, and the official extension's inlined rows give the text form.
        Type::Blob => bounds::parse_stored(Type::Blob, text).or_else(|| blob::parse(text).map(Key::Bytes)),
        _ => key::parse_bound(column, text, reading, BoundSource::Lake),
    }
}
