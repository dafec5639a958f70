//! What a footer proves about the values of one Parquet column.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescriptor;

use super::File;
use super::file_schema::Field;
use crate::prune::stats::bounds;
use crate::prune::stats::geometry::{self, Extent};
use crate::spec::key::{self, Key};
use crate::spec::{ColumnStats, Exactness, Type};

/// The statistics of a scalar field that is read as `column_type`.
pub fn of_field(file: &File, field: &Field, column_type: Type) -> ColumnStats {
    let sizes = field
        .leaves
        .clone()
        .flat_map(|leaf| chunks(file, leaf))
        .map(|chunk| Some(chunk.compressed_size()));
    let mut stats = ColumnStats {
        size_bytes: total(sizes),
        ..ColumnStats::default()
    };
    let leaf = field.leaves.start;
    let Some(found) = field.ty else {
        let null_count = total(chunks(file, leaf).map(|chunk| Some(chunk.num_values())));
        return ColumnStats {
            value_count: Some(0),
            null_count,
            ..stats
        };
    };
    if found == Type::Variant {
        return stats;
    }
    stats.null_count = null_count(file, leaf);
    stats.value_count = total(chunks(file, leaf).map(|chunk| Some(chunk.num_values() - nulls_in(chunk)?)));
    let with_values: Vec<_> = chunks(file, leaf)
        .filter(|chunk| nulls_in(chunk) != Some(chunk.num_values()))
        .collect();
    if found == Type::Geometry {
        let extent = with_values
            .iter()
            .try_fold(Extent::default(), |all, chunk| Some(all.union(extent_of(chunk)?)));
        stats.extra = extent.as_ref().map(Extent::to_json);
    } else if key::has_bounds(column_type) || column_type == Type::Blob {
        let bounds = stored_bounds(&with_values, found, column_type).unwrap_or_default();
        stats.min = bounds.min;
        stats.max = bounds.max;
        stats.exact = bounds.exact;
    }
    // Parquet's bounds leave NaN out and say nothing of it, but DuckDB writes none for a row group that has one.
    let by_duckdb = file
        .metadata
        .file_metadata()
        .created_by()
        .is_some_and(|writer| writer.starts_with("DuckDB"));
    if found.is_float() && (with_values.is_empty() || (by_duckdb && stats.min.is_some())) {
        stats.contains_nan = Some(false);
    }
    stats
}

/// Counts NULL parents and empty lists too.
pub fn null_count(file: &File, leaf: usize) -> Option<i64> {
    total(chunks(file, leaf).map(nulls_in))
}

fn chunks<'a>(file: &'a File, leaf: usize) -> impl Iterator<Item = &'a ColumnChunkMetaData> {
    let groups = file.metadata.row_groups().iter().filter(|group| group.num_rows() > 0);
    groups.filter_map(move |group| group.columns().get(leaf))
}

/// `None` if a part is unknown or negative, or the sum overflows.
fn total(parts: impl Iterator<Item = Option<i64>>) -> Option<i64> {
    let mut sum = 0_i64;
    for part in parts {
        let part = part.filter(|part| *part >= 0)?;
        sum = sum.checked_add(part)?;
    }
    Some(sum)
}

fn nulls_in(chunk: &ColumnChunkMetaData) -> Option<i64> {
    if chunk.num_values() <= 0 {
        return None;
    }
    if chunk.column_descr().max_def_level() == 0 {
        return Some(0);
    }
    let nulls = i64::try_from(chunk.statistics()?.null_count_opt()?).ok()?;
    let has_values = chunk.statistics()?.max_bytes_opt().is_some_and(|max| !max.is_empty());
    // Some writers count a NULL parent twice under lists.
    (nulls <= chunk.num_values() - i64::from(has_values)).then_some(nulls)
}

