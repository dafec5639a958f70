//! Feeds each parser of stored text and bytes with mutations of sound input. None may panic, and what one accepts must
//! survive being written and read again. `FUZZ_CASES` sets how many inputs each gets.

use lake::prune::stats::{Rounding, Shape};
use lake::spec::key::{self, BoundSource, Side};
use lake::spec::text::{blob, names, struct_text, time};
use lake::spec::{Deletes, SnapshotId, Transform, Type, changes, deletion_vector};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::Config;

use crate::puffin_files::{ROWS, read, with_footer};
use crate::support::{column, nested, seeded};

const SCALARS: [&str; 12] = [
    "boolean",
    "int8",
    "uint64",
    "float32",
    "decimal(38,10)",
    "date",
    "time",
    "timestamp_s",
    "timestamp_ns",
    "timestamptz",
    "uuid",
    "varchar",
];
const SPLINTERS: [&str; 20] = [
    "",
    "\"",
    "'",
    "\\",
    ",",
    ":",
    ".",
    "-",
    "+",
    "(",
    ")",
    "[",
    "{",
    " ",
    "é",
    "\0",
    "e308",
    "0",
    "99999999999999999999999999999999999999999",
    " (BC)",
];

fn config() -> Config {
    Config {
        cases: std::env::var("FUZZ_CASES").map_or(4000, |cases| cases.parse().unwrap()),
        ..seeded()
    }
}

/// Replaces a few short stretches of one of the texts.
fn mutated(sound: &'static [&'static str]) -> impl Strategy<Value = String> {
    let edits = prop::collection::vec((any::<Index>(), 0..4usize, select(&SPLINTERS[..])), 0..4);
    (select(sound), edits).prop_map(|(text, edits)| {
        let mut characters: Vec<char> = text.chars().collect();
        for (place, length, splinter) in edits {
            let first = place.index(characters.len() + 1);
            characters.splice(first..(first + length).min(characters.len()), splinter.chars());
        }
        characters.into_iter().collect()
    })
}

