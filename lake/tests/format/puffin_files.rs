use std::ops::Range;

use lake::spec::{Deletes, SnapshotId, UNCOMMITTED, deletion_vector, puffin};
use lake::{ErrorKind, Result};
use serde_json::{Value as Json, json};

pub const ROWS: u64 = 100_000;
const BEGIN: SnapshotId = SnapshotId(1);

pub fn encode(deletes: &Deletes, commit: SnapshotId, data_file: &str) -> Option<puffin::Encoded> {
    let mut vectors = puffin::Vectors::default();
    vectors.add(deletes);
    vectors.encode(commit, data_file)
}

/// Panics if the reader asks for bytes outside the file.
pub fn read(file: &[u8]) -> Result<Deletes> {
    let source = puffin::Source {
        size: file.len() as u64,
        read: &|range: Range<u64>| Ok(file[range.start as usize..range.end as usize].to_vec()),
        row_count: ROWS,
    };
    source.decode(BEGIN)
}

/// A vector of `n` small positions takes 40 + 2n bytes.
pub fn with_footer(vectors: &[&[u64]], footer: &str) -> Vec<u8> {
    let mut file = b"PFA1".to_vec();
    for positions in vectors {
        file.extend(deletion_vector::encode(&positions.iter().copied().collect()));
    }
    let length = (footer.len() as u32).to_le_bytes();
    file.extend([b"PFA1", footer.as_bytes(), &length, b"\0\0\0\0PFA1"].concat());
    file
}

/// The first vector lies at 4 and takes 44 bytes, and the second at 48 and takes 42.
fn two_vectors(blobs: &[Json]) -> Vec<u8> {
    with_footer(&[&[2, 5], &[5]], &json!({ "blobs": blobs }).to_string())
}

fn blob(offset: u64, length: u64, snapshot: Option<&str>) -> Json {
    let properties = json!({ "ducklake-snapshot-id": snapshot });
    json!({"type": "deletion-vector-v1", "offset": offset, "length": length, "properties": properties})
}

fn deletes(entries: &[(i64, i64)]) -> Deletes {
    entries.iter().map(|(at, id)| (*at, SnapshotId(*id))).collect()
}

#[test]
fn each_snapshot_gets_a_cumulative_vector() {
    let encoded = encode(&deletes(&[(2, UNCOMMITTED.0), (5, 3)]), SnapshotId(8), "d.parquet").unwrap();
    let entry = |offset: u64, length: u64, cardinality: &str, snapshot: &str| {
        json!({
            "type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1,
            "offset": offset, "length": length,
            "properties": {
                "referenced-data-file": "d.parquet", "cardinality": cardinality, "ducklake-snapshot-id": snapshot
            },
        })
    };
    let blobs = [entry(4, 42, "1", "3"), entry(46, 44, "2", "8")];
    let footer = json!({"blobs": blobs, "properties": {"created-by": "ducklake"}}).to_string();
    assert_eq!(encoded.bytes, with_footer(&[&[5], &[2, 5]], &footer));
    assert_eq!(encoded.footer_size as usize, footer.len() + 16);
}

#[test]
fn one_snapshot_makes_a_bare_vector() {
    let encoded = encode(&deletes(&[(2, 4), (5, 4)]), SnapshotId(8), "d.parquet").unwrap();
    assert_eq!(encoded.footer_size, 0);
    assert_eq!(read(&encoded.bytes).unwrap(), deletes(&[(2, 1), (5, 1)]));
}

#[test]
fn a_long_history_is_not_encoded() {
    let history = (0..5000).map(|index| (index * 7, SnapshotId(index))).collect();
    assert!(encode(&history, SnapshotId(5000), "d.parquet").is_none());
}

#[test]
fn a_deletion_dates_from_the_lowest_snapshot_that_has_it() {
    let other = json!({"type": "apache-datasketches-theta-v1", "offset": 1 << 30});
    let file = two_vectors(&[blob(4, 44, Some("10")), other, blob(48, 42, Some("9"))]);
    assert_eq!(read(&file).unwrap(), deletes(&[(2, 10), (5, 9)]));
}

#[test]
fn vectors_without_snapshots_count_from_the_beginning() {
    let file = two_vectors(&[blob(4, 44, None), blob(48, 42, None)]);
    assert_eq!(read(&file).unwrap(), deletes(&[(2, 1), (5, 1)]));
}

#[test]
fn damage_is_named() {
    let with_trailer = |from_end: usize, byte: u8| {
        let mut file = two_vectors(&[blob(4, 44, None)]);
        let at = file.len() - from_end;
        file[at] = byte;
        file
    };
    let beyond = with_footer(&[&[ROWS]], &json!({"blobs": [blob(4, 42, None)]}).to_string());
    for (file, cause) in [
        (two_vectors(&[blob(4, 44, None), blob(48, 42, Some("9"))]), "only some"),
        (two_vectors(&[blob(4, 44, None), blob(4, 44, None)]), "overlap"),
        (two_vectors(&[blob(48, u64::MAX, None)]), "outside"),
        (two_vectors(&[blob(4, 44, Some("-1"))]), "no snapshot id"),
        (two_vectors(&[blob(5, 44, None)]), "deletion vector is damaged"),
        (two_vectors(&[]), "no deletion vector"),
        (with_footer(&[], &"[".repeat(100_000)), "no JSON"),
        (with_trailer(1, b'2'), "magic"),
        (with_trailer(8, 1), "flags"),
        (with_trailer(9, 0xFF), "size of its footer"),
        (b"PFA1PFA1".to_vec(), "too short"),
        (beyond, "beyond"),
    ] {
        let error = read(&file).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Damaged);
        assert!(error.to_string().contains(cause), "{error}");
    }
}
