//! One column's ranges over many files, packed into arrays.
//!
//! Pruning tests one column of many files, so bounds are typed Arrow arrays. Inlined rows are not: DuckDB's casts
//! define what the catalog's text means, so the adapter casts it straight into vectors, and Arrow would only add a
//! conversion.

use std::sync::Arc;

use arrow::array::{Array, Decimal128Array, Float64Array, LargeBinaryArray};

use super::stats::Shape;
use super::{Contents, Range};
use crate::spec::Type;
use crate::spec::key::Key;

#[derive(Debug)]
enum Keys {
    Int(Decimal128Array),
    Float(Float64Array),
    Bytes(LargeBinaryArray),
}

impl Keys {
    /// A key of another kind than the type's counts as unknown.
    fn new<'a>(ty: Type, keys: impl Iterator<Item = &'a Option<Key>>) -> Self {
        if ty.is_float() {
            Self::Float(keys.map(as_float).collect())
        } else if ty.is_text() {
            Self::Bytes(keys.map(as_bytes).collect())
        } else {
            Self::Int(keys.map(as_int).collect())
        }
    }

    fn get(&self, slot: usize) -> Option<Key> {
        match self {
            Self::Int(array) => array.is_valid(slot).then(|| Key::Int(array.value(slot))),
            Self::Float(array) => array.is_valid(slot).then(|| Key::Float(array.value(slot))),
            Self::Bytes(array) => array.is_valid(slot).then(|| Key::Bytes(array.value(slot).to_vec())),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Int(array) => array.get_array_memory_size(),
            Self::Float(array) => array.get_array_memory_size(),
            Self::Bytes(array) => array.get_array_memory_size(),
        }
    }
}

fn as_int(key: &Option<Key>) -> Option<i128> {
    match key {
        Some(Key::Int(number)) => Some(*number),
        _ => None,
    }
}

fn as_float(key: &Option<Key>) -> Option<f64> {
    match key {
        Some(Key::Float(number)) => Some(*number),
        _ => None,
    }
}

fn as_bytes(key: &Option<Key>) -> Option<&[u8]> {
    match key {
        Some(Key::Bytes(bytes)) => Some(bytes),
        _ => None,
    }
}

/// The range of one column in each file of a segment. A *slot* is a file's index there.
#[derive(Debug)]
pub struct Bounds {
    min: Keys,
    max: Keys,
    contents: Vec<Contents>,
    /// Empty unless the column is a GEOMETRY or VARIANT.
    shapes: Vec<Option<Arc<Shape>>>,
    /// Covers all the files, so that a predicate can pass over them at once.
    pub summary: Range,
}

impl Bounds {
    /// Takes one range for each slot, of a column of this type.
    pub fn new(ty: Type, ranges: &[Range]) -> Self {
        let shapes = match ty {
            Type::Geometry | Type::Variant => ranges.iter().map(|range| range.shape.clone()).collect(),
            _ => Vec::new(),
        };
        Self {
            min: Keys::new(ty, ranges.iter().map(|range| &range.min)),
            max: Keys::new(ty, ranges.iter().map(|range| &range.max)),
            contents: ranges.iter().map(|range| range.contents).collect(),
            shapes,
            summary: ranges.iter().fold(Range::EMPTY, Range::union),
        }
    }

    /// The slot must exist. Only the bounds of text are copied to the heap.
    pub fn get(&self, slot: usize) -> Range {
        Range {
            min: self.min.get(slot),
            max: self.max.get(slot),
            contents: self.contents[slot],
            shape: self.shapes.get(slot).cloned().flatten(),
        }
    }

    /// In the order of the slots.
    pub fn ranges(&self) -> impl Iterator<Item = Range> {
        (0..self.contents.len()).map(|slot| self.get(slot))
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.min.bytes() + self.max.bytes() + size_of_val(&self.contents[..])
    }
}
