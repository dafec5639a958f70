/// What is known about one leaf column of one file, as in `ducklake_file_column_stats`. `None` means unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnStats {
    pub size_bytes: Option<i64>,
    /// Values that are not NULL.
    pub value_count: Option<i64>,
    pub null_count: Option<i64>,
    pub min: Option<String>,
    pub max: Option<String>,
    pub contains_nan: Option<bool>,
    /// JSON, for GEOMETRY and VARIANT.
    pub extra: Option<String>,
    /// The fully shredded leaves of a VARIANT.
    pub shredded: Vec<ShreddedStats>,
}

/// A row of `ducklake_file_variant_stats`.
#[derive(Clone, Debug, PartialEq)]
pub struct ShreddedStats {
    pub path: String,
    pub shredded_type: String,
    pub stats: ColumnStats,
}

/// A row of `ducklake_table_column_stats`. Bounds of `None` mean that there are no values yet, or that a writer
/// did not know them. A missing row means unknown to all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableColumnStats {
    pub contains_null: Option<bool>,
    pub contains_nan: Option<bool>,
    pub min: Option<String>,
    pub max: Option<String>,
    pub extra: Option<String>,
}
