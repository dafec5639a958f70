use lake::spec::Column;
use lake::spec::bucket::{bucket_of, hash_bytes, hash_double, hash_long};
use lake::spec::key::{BoundSource, Key, Side, calendar_fields, parse_bound, parse_value, to_text};
use lake::spec::promotion::can_promote;
use lake::spec::text::time;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{column, promoted, seeded, ty};

#[rustfmt::skip]
const INTEGER_BACKED: &[&str] = &[
    "boolean", "int8", "int64", "uint64", "decimal(4,4)", "decimal(38,10)", "date", "time", "timestamp_s",
    "timestamp_ms", "timestamp", "timestamp_ns", "timestamptz", "uuid",
];

fn range(column: &Column, text: &str, source: BoundSource) -> Option<(Key, Key)> {
    parse_bound(column, text, Side::Min, source).zip(parse_bound(column, text, Side::Max, source))
}

#[test]
fn text_forms_match_the_values_that_duckdb_stores() {
    for (name, text, key) in [
        ("boolean", "true", Key::Int(1)),
        ("decimal(5,2)", "-0.05", Key::Int(-5)),
        ("decimal(1,1)", ".5", Key::Int(5)),
        ("date", "2017-11-16", Key::Int(17_486)),
        ("date", "5877642-06-25 (BC)", Key::Int(-2_147_483_646)),
        ("date", "5881580-07-10", Key::Int(2_147_483_646)),
        ("date", "-infinity", Key::Int(-2_147_483_647)),
        ("time", "24:00:00", Key::Int(86_400_000_000)),
        (
            "timestamp",
            "294247-01-10 04:00:54.775806",
            Key::Int(i128::from(i64::MAX) - 1),
        ),
        ("timestamp_s", "infinity", Key::Int(i64::MAX.into())),
        ("timestamp_ms", "1969-12-31 23:59:59.9", Key::Int(-100)),
        ("timestamptz", "1970-01-01 00:00:01+00", Key::Int(1_000_000)),
        ("uuid", "00000000-0000-0000-0000-000000000000", Key::Int(i128::MIN)),
        ("float32", "0.1", Key::Float(0.1_f32.into())),
        ("float64", "1e+16", Key::Float(1e16)),
        ("float64", "1e-05", Key::Float(1e-5)),
        ("float64", "-inf", Key::Float(f64::NEG_INFINITY)),
    ] {
        assert_eq!(parse_value(ty(name), text).as_ref(), Some(&key), "{text}");
        assert_eq!(to_text(ty(name), &key).as_deref(), Some(text));
    }
}

#[test]
fn a_value_that_the_type_cannot_hold_exactly_has_no_key() {
    for (name, text) in [
        ("int8", "128"),
        ("uint8", "-1"),
        ("int32", ""),
        ("int128", "1"),
        ("decimal(4,1)", "1.25"),
        ("decimal(4,1)", "1000"),
        ("date", "2023-02-29"),
        ("date", "2023-01-01 00:00:01"),
        ("timestamp", "2023-01-01 00:00:00+02"),
        ("timestamp_ns", "2300-01-01"),
    ] {
        assert_eq!(parse_value(ty(name), text), None, "{name} {text}");
    }
}

#[test]
fn bounds_from_other_types_widen_outward() {
    assert_eq!(
        range(&promoted("boolean", "int8"), "true", BoundSource::Lake),
        Some((Key::Int(1), Key::Int(1)))
    );
    assert_eq!(
        range(&promoted("int32", "decimal(12,2)"), "7", BoundSource::Lake),
        Some((Key::Int(700), Key::Int(700)))
    );
    assert_eq!(
        range(&promoted("date", "timestamp_s"), "1970-01-02", BoundSource::Lake)
            .unwrap()
            .0,
        Key::Int(86_400)
    );
    let seconds = column(1, "c", "timestamp_s");
    assert_eq!(
        range(&seconds, "1969-12-31 23:59:59.5", BoundSource::RegisteredFile),
        Some((Key::Int(-1), Key::Int(0)))
    );
    let both_readings = Some((Key::Float(0.1), Key::Float(0.1_f32.into())));
    assert_eq!(
        range(&promoted("float32", "float64"), "0.1", BoundSource::Lake),
        both_readings
    );
    assert_eq!(
        range(&column(1, "c", "float64"), "0.1", BoundSource::RegisteredFile),
        both_readings
    );
    let (low, high) = range(&promoted("decimal(9,1)", "float32"), "0.1", BoundSource::Lake).unwrap();
    assert!(low < Key::Float(0.1_f32.next_down().into()) && high > Key::Float(0.1_f32.next_up().into()));
}

