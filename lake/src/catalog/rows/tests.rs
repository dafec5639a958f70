use super::*;
use crate::catalog::Row;
use crate::spec::FormatVersion::{V0_1, V0_2, V0_3, V1_0};
use crate::spec::{ObjectId, Value};
use crate::{ErrorKind, values};

fn option_of_a_table() -> MetadataRow {
    MetadataRow {
        key: "parquet_version".to_owned(),
        value: "2".to_owned(),
        scope: Some("table".to_owned()),
        scope_id: Some(ObjectId(7)),
    }
}

fn read<R: CatalogRow>(mut cells: Vec<Value>, version: FormatVersion) -> crate::Result<R> {
    Row::new(&mut cells, None, version).read()
}

#[test]
fn a_row_reads_back_as_it_was_written() {
    let cells = option_of_a_table().into_cells(V1_0);
    assert_eq!(cells, values!["parquet_version", "2", "table", 7]);
    assert_eq!(read::<MetadataRow>(cells, V1_0).unwrap(), option_of_a_table());
}

#[test]
fn an_older_version_neither_stores_nor_selects_a_newer_column() {
    assert_eq!(MetadataRow::TABLE.select_list(V0_1), "key, value");
    assert_eq!(MetadataRow::TABLE.select_list(V0_2), "key, value, scope, scope_id");
    assert_eq!(option_of_a_table().into_cells(V0_1), values!["parquet_version", "2"]);

    let row: MetadataRow = read(values!["parquet_version", "2", "a cell of a joined table"], V0_1).unwrap();
    assert_eq!((row.scope, row.scope_id), (None, None));
}

#[test]
fn an_older_version_lacks_a_newer_table() {
    let has_macros = |version| format_tables(version).any(|table| table.name == MacroRow::TABLE.name);
    assert!(!has_macros(V0_3));
    assert!(has_macros(V1_0));
    assert_eq!(format_tables(V1_0).count(), 28);
    assert_eq!(format_tables(FormatVersion::V1_1).count(), 29);
}

/// A migration can only append columns, and must give the layout of a new lake.
#[test]
fn newer_columns_come_last() {
    for table in FORMAT_TABLES {
        assert!(table.columns.is_sorted_by_key(|column| column.since), "{}", table.name);
    }
}

#[test]
fn a_field_named_by_a_keyword_gives_the_plain_name() {
    assert_eq!(ColumnMappingRow::TABLE.select_list(V1_0), "mapping_id, table_id, type");
}

#[test]
fn a_cell_that_does_not_fit_its_field_is_damage() {
    for time in [Value::Null, Value::from("yesterday")] {
        let error = read::<SnapshotTagRow>(values!["v1", 3, time], V1_0).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Damaged);
    }
}
