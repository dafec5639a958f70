//! The rows of statistics, in which `None` means unknown.

use super::table::catalog_table;
use crate::spec::{ColumnId, FileId, ObjectId};

catalog_table! {
    /// One leaf column of one data file. Before format 0.3 the table had another name.
    FileColumnStatsRow in "ducklake_file_column_stats" [since V0_3] {
        data_file_id: FileId,
        table_id: ObjectId,
        column_id: ColumnId,
        column_size_bytes: Option<i64>,
        value_count: Option<i64>,
        null_count: Option<i64>,
        min_value: Option<String>,
        max_value: Option<String>,
        contains_nan: Option<bool>,
        extra_stats: Option<String>,
        /// Whether the bound is a value in the data, and not a cut string.
        min_is_exact: Option<bool> [since V1_1],
        max_is_exact: Option<bool> [since V1_1],
    }
}

catalog_table! {
    /// One fully shredded leaf of a VARIANT column of one data file.
    FileVariantStatsRow in "ducklake_file_variant_stats" [since V0_4] {
        data_file_id: FileId,
        table_id: ObjectId,
        column_id: ColumnId,
        variant_path: String,
        shredded_type: String,
        column_size_bytes: Option<i64>,
        value_count: Option<i64>,
        null_count: Option<i64>,
        min_value: Option<String>,
        max_value: Option<String>,
        contains_nan: Option<bool>,
        extra_stats: Option<String>,
    }
}

catalog_table! {
    /// The totals of a table, from its first insert on.
    TableStatsRow in "ducklake_table_stats" {
        table_id: ObjectId,
        record_count: i64,
        next_row_id: i64,
        file_size_bytes: i64,
    }
}

catalog_table! {
    /// One leaf column over all of a table's rows and snapshots.
    TableColumnStatsRow in "ducklake_table_column_stats" {
        table_id: ObjectId,
        column_id: ColumnId,
        contains_null: Option<bool>,
        contains_nan: Option<bool>,
        min_value: Option<String>,
        max_value: Option<String>,
        extra_stats: Option<String> [since V0_3],
        /// Whether the bound is a value in the data, and not a cut string.
        min_is_exact: Option<bool> [since V1_1],
        max_is_exact: Option<bool> [since V1_1],
    }
}
