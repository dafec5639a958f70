//! Column statistics, in the form in which the catalog stores them.

/// What is known about one leaf column of one file, as in `ducklake_file_column_stats`. `None` means unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnStats {
    /// As stored, after compression.
    pub size_bytes: Option<i64>,
    /// Values that are not NULL.
    pub value_count: Option<i64>,
    /// For a field, NULL parents and empty lists count too.
    pub null_count: Option<i64>,
    /// No value is below it, and none need equal it. It is in the type that the column had when it was written.
    pub min: Option<String>,
    /// No value but NaN is above it, and none need equal it.
    pub max: Option<String>,
    /// Format 1.0 does not store it.
    pub exact: Exactness,
    /// Only for floats. See [`SINGLE_ROW_GROUP`](super::SINGLE_ROW_GROUP) on when a `false` holds.
    pub contains_nan: Option<bool>,
    /// JSON, for GEOMETRY and VARIANT.
    pub extra: Option<String>,
    /// The fully shredded leaves of a VARIANT.
    pub shredded: Vec<ShreddedStats>,
}

impl ColumnStats {
    pub(crate) fn without_bounds(&self) -> Self {
        Self {
            min: None,
            max: None,
            exact: Exactness::default(),
            ..self.clone()
        }
    }
}

/// Which bounds are known to be values in the data. A long text, for one, is cut short.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exactness {
    /// Some value equals the lower bound.
    pub min: bool,
    /// Some value equals the upper bound.
    pub max: bool,
}

impl Exactness {
    /// The bounds are the least and the greatest value.
    pub const BOTH: Self = Self { min: true, max: true };

    /// What holds by both.
    pub fn and(self, other: Self) -> Self {
        Self {
            min: self.min && other.min,
            max: self.max && other.max,
        }
    }
}

/// A row of `ducklake_file_variant_stats`.
#[derive(Clone, Debug, PartialEq)]
pub struct ShreddedStats {
    /// Quoted field names and `element`, with dots between them, or `root` for the whole value.
    pub path: String,
    /// The catalog's name of the type that all of the leaf's values have.
    pub shredded_type: String,
    /// In that type.
    pub stats: ColumnStats,
}

/// A row of `ducklake_table_column_stats`. Bounds of `None` mean that there are no values yet, or that a writer
/// did not know them. A missing row means unknown to all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableColumnStats {
    /// `None` if unknown. Deleting the NULLs does not clear it.
    pub contains_null: Option<bool>,
    /// `None` if unknown, or if the column holds no floats.
    pub contains_nan: Option<bool>,
    /// No value is below it.
    pub min: Option<String>,
    /// No value is above it, except perhaps NaN.
    pub max: Option<String>,
    /// Of all rows that the table's `record_count` counts, which can include deleted ones.
    pub exact: Exactness,
    /// JSON, for GEOMETRY and VARIANT.
    pub extra: Option<String>,
}
