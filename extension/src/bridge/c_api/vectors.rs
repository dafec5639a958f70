//! Reads DuckDB's flat vectors through the C API.

use std::pin::Pin;
use std::sync::Arc;

use lake::Result;
use lake::scan::EachRow;
use lake::spec::{Type, Value};
use libduckdb_sys as c;

use crate::bridge::{Outcome, ffi, from_engine, guard};

/// One column of a chunk that outlives it.
pub struct ColumnView {
    chunk: c::duckdb_data_chunk,
    index: usize,
    pub len: usize,
    /// `None` for a type that the format lacks.
    pub ty: Option<Type>,
    data: *const u8,
    validity: *const u64,
}

impl ColumnView {
    /// # Safety
    /// The chunk is flat, has the column, and stays as it is while the view lives.
    pub(super) unsafe fn new(chunk: c::duckdb_data_chunk, index: usize) -> Result<Self> {
        // SAFETY: by the caller's promise.
        unsafe {
            let vector = c::duckdb_data_chunk_get_vector(chunk, index as u64);
            Ok(Self {
                chunk,
                index,
                len: c::duckdb_data_chunk_get_size(chunk) as usize,
                ty: Type::from_sql(&from_engine(ffi::ColumnTypeName(chunk as usize, index))?),
                data: c::duckdb_vector_get_data(vector).cast(),
                validity: c::duckdb_vector_get_validity(vector),
            })
        }
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        assert!(row < self.len);
        // SAFETY: a validity mask has a bit for every row.
        !self.validity.is_null() && unsafe { *self.validity.add(row / 64) } >> (row % 64) & 1 == 0
    }

    /// # Safety
    /// `T` is the column's physical type.
    unsafe fn at<T>(&self, row: usize) -> &T {
        assert!(row < self.len);
        // SAFETY: by the caller's promise, and the row is within the vector.
        unsafe { &*self.data.cast::<T>().add(row) }
    }

    /// The stored integer, for the types that are held in a signed one of up to 64 bits.
    pub fn long(&self, row: usize) -> Option<i64> {
        // SAFETY: each arm names the physical type of its logical ones.
        unsafe {
            Some(match self.ty? {
                Type::Boolean | Type::Int8 => (*self.at::<i8>(row)).into(),
                Type::Int16 | Type::Decimal { precision: ..=4, .. } => (*self.at::<i16>(row)).into(),
                Type::Int32 | Type::Date | Type::Decimal { precision: ..=9, .. } => (*self.at::<i32>(row)).into(),
                Type::Int64 | Type::Time | Type::TimeNs | Type::TimeTz | Type::Decimal { precision: ..=18, .. } => {
                    *self.at(row)
                }
                ty if ty.is_timestamp() => *self.at(row),
                _ => return None,
            })
        }
    }

    pub fn double(&self, row: usize) -> Option<f64> {
        // SAFETY: as above.
        unsafe {
            match self.ty? {
                Type::Float32 => Some((*self.at::<f32>(row)).into()),
                Type::Float64 => Some(*self.at(row)),
                _ => None,
            }
        }
    }

    /// For a row of a string or BLOB that is not NULL.
    #[inline]
    pub fn bytes(&self, row: usize) -> Option<&[u8]> {
        if !matches!(self.ty?, Type::Varchar | Type::Json | Type::Blob) || self.is_null(row) {
            return None;
        }
        // SAFETY: a string of up to 12 bytes lies in place, and a longer one in memory that the chunk keeps alive.
        unsafe {
            let string = &self.at::<c::duckdb_string_t>(row).value;
            let length = string.inlined.length as usize;
            let start = if length <= 12 {
                string.inlined.inlined.as_ptr()
            } else {
                string.pointer.ptr
            };
            Some(std::slice::from_raw_parts(start.cast(), length))
        }
    }

    /// The string that all rows are copies of, as they are of a constant.
    pub fn constant_bytes(&self) -> Option<&[u8]> {
        if self.len == 0 || !self.validity.is_null() {
            return None;
        }
        let first = self.bytes(0)?;
        let size = size_of::<c::duckdb_string_t>();
        // SAFETY: `bytes` has found a column of strings, and no row is NULL, so each is written in full.
        let rows = unsafe { std::slice::from_raw_parts(self.data, self.len * size) };
        (rows[size..] == rows[..rows.len() - size]).then_some(first)
    }

    pub fn text_form(&self, row: usize) -> Result<String> {
        assert!(row < self.len);
        // SAFETY: the chunk is alive and has this cell.
        from_engine(unsafe { ffi::CellAsText(self.chunk as usize, self.index, row) })
    }

    fn value(&self, row: usize) -> Result<Value> {
        let bytes = || self.bytes(row).unwrap_or_default();
        Ok(match self.ty {
            _ if self.is_null(row) => Value::Null,
            Some(Type::Boolean) => self.long(row).map(|flag| flag != 0).into(),
            Some(Type::Int8 | Type::Int16 | Type::Int32 | Type::Int64) => self.long(row).into(),
            Some(Type::Varchar | Type::Json) => Value::Text(String::from_utf8_lossy(bytes()).into_owned()),
            Some(Type::Blob) => Value::Bytes(bytes().to_vec()),
            Some(ty) if ty.is_nested() || ty == Type::Variant => {
                // SAFETY: the chunk is alive, and `is_null` has checked the row.
                Value::Native(Arc::new(from_engine(unsafe {
                    ffi::CellAsNative(self.chunk as usize, self.index, row)
                })?))
            }
            _ => Value::Text(self.text_form(row)?),
        })
    }
}

/// # Safety
/// `chunk` is a flat `duckdb_data_chunk` that outlives the call.
unsafe fn each_row(chunk: usize, rows: EachRow<'_>) -> Result<()> {
    let chunk = chunk as c::duckdb_data_chunk;
    // SAFETY: by the caller's promise.
    let columns = unsafe {
        (0..c::duckdb_data_chunk_get_column_count(chunk)).map(|index| ColumnView::new(chunk, index as usize))
    };
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let mut row = Vec::new();
    for index in 0..columns.first().map_or(0, |column| column.len) {
        row.clear();
        for column in &columns {
            row.push(column.value(index)?);
        }
        rows(&mut row)?;
    }
    Ok(())
}

/// Passes on the rows of the transaction's last query.
pub fn drain(mut transaction: Pin<&mut ffi::MetadataTransaction>, rows: EachRow<'_>) -> Result<()> {
    while let chunk @ 1.. = from_engine(transaction.as_mut().Fetch())? {
        // SAFETY: `Fetch` returns a flat chunk that lives until its next call.
        unsafe { each_row(chunk, rows)? };
    }
    Ok(())
}

pub struct RowReceiver<'a>(pub EachRow<'a>);

impl RowReceiver<'_> {
    /// # Safety
    /// As for [`each_row`].
    pub unsafe fn receive(&mut self, chunk: usize) -> Outcome<()> {
        // SAFETY: by the caller's promise.
        guard(|| unsafe { each_row(chunk, self.0) })
    }
}
