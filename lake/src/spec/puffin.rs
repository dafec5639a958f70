//! The contents of a `puffin` delete file, which is one bare deletion vector or a Puffin file of several.
//!
//! A Puffin file has a vector for each snapshot that deleted rows, with all that were deleted until then. A footer in
//! JSON says where each lies and which snapshot it is of.

use std::collections::BTreeMap;
use std::ops::Range;

use roaring::{MultiOps, RoaringTreemap};
use serde_json::{Value as Json, json};

use super::{Deletes, SnapshotId, UNCOMMITTED, deletion_vector};
use crate::{Error, Result, error};

const MAGIC: &[u8] = b"PFA1";
const MAGIC_BYTES: u64 = 4;
/// The length of the JSON, the flags and the magic.
const TRAILER_BYTES: u64 = 12;
const VECTOR_TYPE: &str = "deletion-vector-v1";
const SNAPSHOT_PROPERTY: &str = "ducklake-snapshot-id";
/// Enough for about 100,000 vectors.
const MOST_JSON_BYTES: u64 = 32 << 20;
/// A file may take this much more than its positions would as plain numbers.
const SPARE_BYTES: usize = 4 << 20;

/// A delete file, ready to be stored.
#[derive(Debug)]
pub struct Encoded {
    /// The whole file.
    pub bytes: Vec<u8>,
    /// As the catalog records it. Zero for a bare vector.
    pub footer_size: u32,
}

/// The deletions of a file that is to be written, by snapshot.
#[derive(Debug, Default)]
pub struct Vectors(BTreeMap<SnapshotId, RoaringTreemap>);

impl Vectors {
    /// Takes in deletions of positions that it does not have yet.
    pub fn add(&mut self, deletes: &Deletes) {
        for &(position, snapshot) in deletes.entries() {
            self.0.entry(snapshot).or_default().insert(position as u64);
        }
    }

    /// A vector without a date, which counts from the snapshot at which its file begins.
    pub fn encode_bare(self) -> Encoded {
        Encoded {
            bytes: deletion_vector::encode(&self.0.into_values().union()),
            footer_size: 0,
        }
    }

    /// Keeps the snapshot of each deletion from `data_file`, with `commit` in the place of [`UNCOMMITTED`]. The deletions of
    /// a single snapshot make a bare vector.
    ///
    /// Each vector repeats those before it, so it gives `None` where a long history would make the file far too large.
    pub fn encode(mut self, commit: SnapshotId, data_file: &str) -> Option<Encoded> {
        if let Some(own) = self.0.remove(&UNCOMMITTED) {
            *self.0.entry(commit).or_default() |= own;
        }
        if self.0.len() <= 1 {
            return Some(self.encode_bare());
        }
        encode_with_footer(self.0, data_file)
    }
}

fn encode_with_footer(by_snapshot: BTreeMap<SnapshotId, RoaringTreemap>, data_file: &str) -> Option<Encoded> {
    let count: u64 = by_snapshot.values().map(RoaringTreemap::len).sum();
    let most_bytes = SPARE_BYTES + size_of::<i64>() * count as usize;
    let mut bytes = MAGIC.to_vec();
    let mut blobs = Vec::new();
    let mut so_far = RoaringTreemap::new();
    for (snapshot, positions) in by_snapshot {
        so_far |= positions;
        let vector = deletion_vector::encode(&so_far);
        blobs.push(json!({
            "type": VECTOR_TYPE,
            "fields": [],
            "snapshot-id": -1,
            "sequence-number": -1,
            "offset": bytes.len(),
            "length": vector.len(),
            "properties": {
                "referenced-data-file": data_file,
                "cardinality": so_far.len().to_string(),
                SNAPSHOT_PROPERTY: snapshot.to_string(),
            },
        }));
        bytes.extend(vector);
        if bytes.len() > most_bytes {
            return None;
        }
    }
    let footer = json!({"blobs": blobs, "properties": {"created-by": "ducklake"}}).to_string();
    if footer.len() as u64 > MOST_JSON_BYTES {
        return None;
    }
    let length = footer.len() as u32;
    bytes.extend([MAGIC, footer.as_bytes(), &length.to_le_bytes(), &[0; 4], MAGIC].concat());
    Some(Encoded {
        bytes,
        footer_size: length + (MAGIC_BYTES + TRAILER_BYTES) as u32,
    })
}

/// A delete file that is being read.
pub struct Source<'a> {
    /// In bytes.
    pub size: u64,
    /// Gives the bytes of a range within the size. No range is longer than a vector or a footer may be.
    pub read: &'a dyn Fn(Range<u64>) -> Result<Vec<u8>>,
    /// Of the data file.
    pub row_count: u64,
}

/// Where a vector lies, and the snapshot that it is of.
struct Blob {
    bytes: Range<u64>,
    snapshot: Option<SnapshotId>,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(Damaged, "The Puffin file is damaged: {cause}. Restore it from a backup")
}

/// No encoding of a set of positions takes more, so a damaged size cannot exhaust memory.
pub fn most_vector_bytes(row_count: u64) -> u64 {
    row_count.saturating_mul(4).saturating_add(1 << 20).min(u32::MAX.into())
}

