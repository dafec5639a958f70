//! How a table's new rows are partitioned and sorted.

use crate::engine::Engine;
use crate::spec::{
    Column, ColumnId, PartitionKey, Partitioning, SortKey, Table, Transform, Type, bucket, find_by_id, find_by_name,
    skipped_stats,
};
use crate::transaction::Context;
use crate::{Result, bail, error};

/// A partition key as it was written: a column, or a function of one.
#[derive(Clone, Debug)]
pub struct PartitionExpression {
    /// Empty for a plain column.
    pub function: String,
    /// The text of any arguments before the column.
    pub constants: Vec<String>,
    /// The name of a top-level column.
    pub column: String,
}

/// The same keys as before keep their partitioning, so that its files can still be merged with new ones.
pub(super) fn partition_by(context: Context<'_>, table: &mut Table, expressions: &[PartitionExpression]) -> Result<()> {
    let mut keys = Vec::new();
    for expression in expressions {
        let key = partition_key(table, expression)?;
        if let Transform::Epoch(_) = key.transform {
            let feature = format!("the {} partition transform", key.transform);
            context.lake().version.require_1_1(&feature)?;
        }
        if skipped_stats::listed(&*context.options()?, table).contains(&key.column) {
            bail!(
                NotSupported,
                "Cannot partition table \"{}\" by column \"{}\", whose statistics are skipped. Take it out of \
                 skip_stats_columns first",
                table.name,
                expression.column
            );
        }
        keys.push(key);
    }
    if keys.is_empty() {
        table.partitioning = None;
    } else if keys != partition_keys(table) {
        let id = context.new_id();
        table.partitioning = Some(Partitioning { id, keys });
    }
    Ok(())
}

/// Empty if the table is not partitioned.
pub(super) fn partition_keys(table: &Table) -> &[PartitionKey] {
    table
        .partitioning
        .as_ref()
        .map_or(&[], |partitioning| &partitioning.keys)
}

fn partition_key(table: &Table, expression: &PartitionExpression) -> Result<PartitionKey> {
    let PartitionExpression {
        function,
        constants,
        column: name,
    } = expression;
    let column = find_by_name(&table.columns, name).ok_or_else(|| {
        error!(
            Binder,
            "Partition column \"{name}\" does not exist in table \"{}\"", table.name
        )
    })?;
    let function = function.to_ascii_lowercase();
    let transform = match (function.as_str(), &constants[..], Transform::parse(&function)) {
        ("", ..) => Transform::Identity,
        ("bucket", [count], _) => match count.parse::<i32>() {
            Ok(count @ 1..) => Transform::Bucket(count as u32),
            _ => bail!(InvalidInput, "Bucket count must be a positive integer, not {count}"),
        },
        (_, [], Some(of_time)) if !matches!(of_time, Transform::Identity | Transform::Bucket(_)) => of_time,
        _ => bail!(
            NotSupported,
            "Unsupported partition function {function}: only year, month, day, hour, epoch_year, epoch_month, \
             epoch_day, epoch_hour, and bucket are supported. Use a column, a call such as day(c), or bucket(count, c)"
        ),
    };
    require_fit(transform, column)?;
    Ok(PartitionKey {
        column: column.id,
        transform,
    })
}

fn require_fit(transform: Transform, column: &Column) -> Result<()> {
    let name = &column.name;
    let fits = match transform {
        Transform::Identity | Transform::Bucket(_) => true,
        Transform::Hour if matches!(column.ty, Type::Time | Type::TimeTz | Type::TimeNs) => true,
        Transform::Epoch(_) => column.ty.is_timestamp() || column.ty == Type::Date,
        _ => column.ty.is_timestamp() || matches!(column.ty, Type::Date | Type::Interval),
    };
    if !fits {
        bail!(
            Binder,
            "Cannot partition by {transform}(\"{name}\"): it needs a date or timestamp, and the column is {}",
            column.sql_type()
        );
    }
    Ok(())
}

/// Call after a change of type. A column that has become JSON or VARIANT has no calendar fields.
pub(super) fn check_partitioning(table: &Table) -> Result<()> {
    for key in partition_keys(table) {
        if let Some(column) = find_by_id(&table.columns, key.column)
            && matches!(column.ty, Type::Json | Type::Variant)
            && !matches!(key.transform, Transform::Identity | Transform::Bucket(_))
        {
            bail!(
                Catalog,
                "The table is partitioned by {}(\"{}\"), which needs a date or timestamp. Change the partitioning first",
                key.transform,
                column.name
            );
        }
    }
    Ok(())
}

/// Call after a top-level column has changed its type. If its values now fall into other buckets, the table gets a new
/// partitioning with the same keys, since other readers look a value up in every file of the present one.
pub(super) fn renew_buckets(context: Context<'_>, table: &mut Table, column: ColumnId, [from, to]: [Type; 2]) {
    let is_its_bucket = |key: &PartitionKey| key.column == column && matches!(key.transform, Transform::Bucket(_));
    if let Some(partitioning) = &mut table.partitioning
        && partitioning.keys.iter().any(is_its_bucket)
        && from != to
        && !bucket::survives_promotion(from, to)
    {
        partitioning.id = context.new_id();
    }
}

/// Call after a top-level column has taken the place of another. Fails if a partition key does not suit its type.
pub(super) fn follow_column(context: Context<'_>, table: &mut Table, old: ColumnId, new: ColumnId) -> Result<()> {
    let mut keys = partition_keys(table).to_vec();
    for key in keys.iter_mut().filter(|key| key.column == old) {
        key.column = new;
        if let Some(column) = table.column(new) {
            require_fit(key.transform, column)?;
        }
    }
    if keys != partition_keys(table) {
        let id = context.new_id();
        table.partitioning = Some(Partitioning { id, keys });
    }
    Ok(())
}

pub(super) fn sort_by(engine: &dyn Engine, table: &mut Table, keys: Vec<SortKey>) -> Result<()> {
    for key in &keys {
        let mut missing = engine.columns_in(&key.expression)?;
        missing.retain(|name| find_by_name(&table.columns, name).is_none());
        if !missing.is_empty() {
            bail!(
                Binder,
                "Columns in the SET SORTED BY statement were not found in table \"{}\": {}",
                table.name,
                missing.join(", ")
            );
        }
    }
    table.sort_keys = keys;
    Ok(())
}

/// Whether the key's expression names the top-level column.
pub(super) fn sorts_by(engine: &dyn Engine, key: &SortKey, column: &str) -> Result<bool> {
    let named = engine.columns_in(&key.expression)?;
    Ok(named.iter().any(|name| name.eq_ignore_ascii_case(column)))
}
