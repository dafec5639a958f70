//! CREATE INDEX and DROP INDEX. An index is part of its table's definition, and its name is its schema's.

use std::sync::Arc;

use super::NewConstraint;
use crate::spec::{Constraint, Index, ObjectId, Relation, Table};
use crate::transaction::{Alteration, Context, OnConflict};
use crate::{Result, bail, error};

fn has_name(index: &Index, name: &str) -> bool {
    index.name.eq_ignore_ascii_case(name)
}

impl Context<'_> {
    /// The tables of a schema that have an index, or the one that has the index of a name.
    pub fn indexed_tables(self, schema: ObjectId, index: Option<&str>) -> Result<Vec<Arc<Table>>> {
        let is_wanted = |table: &&Arc<Table>| table.indexes().any(|own| index.is_none_or(|name| has_name(own, name)));
        let relations = self.relations(Some(schema), None)?;
        Ok(relations
            .iter()
            .filter_map(Relation::table)
            .filter(is_wanted)
            .cloned()
            .collect())
    }

    /// Fails if the index is unique and the rows are not.
    pub fn create_index(self, table: &Arc<Table>, new: NewConstraint, on_conflict: OnConflict) -> Result<()> {
        if let NewConstraint::Index { name, .. } = &new
            && !self.indexed_tables(table.schema, Some(name))?.is_empty()
        {
            if on_conflict == OnConflict::Ignore {
                return Ok(());
            }
            bail!(Catalog, "Index with name \"{name}\" already exists!");
        }
        self.alter(table, vec![Alteration::Constrain(new)])
    }

    /// Fails if there is none of that name.
    pub fn drop_index(self, schema: ObjectId, name: &str) -> Result<()> {
        self.edit_index(schema, name, |_| None)
    }

    /// Replaces the comment on an index. `None` removes it.
    pub fn comment_on_index(self, schema: ObjectId, name: &str, comment: Option<String>) -> Result<()> {
        self.edit_index(schema, name, |index| {
            let comment = comment.clone();
            Some(Index { comment, ..index })
        })
    }

    fn edit_index(self, schema: ObjectId, name: &str, edit: impl Fn(Index) -> Option<Index>) -> Result<()> {
        let found = self.indexed_tables(schema, Some(name))?.pop();
        let old = found.ok_or_else(|| error!(Catalog, "Index with name {name} does not exist"))?;
        let edited = |constraint| match constraint {
            Constraint::Index(index) if has_name(&index, name) => edit(index).map(Constraint::Index),
            other => Some(other),
        };
        self.set_constraints(&old, old.constraints.iter().cloned().filter_map(edited).collect());
        Ok(())
    }

    /// Checks nothing.
    pub(super) fn set_constraints(self, old: &Arc<Table>, constraints: Vec<Constraint>) {
        let table = Table {
            constraints,
            ..Table::clone(old)
        };
        self.replace(&Relation::Table(old.clone()), Relation::Table(table.into()));
    }
}
