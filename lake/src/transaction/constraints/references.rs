//! Follows foreign keys in both directions, and keeps each parent's list of its children.
//!
//! Another writer can drop either table, or a column. A foreign key then lapses.

use std::sync::Arc;

use super::define::referenced_key;
use crate::scan::Terms;
use crate::spec::{Constraint, ForeignKey, ObjectId, Relation, Snapshot, Table, TableLink};
use crate::transaction::Context;
use crate::{Result, bail};

/// A foreign key with both of its tables, which may be one.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The table that has the constraint.
    pub child: Arc<Table>,
    /// The table that it refers to.
    pub parent: Arc<Table>,
    /// Of the same types as the parent's.
    pub child_terms: Terms,
    /// Those of a key.
    pub parent_terms: Terms,
}

impl Reference {
    fn new(child: &Arc<Table>, key: &ForeignKey, parent: &Arc<Table>) -> Option<Self> {
        let mut child_terms = Terms::of_columns(child, key.columns.iter().copied());
        let mut parent_terms = Terms::of_columns(parent, key.parent_columns.iter().map(|(id, _)| *id));
        child_terms.widen_to(&parent_terms);
        parent_terms.widen_to(&child_terms);
        (child_terms.columns.len() == parent_terms.columns.len()).then(|| Self {
            child: child.clone(),
            parent: parent.clone(),
            child_terms,
            parent_terms,
        })
    }
}

impl Context<'_> {
    fn follow(self, schema: ObjectId, link: &TableLink, at: Option<Snapshot>) -> Result<Option<Arc<Table>>> {
        let if_linked = |relation: &Relation| relation.table().filter(|table| table.uuid == link.uuid).cloned();
        match self.relation(schema, &link.name, at)? {
            Some(Relation::Damaged(table)) => Err(table.error()),
            Some(relation) if if_linked(&relation).is_some() => Ok(if_linked(&relation)),
            _ => Ok(self.relations(Some(schema), at)?.iter().find_map(if_linked)),
        }
    }

    /// One of the table's foreign keys, unless it has lapsed.
    pub fn reference(self, child: &Arc<Table>, key: &ForeignKey, at: Option<Snapshot>) -> Result<Option<Reference>> {
        let parent = match &key.parent {
            Some(link) => self.follow(child.schema, link, at)?,
            None => Some(child.clone()),
        };
        Ok(parent.and_then(|parent| Reference::new(child, key, &parent)))
    }

    /// Those in which the table is the child.
    pub(crate) fn references_from(self, child: &Arc<Table>, at: Option<Snapshot>) -> Result<Vec<Reference>> {
        let found = child.foreign_keys().map(|key| self.reference(child, key, at));
        found.filter_map(Result::transpose).collect()
    }

    /// Those in which the table is the parent.
    pub(crate) fn references_to(self, parent: &Arc<Table>, at: Option<Snapshot>) -> Result<Vec<Reference>> {
        let own = parent.foreign_keys().filter(|key| key.parent.is_none());
        let mut references: Vec<_> = own.filter_map(|key| Reference::new(parent, key, parent)).collect();
        let is_to_parent = |key: &&ForeignKey| key.parent.as_ref().is_some_and(|link| link.uuid == parent.uuid);
        for link in parent.children() {
            if let Some(child) = self.follow(parent.schema, link, at)? {
                let keys = child.foreign_keys().filter(is_to_parent);
                references.extend(keys.filter_map(|key| Reference::new(&child, key, parent)));
            }
        }
        Ok(references)
    }

    pub(crate) fn require_no_children(self, table: &Arc<Table>) -> Result<()> {
        let references = self.references_to(table, None)?;
        if let Some(other) = references.iter().find(|reference| reference.child.id != table.id) {
            bail!(
                Catalog,
                "Could not drop the table because this table is main key table of the table \"{}\". Drop that before \"{}\"",
                other.child.name,
                table.name
            );
        }
        Ok(())
    }

    /// Makes a table known to those that it refers to.
    pub(in crate::transaction) fn link_to_parents(self, child: &Arc<Table>) -> Result<()> {
        self.edit_parents(child, Some(TableLink::to(child)))
    }

    pub(in crate::transaction) fn unlink_from_parents(self, child: &Arc<Table>) -> Result<()> {
        self.edit_parents(child, None)
    }

    fn edit_parents(self, child: &Table, link: Option<TableLink>) -> Result<()> {
        for parent in child.foreign_keys().filter_map(|key| key.parent.as_ref()) {
            if let Some(parent) = self.follow(child.schema, parent, None)? {
                let mut constraints = parent.constraints.clone();
                constraints.retain(|old| !matches!(old, Constraint::ReferencedBy(old) if old.uuid == child.uuid));
                constraints.extend(link.clone().map(Constraint::ReferencedBy));
                self.set_constraints(&parent, constraints);
            }
        }
        Ok(())
    }

    /// Fits a definition from an earlier snapshot to the other tables as they are now. `present` is the one that it is to
    /// replace. Fails if a parent is gone, or if the definition lacks a key that a child needs.
    pub(crate) fn fit_references(self, table: &mut Table, present: Option<&Arc<Table>>) -> Result<()> {
        table
            .constraints
            .retain(|old| !matches!(old, Constraint::ReferencedBy(_)));
        for constraint in &mut table.constraints {
            if let Constraint::Foreign(key) = constraint
                && let Some(link) = &key.parent
            {
                let Some(parent) = self.follow(table.schema, link, None)? else {
                    bail!(
                        Catalog,
                        "Table \"{}\" refers to \"{}\", which is dropped. Restore that first",
                        table.name,
                        link.name
                    );
                };
                let names: Vec<_> = key.parent_columns.iter().map(|(_, name)| name.clone()).collect();
                key.parent_columns = referenced_key(&parent, &names)?;
            }
        }
        let Some(present) = present else { return Ok(()) };
        for reference in self.references_to(present, None)? {
            let ids: Vec<_> = reference.parent_terms.columns.iter().map(|column| column.id).collect();
            if reference.child.id != present.id && !table.keys().any(|key| key.columns == ids) {
                bail!(
                    Catalog,
                    "Table \"{}\" did not yet have the key that \"{}\" refers to. Restore a later version",
                    table.name,
                    reference.child.name
                );
            }
        }
        table
            .constraints
            .extend(present.children().cloned().map(Constraint::ReferencedBy));
        Ok(())
    }
}
