use lake::ErrorKind;
use lake::footer::Request;
use lake::spec::bucket::bucket_of;
use lake::spec::{Column, ColumnId, ColumnStats, NameMapping, PartitionKey, Transform, Type};
use parquet::file::statistics::Statistics;

use crate::footers::{ROWS_PER_GROUP, footer, ints, register, request};
use crate::support::{column, nested, text};

/// 2024-02-10.
const FEBRUARY: i32 = 19_763;

fn outline(mapping: &[NameMapping]) -> String {
    let entries = mapping.iter().map(|entry| {
        let children = if entry.children.is_empty() {
            String::new()
        } else {
            format!("({})", outline(&entry.children))
        };
        format!(
            "{}{}{}{children}",
            entry.source_name,
            if entry.is_partition { "=" } else { ":" },
            entry.target
        )
    });
    entries.collect::<Vec<_>>().join(" ")
}

fn stats_of(field: &str, type_name: &str, groups: &[&[Statistics]]) -> ColumnStats {
    register(&request(&[column(1, "c", type_name)], &[]), "f", &footer(field, groups))
        .unwrap()
        .stats
        .remove(0)
        .1
}

/// Of a file with the date `c`.
fn partition_of(transform: Transform, path: &str, days: &[Statistics]) -> lake::Result<Option<Vec<Option<String>>>> {
    let (columns, keys) = (
        [column(1, "c", "date")],
        [PartitionKey {
            column: ColumnId(1),
            transform,
        }],
    );
    Ok(register(
        &request(&columns, &keys),
        path,
        &footer("optional int32 c (DATE);", &[days]),
    )?
    .partition_values)
}

#[test]
fn every_layout_of_a_list_maps_alike() {
    let columns = [nested(1, "l", "list", vec![column(2, "element", "int32")])];
    for field in [
        "optional group L (LIST) { repeated group list { optional int32 element; } }",
        "optional group L (LIST) { repeated group bag { optional int32 array_element; } }",
        "optional group L (LIST) { repeated int32 array; }",
        "repeated int32 L;",
    ] {
        assert_eq!(
            outline(
                &register(&request(&columns, &[]), "f", &footer(field, &[]))
                    .unwrap()
                    .mapping
            ),
            "L:1(list:2)"
        );
    }
}

#[test]
fn maps_structs_and_repeated_names_map_as_duckdb_presents_them() {
    let fields =
        "optional group m (MAP) { repeated group map { required int32 k; optional group v { optional int32 X; } } }
        optional int32 a; optional int32 A;";
    let value = nested(3, "value", "struct", vec![column(4, "x", "int64")]);
    let map = nested(1, "m", "map", vec![column(2, "key", "int32"), value]);
    let columns = [column(6, "a_1", "int32"), map, column(5, "a", "int32")];
    let statistics = [1, 2, 3, 4].map(|value| ints(value, value, 0));
    let inspected = register(&request(&columns, &[]), "f", &footer(fields, &[&statistics])).unwrap();
    assert_eq!(outline(&inspected.mapping), "A_1:6 m:1(key:2 value:3(X:4)) a:5");
    let minima: Vec<_> = inspected
        .stats
        .iter()
        .map(|(id, stats)| (id.0, stats.min.as_deref().unwrap()))
        .collect();
    assert_eq!(minima, [(6, "4"), (2, "1"), (4, "2"), (5, "3")]);
}

#[test]
fn a_file_may_only_be_narrower_than_its_column() {
    for (field, accepted, refused) in [
        ("int32 c (UINT_8)", "int16", "int8"),
        ("int32 c", "int64", "float64"),
        ("float c", "float64", "varchar"),
        ("int32 c (DECIMAL(4,1))", "decimal(9,3)", "decimal(4,2)"),
        ("int96 c", "timestamp_s", "timestamptz"),
        ("int64 c (TIMESTAMP(NANOS,false))", "timestamp", "timestamp_ms"),
        ("binary c", "blob", "geometry"),
        ("binary c (UTF8)", "varchar", "json"),
    ] {
        let footer = footer(&format!("optional {field};"), &[&[]]);
        let attempt = |name| register(&request(&[column(1, "c", name)], &[]), "f", &footer);
        assert_eq!(attempt(accepted).unwrap().record_count, ROWS_PER_GROUP);
        assert!(
            attempt(refused)
                .unwrap_err()
                .message
                .starts_with("Column \"c\" of file \"f\""),
            "{field}"
        );
    }
}

