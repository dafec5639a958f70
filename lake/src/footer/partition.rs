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

/// One for each key, or none. Fails if a folder that is needed is missing, or names a value that no row can have.
pub fn claims<'a>(request: &Request<'a>, path: &'a str) -> Result<Vec<Claim<'a>>> {
    let names = directory_names(request.partition_keys, request.columns);
    // Folders for some of the keys are those of another partitioning.
    let needs_folders = request.needs_folders || names.iter().any(|name| Folder::find(request, path, name).is_some());
    let mut claims = Vec::new();
    for (key, name) in request.partition_keys.iter().zip(names) {
        let column = column_of(request, key)?;
        let folder = match Folder::find(request, path, &name) {
            Some(folder) => folder,
            None if needs_folders => return Err(missing_folder(request, path, &name)),
            None => continue,
        };
        let value = match possible_values(key.transform) {
            Some(possible) => number_in(folder, &possible).map_err(|text| {
                let cause = format!(
                    "no row has {} = '{text}' for \"{}\". Rename the folder",
                    key.transform, column.name
                );
                invalid(path, cause)
            })?,
            None => folder.value_of(column, request, path)?,
        };
        claims.push(Claim {
            column,
            transform: key.transform,
            folder,
            value,
        });
    }
    Ok(claims)
}

fn missing_folder(request: &Request, path: &str, name: &str) -> Error {
    if request.hive_partitioning == Some(false) {
        return invalid(
            path,
            "hive_partitioning => false hides its folders. Leave that argument out",
        );
    }
    let rule = "A file needs one for every key if it has one for any, or lies under the lake's data path";
    invalid(path, format!("it is in no folder named \"{name}=<value>\". {rule}"))
}

/// The text form of a folder's number, unless that is NULL. The error is the text that is no possible number.
fn number_in(folder: Folder, possible: &RangeInclusive<i64>) -> Result<Option<String>, String> {
    let Some(text) = folder.value() else { return Ok(None) };
    match text.parse::<i64>() {
        Ok(number) if possible.contains(&number) => Ok(Some(number.to_string())),
        _ => Err(text),
    }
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
            if stats.is_some_and(|stats| stats.value_count == Some(0)) {
                values.push(None);
                continue;
            }
            let Some(value) = stats.and_then(|stats| common_value(request, column, key.transform, stats)) else {
                let cause = format!(
                    "no folder names its partition, and its statistics do not show that all rows have one value of {}({}). \
                     Copy the rows with INSERT",
                    key.transform, column.name
                );
                return Err(invalid(file.path, cause));
            };
            values.push(Some(value));
            continue;
        };
        all_proved &= match stats {
            // The folder of an identity key is the source of its column, so it needs no proof.
            _ if claim.transform == Transform::Identity => true,
            // Only what the file stores has a size. A default contradicts no folder; it just lies elsewhere.
            Some(stats) if stats.size_bytes.is_none() => placement(claim, stats) == Some(Placement::Inside),
            Some(stats) => is_proved(file, claim, stats)?,
            None => false,
        };
        values.push(claim.value.clone());
    }
    Ok(all_proved.then_some(values))
}

/// The key's value, if the statistics prove that every row has it.
fn common_value(request: &Request, column: &Column, transform: Transform, stats: &ColumnStats) -> Option<String> {
    if stats.null_count != Some(0) {
        return None;
    }
    let min = stats.min.as_deref()?;
    let low = key::parse_bound(column, min, Side::Min, BoundSource::Lake)?;
    let high = key::parse_bound(column, stats.max.as_deref()?, Side::Max, BoundSource::Lake)?;
    let is_constant = low == high && (!column.ty.is_float() || stats.contains_nan == Some(false));
    let value = match transform {
        Transform::Identity | Transform::Bucket(_) if !is_constant => return None,
        Transform::Identity => (request.cast)(min, column).ok()?,
        Transform::Bucket(count) => bucket_of(column.ty, &(request.cast)(min, column).ok()?, count)?.to_string(),
        Transform::Epoch(unit) => {
            let first = key::since_epoch(unit, column.ty, &low)?;
            (first == key::since_epoch(unit, column.ty, &high)?).then(|| first.to_string())?
        }
        transform => {
            // Each writer takes the fields of a TIMESTAMPTZ in its own zone. Here that is UTC.
            let ty = match column.ty {
                Type::TimestampTz => Type::Timestamp,
                Type::TimestampTzNs => Type::TimestampNs,
                naive => naive,
            };
            let value = key::calendar_fields(ty, &low)?[transform.calendar_field()?];
            if calendar_placement(transform, value, ty, [&low, &high])? == Placement::Outside {
                return None;
            }
            value.to_string()
        }
    };
    Some(value)
}

