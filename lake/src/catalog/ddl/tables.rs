//! The tables of a DuckLake 1.0 catalog.

use Kind::*;

use crate::engine::{Database, Dialect, Step};
use crate::spec::quote;

/// What a column of the catalog holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    /// An integer that is the primary key.
    Key,
    Text,
    /// Text that is never NULL.
    RequiredText,
    Bool,
    Uuid,
    Time,
}

impl Kind {
    /// The type, without any constraint.
    pub fn sql_type(self, dialect: Dialect) -> &'static str {
        match (self, dialect) {
            (Int | Key, _) | (Bool, Dialect::Sqlite) => "BIGINT",
            (Text | RequiredText, _) | (Uuid | Time, Dialect::Sqlite) => "VARCHAR",
            (Bool, _) => "BOOLEAN",
            (Uuid, _) => "UUID",
            (Time, _) => "TIMESTAMPTZ",
        }
    }

    fn constraint(self) -> &'static str {
        match self {
            Key => " PRIMARY KEY",
            RequiredText => " NOT NULL",
            _ => "",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub name: &'static str,
    /// The official extension inserts by position, so neither their order nor their number may change.
    pub columns: &'static [(&'static str, Kind)],
}

impl Table {
    pub fn create_sql(&self, db: &dyn Database) -> String {
        let define = |(name, kind): &(&str, Kind)| {
            format!("{} {}{}", quote(name), kind.sql_type(db.dialect()), kind.constraint())
        };
        let columns: Vec<_> = self.columns.iter().map(define).collect();
        format!("CREATE TABLE {}{}({})", db.prefix(), self.name, columns.join(", "))
    }
}

/// Creates every table, empty, in a schema that exists.
pub fn create_tables(db: &dyn Database) -> Vec<Step> {
    TABLES
        .iter()
        .map(|table| Step::Write(table.create_sql(db), Vec::new()))
        .collect()
}

