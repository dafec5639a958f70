//! The partition of a file: the one that its folders claim, if its rows bear that out, or else the one that they all lie in.

use std::ops::RangeInclusive;

use super::folders::Folder;
use super::{File, Request};
use crate::spec::bucket::bucket_of;
use crate::spec::key::{self, BoundSource, Key, Side};
use crate::spec::{Column, ColumnId, ColumnStats, PartitionKey, Transform, Type, directory_names, find_by_id};
use crate::{Error, Result, error};

/// What a folder says of one partition key.
pub struct Claim<'a> {
    pub column: &'a Column,
    pub transform: Transform,
    pub folder: Folder<'a>,
    /// The text form.
    value: Option<String>,
}

fn column_of<'a>(request: &Request<'a>, key: &PartitionKey) -> Result<&'a Column> {
    find_by_id(request.columns, key.column).ok_or_else(|| {
        error!(
            Damaged,
            "Table \"{}\" is partitioned by column {}, which it lacks", request.table_name, key.column
        )
    })
}

/// One for each key, or none.
pub fn claims<'a>(request: &Request<'a>, path: &'a str) -> Result<Vec<Claim<'a>>> {
    let names = directory_names(request.partition_keys, request.columns);
    // Folders for some of the keys are those of another partitioning.
    let needs_folders = request.needs_folders || names.iter().any(|name| Folder::find(request, path, name).is_some());
    let claims = request.partition_keys.iter().zip(names).map(|(key, name)| {
        let column = column_of(request, key)?;
        let folder = match (Folder::find(request, path, &name), request.hive_partitioning) {
            (Some(folder), _) => folder,
            (None, _) if !needs_folders => return Ok(None),
            (None, Some(false)) => {
                return Err(invalid(
                    path,
                    "hive_partitioning => false hides its folders. Leave that argument out",
                ));
            }
            (None, _) => {
                let rule = "A file needs one for every key if it has one for any, or lies under the lake's data path";
                return Err(invalid(
                    path,
                    format!("it is in no folder named \"{name}=<value>\". {rule}"),
                ));
            }
        };
        let value = match possible_values(key.transform) {
            None => folder.value_of(column, request, path)?,
            Some(possible) => {
                let number = |text: String| {
                    let number = text.parse().ok().filter(|number| possible.contains(number));
                    let cause = || {
                        format!(
                            "no row has {} = '{text}' for \"{}\". Rename the folder",
                            key.transform, column.name
                        )
                    };
                    number
                        .map(|number| number.to_string())
                        .ok_or_else(|| invalid(path, cause()))
                };
                folder.value().map(number).transpose()?
            }
        };
        Ok(Some(Claim {
            column,
            transform: key.transform,
            folder,
            value,
        }))
    });
    claims.filter_map(Result::transpose).collect()
}

/// The value of each key, if the statistics prove them all. Fails if a key has neither a folder nor one value for all rows.
pub fn proved_values(
    request: &Request,
    file: &File,
    claims: &[Claim],
    stats: &[(ColumnId, ColumnStats)],
) -> Result<Option<Vec<Option<String>>>> {
    if request.partition_keys.is_empty() || file.record_count == 0 {
        return Ok(None);
    }
    let mut values = Vec::new();
    let mut all_proved = true;
    for key in request.partition_keys {
        let column = column_of(request, key)?;
        let stats = stats.iter().find(|(id, _)| *id == column.id).map(|(_, stats)| stats);
        let claim = claims
            .iter()
            .find(|claim| claim.column.id == column.id && claim.transform == key.transform);
        let Some(claim) = claim else {
            let value = stats.and_then(|stats| common_value(request, column, key.transform, stats));
            values.push(value.ok_or_else(|| {
                let cause = format!(
                    "no folder names its partition, and its statistics do not show that all rows have one value of {}. \
                     Copy the rows with INSERT",
                    key.transform.sql(&column.name)
                );
                invalid(file.path, cause)
            })?);
            continue;
        };
        all_proved &= match stats {
            // The folder of an identity key is the source of its column, so it needs no proof.
            _ if claim.transform == Transform::Identity => true,
            // Only what the file stores has a size. A default contradicts no folder; it just lies elsewhere.
            Some(stats) if stats.size_bytes.is_none() => verdict(claim, stats) == Some(true),
            Some(stats) => is_proved(file, claim, stats)?,
            None => false,
        };
        values.push(claim.value.clone());
    }
    Ok(all_proved.then_some(values))
}

