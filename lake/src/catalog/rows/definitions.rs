//! The rows that define schemas, tables, views and macros.

use super::Uuid;
use super::table::catalog_table;
use crate::spec::{ColumnId, ObjectId, SnapshotId};

catalog_table! {
    /// A schema.
    SchemaRow in "ducklake_schema" {
        schema_id: ObjectId [PrimaryKey],
        schema_uuid: Uuid,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
        schema_name: String,
        path: Option<String> [since V0_2],
        path_is_relative: Option<bool> [since V0_2],
        /// None at the top level.
        parent_schema_id: Option<ObjectId> [since V1_1],
    }
}

catalog_table! {
    /// A table, for as long as it has one name.
    TableRow in "ducklake_table" {
        table_id: ObjectId,
        table_uuid: Uuid,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
        schema_id: ObjectId,
        table_name: String,
        path: Option<String> [since V0_2],
        path_is_relative: Option<bool> [since V0_2],
    }
}

catalog_table! {
    /// A view, for as long as it has one name.
    ViewRow in "ducklake_view" {
        view_id: ObjectId,
        view_uuid: Uuid,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
        schema_id: ObjectId,
        view_name: String,
        dialect: String,
        sql: String,
        /// Quoted names, with commas between them.
        column_aliases: Option<String>,
    }
}

catalog_table! {
    /// One version of a column or of a nested field.
    ColumnRow in "ducklake_column" {
        column_id: ColumnId,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
        table_id: ObjectId,
        column_order: i64,
        column_name: String,
        column_type: String,
        /// The value in rows that are older than the column.
        initial_default: Option<String>,
        /// The text `NULL` also means that there is no default.
        default_value: Option<String>,
        nulls_allowed: Option<bool>,
        parent_column: Option<ColumnId>,
        /// `literal` or `expression`.
        default_value_type: Option<String> [since V0_4],
        default_value_dialect: Option<String> [since V0_4],
    }
}

catalog_table! {
    /// A tag of a table or view, such as its comment.
    TagRow in "ducklake_tag" {
        object_id: ObjectId,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
        key: String,
        /// None for a tag that has been removed.
        value: Option<String>,
    }
}

catalog_table! {
    /// A column's comment. The official extension refuses a catalog with any other key here.
    ColumnTagRow in "ducklake_column_tag" {
        table_id: ObjectId,
        column_id: ColumnId,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
        key: String,
        value: Option<String>,
    }
}

catalog_table! {
    /// A tag of a view's column, such as its comment.
    ViewColumnTagRow in "ducklake_view_column_tag" [since V1_1] {
        view_id: ObjectId,
        /// As the view's query names it, whatever alias the view gives it.
        column_name: String,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
        key: String,
        value: Option<String>,
    }
}

catalog_table! {
    /// A partitioning of a table.
    PartitionInfoRow in "ducklake_partition_info" {
        partition_id: ObjectId,
        table_id: ObjectId,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
    }
}

catalog_table! {
    /// One key of a partitioning.
    PartitionColumnRow in "ducklake_partition_column" {
        partition_id: ObjectId,
        table_id: ObjectId,
        partition_key_index: i64,
        column_id: ColumnId,
        transform: String,
    }
}

catalog_table! {
    /// A sort order of a table.
    SortInfoRow in "ducklake_sort_info" [since V0_4] {
        sort_id: ObjectId,
        table_id: ObjectId,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
    }
}

catalog_table! {
    /// One key of a sort order.
    SortExpressionRow in "ducklake_sort_expression" [since V0_4] {
        sort_id: ObjectId,
        table_id: ObjectId,
        sort_key_index: i64,
        expression: String,
        dialect: String,
        /// `ASC` or `DESC`.
        sort_direction: Option<String>,
        /// `NULLS_FIRST` or `NULLS_LAST`.
        null_order: Option<String>,
    }
}

catalog_table! {
    /// Registers a catalog table that holds inlined rows.
    InlinedDataTableRow in "ducklake_inlined_data_tables" {
        table_id: ObjectId,
        table_name: String,
        schema_version: i64,
    }
}

catalog_table! {
    /// A schema version that changed a table, and its first snapshot.
    SchemaVersionRow in "ducklake_schema_versions" [since V0_3] {
        begin_snapshot: SnapshotId,
        schema_version: i64,
        table_id: ObjectId [since V0_4],
    }
}

catalog_table! {
    /// A macro.
    MacroRow in "ducklake_macro" [since V0_4] {
        schema_id: ObjectId,
        macro_id: ObjectId,
        macro_name: String,
        begin_snapshot: SnapshotId,
        end_snapshot: Option<SnapshotId>,
    }
}

catalog_table! {
    /// One overload of a macro.
    MacroImplRow in "ducklake_macro_impl" [since V0_4] {
        macro_id: ObjectId,
        impl_id: i64,
        dialect: String,
        sql: String,
        /// `scalar` or `table`.
        r#type: String,
    }
}

catalog_table! {
    /// One parameter of an overload.
    MacroParameterRow in "ducklake_macro_parameters" [since V0_4] {
        macro_id: ObjectId,
        impl_id: i64,
        /// The parameter's position.
        column_id: i64,
        parameter_name: String,
        parameter_type: Option<String>,
        default_value: Option<String>,
        /// `unknown` means that there is no default.
        default_value_type: Option<String>,
    }
}
