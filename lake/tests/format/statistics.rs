use lake::prune::stats::{WriterStats, from_values, from_writer, widen};
use lake::spec::{Column, ColumnStats, Exactness, TableColumnStats};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{column, nested, promoted, seeded, text};

/// `entries` is `name=value` joined by `;`.
fn report(path: &str, entries: &str) -> WriterStats {
    let pairs = entries.split(';').map(|entry| entry.split_once('=').unwrap());
    WriterStats {
        path: path.into(),
        entries: pairs.map(|(name, value)| (name.into(), value.into())).collect(),
    }
}

fn written(type_name: &str, reports: &[WriterStats]) -> ColumnStats {
    from_writer(&[column(1, "c", type_name)], reports, &[]).remove(0).1
}

fn row(min: &str, max: &str) -> TableColumnStats {
    TableColumnStats {
        contains_null: Some(false),
        min: text(min),
        max: text(max),
        exact: Exactness::BOTH,
        ..TableColumnStats::default()
    }
}

fn after(column: &Column, table: &TableColumnStats, value: Option<&str>) -> Option<TableColumnStats> {
    widen(column, Some(table), &from_values(column, &[value.map(str::to_owned)]))
}

/// A VARIANT of two objects, whose field `b` is not fully shredded.
fn variant(type_of_a: &str, min: i64, max: i64) -> ColumnStats {
    let layout = format!(
        r#"STRUCT(metadata BLOB, "value" BLOB, typed_value STRUCT("a, ""1" STRUCT("value" BLOB, typed_value {type_of_a}), b STRUCT("value" BLOB, typed_value STRUCT("value" BLOB, typed_value DECIMAL(2,1))[])))"#
    );
    let two = |nulls: i64| format!("column_size_bytes=10;num_values=2;null_count={nulls}");
    let reports = [
        report(r#""c"."metadata""#, &format!("{};variant_type={layout}", two(0))),
        report(r#""c"."typed_value"."a, ""1"."value""#, &two(2)),
        report(
            r#""c"."typed_value"."a, ""1"."typed_value""#,
            &format!("{};min={min};max={max}", two(0)),
        ),
        report(r#""c"."typed_value"."b"."typed_value"."element"."value""#, &two(1)),
        report(
            r#""c"."typed_value"."b"."typed_value"."element"."typed_value""#,
            &two(1),
        ),
    ];
    written("variant", &reports)
}

#[test]
fn reports_become_rows_in_column_order() {
    let columns = [
        nested(1, "l", "list", vec![column(2, "element", "boolean")]),
        column(3, "a\".b", "int128"),
    ];
    let reports = [
        report(
            r#""a"".b""#,
            "column_size_bytes=9;num_values=2;null_count=0;min=10;max=9",
        ),
        report(r#""_ducklake_internal_row_id""#, "num_values=2"),
        report(
            r#""l"."element""#,
            "column_size_bytes=35;num_values=5;null_count=2;min=0;max=1",
        ),
    ];
    let rows = from_writer(&columns, &reports, &[]).into_iter();
    let rows: Vec<_> = rows
        .map(|(id, stats)| (id.0, stats.value_count, stats.null_count, stats.max))
        .collect();
    assert_eq!(rows, [(2, Some(3), Some(2), text("1")), (3, Some(2), Some(0), None)]);
}

#[test]
fn counts_that_were_not_gathered_are_unknown() {
    let zeros = report("\"c\"", "column_size_bytes=0;num_values=0;null_count=0");
    assert_eq!(written("interval", &[zeros]), ColumnStats::default());
    let stored = ColumnStats {
        value_count: Some(0),
        null_count: Some(0),
        ..ColumnStats::default()
    };
    assert_eq!(
        widen(&column(1, "c", "interval"), None, &stored).unwrap().contains_null,
        None
    );
}

#[test]
fn geometry_boxes_are_rounded_outward_and_united() {
    let geometry = column(1, "c", "geometry");
    let point = |x: &str, name: &str| {
        let entries = format!("bbox_xmin={x};bbox_xmax={x};bbox_ymin=0.1;bbox_ymax=0.1;geo_types=[{name}, point]");
        written("geometry", &[report("\"c\"", &entries)])
    };
    let first = widen(&geometry, None, &point("-1.0000001", "point_z")).unwrap();
    let expected = r#"{"bbox": {"xmin": -1.000001, "xmax": 2.000001, "ymin": 0.100000, "ymax": 0.100000, "zmin": null, "zmax": null, "mmin": null, "mmax": null}, "types": ["linestring", "point", "point_z"]}"#;
    assert_eq!(
        widen(&geometry, Some(&first), &point("2.0000001", "linestring"))
            .unwrap()
            .extra,
        text(expected)
    );
    assert_eq!(widen(&geometry, Some(&first), &ColumnStats::default()), None);
}

#[test]
fn a_variant_keeps_the_leaves_that_every_file_shreds_alike() {
    let column = column(1, "c", "variant");
    let first = variant("INTEGER", 9, 9);
    assert_eq!(
        (first.size_bytes, first.value_count, first.shredded.len()),
        (Some(50), Some(2), 1)
    );
    let table = widen(&column, None, &first).unwrap();
    let expected = r#"[{"field_name":"\"a, \"\"1\"","shredded_type":"int32","null_count":0,"min":"9","max":"11","num_values":4,"column_size_bytes":20,"any_valid":true}]"#;
    assert_eq!(
        widen(&column, Some(&table), &variant("INTEGER", 10, 11)).unwrap().extra,
        text(expected)
    );
    let mixed = widen(&column, Some(&table), &variant("BIGINT", 1, 1)).unwrap();
    assert_eq!(widen(&column, Some(&mixed), &first).unwrap().extra, None);
}

#[test]
fn unknown_bounds_delete_the_row() {
    let number = column(1, "c", "int32");
    assert_eq!(widen(&number, Some(&row("1", "2")), &ColumnStats::default()), None);
    let cleared = TableColumnStats {
        min: None,
        max: None,
        ..row("", "")
    };
    assert_eq!(after(&number, &cleared, Some("5")), None);
    assert_eq!(after(&number, &cleared, None), None);
    assert_eq!(after(&promoted("int64", "int128"), &row("1", "2"), Some("5")), None);
    assert_eq!(after(&promoted("int32", "json"), &row("9", "10"), Some("5")), None);
    assert_eq!(
        after(&promoted("float32", "float64"), &row("0.1", "0.5"), Some("0.25")),
        None
    );
}

#[test]
fn bounds_in_other_spellings_are_carried_on() {
    assert_eq!(
        after(&column(1, "c", "boolean"), &row("true", "true"), Some("false")),
        Some(row("0", "1"))
    );
    assert_eq!(
        after(&column(1, "c", "blob"), &row(r"\x00a", r"\x00a"), Some("b")),
        Some(row("0061", "62"))
    );
    let widened = after(
        &promoted("date", "timestamp"),
        &row("2020-01-01", "2020-01-02"),
        Some("2021-01-01 10:00:00"),
    );
    assert_eq!(widened, Some(row("2020-01-01 00:00:00", "2021-01-01 10:00:00")));
    let with_nan = after(&column(1, "c", "float64"), &row("2.0", "nan"), Some("1.0"));
    assert_eq!(
        with_nan,
        Some(TableColumnStats {
            contains_nan: Some(true),
            ..row("1.0", "nan")
        })
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_table_row_is_exact_after_any_inserts(inserts in vec(vec(proptest::option::of(-20..20_i32), 1..4), 1..6)) {
        let column = column(1, "c", "int32");
        let table = inserts.iter().fold(None, |table: Option<TableColumnStats>, values| {
            let texts: Vec<_> = values.iter().map(|value| value.map(|value| value.to_string())).collect();
            Some(widen(&column, table.as_ref(), &from_values(&column, &texts)).unwrap())
        });
        let (table, all) = (table.unwrap(), inserts.concat());
        prop_assert_eq!(table.contains_null, Some(all.contains(&None)));
        prop_assert_eq!(table.min, all.iter().flatten().min().map(i32::to_string));
        prop_assert_eq!(table.max, all.iter().flatten().max().map(i32::to_string));
    }

    #[test]
    fn text_bounds_are_short_storable_and_sound(values in vec("[a\u{7f}é]{0,200}[\u{0}a€]{0,90}", 1..4)) {
        let stats = from_values(&column(1, "c", "varchar"), &values.iter().cloned().map(Some).collect::<Vec<_>>());
        let (min, max) = (stats.min.unwrap(), stats.max.unwrap());
        prop_assert!([&min, &max].iter().all(|bound| bound.len() <= 256 && !bound.contains('\0')));
        prop_assert!(values.iter().all(|value| (&min..=&max).contains(&value)));
    }

    #[test]
    fn an_unreadable_variant_layout_gives_no_leaves(layout in r#"(STRUCT\(|typed_value |INTEGER|\)|, |\[\]|"|\(|é){0,12}"#) {
        let metadata = report(r#""c"."metadata""#, &format!("variant_type={layout}"));
        prop_assert_eq!(written("variant", &[metadata]).shredded, []);
    }
}