pub const TABLES: [Table; 28] = [
    Table {
        name: "ducklake_metadata",
        columns: &[
            ("key", RequiredText),
            ("value", RequiredText),
            ("scope", Text),
            ("scope_id", Int),
        ],
    },
    Table {
        name: "ducklake_snapshot",
        columns: &[
            ("snapshot_id", Key),
            ("snapshot_time", Time),
            ("schema_version", Int),
            ("next_catalog_id", Int),
            ("next_file_id", Int),
        ],
    },
    Table {
        name: "ducklake_snapshot_changes",
        columns: &[
            ("snapshot_id", Key),
            ("changes_made", Text),
            ("author", Text),
            ("commit_message", Text),
            ("commit_extra_info", Text),
        ],
    },
    Table {
        name: "ducklake_schema",
        columns: &[
            ("schema_id", Key),
            ("schema_uuid", Uuid),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
            ("schema_name", Text),
            ("path", Text),
            ("path_is_relative", Bool),
        ],
    },
    Table {
        name: "ducklake_table",
        columns: &[
            ("table_id", Int),
            ("table_uuid", Uuid),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
            ("schema_id", Int),
            ("table_name", Text),
            ("path", Text),
            ("path_is_relative", Bool),
        ],
    },
    Table {
        name: "ducklake_view",
        columns: &[
            ("view_id", Int),
            ("view_uuid", Uuid),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
            ("schema_id", Int),
            ("view_name", Text),
            ("dialect", Text),
            ("sql", Text),
            ("column_aliases", Text),
        ],
    },
    Table {
        name: "ducklake_column",
        columns: &[
            ("column_id", Int),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
            ("table_id", Int),
            ("column_order", Int),
            ("column_name", Text),
            ("column_type", Text),
            ("initial_default", Text),
            ("default_value", Text),
            ("nulls_allowed", Bool),
            ("parent_column", Int),
            ("default_value_type", Text),
            ("default_value_dialect", Text),
        ],
    },
    Table {
        name: "ducklake_tag",
        columns: &[
            ("object_id", Int),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
            ("key", Text),
            ("value", Text),
        ],
    },
    Table {
        name: "ducklake_column_tag",
        columns: &[
            ("table_id", Int),
            ("column_id", Int),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
            ("key", Text),
            ("value", Text),
        ],
    },
    Table {
        name: "ducklake_data_file",
        columns: &[
            ("data_file_id", Key),
            ("table_id", Int),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
            ("file_order", Int),
            ("path", Text),
            ("path_is_relative", Bool),
            ("file_format", Text),
            ("record_count", Int),
            ("file_size_bytes", Int),
            ("footer_size", Int),
            ("row_id_start", Int),
            ("partition_id", Int),
            ("encryption_key", Text),
            ("mapping_id", Int),
            ("partial_max", Int),
        ],
    },
    Table {
        name: "ducklake_delete_file",
        columns: &[
            ("delete_file_id", Key),
            ("table_id", Int),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
            ("data_file_id", Int),
            ("path", Text),
            ("path_is_relative", Bool),
            ("format", Text),
            ("delete_count", Int),
            ("file_size_bytes", Int),
            ("footer_size", Int),
            ("encryption_key", Text),
            ("partial_max", Int),
        ],
    },
    Table {
        name: "ducklake_file_column_stats",
        columns: &[
            ("data_file_id", Int),
            ("table_id", Int),
            ("column_id", Int),
            ("column_size_bytes", Int),
            ("value_count", Int),
            ("null_count", Int),
            ("min_value", Text),
            ("max_value", Text),
            ("contains_nan", Bool),
            ("extra_stats", Text),
        ],
    },
    Table {
        name: "ducklake_file_variant_stats",
        columns: &[
            ("data_file_id", Int),
            ("table_id", Int),
            ("column_id", Int),
            ("variant_path", Text),
            ("shredded_type", Text),
            ("column_size_bytes", Int),
            ("value_count", Int),
            ("null_count", Int),
            ("min_value", Text),
            ("max_value", Text),
            ("contains_nan", Bool),
            ("extra_stats", Text),
        ],
    },
    Table {
        name: "ducklake_table_stats",
        columns: &[
            ("table_id", Int),
            ("record_count", Int),
            ("next_row_id", Int),
            ("file_size_bytes", Int),
        ],
    },
    Table {
        name: "ducklake_table_column_stats",
        columns: &[
            ("table_id", Int),
            ("column_id", Int),
            ("contains_null", Bool),
            ("contains_nan", Bool),
            ("min_value", Text),
            ("max_value", Text),
            ("extra_stats", Text),
        ],
    },
    Table {
        name: "ducklake_partition_info",
        columns: &[
            ("partition_id", Int),
            ("table_id", Int),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
        ],
    },
    Table {
        name: "ducklake_partition_column",
        columns: &[
            ("partition_id", Int),
            ("table_id", Int),
            ("partition_key_index", Int),
            ("column_id", Int),
            ("transform", Text),
        ],
    },
    Table {
        name: "ducklake_file_partition_value",
        columns: &[
            ("data_file_id", Int),
            ("table_id", Int),
            ("partition_key_index", Int),
            ("partition_value", Text),
        ],
    },
    Table {
        name: "ducklake_sort_info",
        columns: &[
            ("sort_id", Int),
            ("table_id", Int),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
        ],
    },
    Table {
        name: "ducklake_sort_expression",
        columns: &[
            ("sort_id", Int),
            ("table_id", Int),
            ("sort_key_index", Int),
            ("expression", Text),
            ("dialect", Text),
            ("sort_direction", Text),
            ("null_order", Text),
        ],
    },
    Table {
        name: "ducklake_files_scheduled_for_deletion",
        columns: &[
            ("data_file_id", Int),
            ("path", Text),
            ("path_is_relative", Bool),
            ("schedule_start", Time),
        ],
    },
    Table {
        name: "ducklake_inlined_data_tables",
        columns: &[("table_id", Int), ("table_name", Text), ("schema_version", Int)],
    },
    Table {
        name: "ducklake_schema_versions",
        columns: &[("begin_snapshot", Int), ("schema_version", Int), ("table_id", Int)],
    },
    Table {
        name: "ducklake_column_mapping",
        columns: &[("mapping_id", Int), ("table_id", Int), ("type", Text)],
    },
    Table {
        name: "ducklake_name_mapping",
        columns: &[
            ("mapping_id", Int),
            ("column_id", Int),
            ("source_name", Text),
            ("target_field_id", Int),
            ("parent_column", Int),
            ("is_partition", Bool),
        ],
    },
    Table {
        name: "ducklake_macro",
        columns: &[
            ("schema_id", Int),
            ("macro_id", Int),
            ("macro_name", Text),
            ("begin_snapshot", Int),
            ("end_snapshot", Int),
        ],
    },
    Table {
        name: "ducklake_macro_impl",
        columns: &[
            ("macro_id", Int),
            ("impl_id", Int),
            ("dialect", Text),
            ("sql", Text),
            ("type", Text),
        ],
    },
    Table {
        name: "ducklake_macro_parameters",
        columns: &[
            ("macro_id", Int),
            ("impl_id", Int),
            ("column_id", Int),
            ("parameter_name", Text),
            ("parameter_type", Text),
            ("default_value", Text),
            ("default_value_type", Text),
        ],
    },
];
