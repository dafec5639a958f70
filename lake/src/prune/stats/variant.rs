//! The statistics of a VARIANT: those of each leaf whose values were all shredded into one type.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::bounds;
use super::shredding::ParquetType;
use super::writer::Reports;
use crate::spec::{ColumnStats, ShreddedStats, Type, quote};

/// The path of a value that is itself a scalar.
pub const ROOT: &str = "root";

/// The statistics of the VARIANT that the writer calls `path`, if it reported on it.
pub fn from_writer(path: &str, reports: &Reports) -> Option<ColumnStats> {
    let metadata = reports.get(format!(r#"{path}."metadata""#).as_str())?;
    let mut shredded = Vec::new();
    if let Some(parquet_type) = metadata.text("variant_type").and_then(ParquetType::parse) {
        collect_leaves(&parquet_type, path, "", reports, &mut shredded);
    }
    // The writer gives a NULL its metadata too, so only the leaves can tell how many there are.
    let counts = match shredded.as_slice() {
        [only] if only.path == ROOT => only.stats.value_count.zip(only.stats.null_count),
        leaves if leaves.iter().any(|leaf| leaf.stats.null_count == Some(0)) => metadata.counts(),
        _ => None,
    };
    let prefix = format!("{path}.");
    let parts = reports
        .range(prefix.as_str()..)
        .take_while(|(part, _)| part.starts_with(&prefix));
    Some(ColumnStats {
        size_bytes: parts.map(|(_, report)| report.parsed::<i64>("column_size_bytes")).sum(),
        value_count: counts.map(|(values, _)| values),
        null_count: counts.map(|(_, nulls)| nulls),
        extra: to_json(&shredded),
        shredded,
        ..ColumnStats::default()
    })
}

/// The `extra_stats` that cover two others: a leaf stays only if both have it in the same type.
pub fn union(left: &str, right: &str) -> Option<String> {
    let right = parse(right)?;
    let right: HashMap<_, _> = right
        .iter()
        .map(|leaf| ((&leaf.path, &leaf.shredded_type), &leaf.stats))
        .collect();
    let common = parse(left)?.into_iter().filter_map(|leaf| {
        let other = right.get(&(&leaf.path, &leaf.shredded_type))?;
        Some(ShreddedStats {
            stats: leaf_union(Type::parse(&leaf.shredded_type)?, &leaf.stats, other)?,
            ..leaf
        })
    });
    to_json(&common.collect::<Vec<_>>())
}

/// `group` has a `value`, for what did not fit the shredded type, and a `typed_value`.
fn collect_leaves(
    group: &ParquetType,
    written_as: &str,
    path: &str,
    reports: &Reports,
    leaves: &mut Vec<ShreddedStats>,
) {
    let typed = format!(r#"{written_as}."typed_value""#);
    let mut descend = |child: &ParquetType, name: &str, step: &str| {
        let path = if path.is_empty() {
            step.to_owned()
        } else {
            format!("{path}.{step}")
        };
        collect_leaves(child, &format!("{typed}.{}", quote(name)), &path, reports, leaves);
    };
    match group.field("typed_value") {
        Some(ParquetType::List(element)) => descend(element, "element", "element"),
        Some(ParquetType::Struct(fields)) => {
            for (name, field) in fields {
                descend(field, name, &quote(name));
            }
        }
        Some(ParquetType::Scalar(Some(ty))) => {
            // The byte 00 is a VARIANT's own NULL, which the typed leaf counts as well.
            let leftovers = reports.get(format!(r#"{written_as}."value""#).as_str());
            let all_fit = leftovers
                .is_some_and(|report| matches!(report.counts(), Some((0, _))) || report.text("max") == Some("00"));
            // No catalog may be given NUL in a text.
            let is_storable = !path.contains('\0');
            if all_fit
                && is_storable
                && let Some(report) = reports.get(typed.as_str())
            {
                let path = if path.is_empty() { ROOT } else { path }.to_owned();
                leaves.push(ShreddedStats {
                    path,
                    shredded_type: ty.to_string(),
                    stats: report.to_stats(*ty, |_, _| Default::default()),
                });
            }
        }
        _ => {}
    }
}

/// `None` if either has values whose bounds are unknown.
fn leaf_union(ty: Type, left: &ColumnStats, right: &ColumnStats) -> Option<ColumnStats> {
    let mut keys = Vec::new();
    for stats in [left, right] {
        if stats.value_count == Some(0) {
            continue;
        }
        for bound in [&stats.min, &stats.max] {
            keys.push(bounds::parse_stored(ty, bound.as_ref()?).filter(|key| !key.is_nan())?);
        }
    }
    let sum = |left: Option<i64>, right: Option<i64>| left?.checked_add(right?);
    let mut union = ColumnStats {
        size_bytes: sum(left.size_bytes, right.size_bytes),
        value_count: sum(left.value_count, right.value_count),
        null_count: sum(left.null_count, right.null_count),
        contains_nan: left
            .contains_nan
            .zip(right.contains_nan)
            .map(|(left, right)| left || right),
        ..ColumnStats::default()
    };
    if let Some((min, max)) = bounds::extremes(&keys) {
        let (min, max) = bounds::to_stored(ty, min, max)?;
        union.min = Some(min);
        union.max = Some(max);
    }
    Some(union)
}

fn to_json(leaves: &[ShreddedStats]) -> Option<String> {
    if leaves.is_empty() {
        return None;
    }
    Some(leaves.iter().map(leaf_to_json).collect::<Value>().to_string())
}

/// What is unknown is left out.
fn leaf_to_json(leaf: &ShreddedStats) -> Value {
    let stats = &leaf.stats;
    let counts = stats.value_count.zip(stats.null_count);
    let mut object = json!({
        "field_name": leaf.path,
        "shredded_type": leaf.shredded_type,
        "null_count": stats.null_count,
        "min": stats.min,
        "max": stats.max,
        "num_values": counts.and_then(|(values, nulls)| values.checked_add(nulls)),
        "contains_nan": stats.contains_nan,
        "column_size_bytes": stats.size_bytes,
        "any_valid": true,
    });
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, member| !member.is_null());
    }
    object
}

/// Reads the `extra_stats` of a VARIANT. `None` if they have another form.
pub fn parse(json: &str) -> Option<Vec<ShreddedStats>> {
    let leaves = serde_json::from_str::<Vec<Value>>(json).ok()?.into_iter().map(|leaf| {
        let text = |name: &str| leaf[name].as_str().map(str::to_owned);
        let null_count = leaf["null_count"].as_i64();
        let stats = ColumnStats {
            size_bytes: leaf["column_size_bytes"].as_i64(),
            value_count: leaf["num_values"]
                .as_i64()
                .zip(null_count)
                .and_then(|(total, nulls)| total.checked_sub(nulls)),
            null_count,
            min: text("min"),
            max: text("max"),
            contains_nan: leaf["contains_nan"].as_bool(),
            ..ColumnStats::default()
        };
        Some(ShreddedStats {
            path: text("field_name")?,
            shredded_type: text("shredded_type")?,
            stats,
        })
    });
    leaves.collect()
}
