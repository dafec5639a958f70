//! The definition that a restored table gets.

use std::collections::HashMap;
use std::slice;

use crate::Result;
use crate::spec::options::Scope;
use crate::spec::{
    Column, ColumnId, Constraint, PartitionKey, Partitioning, Schema, StoredPath, Table, Type, paths, skipped_stats,
    walk,
};
use crate::transaction::Context;

/// Gives columns new ids, and remembers which.
struct Renumbering {
    next_id: ColumnId,
    new_ids: HashMap<ColumnId, ColumnId>,
}

impl Renumbering {
    fn starting_at(next_id: ColumnId) -> Self {
        Self {
            next_id,
            new_ids: HashMap::new(),
        }
    }

    /// With its fields. Under the new ids they have no history.
    fn renumber(&mut self, column: &mut Column) {
        self.new_ids.insert(column.id, self.next_id);
        column.id = self.next_id;
        self.next_id = ColumnId(self.next_id.0 + 1);
        column.former_types.clear();
        for child in &mut column.children {
            self.renumber(child);
        }
    }

    fn follow(&self, id: &mut ColumnId) {
        *id = self.new_ids.get(id).copied().unwrap_or(*id);
    }

    /// Has the generated columns follow too.
    fn constraints_of(&self, then: &Table, columns: &mut [Column]) -> Vec<Constraint> {
        for formula in columns.iter_mut().filter_map(|column| column.generated.as_mut()) {
            formula.inputs.iter_mut().for_each(|(id, _)| self.follow(id));
        }
        let mut constraints = then.constraints.clone();
        for id in constraints.iter_mut().flat_map(Constraint::columns_mut) {
            self.follow(id);
        }
        constraints
    }

    fn keys_of(&self, partitioning: &Partitioning) -> Vec<PartitionKey> {
        let mut keys = partitioning.keys.clone();
        for key in &mut keys {
            self.follow(&mut key.column);
        }
        keys
    }
}

/// For a table that still exists, the definition that it had `then`, with this name.
///
/// Types can only widen, so a column that has been widened since comes back under new ids. `next_column_id` is above
/// that of `committed` only in that case.
pub(super) fn in_place(context: Context<'_>, committed: &Table, then: &Table, name: &str) -> Table {
    let versions = &committed.storage.column_versions;
    let is_widened = |column: &Column| {
        versions.iter().any(|version| {
            version.column.id == column.id
                && ![column.ty, Type::Null].contains(&version.column.ty)
                && !column.former_types.contains(&version.column.ty)
        })
    };
    let mut renumbering = Renumbering::starting_at(committed.next_column_id);
    let mut columns = then.columns.clone();
    for column in &mut columns {
        if walk(slice::from_ref(column)).any(is_widened) {
            let version = versions.iter().find(|version| version.column.id == column.id);
            column.order = version.map(|version| version.order);
            renumbering.renumber(column);
        }
    }
    let keys = then.partitioning.as_ref().map(|old| renumbering.keys_of(old));
    let partitioning = keys.map(|keys| match &committed.partitioning {
        Some(present) if present.keys == keys => present.clone(),
        _ => Partitioning {
            id: context.new_id(),
            keys,
        },
    });
    Table {
        name: name.to_owned(),
        constraints: renumbering.constraints_of(then, &mut columns),
        columns,
        next_column_id: renumbering.next_id,
        partitioning,
        sort_keys: then.sort_keys.clone(),
        tags: then.tags.clone(),
        ..committed.clone()
    }
}

/// Lists the new id of each column whose old one is in `skip_stats_columns`. The old ones stay for other restores.
pub(super) fn keep_skipping_stats(context: Context<'_>, then: &Table, restored: &Table) -> Result<()> {
    let listed = skipped_stats::listed(&*context.options()?, then);
    let pairs = then.columns.iter().zip(&restored.columns);
    let renumbered = pairs.filter(|(old, new)| old.id != new.id && listed.contains(&old.id));
    let new_ids: Vec<_> = renumbered.map(|(_, new)| new.id).collect();
    if new_ids.is_empty() {
        return Ok(());
    }
    let value = skipped_stats::join(&[listed, new_ids].concat());
    context.store_option(skipped_stats::OPTION.to_owned(), Scope::Table(restored.id), Some(value))
}

/// A new table with the definition that a dropped one had `then`.
pub(super) fn of_new_table(context: Context<'_>, schema: &Schema, name: &str, uuid: String, then: &Table) -> Table {
    let id = context.new_id();
    // In a new table the columns stand in the order of their ids.
    let mut renumbering = Renumbering::starting_at(ColumnId(1));
    let mut columns = then.columns.clone();
    for column in &mut columns {
        renumbering.renumber(column);
    }
    let partitioning = then.partitioning.as_ref().map(|old| Partitioning {
        id: context.new_id(),
        keys: renumbering.keys_of(old),
    });
    let path = StoredPath::relative(paths::directory_for(name, &uuid));
    Table {
        id,
        uuid,
        schema: schema.id,
        name: name.to_owned(),
        directory: path.resolve(&schema.directory),
        directory_as_typed: path.with_folders(&schema.directory_as_typed),
        path,
        constraints: renumbering.constraints_of(then, &mut columns),
        columns,
        next_column_id: renumbering.next_id,
        partitioning,
        storage: Default::default(),
        ..then.clone()
    }
}
