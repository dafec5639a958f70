//! What a column's values are known to lie within.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::InlinedRows;
use super::stats::{Rounding, Shape};
use crate::Result;
use crate::spec::key::{self, BoundSource, Key, Side};
use crate::spec::{Column, ColumnId, ColumnStats, DataFile, Exactness, SINGLE_ROW_GROUP, Type, Value, find_by_id};

/// A leaf column, and the text forms of its values.
pub type LeafTexts = (ColumnId, Vec<Option<String>>);

/// Which kinds of value may be present. `false` proves that there is none; `true` proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contents {
    /// NULL.
    pub null: bool,
    /// NaN, which the bounds do not cover.
    pub nan: bool,
    /// Values other than NULL and NaN.
    pub ordinary: bool,
    /// Both bounds are values that occur. Of one file, it holds only if the writer has stored tight bounds.
    pub exact: bool,
}

impl Contents {
    fn union(self, other: Self) -> Self {
        Self {
            null: self.null || other.null,
            nan: self.nan || other.nan,
            ordinary: self.ordinary || other.ordinary,
            exact: self.exact && other.exact,
        }
    }
}

/// What is known of one column's values in some rows, in the column's present type.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    /// No ordinary value is below it. `None` if that is unknown.
    pub min: Option<Key>,
    /// No ordinary value is above it. `None` if that is unknown.
    pub max: Option<Key>,
    /// The bounds mean nothing unless it allows ordinary values.
    pub contents: Contents,
    /// What a GEOMETRY or VARIANT has in place of bounds.
    pub shape: Option<Arc<Shape>>,
}

impl Range {
    /// No rows at all.
    pub const EMPTY: Self = Self {
        min: None,
        max: None,
        shape: None,
        contents: Contents {
            null: false,
            nan: false,
            ordinary: false,
            exact: true,
        },
    };

    /// Allows every value of the column's type.
    pub fn unknown(column: &Column) -> Self {
        Self {
            min: None,
            max: None,
            shape: None,
            contents: Contents {
                null: true,
                nan: column.ty.is_float(),
                ordinary: true,
                exact: false,
            },
        }
    }

    /// The range of a single value, or of NULL.
    pub fn point(key: Option<Key>) -> Self {
        let nan = key.as_ref().is_some_and(Key::is_nan);
        let contents = Contents {
            null: key.is_none(),
            nan,
            ordinary: key.is_some() && !nan,
            exact: true,
        };
        let bound = if nan { None } else { key };
        Self {
            min: bound.clone(),
            max: bound,
            contents,
            shape: None,
        }
    }

    /// What a file's stored statistics prove, allowing for the known faults of other writers. A bound that cannot be read is
    /// unknown.
    pub(crate) fn of_file(column: &Column, file: &DataFile, stats: &ColumnStats) -> Self {
        let source = match file.mapping {
            Some(_) => BoundSource::RegisteredFile,
            None => BoundSource::Lake,
        };
        let bound = |text: &Option<String>, side| key::parse_bound(column, text.as_ref()?, side, source);
        let min = bound(&stats.min, Side::Min);
        let max = bound(&stats.max, Side::Max);

        // For some types the official extension writes zero for both counts, whatever the file holds.
        let is_counted = stats.value_count != Some(0) || stats.null_count != Some(0);
        let has_values = !is_counted || stats.value_count != Some(0) || stats.min.is_some();
        let nan_is_ruled_out =
            stats.contains_nan == Some(false) && (file.is_ours || file.record_count <= SINGLE_ROW_GROUP);
        // Any other bound may have been cut short, or widened when it was read.
        let reads_as_written = if column.ty.is_text() {
            stats.exact == Exactness::BOTH
        } else {
            column.ty.is_integer() || (column.former_types.is_empty() && source == BoundSource::Lake)
        };
        // A VARIANT can hold a NULL of its own, which reads as SQL's.
        let is_variant = column.ty == Type::Variant;
        let contents = Contents {
            null: is_variant || !is_counted || stats.null_count != Some(0),
            nan: has_values && column.ty.is_float() && !nan_is_ruled_out,
            ordinary: is_variant || has_values,
            exact: !has_values || (reads_as_written && min.is_some() && max.is_some()),
        };

        let rounding = if file.is_ours {
            Rounding::Outward
        } else {
            Rounding::Nearest
        };
        let shape = stats
            .extra
            .as_ref()
            .and_then(|json| Shape::parse(column.ty, json, rounding));
        Self {
            min,
            max,
            contents,
            shape: shape.map(Arc::new),
        }
    }