impl Source<'_> {
    /// The deletions in a file of either form. None counts before `begin`, and one without a snapshot counts from then.
    ///
    /// Fails with `Damaged` if any part of the file is wrong, or a position lies beyond the data file.
    pub fn decode(&self, begin: SnapshotId) -> Result<Deletes> {
        let mut entries = Vec::new();
        let mut earlier = RoaringTreemap::new();
        for blob in self.blobs()? {
            let mut positions = self.vector(blob.bytes)?;
            positions -= &earlier;
            let snapshot = blob.snapshot.map_or(begin, |own| own.max(begin));
            entries.extend(positions.iter().map(|position| (position as i64, snapshot)));
            earlier |= positions;
        }
        Ok(Deletes::from_iter(entries))
    }

    fn vector(&self, bytes: Range<u64>) -> Result<RoaringTreemap> {
        let length = bytes.end - bytes.start;
        if length > most_vector_bytes(self.row_count) {
            return Err(damaged(format!("it has a vector of {length} bytes")));
        }
        let positions = deletion_vector::decode(&(self.read)(bytes)?)?;
        if positions.max().is_some_and(|last| last >= self.row_count) {
            let rows = self.row_count;
            return Err(error!(
                Damaged,
                "it deletes a position beyond the data file's {rows} rows"
            ));
        }
        Ok(positions)
    }

    /// The vectors, oldest first.
    fn blobs(&self) -> Result<Vec<Blob>> {
        if self.size < MAGIC_BYTES || (self.read)(0..MAGIC_BYTES)? != MAGIC {
            return Ok(vec![Blob {
                bytes: 0..self.size,
                snapshot: None,
            }]);
        }
        let (footer_start, footer) = self.footer()?;
        let listed = footer["blobs"].as_array();
        let mut blobs = Vec::new();
        for entry in listed.ok_or_else(|| damaged("its footer lists no blobs"))? {
            if entry["type"].as_str().ok_or_else(|| damaged("a blob has no type"))? == VECTOR_TYPE {
                blobs.push(Blob::from_footer(entry, footer_start)?);
            }
        }
        // Otherwise a small file could name the same large vector a million times.
        blobs.sort_by_key(|blob| blob.bytes.start);
        if !blobs.is_sorted_by(|left, right| left.bytes.end <= right.bytes.start) {
            return Err(damaged("its vectors overlap"));
        }
        blobs.sort_by_key(|blob| blob.snapshot);
        match (blobs.first(), blobs.last()) {
            (Some(first), Some(last)) if first.snapshot.is_some() == last.snapshot.is_some() => Ok(blobs),
            (None, _) => Err(damaged("it has no deletion vector")),
            _ => Err(damaged("only some of its vectors name their snapshot")),
        }
    }

    /// Where the footer starts, and its JSON.
    fn footer(&self) -> Result<(u64, Json)> {
        let room = self.size.checked_sub(2 * MAGIC_BYTES + TRAILER_BYTES);
        let room = room.ok_or_else(|| damaged("it is too short"))?;
        let trailer_start = self.size - TRAILER_BYTES;
        let trailer = (self.read)(trailer_start..self.size)?;
        let (length, flags) = (trailer.strip_suffix(MAGIC))
            .and_then(<[u8]>::split_first_chunk)
            .ok_or_else(|| damaged("it does not end with its magic bytes"))?;
        if flags != [0; 4] {
            return Err(damaged("its footer is compressed, or has unknown flags"));
        }
        let length = u64::from(u32::from_le_bytes(*length));
        if length > room.min(MOST_JSON_BYTES) {
            return Err(damaged(format!("it states {length} as the size of its footer")));
        }
        let start = trailer_start - length - MAGIC_BYTES;
        let footer = (self.read)(start..trailer_start)?;
        let text = (footer.strip_prefix(MAGIC)).ok_or_else(|| damaged("its footer lacks its magic bytes"))?;
        let json = serde_json::from_slice(text).map_err(|cause| damaged(format!("its footer is no JSON ({cause})")))?;
        Ok((start, json))
    }
}

impl Blob {
    fn from_footer(entry: &Json, footer_start: u64) -> Result<Self> {
        if !entry["compression-codec"].is_null() {
            return Err(damaged("a vector is compressed"));
        }
        let place = entry["offset"].as_u64().zip(entry["length"].as_u64());
        let bytes = place
            .map(|(offset, length)| offset..offset.saturating_add(length))
            .filter(|bytes| bytes.start >= MAGIC_BYTES && bytes.end <= footer_start)
            .ok_or_else(|| damaged("a vector lies outside it"))?;
        let stated = &entry["properties"][SNAPSHOT_PROPERTY];
        if stated.is_null() {
            return Ok(Self { bytes, snapshot: None });
        }
        let id = stated.as_str().map_or(stated.as_i64(), |text| text.parse().ok());
        match id.filter(|id| (0..UNCOMMITTED.0).contains(id)) {
            Some(id) => Ok(Self {
                bytes,
                snapshot: Some(SnapshotId(id)),
            }),
            None => Err(damaged("the snapshot of a vector is no snapshot id")),
        }
    }
}