/// The key's value, which may be NULL, if the statistics prove that every row has it.
fn common_value(
    request: &Request,
    column: &Column,
    transform: Transform,
    stats: &ColumnStats,
) -> Option<Option<String>> {
    if stats.value_count == Some(0) {
        return Some(None);
    }
    let min = stats.min.as_deref().filter(|_| stats.null_count == Some(0))?;
    let low = key::parse_bound(column, min, Side::Min, BoundSource::Lake)?;
    let high = key::parse_bound(column, stats.max.as_deref()?, Side::Max, BoundSource::Lake)?;
    let is_constant = low == high && (!column.ty.is_float() || stats.contains_nan == Some(false));
    let value = match transform {
        Transform::Identity | Transform::Bucket(_) if !is_constant => return None,
        Transform::Identity => (request.cast)(min, column).ok()?,
        Transform::Bucket(count) => bucket_of(column.ty, &(request.cast)(min, column).ok()?, count)?.to_string(),
        transform => {
            // Each writer takes the fields of a TIMESTAMPTZ in its own zone. Here that is UTC.
            let ty = if column.ty == Type::TimestampTz {
                Type::Timestamp
            } else {
                column.ty
            };
            let value = key::calendar_fields(ty, &low)?[calendar_field(transform)?];
            calendar_verdict(transform, value, ty, [&low, &high])?.then(|| value.to_string())?
        }
    };
    Some(Some(value))
}

/// Fails if the statistics show a row outside the claimed partition.
pub fn is_proved(file: &File, claim: &Claim, stats: &ColumnStats) -> Result<bool> {
    let verdict = verdict(claim, stats);
    if verdict == Some(false) && file.record_count > 0 {
        let (name, key, value) = (
            &claim.column.name,
            claim.folder.key,
            claim.value.as_deref().unwrap_or("NULL"),
        );
        let cause =
            format!("column \"{name}\" has values outside {key}={value}. Move it, or copy the rows with INSERT");
        return Err(invalid(file.path, cause));
    }
    Ok(verdict == Some(true))
}

/// Whether every row is in the claimed partition, if the statistics tell.
fn verdict(claim: &Claim, stats: &ColumnStats) -> Option<bool> {
    let Some(value) = &claim.value else {
        // The calendar fields of an infinity are NULL too.
        let is_finite = |bound: &Option<String>| bound.as_ref().is_none_or(|text| !text.ends_with("infinity"));
        let finite = is_finite(&stats.min) && is_finite(&stats.max);
        return stats.value_count.filter(|_| finite).map(|values| values == 0);
    };
    if stats.null_count.is_some_and(|nulls| nulls > 0) {
        return Some(false);
    }
    let (ty, min, max) = (claim.column.ty, stats.min.as_deref()?, stats.max.as_deref()?);
    let low = key::parse_bound(claim.column, min, Side::Min, BoundSource::Lake)?;
    let high = key::parse_bound(claim.column, max, Side::Max, BoundSource::Lake)?;
    // Other bounds are values of the file, but texts may have been cut and times may be rounded when read.
    let bounds_occur = !ty.is_text() && key::parse_value(ty, min).and(key::parse_value(ty, max)).is_some();
    let verdict = match claim.transform {
        Transform::Identity => {
            let value = key::parse_value(ty, value)?;
            if value < low || value > high || bounds_occur && low != high {
                Some(false)
            } else {
                None
            }
        }
        Transform::Bucket(count) => {
            let both_inside =
                [bucket_of(ty, min, count)?, bucket_of(ty, max, count)?] == [value.parse::<i64>().ok()?; 2];
            let is_constant = low == high && (!ty.is_float() || stats.contains_nan == Some(false));
            if both_inside {
                (is_constant || count == 1).then_some(true)
            } else {
                (low == high || bounds_occur).then_some(false)
            }
        }
        // These depend on the writer's time zone, so no reader relies on them.
        _ if ty == Type::TimestampTz => Some(true),
        transform => {
            calendar_verdict(transform, value.parse().ok()?, ty, [&low, &high]).filter(|inside| *inside || bounds_occur)
        }
    };
    verdict.filter(|inside| !inside || stats.null_count == Some(0))
}

/// The place of the transform's result among [`key::calendar_fields`].
fn calendar_field(transform: Transform) -> Option<usize> {
    [Transform::Year, Transform::Month, Transform::Day, Transform::Hour]
        .iter()
        .position(|field| *field == transform)
}

fn calendar_verdict(transform: Transform, claimed: i64, ty: Type, [low, high]: [&Key; 2]) -> Option<bool> {
    let field = calendar_field(transform)?;
    let (low, high) = (key::calendar_fields(ty, low)?, key::calendar_fields(ty, high)?);
    if low[field] != claimed || high[field] != claimed {
        return Some(false);
    }
    // Between the March of one year and that of the next, any month can occur.
    (low[..field] == high[..field]).then_some(true)
}

/// `None` for the identity, whose values are those of the column.
fn possible_values(transform: Transform) -> Option<RangeInclusive<i64>> {
    Some(match transform {
        Transform::Identity => return None,
        Transform::Year => i32::MIN.into()..=i32::MAX.into(),
        Transform::Month => 1..=12,
        Transform::Day => 1..=31,
        Transform::Hour => 0..=23,
        Transform::Bucket(count) => 0..=i64::from(count) - 1,
    })
}

fn invalid(path: &str, cause: impl std::fmt::Display) -> Error {
    error!(
        InvalidInput,
        "File \"{path}\" contains an invalid partition value for the table configuration: {cause}"
    )
}