/// Times keep the file's unit, because the column's type may later become finer than it is now.
fn stored_bounds(chunks: &[&ColumnChunkMetaData], found: Type, column_type: Type) -> Option<ColumnStats> {
    let descriptor = chunks.first()?.column_descr();
    let ranges = chunks
        .iter()
        .map(|chunk| range_of(chunk.statistics()?, found).filter(|[min, max]| min <= max));
    let ranges = ranges.collect::<Option<Vec<_>>>()?;
    let (min, max) = bounds::extremes(ranges.iter().flatten())?;
    let mut reached = Exactness::default();
    for (chunk, [least, greatest]) in chunks.iter().zip(&ranges) {
        reached.min |= least == min && chunk.statistics()?.min_is_exact();
        reached.max |= greatest == max && chunk.statistics()?.max_is_exact();
    }
    let ty = match (found, time_unit(descriptor)) {
        (Type::Float32, _) => column_type,
        (Type::TimeNs, _) => return None,
        (Type::Time, TimeUnit::MILLIS) => {
            let (Key::Int(min), Key::Int(max)) = (min, max) else {
                return None;
            };
            return Some(bounds::between(
                found,
                &Key::Int(min * 1000),
                &Key::Int(max * 1000),
                reached,
            ));
        }
        (_, TimeUnit::MILLIS) => Type::TimestampMs,
        (_, TimeUnit::NANOS) => Type::TimestampNs,
        _ => found,
    };
    let lacks_zone = |text: &str| found == Type::TimestampTz && ty != found && !text.ends_with("infinity");
    let with_zone = |text: String| if lacks_zone(&text) { text + "+00" } else { text };
    let mut stats = bounds::between(ty, min, max, reached);
    stats.min = stats.min.map(with_zone);
    stats.max = stats.max.map(with_zone);
    Some(stats)
}

fn time_unit(descriptor: &ColumnDescriptor) -> TimeUnit {
    match (descriptor.logical_type_ref(), descriptor.converted_type()) {
        (Some(LogicalType::Time { unit, .. } | LogicalType::Timestamp { unit, .. }), _) => *unit,
        (_, ConvertedType::TIME_MILLIS | ConvertedType::TIMESTAMP_MILLIS) => TimeUnit::MILLIS,
        _ => TimeUnit::MICROS,
    }
}

fn range_of(statistics: &Statistics, found: Type) -> Option<[Key; 2]> {
    let unsigned = found.integer().is_some_and(|integer| !integer.is_signed);
    let is_bytes = matches!(statistics, Statistics::ByteArray(_) | Statistics::FixedLenByteArray(_));
    // The deprecated fields were compared as signed, whatever the type.
    if statistics.is_min_max_deprecated() && (unsigned || is_bytes) {
        return None;
    }
    let decode = |bytes: &[u8]| {
        Some(match (statistics, found) {
            (Statistics::Boolean(_), _) => Key::Int((*bytes.first()?).into()),
            (Statistics::Int32(_), _) if unsigned => Key::Int(u32::from_le_bytes(bytes.try_into().ok()?).into()),
            (Statistics::Int32(_), _) => Key::Int(i32::from_le_bytes(bytes.try_into().ok()?).into()),
            (Statistics::Int64(_), _) if unsigned => Key::Int(u64::from_le_bytes(bytes.try_into().ok()?).into()),
            (Statistics::Int64(_), _) => Key::Int(i64::from_le_bytes(bytes.try_into().ok()?).into()),
            (Statistics::Float(_), _) => Key::Float(f32::from_le_bytes(bytes.try_into().ok()?).into()),
            (Statistics::Double(_), _) => Key::Float(f64::from_le_bytes(bytes.try_into().ok()?)),
            (_, Type::Decimal { .. }) => Key::Int(signed_big_endian(bytes)?),
            (_, Type::Uuid) => key::parse_value(found, &uuid::Uuid::from_slice(bytes).ok()?.to_string())?,
            (_, Type::Varchar | Type::Json | Type::Blob) => Key::Bytes(bytes.to_vec()),
            // INT96 has no agreed order.
            _ => return None,
        })
    };
    Some([
        decode(statistics.min_bytes_opt()?)?,
        decode(statistics.max_bytes_opt()?)?,
    ])
}

fn signed_big_endian(bytes: &[u8]) -> Option<i128> {
    let (first, rest) = bytes.split_first()?;
    rest.iter().try_fold(i128::from(*first as i8), |value, byte| {
        value.checked_mul(256)?.checked_add((*byte).into())
    })
}

fn extent_of(chunk: &ColumnChunkMetaData) -> Option<Extent> {
    let statistics = chunk.geo_statistics()?;
    let bbox = statistics.bounding_box()?;
    let ranges = [
        Some((bbox.get_xmin(), bbox.get_xmax())),
        Some((bbox.get_ymin(), bbox.get_ymax())),
        bbox.get_zmin().zip(bbox.get_zmax()),
        bbox.get_mmin().zip(bbox.get_mmax()),
    ];
    let types = statistics
        .geospatial_types()?
        .iter()
        .map(|code| geometry::type_name(*code))
        .collect::<Option<_>>()?;
    // A box that wraps around the antimeridian has its least x above its greatest.
    let is_plain_box = ranges.iter().flatten().all(|(min, max)| min <= max);
    is_plain_box.then_some(Extent { ranges, types })
}
