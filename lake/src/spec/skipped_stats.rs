//! The option `skip_stats_columns`: columns of a table whose statistics have counts and no bounds.
//!
//! It is stored as field ids with commas between them, so it follows a column through renames, and never passes to a
//! later column of the same name.

use std::collections::BTreeSet;
use std::slice;

use super::options::{Options, Scope};
use super::{Column, ColumnId, Table, Type, find_by_name, leaves, literal, walk};
use crate::{Result, bail};

/// The option's name.
pub const OPTION: &str = "skip_stats_columns";

/// Checks the names of top-level columns that a user gives, and returns the text to store.
pub fn to_stored(table: &Table, names: &[String]) -> Result<String> {
    let mut ids = Vec::new();
    for name in names {
        let Some(column) = find_by_name(&table.columns, name) else {
            bail!(
                Binder,
                "Column \"{name}\" does not exist in table \"{}\". {OPTION} takes the name of a top-level column, or a list \
                 of them",
                table.name
            );
        };
        let refusal = if partitions_by(table, column) {
            Some("the table is partitioned by it, and its files are found by their bounds")
        } else if leaves(slice::from_ref(column)).any(has_other_statistics) {
            Some("GEOMETRY and VARIANT values have no bounds to skip")
        } else {
            None
        };
        if let Some(cause) = refusal {
            bail!(
                NotSupported,
                "Cannot skip the statistics of column \"{}\" of table \"{}\": {cause}. Leave it out of {OPTION}",
                column.name,
                table.name
            );
        }
        if !ids.contains(&column.id) {
            ids.push(column.id);
        }
    }
    Ok(join(&ids))
}

/// The text to store for these columns.
pub(crate) fn join(ids: &[ColumnId]) -> String {
    Vec::from_iter(ids.iter().map(ColumnId::to_string)).join(",")
}

/// A stored value as a list of the present names, as one would set it. Dropped columns are left out.
pub fn to_names(table: &Table, stored: &str) -> String {
    let ids = parse(stored);
    let listed = table.columns.iter().filter(|column| ids.contains(&column.id));
    let names: Vec<_> = listed.map(|column| literal(&column.name)).collect();
    format!("[{}]", names.join(", "))
}

/// The ids that the table's option holds, with those of dropped columns.
pub(crate) fn listed(options: &Options, table: &Table) -> Vec<ColumnId> {
    parse(options.in_scope(OPTION, Scope::Table(table.id)).unwrap_or_default())
}

/// The leaves that get no bounds. A column keeps them if a rival or a restore has made it one that cannot be listed.
pub(crate) fn unbounded_leaves(options: &Options, table: &Table) -> BTreeSet<ColumnId> {
    let ids = listed(options, table);
    let columns = walk(&table.columns).filter(|column| ids.contains(&column.id) && !partitions_by(table, column));
    let all = columns.flat_map(|column| leaves(slice::from_ref(column)));
    let with_bounds = all.filter(|leaf| !has_other_statistics(leaf));
    with_bounds.map(|leaf| leaf.id).collect()
}

/// What cannot be read is passed over, which only costs a column the saving.
fn parse(stored: &str) -> Vec<ColumnId> {
    let numbers = stored.split(',').filter_map(|id| id.trim().parse().ok());
    numbers.map(ColumnId).collect()
}

fn partitions_by(table: &Table, column: &Column) -> bool {
    let mut keys = table.partitioning.iter().flat_map(|partitioning| &partitioning.keys);
    keys.any(|key| key.column == column.id)
}

fn has_other_statistics(leaf: &Column) -> bool {
    matches!(leaf.ty, Type::Geometry | Type::Variant)
}
