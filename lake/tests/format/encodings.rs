use lake::ErrorKind;
use lake::spec::changes::{self, Change};
use lake::spec::text::{names, stored_sql};
use lake::spec::{ObjectId, SchemaName, deletion_vector};
use proptest::collection::vec;
use proptest::prelude::*;
use roaring::RoaringTreemap;

use crate::support::seeded;

const AWKWARD_NAME: &str = r#"[a",.:é ]{0,6}"#;

#[test]
fn every_kind_of_change_is_written_in_order_and_once() {
    let text = "dropped_schema:1,dropped_table:2,dropped_view:3,created_schema:\"a,\"\"b\",created_table:\"s\".\"t\",\
        created_view:\"s\".\"v\",created_scalar_macro:\"s\".\"m\",created_table_macro:\"s\".\"n\",\
        dropped_scalar_macro:4,dropped_table_macro:5,inserted_into_table:9,inserted_into_table:10,deleted_from_table:6,\
        altered_table:7,altered_view:8,inlined_insert:1,inlined_delete:1,inline_flush:1,merge_adjacent:1,\
        rewrite_delete:1,compacted_table:1";
    let mut doubled = changes::parse(&format!("{text},{text}"));
    doubled.reverse();
    assert_eq!(changes::to_text(&doubled), text);
    assert_eq!(changes::describe(&doubled, &str::to_owned).len(), 19);
}

#[test]
fn changes_are_described_as_in_snapshots() {
    let text = r#"FLUSHED_INLINED:2,dropped_table:1,created_table:"A b"."t",created_schema:"A b",compacted_table:3"#;
    let quote = |name: &str| {
        if name.contains(' ') {
            format!("\"{name}\"")
        } else {
            name.to_owned()
        }
    };
    let described = changes::describe(&changes::parse(text), &quote);
    let expected = [
        ("schemas_created", "A b"),
        ("tables_created", "\"A b\".t"),
        ("tables_dropped", "1"),
        ("flushed_inlined", "2"),
    ];
    assert_eq!(described, expected.map(|(key, value)| (key, vec![value.to_owned()])));
}

#[test]
fn other_kinds_and_spellings_may_stand_for_any_change() {
    assert!(changes::tell_all(&changes::parse("dropped_table:1")));
    assert!(!changes::tell_all(&changes::parse("")));
    for item in [
        "",
        "renamed_table:1",
        "dropped_table:x",
        "created_schema:main",
        "created_table:\"s\"",
        "created_schema:\"a",
    ] {
        let parsed = changes::parse(&format!("dropped_table:1,{item}"));
        assert_eq!(
            parsed,
            [Change::DroppedTable(ObjectId(1)), Change::Unknown(item.to_owned())]
        );
        assert!(!changes::tell_all(&parsed), "{item}");
    }
}

#[test]
fn a_deletion_vector_has_the_prescribed_layout() {
    let blob = deletion_vector::encode(&RoaringTreemap::from([1, 3]));
    let expected = "00000024 d1d33964 0100000000000000 00000000 3a300000 01000000 00000100 10000000 01000300";
    assert_eq!(hex::encode(&blob[..blob.len() - 4]), expected.replace(' ', ""));
    assert_eq!(blob[40..], crc32fast::hash(&blob[4..40]).to_be_bytes());
}

#[test]
fn only_the_lakes_own_name_becomes_the_placeholder() {
    for (lake, sql, stored) in [
        (
            "dl",
            "SELECT 'dl.x', 'it''s dl.' FROM dl.main.t",
            "SELECT 'dl.x', 'it''s dl.' FROM #.main.t",
        ),
        (
            "dl",
            "SELECT \"dl.x\", mydl.y, s.dl.z FROM DL.t",
            "SELECT \"dl.x\", mydl.y, s.dl.z FROM #.t",
        ),
        ("my \"lake", "SELECT \"my \"\"lake\".f(1)", "SELECT #.f(1)"),
        (
            "m",
            "SELECT m.i, m.j FROM (m.a INNER JOIN m.b ON (m.i)) , m.c AS m",
            "SELECT m.i, m.j FROM (#.a INNER JOIN #.b ON (m.i)) , #.c AS m",
        ),
    ] {
        assert_eq!(
            stored_sql::store_view(sql, lake),
            stored.replace('#', "{DUCKLAKE_CATALOG}")
        );
    }
    let loaded = stored_sql::load("SELECT '{DUCKLAKE_CATALOG}.' FROM {DUCKLAKE_CATALOG}.t", "\"a b\"");
    assert_eq!(loaded, "SELECT '{DUCKLAKE_CATALOG}.' FROM \"a b\".t");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn names_survive_in_changes_and_lists(schema in AWKWARD_NAME, name in AWKWARD_NAME, id: i64) {
        let list = [schema.clone(), name.clone()];
        prop_assert_eq!(names::parse_quoted_list(&names::quoted_list(&list)).unwrap(), list);
        let outer = SchemaName::top_level(&schema);
        let inner = outer.child(&name).child(&schema);
        let made = [
            Change::CreatedSchema(outer.clone()),
            Change::CreatedSchema(inner.clone()),
            Change::CreatedTable(inner, name.clone()),
            Change::CreatedView(outer, name),
            Change::Merged(ObjectId(id)),
        ];
        prop_assert_eq!(changes::parse(&changes::to_text(&made)), made);
    }

    #[test]
    fn any_text_is_refused_or_read_faithfully(text in r#"["a,.é]{0,10}"#) {
        if let Ok(list) = names::parse_quoted_list(&text) {
            prop_assert_eq!(&names::quoted_list(&list), &text);
        }
        let item = format!("created_table:{text}");
        let made = changes::parse(&item);
        if changes::tell_all(&made) {
            prop_assert_eq!(changes::to_text(&made), item);
        }
    }

    #[test]
    fn stored_sql_loads_unchanged_under_the_same_name(sql in r#"(dl|\.|'|"| |é|\(|FROM|\{){0,14}"#) {
        prop_assume!(!sql.contains("\"dl\""));
        prop_assert_eq!(stored_sql::load(&stored_sql::store_view(&sql, "dl"), "dl"), sql.clone());
        prop_assert_eq!(stored_sql::load(&stored_sql::mark(&sql, "dl", &[]), "dl"), sql);
    }

    #[test]
    fn deletion_vectors_survive_and_damage_is_noticed(
        positions in vec(prop_oneof![0..5000_u64, 0..1_u64 << 40], 0..50),
        at: prop::sample::Index,
        flip in 1..=255_u8,
    ) {
        let positions = RoaringTreemap::from_iter(positions);
        let mut blob = deletion_vector::encode(&positions);
        prop_assert_eq!(deletion_vector::decode(&blob).unwrap(), positions);
        let at = at.index(blob.len());
        prop_assert!(deletion_vector::decode(&blob[..at]).is_err());
        blob[at] ^= flip;
        prop_assert!(deletion_vector::decode(&blob).is_err());

        // With a matching checksum, the damage reaches the reader of the bitmaps.
        let end = blob.len() - 4;
        let checksum = crc32fast::hash(&blob[4..end]);
        blob[end..].copy_from_slice(&checksum.to_be_bytes());
        prop_assert!(deletion_vector::decode(&blob).err().is_none_or(|error| error.kind == ErrorKind::Damaged));
    }
}
