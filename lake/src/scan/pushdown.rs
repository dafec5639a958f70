//! Which filters the Parquet reader may see. It gets one only where that means the same for the stored values.

use std::slice;

use crate::spec::{Column, Type, leaves};

/// What the engine knows of a filter on one column of one file.
#[derive(Clone, Debug, Default)]
pub struct ColumnFilter<'a> {
    /// The table's column, or `None` for a virtual one.
    pub column: Option<&'a Column>,
    /// Which of the reader's columns has the very values that are tested. `None` if they are converted or made up.
    pub stored_as: Option<usize>,
    /// Whether the query is right even if the filter is ignored.
    pub is_optional: bool,
    /// Whether some value could make the test raise an error.
    pub can_fail: bool,
    /// Whether it uses IS DISTINCT FROM.
    pub tests_distinctness: bool,
    /// Whether one of its constants is a floating-point zero.
    pub has_float_zero: bool,
    /// Whether one of its constants is NaN.
    pub has_nan: bool,
}

/// Which of the rows that a reader yields belong to the scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// Each of them does.
    AllRows,
    /// Some may be dropped afterwards, such as the deleted ones.
    SomeRows,
}

/// Where a filter is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterPlace {
    /// In the Parquet reader, which also skips row groups by it.
    Reader,
    /// To the visible rows, once they have the table's types.
    AfterReading,
    /// It is optional, and would save nothing.
    Nowhere,
}

/// Returns a place for each filter, in order. At most one goes to each of the reader's columns.
pub fn place_filters(filters: &[ColumnFilter<'_>], visibility: Visibility) -> Vec<FilterPlace> {
    let mut filtered_columns = Vec::new();
    let mut places = Vec::new();
    for filter in filters {
        // A deleted row must not make a query fail.
        let may_fail_on_hidden_row = filter.can_fail && visibility == Visibility::SomeRows;
        if let Some(stored) = filter.stored_as
            && !may_fail_on_hidden_row
            && !filter.misleads_reader()
            && !filtered_columns.contains(&stored)
        {
            filtered_columns.push(stored);
            places.push(FilterPlace::Reader);
        } else if filter.is_optional {
            places.push(FilterPlace::Nowhere);
        } else {
            places.push(FilterPlace::AfterReading);
        }
    }
    places
}

impl ColumnFilter<'_> {
    /// Parquet's bounds and Bloom filters go by bytes, and miss values that are equal by another measure. And DuckDB
    /// checks IS DISTINCT FROM against bounds as it does `<>`, and so loses the NULLs.
    fn misleads_reader(&self) -> bool {
        let mut leaves = leaves(self.column.map(slice::from_ref).unwrap_or_default());
        let has_misleading_type = leaves.any(|leaf| matches!(leaf.ty, Type::Blob | Type::Interval | Type::TimeTz));
        has_misleading_type || self.has_float_zero || self.has_nan || self.tests_distinctness
    }
}

#[cfg(test)]
mod tests {
    use super::FilterPlace::{AfterReading, Nowhere, Reader};
    use super::*;
    use crate::spec::ColumnId;

    fn harmless() -> ColumnFilter<'static> {
        ColumnFilter {
            stored_as: Some(0),
            ..ColumnFilter::default()
        }
    }

    fn place_of<'a>(visibility: Visibility, change: impl FnOnce(&mut ColumnFilter<'a>)) -> FilterPlace {
        let mut filter = harmless();
        change(&mut filter);
        place_filters(&[filter], visibility)[0]
    }

    #[test]
    fn a_converted_column_is_filtered_after_reading() {
        assert_eq!(place_of(Visibility::SomeRows, |_| {}), Reader);
        assert_eq!(
            place_of(Visibility::AllRows, |filter| filter.stored_as = None),
            AfterReading
        );
    }

    #[test]
    fn a_test_that_can_fail_sees_no_hidden_row() {
        assert_eq!(place_of(Visibility::AllRows, |filter| filter.can_fail = true), Reader);
        assert_eq!(
            place_of(Visibility::SomeRows, |filter| filter.can_fail = true),
            AfterReading
        );
    }

    #[test]
    fn the_reader_sees_no_zero_nan_or_distinctness() {
        assert_eq!(
            place_of(Visibility::AllRows, |filter| filter.has_float_zero = true),
            AfterReading
        );
        assert_eq!(
            place_of(Visibility::AllRows, |filter| filter.has_nan = true),
            AfterReading
        );
        assert_eq!(
            place_of(Visibility::AllRows, |filter| filter.tests_distinctness = true),
            AfterReading
        );
    }

    #[test]
    fn a_field_with_misleading_bounds_keeps_its_whole_column_from_the_reader() {
        for (ty, expected) in [
            (Type::Int32, Reader),
            (Type::Blob, AfterReading),
            (Type::Interval, AfterReading),
            (Type::TimeTz, AfterReading),
        ] {
            let column = Column {
                children: vec![Column::new(ColumnId(2), "field", ty)],
                ..Column::new(ColumnId(1), "c", Type::Struct)
            };
            assert_eq!(
                place_of(Visibility::AllRows, |filter| filter.column = Some(&column)),
                expected
            );
        }
    }

    #[test]
    fn a_second_filter_on_one_stored_column_waits_or_is_dropped() {
        let optional = ColumnFilter {
            is_optional: true,
            ..harmless()
        };
        let places = place_filters(&[harmless(), harmless(), optional], Visibility::AllRows);
        assert_eq!(places, [Reader, AfterReading, Nowhere]);
    }
}
