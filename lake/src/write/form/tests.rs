use std::slice;

use super::*;
use crate::ErrorKind;
use crate::spec::ColumnId;

const ROWS: u64 = 1000;
const DATE: VariantKind = VariantKind::Scalar(Type::Date);

fn column(ty: Type) -> Column {
    Column::new(ColumnId(1), "c", ty)
}

fn list_of(ty: Type) -> Column {
    Column {
        children: vec![Column::new(ColumnId(2), "element", ty)],
        ..column(Type::List)
    }
}

fn seen(note: impl FnOnce(&mut ColumnSurvey)) -> Survey {
    let mut values = ColumnSurvey::default();
    note(&mut values);
    Survey {
        row_count: ROWS,
        columns: vec![values],
    }
}

fn ordinary() -> Survey {
    seen(|_| {})
}

fn variants(shape: VariantShape) -> Survey {
    seen(|values| values.variants = shape)
}

fn stored(column: &Column, rows: &Survey) -> StoredColumn {
    let columns = slice::from_ref(column);
    let form = FileForm::new(columns, rows, None).unwrap();
    form.stored_columns(columns).remove(0)
}

fn shredding_for(shape: VariantShape) -> Option<String> {
    let shredding = stored(&column(Type::Variant), &variants(shape)).shredding;
    shredding.map(|column| column.sql_type())
}

fn of_kind(kind: VariantKind, count: u64) -> VariantShape {
    VariantShape {
        counts: vec![(kind, count)],
        ..VariantShape::default()
    }
}

fn integers(count: u64) -> VariantShape {
    of_kind(VariantKind::Scalar(Type::Int32), count)
}

fn string_of_64_bytes() -> VariantShape {
    VariantShape {
        has_string_of_64_bytes: true,
        ..of_kind(VariantKind::Scalar(Type::Varchar), 1)
    }
}

fn small_decimal(precision: u8, scale: u8) -> VariantShape {
    VariantShape {
        decimals: [(precision, scale)].into(),
        has_small_decimal: true,
        ..of_kind(VariantKind::Decimal, 1)
    }
}

fn huge_unsigned() -> VariantShape {
    VariantShape {
        has_huge_unsigned: true,
        ..of_kind(VariantKind::Scalar(Type::UInt64), 1)
    }
}

fn object<const N: usize>(members: [(&str, VariantShape); N]) -> VariantShape {
    VariantShape {
        members: members.map(|(key, shape)| (key.into(), shape)).into(),
        ..of_kind(VariantKind::Object, 1)
    }
}

fn array(element: VariantShape) -> VariantShape {
    VariantShape {
        element: Some(Box::new(element)),
        ..of_kind(VariantKind::Array, 1)
    }
}

fn both(mut first: VariantShape, second: VariantShape) -> VariantShape {
    first.add(&second);
    first
}

#[test]
fn a_wide_integer_is_text_from_where_a_double_rounds_it() {
    let type_for = |magnitude| {
        let rows = seen(|values| values.greatest_magnitude = magnitude);
        stored(&column(Type::Int128), &rows).column.ty
    };
    assert_eq!(type_for(1 << 53), Type::Int128);
    assert_eq!(type_for((1 << 53) + 1), Type::Varchar);
}

#[test]
fn an_interval_is_text_unless_it_is_three_unsigned_counts() {
    let is_text = |rows| stored(&column(Type::Interval), &rows).is_text;
    let longest = i64::from(u32::MAX) * 1000;
    assert!(!is_text(seen(|values| values.greatest_interval_micros = longest)));
    assert!(is_text(seen(|values| values.greatest_interval_micros = longest + 1000)));
    assert!(is_text(seen(|values| values.has_negative_interval_part = true)));
    assert!(is_text(seen(|values| values.has_fraction_of_millisecond = true)));
}

#[test]
fn a_time_is_text_if_it_has_an_offset_or_nanoseconds() {
    let with_offset = seen(|values| values.changes_zoned_time = true);
    assert_eq!(stored(&column(Type::TimeTz), &ordinary()).column.ty, Type::TimeTz);
    assert_eq!(stored(&column(Type::TimeTz), &with_offset).column.ty, Type::Varchar);
    assert_eq!(
        stored(&list_of(Type::TimeNs), &ordinary()).column.sql_type(),
        "VARCHAR[]"
    );
}

#[test]
fn seconds_are_stored_as_microseconds() {
    assert_eq!(
        stored(&column(Type::TimestampS), &ordinary()).column.ty,
        Type::Timestamp
    );
}

#[test]
fn the_form_that_succeeds_another_admits_the_rows_of_both() {
    let columns = [column(Type::Int128), column(Type::Interval)];
    let mut first = seen(|values| values.greatest_magnitude = u64::MAX);
    first.columns.push(ColumnSurvey::default());
    let mut second = seen(|values| values.has_negative_interval_part = true);
    second.columns.insert(0, ColumnSurvey::default());

    let mut outgrown = FileForm::new(&columns, &first, None).unwrap();
    assert!(!outgrown.admit(&columns, &second));
    let mut form = FileForm::new(&columns, &second, Some(&outgrown)).unwrap();
    assert!(form.admit(&columns, &first));
    assert!(form.admit(&columns, &second));
}

