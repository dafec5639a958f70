//! One column's ranges over many files, packed into arrays.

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
    fn new<'a>(ty: Type, keys: impl Iterator<Item = &'a Option<Key>>) -> Self {
        if ty.is_float() {
            Self::Float(
                keys.map(|key| {
                    if let Some(Key::Float(number)) = key {
                        Some(*number)
                    } else {
                        None
                    }
                })
                .collect(),
            )
        } else if ty.is_text() {
            Self::Bytes(
                keys.map(|key| {
                    if let Some(Key::Bytes(bytes)) = key {
                        Some(bytes)
                    } else {
                        None
                    }
                })
                .collect(),
            )
        } else {
            Self::Int(
                keys.map(|key| {
                    if let Some(Key::Int(number)) = key {
                        Some(*number)
                    } else {
                        None
                    }
                })
                .collect(),
            )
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
    pub fn new(ty: Type, ranges: &[Range]) -> Self {
        Self {
            min: Keys::new(ty, ranges.iter().map(|range| &range.min)),
            max: Keys::new(ty, ranges.iter().map(|range| &range.max)),
            contents: ranges.iter().map(|range| range.contents).collect(),
            shapes: ranges
                .iter()
                .filter(|_| matches!(ty, Type::Geometry | Type::Variant))
                .map(|range| range.shape.clone())
                .collect(),
            summary: ranges.iter().fold(Range::EMPTY, Range::union),
        }
    }

    pub fn get(&self, slot: usize) -> Range {
        Range {
            min: self.min.get(slot),
            max: self.max.get(slot),
            contents: self.contents[slot],
            shape: self.shapes.get(slot).cloned().flatten(),
        }
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range> {
        (0..self.contents.len()).map(|slot| self.get(slot))
    }

    pub fn bytes(&self) -> usize {
        self.min.bytes() + self.max.bytes() + size_of_val(&self.contents[..])
    }
}