#[test]
fn bounds_that_prove_nothing_are_refused() {
    assert_eq!(range(&promoted("int32", "json"), "9", BoundSource::Lake), None);
    assert_eq!(range(&column(1, "c", "float64"), "nan", BoundSource::Lake), None);
    assert_eq!(range(&column(1, "c", "blob"), "00", BoundSource::Lake), None);
}

#[test]
fn calendar_fields_are_those_of_duckdb() {
    let fields = |name, text| calendar_fields(ty(name), &parse_value(ty(name), text).unwrap());
    assert_eq!(fields("date", "0044-03-15 (BC)"), Some([-43, 3, 15, 0]));
    assert_eq!(
        fields("timestamp", "1969-12-31 23:59:59.999999"),
        Some([1969, 12, 31, 23])
    );
    assert_eq!(
        fields("timestamp_ns", "1969-12-31 23:59:59.9999999"),
        Some([1970, 1, 1, 0])
    );
    assert_eq!(fields("timestamp", "infinity"), None);
    assert_eq!(fields("timestamptz", "2020-01-01 00:00:00+00"), None);
    assert_eq!(fields("int32", "5"), None);
}

#[test]
fn catalog_times_are_read_with_any_offset() {
    let utc = "2026-01-05 10:41:31.193152+00";
    for spelling in [
        utc,
        "2026-01-05 16:11:31.193152+05:30",
        "2026-01-05T02:41:31.1931529-0800",
    ] {
        assert_eq!(time::parse(spelling).map(time::to_text).as_deref(), Some(utc));
    }
}

#[test]
fn buckets_are_those_of_the_official_extension() {
    assert_eq!(
        [hash_long(34), hash_bytes(b"iceberg"), hash_double(1.5)],
        [2017239379, 1210000089, -260406309]
    );
    assert_eq!(hash_double(-0.0), hash_double(0.0));
    for (name, text, hash) in [
        ("date", "2017-11-16", -653330422),
        ("decimal(4,2)", "14.20", -622427183),
        ("uint32", "34", -427558391),
        ("boolean", "true", 1392991556),
        ("blob", r"\x69ceberg", 1210000089),
    ] {
        assert_eq!(
            bucket_of(ty(name), text, 1000),
            Some(i64::from(hash & i32::MAX) % 1000),
            "{name}"
        );
    }
    assert_eq!(bucket_of(ty("float64"), "nan", 4), None);
    assert_eq!(bucket_of(ty("int32"), "1", 0), None);
}

#[test]
fn only_widening_changes_are_promotions() {
    let allowed = "boolean>uint8 uint8>int16 uint64>int128 int64>decimal(19,0) int8>decimal(4,1) int128>float32 \
        decimal(4,1)>decimal(38,10) date>timestamptz timestamp_s>timestamp_ns timestamp>timestamptz variant>json";
    let refused = "boolean>float64 int8>uint64 uint8>int8 uint64>decimal(19,0) int128>decimal(38,0) float64>float32 \
        decimal(4,1)>decimal(5,0) timestamp_ms>timestamptz int32>varchar json>variant int32>int32 time>time_ns";
    for (changes, expected) in [(allowed, true), (refused, false)] {
        for (from, to) in changes.split(' ').map(|change| change.split_once('>').unwrap()) {
            assert_eq!(can_promote(ty(from), ty(to)), expected, "{from} to {to}");
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn integers_survive_their_text_form(name in select(INTEGER_BACKED), bits: i128, shift in 60..128) {
        let key = Key::Int(bits >> shift);
        // Seconds and milliseconds reach further than any text that DuckDB writes.
        prop_assume!(!["timestamp_s", "timestamp_ms"].contains(&name) || shift > 85);
        if let Some(text) = to_text(ty(name), &key) {
            prop_assert_eq!(parse_value(ty(name), &text), Some(key));
        }
    }

    #[test]
    fn a_float_lies_within_its_bounds_after_promotion(value: f32) {
        let key = Key::Float(value.into());
        let (low, high) = range(&promoted("float32", "float64"), &to_text(ty("float32"), &key).unwrap(), BoundSource::Lake).unwrap();
        prop_assert!(low <= key && key <= high);
    }

    #[test]
    fn any_text_gives_ordered_bounds_or_none(
        name in select(INTEGER_BACKED),
        text in r"-?[0-9]{0,45}\.?[0-9]{0,45}|[0-9]{4,8}-[01][0-9]-[0-3][0-9]( \(BC\))?( [0-2][0-9]:[0-6]0:00[-+.:0-9]{0,12})?|\PC{0,12}",
    ) {
        let bounds = range(&column(1, "c", name), &text, BoundSource::RegisteredFile);
        prop_assert!(bounds.as_ref().is_none_or(|(low, high)| low <= high));
        if let Some(value) = parse_value(ty(name), &text) {
            prop_assert_eq!(bounds, Some((value.clone(), value)));
        }
    }
}