#[test]
fn dictionaries_are_limited_only_if_one_that_mixes_values_would_be_kept() {
    let columns = [column(Type::Float64)];
    let mixing = |size| seen(|values| values.mixing_dictionary_size = Some(size));
    let form_for = |rows| FileForm::new(&columns, &rows, None).unwrap();
    assert_eq!(form_for(ordinary()).dictionary_limit(), None);
    assert_eq!(form_for(mixing(ROWS / 5 + 1)).dictionary_limit(), None);
    assert_eq!(form_for(mixing(ROWS / 5)).dictionary_limit(), Some(100));
    assert!(form_for(mixing(200)).admit(&columns, &mixing(101)));
    assert!(!form_for(mixing(200)).admit(&columns, &mixing(100)));
}

#[test]
fn a_negative_zero_in_a_variant_forbids_dictionaries() {
    let zero = VariantShape {
        has_negative_zero: true,
        ..of_kind(VariantKind::Scalar(Type::Float64), 1)
    };
    let form = FileForm::new(&[column(Type::Variant)], &variants(array(zero)), None).unwrap();
    assert_eq!(form.dictionary_limit(), Some(0));
}

#[test]
fn plain_variants_are_left_to_the_writer() {
    assert_eq!(shredding_for(object([("a", integers(5))])), None);
}

#[test]
fn the_kind_that_needs_shredding_wins_over_the_most_frequent() {
    let shape = object([("a", both(integers(99), string_of_64_bytes())), ("b", integers(1))]);
    assert_eq!(shredding_for(shape).unwrap(), r#"STRUCT("a" VARCHAR, "b" INTEGER)"#);
    assert_eq!(shredding_for(array(small_decimal(3, 2))).unwrap(), "DECIMAL(3,2)[]");
}

#[test]
fn keys_that_differ_in_case_are_not_shredded() {
    let shape = object([("a", integers(1)), ("A", integers(1)), ("b", integers(1))]);
    assert_eq!(shredding_for(shape).unwrap(), r#"STRUCT("b" INTEGER)"#);
}

#[test]
fn a_shredded_file_refuses_its_key_in_another_case() {
    let columns = [column(Type::Variant)];
    let with_key = |key| variants(object([(key, string_of_64_bytes())]));
    let mut form = FileForm::new(&columns, &with_key("a"), None).unwrap();
    assert!(form.admit(&columns, &with_key("a")));
    assert!(!form.admit(&columns, &variants(object([("A", integers(1))]))));
}

#[test]
fn small_decimals_of_two_scales_are_widened() {
    let shape = both(small_decimal(3, 2), small_decimal(4, 3));
    let stored = stored(&column(Type::Variant), &variants(shape));
    assert!(stored.widens_small_decimals);
    assert_eq!(stored.shredding.unwrap().ty, Type::Boolean);
}

#[test]
fn what_no_shredding_keeps_is_json() {
    assert_eq!(
        stored(&column(Type::Variant), &variants(huge_unsigned())).column.ty,
        Type::Json
    );
    assert_eq!(
        stored(&list_of(Type::Variant), &variants(integers(1)))
            .column
            .sql_type(),
        "JSON[]"
    );
}

#[test]
fn what_json_cannot_keep_either_is_refused() {
    let rows = variants(both(huge_unsigned(), of_kind(DATE, 1)));
    let error = FileForm::new(&[column(Type::Variant)], &rows, None).unwrap_err();
    assert_eq!(error.kind, ErrorKind::InvalidInput);
}

#[test]
fn rows_that_no_one_form_keeps_go_to_two_files() {
    let columns = [column(Type::Variant)];
    let dates = variants(of_kind(DATE, 1));
    let mut outgrown = FileForm::new(&columns, &variants(huge_unsigned()), None).unwrap();
    assert!(!outgrown.admit(&columns, &dates));
    let form = FileForm::new(&columns, &dates, Some(&outgrown)).unwrap();
    assert_eq!(form.stored_columns(&columns)[0].column.ty, Type::Variant);
}

#[test]
fn a_catalog_takes_only_values_that_it_keeps_and_a_flush_can_store() {
    let inlines = |column: Column, rows: Survey| rows.columns[0].can_inline_natively(&column);
    assert!(inlines(column(Type::Variant), variants(of_kind(DATE, 1))));
    assert!(!inlines(list_of(Type::Variant), variants(of_kind(DATE, 1))));
    assert!(!inlines(
        column(Type::Variant),
        variants(of_kind(VariantKind::Other, 1))
    ));
    assert!(!inlines(column(Type::Variant), variants(string_of_64_bytes())));
    assert!(!inlines(
        column(Type::Float64),
        seen(|values| values.has_signed_zero_or_nan = true)
    ));
}
