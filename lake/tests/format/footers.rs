//! Parquet footers made to order, and what damage to one does.

use std::sync::Arc;

use lake::footer::{Inspected, Request, footer_length, inspect};
use lake::spec::{Column, PartitionKey};
use lake::{ErrorKind, Result, error};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::statistics::Statistics;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::SchemaDescriptor;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{column, nested, seeded};

pub const ROWS_PER_GROUP: i64 = 10;
const DATA_BYTES: u64 = 100;

/// Each row group has statistics for as many leading Parquet columns as it lists.
pub fn footer(fields: &str, groups: &[&[Statistics]]) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ {fields} }}")).unwrap();
    let schema = Arc::new(SchemaDescriptor::new(Arc::new(schema)));
    let row_groups = groups.iter().map(|statistics| {
        let chunks = schema.columns().iter().enumerate().map(|(index, descriptor)| {
            let chunk = ColumnChunkMetaData::builder(descriptor.clone()).set_num_values(ROWS_PER_GROUP);
            let chunk = chunk.set_data_page_offset(4).set_total_compressed_size(50);
            statistics
                .get(index)
                .into_iter()
                .cloned()
                .fold(chunk, |chunk, given| chunk.set_statistics(given))
                .build()
        });
        let group = RowGroupMetaData::builder(schema.clone()).set_num_rows(ROWS_PER_GROUP);
        group
            .set_column_metadata(chunks.map(Result::unwrap).collect())
            .build()
            .unwrap()
    });
    let file = FileMetaData::new(
        1,
        ROWS_PER_GROUP * groups.len() as i64,
        None,
        None,
        schema.clone(),
        None,
    );
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(file, row_groups.collect()))
        .finish()
        .unwrap();
    bytes.truncate(bytes.len() - 8);
    bytes
}

pub fn ints(min: i32, max: i32, nulls: u64) -> Statistics {
    Statistics::int32(Some(min), Some(max), None, Some(nulls), false)
}

fn cast(text: &str, column: &Column) -> Result<String> {
    match column.ty {
        ty if ty.is_integer() => text
            .parse::<i64>()
            .map(|number| number.to_string())
            .map_err(|_| error!(InvalidInput, "no number")),
        _ => Ok(text.to_owned()),
    }
}

pub fn request<'a>(columns: &'a [Column], partition_keys: &'a [PartitionKey]) -> Request<'a> {
    let (allow_missing, ignore_extra_columns, hive_partitioning) = (false, false, None);
    Request {
        table_name: "t",
        columns,
        next_column_id: lake::spec::ColumnId(1),
        partition_keys,
        allow_missing,
        ignore_extra_columns,
        hive_partitioning,
        needs_folders: true,
        reads_nanoseconds: true,
        cast: &cast,
    }
}

pub fn register(request: &Request, path: &str, footer: &[u8]) -> Result<Inspected> {
    inspect(request, path, DATA_BYTES + footer.len() as u64 + 8, footer)
}

#[test]
fn a_file_must_end_in_a_footer_that_fits() {
    assert_eq!(footer_length("f", 22, b"\x0a\0\0\0PAR1").unwrap(), 10);
    for (size, tail, cause) in [
        (21, &b"\x0a\0\0\0PAR1"[..], "does not fit"),
        (99, b"\x0a\0\0\0PARE", "encrypted"),
        (99, b"1,2\n3,4\n", "another format"),
        (3, b"PAR", "cut short"),
        (u64::MAX, b"\xff\xff\xff\xffPAR1", "limit"),
    ] {
        assert!(
            footer_length("f", size, tail).unwrap_err().message.contains(cause),
            "{cause}"
        );
    }
}

#[test]
fn a_file_that_lost_its_data_is_refused() {
    let footer = footer("optional int32 i;", &[&[]]);
    let refusal = inspect(
        &request(&[column(1, "i", "int32")], &[]),
        "f",
        footer.len() as u64 + 20,
        &footer,
    );
    assert!(refusal.unwrap_err().message.contains("column \"i\" reaches beyond"));
}

