//! One deletion vector, as Iceberg encodes it.

use roaring::RoaringTreemap;

use crate::{Result, error};

const MAGIC: [u8; 4] = [0xD1, 0xD3, 0x39, 0x64];

/// A length, the magic, the bitmaps, and a checksum of the latter two.
pub fn encode(positions: &RoaringTreemap) -> Vec<u8> {
    let mut checked = MAGIC.to_vec();
    // Writing to a vector cannot fail.
    positions.serialize_into(&mut checked).unwrap_or_default();
    let length = (checked.len() as u32).to_be_bytes();
    let checksum = crc32fast::hash(&checked).to_be_bytes();
    [&length, checked.as_slice(), &checksum].concat()
}

/// Takes the whole blob. Fails with `Damaged` if any part of it is wrong; the caller checks the positions against the
/// data file.
pub fn decode(blob: &[u8]) -> Result<RoaringTreemap> {
    let damaged = |cause: &str| {
        error!(
            Damaged,
            "The deletion vector is damaged: {cause}. Restore it from a backup"
        )
    };
    let (length, rest) = blob.split_first_chunk().ok_or_else(|| damaged("it is too short"))?;
    let (checked, checksum) = rest.split_last_chunk().ok_or_else(|| damaged("it is too short"))?;
    if u32::from_be_bytes(*length) as usize != checked.len() {
        return Err(damaged("its size is not the one that it states"));
    }
    let mut bitmaps = checked
        .strip_prefix(&MAGIC)
        .ok_or_else(|| damaged("its magic bytes are wrong"))?;
    if u32::from_be_bytes(*checksum) != crc32fast::hash(checked) {
        return Err(damaged("its checksum does not match"));
    }
    let positions = RoaringTreemap::deserialize_from(&mut bitmaps).map_err(|cause| damaged(&cause.to_string()))?;
    if bitmaps.is_empty() {
        Ok(positions)
    } else {
        Err(damaged("bytes follow its last bitmap"))
    }
}