    /// Covers the rows of both. [`Self::EMPTY`] adds nothing.
    pub fn union(self, other: &Self) -> Self {
        let contents = self.contents.union(other.contents);
        if !other.contents.ordinary {
            return Self { contents, ..self };
        }
        if !self.contents.ordinary {
            return Self {
                contents,
                ..other.clone()
            };
        }
        let shape = match (self.shape, &other.shape) {
            (Some(mine), Some(theirs)) => mine.union(theirs).map(Arc::new),
            _ => None,
        };
        Self {
            min: outer_bound(self.min, &other.min, Ordering::Less),
            max: outer_bound(self.max, &other.max, Ordering::Greater),
            contents,
            shape,
        }
    }

    /// Computed from the cells when first asked for, and then kept with the rows.
    pub(crate) fn of_inlined(rows: &InlinedRows, column: &Column) -> Self {
        let compute = || Self::of_cells(rows, column).unwrap_or_else(|| Self::unknown(column));
        let mut known = rows.ranges.by_column.lock();
        known.entry((column.id, column.ty)).or_insert_with(compute).clone()
    }

    /// Lets [`Self::of_inlined`] answer for the fields of nested columns, which only the engine can decode. It decodes at most
    /// once, and only if `column` is such a field.
    pub(crate) fn learn_fields(
        rows: &InlinedRows,
        column: &Column,
        decode: impl FnOnce() -> Result<Vec<LeafTexts>>,
    ) -> Result<()> {
        let is_field = find_by_id(&rows.columns, column.id).is_some_and(|stored| stored.ty == column.ty)
            && !rows.columns.iter().any(|top| top.id == column.id);
        if !is_field || !key::has_bounds(column.ty) {
            return Ok(());
        }
        if rows.ranges.has_decoded_fields.swap(true, Relaxed) {
            return Ok(());
        }
        for (id, values) in decode()? {
            if let Some(leaf) = find_by_id(&rows.columns, id)
                && let Some(range) = Self::of_texts(leaf.ty, &values)
            {
                rows.ranges.by_column.lock().insert((id, leaf.ty), range);
            }
        }
        Ok(())
    }

    fn of_texts(ty: Type, values: &[Option<String>]) -> Option<Self> {
        let mut range = Self::EMPTY;
        for value in values {
            let key = match value {
                Some(text) => Some(key::parse_value(ty, text)?),
                None => None,
            };
            range = range.union(&Self::point(key));
        }
        Some(range)
    }

    fn of_cells(rows: &InlinedRows, column: &Column) -> Option<Self> {
        let index = rows.columns.iter().position(|stored| stored.id == column.id)?;
        let same_meaning = |ty: Type| ty == column.ty || (ty.is_integer() && column.ty.is_integer());
        if !same_meaning(rows.columns[index].ty) || !key::has_bounds(column.ty) {
            return None;
        }
        let mut range = Self::EMPTY;
        for cell in &rows.cells[index] {
            let key = match cell {
                Value::Null => None,
                Value::Bool(flag) => Some(Key::Int((*flag).into())),
                Value::Int(number) => Some(key::parse_value(column.ty, &number.to_string())?),
                Value::Text(text) => Some(key::parse_value(column.ty, text)?),
                _ => return None,
            };
            range = range.union(&Self::point(key));
        }
        Some(range)
    }
}

/// The one that lies further `outward`. It is unknown if either is.
fn outer_bound(mine: Option<Key>, theirs: &Option<Key>, outward: Ordering) -> Option<Key> {
    let mine = mine?;
    let theirs = theirs.as_ref()?;
    if theirs.partial_cmp(&mine) == Some(outward) {
        Some(theirs.clone())
    } else {
        Some(mine)
    }
}

/// The ranges that have been computed for a run of inlined rows.
#[derive(Debug, Default)]
pub(crate) struct RangeCache {
    /// By the type that the column is read in, since that can change while the rows stay.
    by_column: Mutex<HashMap<(ColumnId, Type), Range>>,
    has_decoded_fields: AtomicBool,
}