/// Whether the statistics prove the claim. Fails if they show a row outside the claimed partition.
pub fn is_proved(file: &File, claim: &Claim, stats: &ColumnStats) -> Result<bool> {
    let placement = placement(claim, stats);
    if placement == Some(Placement::Outside) && file.record_count > 0 {
        let name = &claim.column.name;
        let key = claim.folder.key;
        let value = claim.value.as_deref().unwrap_or("NULL");
        let cause =
            format!("column \"{name}\" has values outside {key}={value}. Move it, or copy the rows with INSERT");
        return Err(invalid(file.path, cause));
    }
    Ok(placement == Some(Placement::Inside))
}

/// Where a file's rows lie, with regard to the partition that is claimed for it.
#[derive(Clone, Copy, PartialEq)]
enum Placement {
    /// All of them.
    Inside,
    /// At least one.
    Outside,
}

/// `None` if the statistics prove neither.
fn placement(claim: &Claim, stats: &ColumnStats) -> Option<Placement> {
    let Some(value) = &claim.value else {
        return null_placement(stats);
    };
    if stats.null_count.is_some_and(|nulls| nulls > 0) {
        return Some(Placement::Outside);
    }
    match placement_of_values(claim, value, stats)? {
        // There may be NULLs too.
        Placement::Inside if stats.null_count != Some(0) => None,
        placement => Some(placement),
    }
}

/// With regard to the partition of NULL.
fn null_placement(stats: &ColumnStats) -> Option<Placement> {
    // The calendar fields of an infinity are NULL too.
    let is_infinite = |bound: &Option<String>| bound.as_ref().is_some_and(|text| text.ends_with("infinity"));
    if is_infinite(&stats.min) || is_infinite(&stats.max) {
        return None;
    }
    match stats.value_count? {
        0 => Some(Placement::Inside),
        _ => Some(Placement::Outside),
    }
}

/// Leaves NULLs out of account.
fn placement_of_values(claim: &Claim, value: &str, stats: &ColumnStats) -> Option<Placement> {
    let ty = claim.column.ty;
    let min = stats.min.as_deref()?;
    let max = stats.max.as_deref()?;
    let low = key::parse_bound(claim.column, min, Side::Min, BoundSource::Lake)?;
    let high = key::parse_bound(claim.column, max, Side::Max, BoundSource::Lake)?;
    // Other bounds are values of the file, but texts may have been cut and times may be rounded when read.
    let bounds_occur = !ty.is_text() && key::parse_value(ty, min).is_some() && key::parse_value(ty, max).is_some();
    match claim.transform {
        Transform::Identity => {
            let value = key::parse_value(ty, value)?;
            let has_others = value < low || value > high || (bounds_occur && low != high);
            has_others.then_some(Placement::Outside)
        }
        Transform::Bucket(count) => {
            let claimed = value.parse::<i64>().ok()?;
            let of_min = bucket_of(ty, min, count)?;
            let of_max = bucket_of(ty, max, count)?;
            if of_min != claimed || of_max != claimed {
                return (low == high || bounds_occur).then_some(Placement::Outside);
            }
            let is_constant = low == high && (!ty.is_float() || stats.contains_nan == Some(false));
            (is_constant || count == 1).then_some(Placement::Inside)
        }
        Transform::Epoch(unit) => {
            let claimed = value.parse::<i64>().ok()?;
            if key::since_epoch(unit, ty, &low)? == claimed && key::since_epoch(unit, ty, &high)? == claimed {
                return Some(Placement::Inside);
            }
            bounds_occur.then_some(Placement::Outside)
        }
        // These depend on the writer's time zone, so no reader relies on them.
        _ if ty.is_instant() => Some(Placement::Inside),
        transform => match calendar_placement(transform, value.parse().ok()?, ty, [&low, &high])? {
            Placement::Outside if !bounds_occur => None,
            placement => Some(placement),
        },
    }
}

fn calendar_placement(transform: Transform, claimed: i64, ty: Type, [low, high]: [&Key; 2]) -> Option<Placement> {
    let field = transform.calendar_field()?;
    let low = key::calendar_fields(ty, low)?;
    let high = key::calendar_fields(ty, high)?;
    if low[field] != claimed || high[field] != claimed {
        return Some(Placement::Outside);
    }
    // Between the March of one year and that of the next, any month can occur.
    (low[..field] == high[..field]).then_some(Placement::Inside)
}

/// `None` for the identity, whose values are those of the column.
fn possible_values(transform: Transform) -> Option<RangeInclusive<i64>> {
    Some(match transform {
        Transform::Identity => return None,
        Transform::Year => i32::MIN.into()..=i32::MAX.into(),
        Transform::Month => 1..=12,
        Transform::Day => 1..=31,
        Transform::Hour => 0..=23,
        Transform::Epoch(_) => i64::MIN..=i64::MAX,
        Transform::Bucket(count) => 0..=i64::from(count) - 1,
    })
}

fn invalid(path: &str, cause: impl std::fmt::Display) -> Error {
    error!(
        InvalidInput,
        "File \"{path}\" contains an invalid partition value for the table configuration: {cause}"
    )
}
