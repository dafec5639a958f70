//! Finding and decoding a footer, and checking that the file it describes is whole.

use std::panic::catch_unwind;

use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};

use super::{limits, unreadable};
use crate::Result;

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8] = b"PARE";
/// The footer's length and the magic.
const TAIL_BYTES: u64 = 8;
const MAX_FOOTER_BYTES: u64 = 1 << 30;

/// The length of the footer, which lies just in front of the last eight bytes. It fits the file and is at most 1 GiB.
/// Fails with `InvalidInput` for a file that is encrypted, cut short or not Parquet.
pub fn footer_length(path: &str, file_size: u64, last_8_bytes: &[u8]) -> Result<u64> {
    let length = match last_8_bytes.split_first_chunk() {
        Some((length, MAGIC)) => u64::from(u32::from_le_bytes(*length)),
        Some((_, ENCRYPTED_MAGIC)) => return Err(unreadable(path, "it is encrypted")),
        _ => {
            return Err(unreadable(
                path,
                "no magic bytes are at its end, so it is cut short or in another format",
            ));
        }
    };
    if length == 0 || length + TAIL_BYTES + MAGIC.len() as u64 > file_size {
        return Err(unreadable(
            path,
            format!("a footer of {length} bytes does not fit its size of {file_size}"),
        ));
    }
    if length > MAX_FOOTER_BYTES {
        return Err(unreadable(
            path,
            format!("its footer is above the limit of {MAX_FOOTER_BYTES} bytes"),
        ));
    }
    Ok(length)
}

/// The footer's contents and the number of rows. Fails unless DuckDB can read every column chunk, as far as the footer
/// tells.
pub fn decode(path: &str, file_size: u64, footer: &[u8]) -> Result<(ParquetMetaData, i64)> {
    let checked = limits::checked_copy(footer).map_err(|cause| unreadable(path, cause))?;
    // The decoder asserts some of what a file may get wrong.
    let decoded = catch_unwind(|| ParquetMetaDataReader::decode_metadata(&checked));
    let metadata = decoded
        .map_err(|_| unreadable(path, limits::DAMAGED))?
        .map_err(|cause| unreadable(path, format!("{} ({cause})", limits::DAMAGED)))?;

    let Some(rows) = row_count(&metadata) else {
        return Err(unreadable(path, "its row groups do not add up to its number of rows"));
    };
    let data_end = file_size.saturating_sub(footer.len() as u64 + TAIL_BYTES);
    let groups_with_rows = metadata.row_groups().iter().filter(|group| group.num_rows() > 0);
    for chunk in groups_with_rows.flat_map(|group| group.columns()) {
        if let Some(fault) = fault_of(chunk, data_end) {
            return Err(unreadable(path, format!("column {} {fault}", chunk.column_path())));
        }
    }
    Ok((metadata, rows))
}

/// `None` if the counts in the footer are impossible or disagree.
fn row_count(metadata: &ParquetMetaData) -> Option<i64> {
    let mut rows = 0_i64;
    for group in metadata.row_groups() {
        if group.num_rows() < 0 {
            return None;
        }
        rows = rows.checked_add(group.num_rows())?;
    }
    // Some writers leave the file's own count at 0. Readers go by the row groups.
    let stated = metadata.file_metadata().num_rows();
    (stated == rows || stated == 0).then_some(rows)
}

/// Why DuckDB could not read the chunk, if it could not.
fn fault_of(chunk: &ColumnChunkMetaData, data_end: u64) -> Option<&'static str> {
    if chunk.file_path().is_some_and(|other| !other.is_empty()) {
        return Some("is stored in another file");
    }
    if end_of(chunk).is_none_or(|end| end > data_end) {
        return Some("reaches beyond the file's data");
    }
    if matches!(chunk.compression(), Compression::LZO | Compression::LZ4) {
        return Some("is compressed with LZO or Hadoop's LZ4, which DuckDB cannot read");
    }
    let is_split = chunk
        .encodings()
        .any(|encoding| encoding == Encoding::BYTE_STREAM_SPLIT);
    if is_split && !matches!(chunk.column_type(), Physical::FLOAT | Physical::DOUBLE) {
        return Some("has the encoding BYTE_STREAM_SPLIT, which DuckDB reads only for FLOAT and DOUBLE");
    }
    None
}

/// `None` if its offset or size is negative.
fn end_of(chunk: &ColumnChunkMetaData) -> Option<u64> {
    let start = match chunk.dictionary_page_offset() {
        Some(offset) if offset > 0 => offset,
        // Some writers put 0 for a dictionary that does not exist.
        _ => chunk.data_page_offset(),
    };
    Some(u64::try_from(start).ok()? + u64::try_from(chunk.compressed_size()).ok()?)
}
