//! What a transaction has not yet held against the constraints, and the check that every way into a table ends in.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Reference;
use super::violations::labelled;
use crate::engine::Settings;
use crate::scan::keys::{KeyRanges, KeySet, KeyedRows, Pick};
use crate::spec::{ColumnId, Constraint, FileId, Table};
use crate::transaction::{Context, Deletion};
use crate::{Result, bail};

/// The changes to one table's rows since its last check that passed.
#[derive(Clone, Debug, Default)]
pub struct Unchecked {
    /// The keys of the new parts.
    parts: BTreeSet<i64>,
    /// Those of files that have not passed the engine's tests of each row.
    foreign_files: BTreeSet<i64>,
    removed: Vec<Arc<RemovedKeys>>,
    /// Rows have gone without a note, so any child may lack its parent.
    may_lack_any_key: bool,
}

/// The keys of deleted rows, which are read before a part of the transaction's own is gone.
#[derive(Debug)]
struct RemovedKeys {
    /// The child's UUID, and the columns of both sides.
    reference: (String, Vec<ColumnId>),
    keys: KeySet,
    ranges: KeyRanges,
}

impl Unchecked {
    pub(in crate::transaction) fn note_part(&mut self, table: &Table, key: i64) {
        if table.constraints.iter().any(Constraint::limits_new_rows) {
            self.parts.insert(key);
        }
    }

    pub(in crate::transaction) fn note_foreign_file(&mut self, table: &Table, file: FileId) {
        let mut columns = table.columns.iter();
        if table.checks().next().is_some()
            || columns.any(|column| column.generated.is_some() || column.narrows_stored_type())
        {
            self.foreign_files.insert(file.0);
        }
    }

    fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.foreign_files.is_empty() && self.removed.is_empty() && !self.may_lack_any_key
    }
}

fn name_of(reference: &Reference) -> (String, Vec<ColumnId>) {
    let columns = reference
        .child_terms
        .columns
        .iter()
        .chain(&reference.parent_terms.columns);
    (reference.child.uuid.clone(), columns.map(|column| column.id).collect())
}

