//! A walk over a footer's Thrift encoding before it is decoded.
//!
//! The decoder reserves memory for whatever count it reads, recurses as deep as the schema goes, and reads known
//! fields without looking at their wire types. A damaged footer could so end the process instead of the statement.
//!
//! Thrift's own readers skip a field of an unexpected wire type, and some writers have put their own fields under ids that
//! Parquet assigned later. So the walk makes a copy without those, for the decoder.

use Expected::*;

use crate::spec::MAX_NESTING;

pub const DAMAGED: &str = "its footer is damaged";

/// A list or map takes two Parquet groups, and so does each level of a VARIANT.
const MAX_GROUP_DEPTH: usize = 2 * MAX_NESTING + 2;
const MAX_THRIFT_DEPTH: usize = 32;

/// What the decoder takes a value for.
#[derive(Clone, Copy)]
enum Expected {
    /// It skips the value, by its wire type.
    Any,
    Bool,
    Byte,
    Int,
    Double,
    Binary,
    List(&'static Expected),
    /// The fields from id 1 up.
    Struct(&'static [Expected]),
    /// The `num_children` of a schema element.
    ChildCount,
    SchemaElement,
    Encryption,
}

impl Expected {
    fn takes(self, wire_type: u8) -> bool {
        match self {
            Any => true,
            Bool => matches!(wire_type, wire::TRUE | wire::FALSE),
            Byte => wire_type == wire::BYTE,
            Int | ChildCount => matches!(wire_type, wire::I16..=wire::I64),
            Double => wire_type == wire::DOUBLE,
            Binary => wire_type == wire::BINARY,
            List(_) => wire_type == wire::LIST,
            Struct(_) | SchemaElement | Encryption => wire_type == wire::STRUCT,
        }
    }
}

const EMPTY: Expected = Struct(&[]);
const TIME: Expected = Struct(&[Bool, Struct(&[EMPTY; 3])]);
#[rustfmt::skip]
const LOGICAL_TYPE: Expected = Struct(&[
    EMPTY, EMPTY, EMPTY, EMPTY, Struct(&[Int, Int]), EMPTY, TIME, TIME, Any, Struct(&[Byte, Bool]),
    EMPTY, EMPTY, EMPTY, EMPTY, EMPTY, Struct(&[Byte]), Struct(&[Binary]), Struct(&[Binary, Int]),
]);
const SCHEMA_ELEMENT: &[Expected] = &[Int, Int, Int, Binary, ChildCount, Int, Int, Int, Int, LOGICAL_TYPE];
const STATISTICS: Expected = Struct(&[Binary, Binary, Int, Int, Binary, Binary, Bool, Bool]);
#[rustfmt::skip]
const COLUMN_METADATA: Expected = Struct(&[
    Int, List(&Int), Any, Int, Int, Int, Int, Any, Int, Int, Int, STATISTICS, List(&Struct(&[Int; 3])), Int, Int,
    Struct(&[Int, List(&Int), List(&Int)]), Struct(&[Struct(&[Double; 8]), List(&Int)]),
]);
const COLUMN_CHUNK: Expected = Struct(&[Binary, Int, COLUMN_METADATA, Int, Int, Int, Int]);
const ROW_GROUP: Expected = Struct(&[
    List(&COLUMN_CHUNK),
    Int,
    Int,
    List(&Struct(&[Int, Bool, Bool])),
    Int,
    Int,
    Int,
]);
#[rustfmt::skip]
const FILE_METADATA: Expected = Struct(&[
    Int, List(&SchemaElement), Int, List(&ROW_GROUP), List(&Struct(&[Binary; 2])), Binary, List(&Struct(&[EMPTY])),
    Encryption,
]);

/// The wire types of Thrift's compact protocol.
mod wire {
    pub const STOP: u8 = 0;
    pub const TRUE: u8 = 1;
    pub const FALSE: u8 = 2;
    pub const BYTE: u8 = 3;
    pub const I16: u8 = 4;
    pub const I64: u8 = 6;
    pub const DOUBLE: u8 = 7;
    pub const BINARY: u8 = 8;
    pub const LIST: u8 = 9;
    pub const STRUCT: u8 = 12;
}

type Checked<T = ()> = Result<T, &'static str>;

/// The footer as the decoder can take it, if its counts are all backed by bytes and its schema is within the limit of
/// nesting.
pub fn checked_copy(footer: &[u8]) -> Checked<Vec<u8>> {
    let mut walk = Walk {
        rest: footer,
        copy: Vec::new(),
        child_count: 0,
        awaited_children: Vec::new(),
    };
    walk.value(FILE_METADATA, wire::STRUCT, 0)?;
    Ok(walk.copy)
}

/// Whatever it reads from `rest` it appends to `copy`, from which a field that is left out is cut again.
struct Walk<'a> {
    rest: &'a [u8],
    copy: Vec<u8>,
    child_count: u64,
    /// For each open group of the schema, how many of its children are still to come.
    awaited_children: Vec<u64>,
}

impl Walk<'_> {
    fn value(&mut self, expected: Expected, wire_type: u8, depth: usize) -> Checked {
        match (expected, wire_type) {
            _ if depth > MAX_THRIFT_DEPTH => Err(DAMAGED),
            (Any | Bool, wire::TRUE | wire::FALSE) => Ok(()),
            (Any | Byte, wire::BYTE) => self.copy_bytes(1),
            (Any | Int, wire::I16..=wire::I64) => self.varint().map(drop),
            (Any | Double, wire::DOUBLE) => self.copy_bytes(8),
            (Any | Binary, wire::BINARY) => self.varint().and_then(|length| self.copy_bytes(length)),
            (Any, wire::LIST) => self.list(Any, depth),
            (List(element), wire::LIST) => self.list(*element, depth),
            (Any, wire::STRUCT) => self.fields(&[], depth),
            (Struct(fields), wire::STRUCT) => self.fields(fields, depth),
            (ChildCount, wire::I16..=wire::I64) => {
                self.child_count = self.natural()?;
                Ok(())
            }
            (SchemaElement, wire::STRUCT) => self.schema_element(depth),
            (Encryption, wire::STRUCT) => Err("it is encrypted"),
            _ => Err(DAMAGED),
        }
    }