/// A vector whose length and checksum are right, so that the bitmaps themselves are read.
fn framed(bitmaps: &[u8]) -> Vec<u8> {
    let checked = [&[0xD1, 0xD3, 0x39, 0x64], bitmaps].concat();
    [
        &(checked.len() as u32).to_be_bytes()[..],
        &checked,
        &crc32fast::hash(&checked).to_be_bytes(),
    ]
    .concat()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn change_lists(text in mutated(&[r#"created_table:"a""b"."c,d",inserted_into_table:12,created_schema:"s",inline_flush:3"#])) {
        let mut parsed = changes::parse(&text);
        if changes::tell_all(&parsed) {
            parsed.sort();
            parsed.dedup();
            prop_assert_eq!(changes::parse(&changes::to_text(&parsed)), parsed);
        }
    }

    #[test]
    fn type_and_transform_names(text in mutated(&["decimal(18,3)", "timestamp_ns", "bucket(16)", "year"])) {
        if let Some(ty) = Type::parse(&text) {
            prop_assert_eq!(Type::parse(&ty.to_string()), Some(ty));
        }
        if let Some(transform) = Transform::parse(&text) {
            prop_assert_eq!(Transform::parse(&transform.to_string()), Some(transform));
        }
    }

    #[test]
    fn values_and_bounds(
        name in select(&SCALARS[..]),
        text in mutated(&["-12.50", "1e10", "true", "0044-03-15 (BC)", "2024-02-29 23:59:59.123456789+05:30", "24:00:00", "-infinity",
                          "550e8400-e29b-41d4-a716-446655440000"]),
    ) {
        let column = column(1, "c", name);
        let bounds = [Side::Min, Side::Max].map(|side| key::parse_bound(&column, &text, side, BoundSource::Lake));
        if let Some(value) = key::parse_value(column.ty, &text) {
            prop_assert!(bounds[0].as_ref().is_none_or(|min| !value.lt(min)) && bounds[1].as_ref().is_none_or(|max| !value.gt(max)));
            let again = key::to_text(column.ty, &value).and_then(|text| key::parse_value(column.ty, &text));
            prop_assert!(again.is_none_or(|again| again == value));
        }
        if let Some(micros) = time::parse(&text) {
            prop_assert!(time::parse(&time::to_text(micros)).is_none_or(|again| again == micros));
        }
        prop_assert!(blob::parse(&text).is_none_or(|bytes| bytes.len() <= text.len()));
    }

    #[test]
    fn inlined_structs(text in mutated(&[r"{'s': 'it''s', 'l': [a, 'b\'c'], 'r': {'d': CAST('2024-01-01' AS DATE)}}"])) {
        let fields = vec![
            column(2, "s", "varchar"),
            nested(3, "l", "list", vec![column(4, "element", "varchar")]),
            nested(5, "r", "struct", vec![column(6, "d", "date")]),
        ];
        let record = nested(1, "c", "struct", fields);
        prop_assert!(struct_text::repair(&record, &text).len() <= 2 * text.len());
        // Whatever a string holds, it comes out whole. The CAST marks the text as source.
        let source = format!("{{'s': '{}', 'r': {{'d': CAST('2024-01-01' AS DATE)}}}}", text.replace('\'', "''"));
        let escaped = text.replace('\\', r"\\").replace('\'', r"\'");
        prop_assert_eq!(struct_text::repair(&record, &source), format!("{{'s': '{escaped}', 'r': {{'d': '2024-01-01'}}}}"));
    }

    #[test]
    fn extra_statistics(
        text in mutated(&[r#"{"bbox": {"xmin": 1.0, "xmax": 2.0, "ymin": 1.0, "ymax": 2.0}, "types": ["point_z"]}"#,
                          r#"[{"field_name": "root", "shredded_type": "int32", "null_count": 0, "min": "1"}]"#]),
    ) {
        for ty in [Type::Geometry, Type::Variant] {
            prop_assert!(Shape::parse(ty, &text, Rounding::Outward).is_none() || serde_json::from_str::<serde_json::Value>(&text).is_ok());
        }
    }

    #[test]
    fn table_arguments(text in mutated(&[r#"lake."my ""own"" schema".t"#])) {
        if let Some(parts) = names::parse_path(&text) {
            let quoted: Vec<_> = parts.iter().map(|part| lake::spec::quote(part)).collect();
            prop_assert_eq!(names::parse_path(&quoted.join(".")), Some(parts));
        }
    }

    #[test]
    fn deletion_vectors(
        positions in prop::collection::vec(prop_oneof![0..200u64, 0..1u64 << 34], 0..20),
        edits in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4),
    ) {
        let sound = deletion_vector::encode(&positions.into_iter().collect());
        let mut bitmaps = sound[8..sound.len() - 4].to_vec();
        edits.iter().for_each(|(place, byte)| *place.get_mut(&mut bitmaps) = *byte);
        if let Ok(read) = deletion_vector::decode(&framed(&bitmaps)) {
            prop_assert!(deletion_vector::decode(&deletion_vector::encode(&read)).unwrap().iter().eq(read.iter()));
        }
    }

    #[test]
    fn puffin_files(
        entries in prop::collection::vec((0..ROWS as i64, (1..6i64).prop_map(SnapshotId)), 0..20),
        edits in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4),
        cut in prop::option::weighted(0.2, any::<Index>()),
    ) {
        let deletes = Deletes::from_iter(entries);
        let mut file = crate::puffin_files::encode(&deletes, SnapshotId(9), "a.parquet").unwrap().bytes;
        if deletes.oldest() != deletes.newest() {
            prop_assert_eq!(&read(&file).unwrap(), &deletes);
        }
        edits.iter().for_each(|(place, byte)| *place.get_mut(&mut file) = *byte);
        file.truncate(cut.map_or(usize::MAX, |cut| cut.index(file.len())));
        match read(&file) {
            Ok(found) => prop_assert!(found.entries().iter().all(|(at, _)| deletes.within(&(*at..at + 1)).len() == 1)),
            Err(error) => prop_assert_eq!(error.kind, lake::ErrorKind::Damaged),
        }
    }

    #[test]
    fn puffin_footers(
        footer in mutated(&[r#"{"blobs":[{"type":"deletion-vector-v1","offset":4,"length":42,"properties":{"ducklake-snapshot-id":"3"}}]}"#]),
    ) {
        match read(&with_footer(&[&[7]], &footer)) {
            Ok(found) => prop_assert!(matches!(found.entries(), [(7, _)])),
            Err(error) => prop_assert_eq!(error.kind, lake::ErrorKind::Damaged),
        }
    }
}

#[test]
fn deep_nesting_is_refused_without_recursion() {
    let brackets = "[".repeat(1_000_000);
    assert!(Shape::parse(Type::Variant, &brackets, Rounding::Outward).is_none());
    let record = nested(
        1,
        "c",
        "struct",
        vec![nested(2, "l", "list", vec![column(3, "element", "int32")])],
    );
    let text = format!("{{'l': {brackets}}}");
    assert_eq!(struct_text::repair(&record, &text), text);
}