#[test]
fn missing_and_extra_columns_need_their_options() {
    let footer = footer("optional int32 x;", &[&[]]);
    let columns = [Column {
        initial_default: text("7"),
        nullable: false,
        ..column(1, "i", "int32")
    }];
    let attempt = |allow_missing, ignore_extra_columns| {
        let options = Request {
            allow_missing,
            ignore_extra_columns,
            hive_partitioning: Some(false),
            ..request(&columns, &[])
        };
        register(&options, "i=3/f", &footer)
    };
    assert!(
        attempt(false, true)
            .unwrap_err()
            .message
            .contains("Column \"i\" exists in table \"t\" but was not found")
    );
    assert!(
        attempt(true, false)
            .unwrap_err()
            .message
            .contains("Column \"x\" exists in file")
    );
    let stats = attempt(true, true).unwrap().stats.remove(0).1;
    assert_eq!((stats.min, stats.value_count), (text("7"), Some(ROWS_PER_GROUP)));
}

#[test]
fn statistics_are_united_over_row_groups_or_unknown() {
    let only_nulls = Statistics::int32(None, None, None, Some(10), false);
    let stats = stats_of(
        "optional int32 c;",
        "int64",
        &[&[ints(9, 10, 1)], &[only_nulls], &[ints(-1, 2, 0)]],
    );
    assert_eq!(
        (stats.min, stats.max, stats.value_count, stats.null_count),
        (text("-1"), text("10"), Some(19), Some(11))
    );
    let stats = stats_of("optional int32 c;", "int64", &[&[ints(1, 2, 0)], &[]]);
    assert_eq!(
        stats,
        ColumnStats {
            size_bytes: Some(100),
            ..ColumnStats::default()
        }
    );
}

#[test]
fn bounds_are_decoded_by_type_and_dropped_where_unreliable() {
    let bytes = |min: &[u8], max: &[u8], deprecated| {
        Statistics::byte_array(
            Some(min.to_vec().into()),
            Some(max.to_vec().into()),
            None,
            Some(0),
            deprecated,
        )
    };
    let floats = |max| Statistics::float(Some(0.0), Some(max), None, Some(0), false);
    let millis = Statistics::int64(Some(0), Some(1500), None, Some(0), false);
    let int96 = Statistics::int96(
        Some(vec![0, 0, 1].into()),
        Some(vec![0, 0, 2].into()),
        None,
        Some(0),
        false,
    );
    for (field, name, statistics, max) in [
        ("int32 c (UINT_32)", "uint32", ints(1, -1, 0), text("4294967295")),
        (
            "int32 c (UINT_32)",
            "uint32",
            Statistics::int32(Some(-1), Some(1), None, Some(0), true),
            None,
        ),
        ("int32 c", "int32", ints(2, 1, 0), None),
        (
            "binary c (DECIMAL(20,2))",
            "decimal(20,2)",
            bytes(&[0x80, 0], &[0xff, 0x6a], false),
            text("-1.50"),
        ),
        ("binary c (UTF8)", "varchar", bytes(b"a", b"b", true), None),
        ("binary c (UTF8)", "varchar", bytes(b"a", b"ab\xc3", false), text("ac")),
        ("float c", "float64", floats(0.1), text("0.10000000149011612")),
        ("float c", "float32", floats(f32::NAN), None),
        (
            "int64 c (TIMESTAMP(MILLIS,true))",
            "timestamptz",
            millis,
            text("1970-01-01 00:00:01.5+00"),
        ),
        ("int96 c", "timestamp", int96, None),
    ] {
        let stats = stats_of(&format!("optional {field};"), name, &[&[statistics]]);
        assert_eq!((stats.max, stats.contains_nan), (max, None), "{field}");
    }
}

