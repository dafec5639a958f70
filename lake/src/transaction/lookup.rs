//! Finds objects by name: those of a past snapshot, or those of the start with the transaction's own changes.

use std::sync::Arc;

use super::Context;
use crate::spec::*;
use crate::{Result, bail, error};

impl DamagedTable {
    pub fn error(&self) -> crate::Error {
        error!(
            Damaged,
            "Table \"{}\" is damaged in the catalog: {}. Repair its rows there, or drop it", self.name, self.problem
        )
    }
}

impl Context<'_> {
    fn schemas_where(self, at: Option<Snapshot>, wanted: impl Fn(&Schema) -> bool) -> Result<Vec<Arc<Schema>>> {
        let (definitions, _) = self.reader().definitions(at)?;
        let changes = self.transaction.changes.lock();
        let stored = definitions
            .namespace
            .schemas
            .values()
            .filter(|schema| at.is_some() || !changes.schemas.touches(schema.id));
        Ok(stored
            .chain(changes.schemas.current().filter(|_| at.is_none()))
            .filter(|schema| wanted(schema))
            .cloned()
            .collect())
    }

    pub fn schemas(self, at: Option<Snapshot>) -> Result<Vec<Arc<Schema>>> {
        self.schemas_where(at, |_| true)
    }

    pub fn schema(self, name: &str, at: Option<Snapshot>) -> Result<Option<Arc<Schema>>> {
        Ok(self
            .schemas_where(at, |schema| schema.name.eq_ignore_ascii_case(name))?
            .pop())
    }

    pub fn schema_by_id(self, id: ObjectId, at: Option<Snapshot>) -> Result<Arc<Schema>> {
        self.schemas_where(at, |schema| schema.id == id)?
            .pop()
            .ok_or_else(|| error!(Catalog, "The schema has been dropped"))
    }

    pub fn require_schema(self, name: &str, at: Option<Snapshot>) -> Result<Arc<Schema>> {
        self.schema(name, at)?
            .ok_or_else(|| error!(Binder, "Schema \"{name}\" not found in DuckLakeCatalog"))
    }

    pub fn relation(self, schema: ObjectId, name: &str, at: Option<Snapshot>) -> Result<Option<Relation>> {
        if at.is_none() {
            let changes = self.transaction.changes.lock();
            let own = changes
                .relations
                .current()
                .find(|own| own.schema() == schema && own.name().eq_ignore_ascii_case(name));
            if own.is_some() || schema.is_local() {
                return Ok(own.cloned());
            }
        }
        let (definitions, snapshot) = self.reader().definitions(at)?;
        let stored = definitions.relation(self.access(), &snapshot, schema, name)?;
        Ok(stored.filter(|stored| at.is_some() || !self.transaction.changes.lock().relations.touches(stored.id())))
    }

    pub fn require_table(self, schema: &str, name: &str, at: Option<Snapshot>) -> Result<Arc<Table>> {
        match self.relation(self.require_schema(schema, at)?.id, name, at)? {
            Some(Relation::Table(table)) => Ok(table),
            Some(Relation::Damaged(table)) => Err(table.error()),
            Some(Relation::View(_)) => bail!(Binder, "\"{name}\" is a view, not a table"),
            None => match at {
                Some(snapshot) => bail!(
                    Catalog,
                    "Table with name {name} does not exist at version {} in schema \"{schema}\"",
                    snapshot.id
                ),
                None => bail!(Catalog, "Table with name {name} does not exist in schema \"{schema}\""),
            },
        }
    }

    /// The tables and views of one schema, or of all.
    pub fn relations(self, schema: Option<ObjectId>, at: Option<Snapshot>) -> Result<Vec<Relation>> {
        let (definitions, snapshot) = self.reader().definitions(at)?;
        let all = definitions.all(self.access(), &snapshot)?;
        let stored = match schema {
            Some(id) => {
                &all[all.partition_point(|other| other.schema() < id)
                    ..all.partition_point(|other| other.schema() <= id)]
            }
            None => &all[..],
        };
        let changes = self.transaction.changes.lock();
        let own = changes
            .relations
            .current()
            .filter(|own| at.is_none() && schema.is_none_or(|id| own.schema() == id));
        Ok(stored
            .iter()
            .filter(|stored| at.is_some() || !changes.relations.touches(stored.id()))
            .chain(own)
            .cloned()
            .collect())
    }

    /// Whether the transaction has created, changed or dropped a table or view.
    pub(crate) fn has_edited(self, relation: ObjectId) -> bool {
        self.transaction.changes.lock().relations.touches(relation)
    }

    /// The tables that the transaction has created or changed, as it has left them.
    pub(crate) fn edited_tables(self) -> Vec<Arc<Table>> {
        let changes = self.transaction.changes.lock();
        changes
            .relations
            .current()
            .filter_map(Relation::table)
            .cloned()
            .collect()
    }

    /// The table as it was committed, before the transaction's changes. One that the transaction has created is as it is.
    pub(crate) fn committed_definition(self, table: &Arc<Table>) -> Arc<Table> {
        let changes = self.transaction.changes.lock();
        let before = changes.relations.before(table.id).and_then(Relation::table);
        before.unwrap_or(table).clone()
    }

    /// The names in a schema, to suggest one in place of a misspelt name.
    pub fn relation_names(self, schema: ObjectId) -> Result<Vec<String>> {
        let (definitions, snapshot) = self.reader().definitions(None)?;
        let names = definitions.names(self.access(), &snapshot)?;
        let changes = self.transaction.changes.lock();
        let in_schema = |relation: &&Relation| relation.schema() == schema;
        let changed: Vec<_> = changes
            .relations
            .0
            .values()
            .filter_map(|edit| edit.before.as_ref())
            .filter(in_schema)
            .map(Relation::name)
            .collect();
        let stored = names
            .iter()
            .filter(|(id, name)| *id == schema && !changed.contains(&name.as_str()))
            .map(|(_, name)| name.as_str());
        Ok(stored
            .chain(changes.relations.current().filter(in_schema).map(Relation::name))
            .map(str::to_owned)
            .collect())
    }

    /// The macros of a schema, or the ones of that name.
    pub fn macros(self, schema: ObjectId, name: Option<&str>, at: Option<Snapshot>) -> Result<Vec<Arc<Macro>>> {
        let (definitions, _) = self.reader().definitions(at)?;
        let changes = self.transaction.changes.lock();
        let stored = definitions
            .namespace
            .macros
            .iter()
            .filter(|stored| at.is_some() || !changes.macros.touches(stored.id));
        let all = stored.chain(changes.macros.current().filter(|_| at.is_none()));
        Ok(all
            .filter(|found| found.schema == schema && name.is_none_or(|name| found.name.eq_ignore_ascii_case(name)))
            .cloned()
            .collect())
    }
}