fn replaced(footer: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = footer.windows(old.len()).position(|window| window == old).unwrap();
    [&footer[..at], new, &footer[at + old.len()..]].concat()
}

#[test]
fn a_field_of_another_type_than_its_id_has_now_is_skipped() {
    let columns = [column(1, "i", "int32")];
    let plain = footer("optional int32 i;", &[&[ints(1, 2, 3)]]);
    // After the offset of the data page, which is field 9: field 15 as a list of one struct, and 9 again to count on from.
    let extended = replaced(&plain, b"\x26\x08", b"\x26\x08\x69\x1c\x15\x02\0\x06\x12\x08");
    let inspected = |footer| register(&request(&columns, &[]), "f", footer).unwrap();
    assert_eq!(inspected(&extended), inspected(&plain));
}

#[test]
fn the_row_groups_give_the_number_of_rows_if_the_file_does_not() {
    let columns = [column(1, "i", "int32")];
    let plain = footer("optional int32 i;", &[&[], &[]]);
    let with_count = |zigzag| {
        register(
            &request(&columns, &[]),
            "f",
            &replaced(&plain, b"\x16\x28", &[0x16, zigzag]),
        )
    };
    assert_eq!(with_count(0).unwrap().record_count, 2 * ROWS_PER_GROUP);
    assert!(with_count(2).unwrap_err().message.contains("do not add up"));
}

#[test]
fn a_variant_without_the_fields_that_duckdb_needs_is_refused() {
    let columns = [column(1, "v", "variant")];
    let with_field = |field: &str| {
        let group = format!("optional group v (MAP) {{ required binary metadata; optional binary {field}; }}");
        // The schema's parser has no word for a VARIANT, so a MAP's converted and logical types give way to it.
        let footer = replaced(&footer(&group, &[]), b"\x15\x02\x4c\x2c\0\0", b"\x5c\x0c\x20\0\0");
        register(&request(&columns, &[]), "f", &footer)
    };
    assert_eq!(with_field("value").unwrap().mapping.len(), 1);
    assert!(
        with_field("typed_value")
            .unwrap_err()
            .message
            .contains("does not begin with")
    );
}

#[test]
fn counts_and_nesting_that_would_exhaust_memory_are_refused() {
    let huge_schema = b"\x15\x02\x19\xfc\xff\xff\xff\xff\x07\0".to_vec();
    let disguised_as_integer = b"\x15\x02\x15\xfc\xff\xff\xff\xff\x07\0".to_vec();
    let huge_group = b"\x15\x02\x19\x1c\x48\x01m\x15\xfe\xff\xff\xff\x0f\0\0".to_vec();
    let deep_schema = [
        &b"\x15\x02\x19\xfc\xa0\x8d\x06"[..],
        &b"\x35\x02\x18\x01g\x15\x02\0".repeat(100_000),
    ]
    .concat();
    let deep_unknown_field = vec![0xfc; 100_000];
    for footer in [
        huge_schema,
        disguised_as_integer,
        huge_group,
        deep_schema,
        deep_unknown_field,
    ] {
        assert!(
            register(&request(&[], &[]), "f", &footer)
                .unwrap_err()
                .message
                .contains("not a usable Parquet file")
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, ..seeded() })]

    #[test]
    fn a_damaged_footer_is_refused_or_gives_every_leaf_its_row(damage in vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let fields = "optional int32 d (DECIMAL(9,2)); optional group l (LIST) { repeated int32 array (DATE); }";
        let columns = [column(1, "d", "decimal(9,2)"), nested(2, "l", "list", vec![column(3, "element", "date")])];
        let mut footer = footer(fields, &[&[ints(1, 2, 3), ints(4, 5, 6)]]);
        for (at, byte) in damage {
            *at.get_mut(&mut footer) = byte;
        }
        match register(&request(&columns, &[]), "f", &footer) {
            Ok(inspected) => prop_assert_eq!(inspected.stats.len(), 2),
            Err(error) => prop_assert_eq!(error.kind, ErrorKind::InvalidInput),
        }
    }
}