#[test]
fn a_not_null_column_needs_proof() {
    let columns = [Column {
        nullable: false,
        ..column(1, "c", "int32")
    }];
    let refusal = |path, field, statistics: &[Statistics]| {
        register(&request(&columns, &[]), path, &footer(field, &[statistics]))
            .err()
            .map(|error| error.kind)
    };
    assert_eq!(refusal("f", "required int32 c;", &[]), None);
    assert_eq!(refusal("f", "optional int32 c;", &[ints(1, 1, 0)]), None);
    assert_eq!(
        refusal("f", "optional int32 c;", &[ints(1, 1, 1)]),
        Some(ErrorKind::Constraint)
    );
    assert_eq!(refusal("f", "optional int32 c;", &[]), Some(ErrorKind::Constraint));
    assert_eq!(
        refusal("c=NULL/f", "required int32 c;", &[]),
        Some(ErrorKind::Constraint)
    );
}

#[test]
fn folders_supply_columns() {
    let columns = [
        column(1, "i", "int32"),
        column(2, "k", "int32"),
        column(3, "a b", "varchar"),
    ];
    let keys = [PartitionKey {
        column: ColumnId(2),
        transform: Transform::Identity,
    }];
    let attempt = |path| register(&request(&columns, &keys), path, &footer("optional int32 i;", &[&[]]));
    let inspected = attempt("other=1/K=007/a%20b=x%2Fy/f").unwrap();
    assert_eq!(outline(&inspected.mapping), "i:1 K=2 a%20b=3");
    assert_eq!(
        (inspected.partition_values, &inspected.stats[2].1.max),
        (Some(vec![text("7")]), &text("x/y"))
    );
    assert_eq!(attempt("k=/a b=/f").unwrap().partition_values, Some(vec![None]));
    assert!(
        attempt("k=x/a b=/f")
            .unwrap_err()
            .message
            .contains("Unable to cast 'x'")
    );
}

#[test]
fn a_partition_is_recorded_only_when_proved() {
    let one_day = [ints(FEBRUARY, FEBRUARY, 0)];
    assert_eq!(
        partition_of(Transform::Month, "month=02/f", &one_day).unwrap(),
        Some(vec![text("2")])
    );
    assert_eq!(
        partition_of(Transform::Month, "month=2/f", &[ints(FEBRUARY, FEBRUARY + 366, 0)]).unwrap(),
        None
    );
    assert_eq!(partition_of(Transform::Month, "month=2/f", &[]).unwrap(), None);
    let bucket = bucket_of(Type::Date, "2024-02-10", 4).unwrap();
    let in_bucket = |bucket| partition_of(Transform::Bucket(4), &format!("bucket={bucket}/f"), &one_day);
    assert_eq!(in_bucket(bucket).unwrap(), Some(vec![Some(bucket.to_string())]));
    assert!(in_bucket((bucket + 1) % 4).is_err());
}

#[test]
fn a_folder_that_is_absent_impossible_or_contradicted_is_refused() {
    for (transform, path, days) in [
        (Transform::Year, "month=2/f", vec![]),
        (Transform::Month, "month=13/f", vec![]),
        (Transform::Bucket(4), "bucket=4/f", vec![]),
        (Transform::Year, "year=2023/f", vec![ints(FEBRUARY, FEBRUARY, 0)]),
        (Transform::Year, "year=2024/f", vec![ints(FEBRUARY, FEBRUARY, 1)]),
        (Transform::Year, "year=NULL/f", vec![ints(FEBRUARY, FEBRUARY, 0)]),
        (
            Transform::Identity,
            "c=2024-02-10/f",
            vec![ints(FEBRUARY, FEBRUARY + 1, 0)],
        ),
    ] {
        assert!(
            partition_of(transform, path, &days)
                .unwrap_err()
                .message
                .contains("invalid partition value"),
            "{path}"
        );
    }
}

#[test]
fn a_transformed_value_is_the_value_of_no_column() {
    let columns = [column(1, "c", "date"), column(2, "year", "int32")];
    let keys = [PartitionKey {
        column: ColumnId(1),
        transform: Transform::Year,
    }];
    let options = Request {
        allow_missing: true,
        ..request(&columns, &keys)
    };
    let inspected = register(
        &options,
        "year=2024/f",
        &footer("optional int32 year;", &[&[ints(1, 2, 0)]]),
    )
    .unwrap();
    assert_eq!(
        (outline(&inspected.mapping).as_str(), inspected.partition_values),
        ("year:2", None)
    );
    assert_eq!(
        (&inspected.stats[0].1.min, inspected.stats[0].1.null_count),
        (&None, Some(ROWS_PER_GROUP))
    );
}