    fn list(&mut self, element: Expected, depth: usize) -> Checked {
        let header = self.byte()?;
        let length = if header >> 4 == 15 {
            self.varint()?
        } else {
            (header >> 4).into()
        };
        // No footer has a list of booleans, whose elements the decoder would take for empty.
        if length > 0 && matches!(header & 15, wire::TRUE | wire::FALSE) {
            return Err(DAMAGED);
        }
        for _ in 0..length {
            self.value(element, header & 15, depth + 1)?;
        }
        if matches!(element, SchemaElement) && !self.awaited_children.is_empty() {
            return Err(DAMAGED);
        }
        Ok(())
    }

    fn fields(&mut self, known: &[Expected], depth: usize) -> Checked {
        let mut id = 0;
        loop {
            let start = self.copy.len();
            let header = self.byte()?;
            let wire_type = header & 15;
            if wire_type == wire::STOP {
                return Ok(());
            }
            id = if header >> 4 == 0 {
                self.natural()?
            } else {
                id + u64::from(header >> 4)
            };
            let index = i16::try_from(id)
                .ok()
                .and_then(|id| usize::try_from(id - 1).ok())
                .ok_or(DAMAGED)?;
            let expected = known.get(index).copied().unwrap_or(Any);
            if expected.takes(wire_type) {
                self.copy.truncate(start);
                self.write_field_header(id, wire_type);
                self.value(expected, wire_type, depth + 1)?;
            } else {
                self.value(Any, wire_type, depth + 1)?;
                self.copy.truncate(start);
            }
        }
    }

    /// Spells the id out, because the short form counts from the field before, which may have been left out.
    fn write_field_header(&mut self, id: u64, wire_type: u8) {
        self.copy.push(wire_type);
        let mut zigzag = id << 1;
        while zigzag >= 0x80 {
            self.copy.push(zigzag as u8 | 0x80);
            zigzag >>= 7;
        }
        self.copy.push(zigzag as u8);
    }

    fn schema_element(&mut self, depth: usize) -> Checked {
        self.child_count = 0;
        self.fields(SCHEMA_ELEMENT, depth)?;
        if let Some(siblings) = self.awaited_children.last_mut() {
            *siblings -= 1;
        }
        self.awaited_children.push(self.child_count);
        while self.awaited_children.pop_if(|count| *count == 0).is_some() {}
        if self.awaited_children.len() > MAX_GROUP_DEPTH {
            Err("its columns are nested too deeply")
        } else {
            Ok(())
        }
    }

    fn byte(&mut self) -> Checked<u8> {
        let byte = *self.rest.split_off_first().ok_or(DAMAGED)?;
        self.copy.push(byte);
        Ok(byte)
    }

    fn copy_bytes(&mut self, length: u64) -> Checked {
        let bytes = usize::try_from(length)
            .ok()
            .and_then(|length| self.rest.split_off(..length))
            .ok_or(DAMAGED)?;
        self.copy.extend_from_slice(bytes);
        Ok(())
    }

    fn varint(&mut self) -> Checked<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(DAMAGED)
    }

    /// A signed integer that must not be negative.
    fn natural(&mut self) -> Checked<u64> {
        let zigzag = self.varint()?;
        if zigzag & 1 == 0 { Ok(zigzag >> 1) } else { Err(DAMAGED) }
    }
}