impl Context<'_> {
    /// Call it before the deletions take the place of the transaction's earlier ones.
    pub(in crate::transaction) fn note_removed_keys(self, table: &Arc<Table>, deletions: &[Deletion]) -> Result<()> {
        if !table.is_referenced() || deletions.is_empty() {
            return Ok(());
        }
        let scan = Arc::new(self.scan(table, None)?);
        let local = self.changes_to(table.id);
        let newly_deleted = |deletion: &Deletion| {
            let pick = match local
                .as_ref()
                .and_then(|local| local.deletions.get(&deletion.part.key()))
            {
                _ if deletion.is_whole => Pick::Scanned(scan.clone()),
                Some(earlier) => Pick::Only(Arc::new(&deletion.positions - &earlier.positions)),
                None => Pick::Only(Arc::new(deletion.positions.clone())),
            };
            (deletion.part.clone(), pick)
        };
        let parts: Vec<_> = deletions.iter().map(newly_deleted).collect();
        for reference in self.references_to(table, None)? {
            let rows = KeyedRows::new(self.key_reader(), table, &reference.parent_terms, &parts);
            let removed = match &rows.batches()[..] {
                [] => continue,
                [_] => Some(RemovedKeys {
                    reference: name_of(&reference),
                    keys: rows.keys()?,
                    ranges: rows.ranges(),
                }),
                // They do not fit in memory.
                _ => None,
            };
            let mut changes = self.transaction.changes.lock();
            let unchecked = &mut changes.of_table(table).unchecked;
            unchecked.may_lack_any_key |= removed.is_none();
            unchecked.removed.extend(removed.map(Arc::new));
        }
        Ok(())
    }

    /// For a table that has lost rows in another way than by [`Self::delete`].
    pub(crate) fn note_unknown_removals(self, table: &Arc<Table>) {
        let mut changes = self.transaction.changes.lock();
        changes.of_table(table).unchecked.may_lack_any_key |= table.is_referenced();
    }

    /// Call it when a statement has made all of its changes. It fails if they break a constraint, and the transaction
    /// can then not commit unless it mends that. With `ducklake_defer_keys`, the keys are left to the commit.
    pub fn check_statement(self) -> Result<()> {
        let tables = self.unchecked_tables();
        if tables.is_empty() || !Settings::of(self.engine).defers_keys() {
            return self.check_constraints();
        }
        for (table, unchecked) in tables {
            self.check_foreign_files(&table, &unchecked)?;
            self.transaction
                .changes
                .lock()
                .of_table(&table)
                .unchecked
                .foreign_files
                .clear();
        }
        Ok(())
    }

    fn unchecked_tables(self) -> Vec<(Arc<Table>, Unchecked)> {
        let changes = self.transaction.changes.lock();
        let unchecked = changes.tables.values().filter(|local| !local.unchecked.is_empty());
        unchecked
            .map(|local| (local.table.clone(), local.unchecked.clone()))
            .collect()
    }

    pub(super) fn check_constraints(self) -> Result<()> {
        for (table, unchecked) in self.unchecked_tables() {
            self.check_foreign_files(&table, &unchecked)?;
            self.check_new_keys(&table, &unchecked)?;
            self.check_removed_keys(&table, &unchecked)?;
            self.transaction.changes.lock().of_table(&table).unchecked = Unchecked::default();
        }
        Ok(())
    }

    fn check_foreign_files(self, table: &Arc<Table>, unchecked: &Unchecked) -> Result<()> {
        if unchecked.foreign_files.is_empty() {
            return Ok(());
        }
        let files = self.own_subject(table, &unchecked.foreign_files)?;
        for column in &table.columns {
            self.require_declared_values(&files, column)?;
        }
        table.checks().try_for_each(|check| self.require_check(&files, check))
    }

    fn check_new_keys(self, table: &Arc<Table>, unchecked: &Unchecked) -> Result<()> {
        if unchecked.parts.is_empty() {
            return Ok(());
        }
        let new = self.own_subject(table, &unchecked.parts)?;
        for constraint in &table.constraints {
            self.require_unique(&new, constraint)?;
        }
        for reference in self.references_from(table, None)? {
            self.require_parents(&new, &reference)?;
        }
        Ok(())
    }

    fn check_removed_keys(self, table: &Arc<Table>, unchecked: &Unchecked) -> Result<()> {
        if unchecked.removed.is_empty() && !unchecked.may_lack_any_key {
            return Ok(());
        }
        for reference in self.references_to(table, None)? {
            if unchecked.may_lack_any_key {
                self.require_parents(&self.subject(&reference.child, None)?, &reference)?;
                continue;
            }
            let name = name_of(&reference);
            for removed in unchecked.removed.iter().filter(|removed| removed.reference == name) {
                self.require_unreferenced(&reference, removed)?;
            }
        }
        Ok(())
    }

    /// A key that a new row has again, as after an update, is not gone.
    fn require_unreferenced(self, reference: &Reference, removed: &RemovedKeys) -> Result<()> {
        let (reader, within) = (self.key_reader(), Some(&removed.ranges));
        let (parent, child) = (self.scan(&reference.parent, None)?, self.scan(&reference.child, None)?);
        let children = KeyedRows::of_scan(reader, &child, &reference.child_terms, within)?;
        if children.is_empty() {
            return Ok(());
        }
        let remaining = KeyedRows::of_scan(reader, &parent, &reference.parent_terms, within)?.having(&removed.keys)?;
        if let Some(row) = children.any_with(&removed.keys.without(&remaining))? {
            bail!(
                Constraint,
                "Violates foreign key constraint because key \"{}\" is still referenced by a foreign key in a different table. \
                 Delete the rows of \"{}\" before those of \"{}\"",
                labelled(&reference.child_terms, &children.texts_of(&row)?),
                reference.child.name,
                reference.parent.name
            );
        }
        Ok(())
    }
}
