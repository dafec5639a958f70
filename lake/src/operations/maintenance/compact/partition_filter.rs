//! Evaluates a user's `partition_filter` on the values of partitions.

use std::collections::BTreeMap;

use crate::spec::{Column, ObjectId, Partition, Table, Transform, Type, directory_names, find_by_id, quote};
use crate::transaction::Context;
use crate::{ErrorKind, Result, bail};

/// Which tables a filter was written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::operations::maintenance) enum FilterScope {
    /// It is an error if the filter applies to none of the table's partitionings.
    OneTable,
    ManyTables,
}

/// The partitions that satisfy a filter, sorted. It does not apply to a partitioning that lacks one of its columns.
pub(in crate::operations::maintenance) fn choose_partitions(
    context: Context<'_>,
    table: &Table,
    filter: &str,
    partitions: &[&Partition],
    scope: FilterScope,
) -> Result<Vec<Partition>> {
    let mut by_partitioning: BTreeMap<ObjectId, Vec<&Partition>> = BTreeMap::new();
    // The filter is checked against the present partitioning even if that has no files.
    if let Some(current) = &table.partitioning {
        by_partitioning.insert(current.id, Vec::new());
    }
    for partition in partitions {
        by_partitioning
            .entry(partition.partitioning)
            .or_default()
            .push(partition);
    }
    if scope == FilterScope::OneTable && by_partitioning.is_empty() {
        bail!(
            Binder,
            "Table \"{}\" is not partitioned, so partition_filter cannot apply. Leave it out",
            table.name
        );
    }
    let mut chosen = Vec::new();
    let mut has_applied = false;
    let mut refusal = None;
    for (id, partitions) in by_partitioning {
        let rows: Vec<_> = partitions.iter().map(|partition| &partition.values[..]).collect();
        match context.engine.test_rows(filter, &key_columns(table, id), &rows) {
            Ok(verdicts) => {
                has_applied = true;
                let passing = partitions.into_iter().zip(verdicts).filter(|(_, passes)| *passes);
                chosen.extend(passing.map(|(partition, _)| partition.clone()));
            }
            Err(error) if error.kind == ErrorKind::Binder => refusal = Some(error),
            Err(error) => return Err(error.context("partition_filter")),
        }
    }
    if let Some(error) = refusal
        && scope == FilterScope::OneTable
        && !has_applied
    {
        return Err(error.context(format!(
            "partition_filter may use only the partition columns of table \"{}\"",
            table.name
        )));
    }
    chosen.sort();
    Ok(chosen)
}

/// For each key, a column for its values, and the call by which a filter can name it too. That is empty for a plain one.
fn key_columns(table: &Table, partitioning: ObjectId) -> Vec<(Column, String)> {
    let keys = table.partition_keys(partitioning).unwrap_or_default();
    let mut columns = Vec::new();
    for (key, name) in keys.iter().zip(directory_names(keys, &table.columns)) {
        let Some(source) = find_by_id(&table.columns, key.column) else {
            columns.push((Column::new(key.column, name, Type::Varchar), String::new()));
            continue;
        };
        let number = Column::new(key.column, name, Type::Int64);
        let quoted = quote(&source.name);
        columns.push(match key.transform {
            Transform::Identity => (source.clone(), String::new()),
            Transform::Bucket(count) => (number, format!("bucket({count}, {quoted})")),
            field => (number, format!("{field}({quoted})")),
        });
    }
    columns
}
