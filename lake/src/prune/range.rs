//! What a column's values are known to lie within.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::InlinedRows;
use super::stats::{Rounding, Shape};
use crate::spec::key::{self, BoundSource, Key, Side};
use crate::spec::{Column, ColumnId, ColumnStats, DataFile, SINGLE_ROW_GROUP, Type, Value, find_by_id};

/// A leaf column, and the text forms of its values.
pub type LeafTexts = (ColumnId, Vec<Option<String>>);

/// Which kinds of value may be present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contents {
    pub null: bool,
    pub nan: bool,
    /// Values other than NULL and NaN.
    pub ordinary: bool,
    /// Both bounds are values that occur. Of one file, it holds only if the writer has stored tight bounds.
    pub exact: bool,
}

/// The bounds cover the ordinary values. A missing bound is unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub min: Option<Key>,
    pub max: Option<Key>,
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
        let nan = matches!(key, Some(Key::Float(number)) if number.is_nan());
        let contents = Contents {
            null: key.is_none(),
            nan,
            ordinary: key.is_some() && !nan,
            exact: true,
        };
        let key = key.filter(|_| !nan);
        Self {
            min: key.clone(),
            max: key,
            contents,
            shape: None,
        }
    }

    pub fn of_file(column: &Column, file: &DataFile, stats: &ColumnStats) -> Self {
        let registered = file.mapping.is_some();
        let source = if registered {
            BoundSource::RegisteredFile
        } else {
            BoundSource::Lake
        };
        let rounding = if file.is_ours {
            Rounding::Outward
        } else {
            Rounding::Nearest
        };
        let bound = |text: &Option<String>, side| key::parse_bound(column, text.as_ref()?, side, source);
        // For some types the official extension writes zero for both counts, whatever the file holds.
        let counted = stats.value_count != Some(0) || stats.null_count != Some(0);
        let has_values = !counted || stats.value_count != Some(0) || stats.min.is_some();
        let (min, max) = (bound(&stats.min, Side::Min), bound(&stats.max, Side::Max));
        let as_written =
            column.ty.is_integer() || (column.former_types.is_empty() && !registered && !column.ty.is_text());
        // A VARIANT can hold a NULL of its own, which reads as SQL's.
        let opaque = column.ty == Type::Variant;
        let contents = Contents {
            null: opaque || !counted || stats.null_count != Some(0),
            nan: has_values
                && column.ty.is_float()
                && !((file.is_ours || file.record_count <= SINGLE_ROW_GROUP) && stats.contains_nan == Some(false)),
            ordinary: opaque || has_values,
            exact: !has_values || (as_written && min.is_some() && max.is_some()),
        };
        let shape = stats
            .extra
            .as_ref()
            .and_then(|json| Shape::parse(column.ty, json, rounding))
            .map(Arc::new);
        Self {
            min,
            max,
            contents,
            shape,
        }
    }

    pub fn union(self, other: &Self) -> Self {
        let (left, right) = (self.contents, other.contents);
        let contents = Contents {
            null: left.null || right.null,
            nan: left.nan || right.nan,
            ordinary: left.ordinary || right.ordinary,
            exact: left.exact && right.exact,
        };
        let pick = |mine: Option<Key>, theirs: &Option<Key>, outward| match (left.ordinary, right.ordinary) {
            (_, false) => mine,
            (false, true) => theirs.clone(),
            (true, true) => mine.zip(theirs.as_ref()).map(|(mine, theirs)| {
                if theirs.partial_cmp(&mine) == Some(outward) {
                    theirs.clone()
                } else {
                    mine
                }
            }),
        };
        let shape = match (left.ordinary, right.ordinary) {
            (_, false) => self.shape,
            (false, true) => other.shape.clone(),
            (true, true) => self
                .shape
                .zip(other.shape.as_ref())
                .and_then(|(mine, theirs)| mine.union(theirs))
                .map(Arc::new),
        };
        Self {
            shape,
            min: pick(self.min, &other.min, Ordering::Less),
            max: pick(self.max, &other.max, Ordering::Greater),
            contents,
        }
    }

    pub(crate) fn of_inlined(rows: &InlinedRows, column: &Column) -> Self {
        let mut known = rows.ranges.0.lock();
        known
            .entry((column.id, column.ty))
            .or_insert_with(|| Self::of_cells(rows, column).unwrap_or_else(|| Self::unknown(column)))
            .clone()
    }

    /// The fields of nested columns are known only once the engine has decoded the rows.
    pub(crate) fn learn_fields(
        rows: &InlinedRows,
        column: &Column,
        decode: impl FnOnce() -> crate::Result<Vec<LeafTexts>>,
    ) -> crate::Result<()> {
        let is_field = find_by_id(&rows.columns, column.id).is_some_and(|stored| stored.ty == column.ty)
            && !rows.columns.iter().any(|top| top.id == column.id);
        if !is_field || !key::has_bounds(column.ty) || rows.ranges.1.swap(true, Relaxed) {
            return Ok(());
        }
        for (id, values) in decode()? {
            let Some(leaf) = find_by_id(&rows.columns, id) else {
                continue;
            };
            let widen = |range: Self, text: &Option<String>| match text {
                Some(text) => Some(range.union(&Self::point(Some(key::parse_value(leaf.ty, text)?)))),
                None => Some(range.union(&Self::point(None))),
            };
            let known = values
                .iter()
                .try_fold(Self::EMPTY, widen)
                .map(|range| ((id, leaf.ty), range));
            rows.ranges.0.lock().extend(known);
        }
        Ok(())
    }

    fn of_cells(rows: &InlinedRows, column: &Column) -> Option<Self> {
        let index = rows.columns.iter().position(|stored| stored.id == column.id)?;
        let same_meaning = |ty: Type| ty == column.ty || (ty.is_integer() && column.ty.is_integer());
        if !same_meaning(rows.columns[index].ty) || !key::has_bounds(column.ty) {
            return None;
        }
        rows.cells[index].iter().try_fold(Self::EMPTY, |range, cell| {
            let key = match cell {
                Value::Null => None,
                Value::Bool(flag) => Some(Key::Int((*flag).into())),
                Value::Int(number) => Some(key::parse_value(column.ty, &number.to_string())?),
                Value::Text(text) => Some(key::parse_value(column.ty, text)?),
                _ => return None,
            };
            Some(range.union(&Self::point(key)))
        })
    }
}

#[derive(Debug, Default)]
pub struct RangeCache(Mutex<HashMap<(ColumnId, Type), Range>>, AtomicBool);
