//! Finds objects by name: those of a past snapshot, or those of the start with the transaction's own changes.
//!
//! `at` names the past snapshot. Names match in any ASCII case. A lookup fails if the catalog cannot be read, or if the
//! snapshot's definitions have expired.

use std::sync::Arc;

use super::Context;
use crate::spec::*;
use crate::{Result, bail, error};

impl Context<'_> {
    fn schemas_where(self, at: Option<Snapshot>, wanted: impl Fn(&Schema) -> bool) -> Result<Vec<Arc<Schema>>> {
        let (definitions, _) = self.reader().definitions(at)?;
        let stored = definitions.namespace.schemas.values();
        let mut schemas: Vec<_> = stored.filter(|schema| wanted(schema)).cloned().collect();
        if at.is_none() {
            let edits = &self.transaction.changes.lock().schemas;
            schemas.retain(|schema| !edits.touches(schema.id));
            schemas.extend(edits.current().filter(|schema| wanted(schema)).cloned());
        }
        Ok(schemas)
    }

    /// All schemas, as of `at` or as the transaction has left them.
    pub fn schemas(self, at: Option<Snapshot>) -> Result<Vec<Arc<Schema>>> {
        self.schemas_where(at, |_| true)
    }

    /// The schema of that name, in any ASCII case, if there is one.
    pub fn schema(self, name: &SchemaName, at: Option<Snapshot>) -> Result<Option<Arc<Schema>>> {
        Ok(self.schemas_where(at, |schema| schema.name.matches(name))?.pop())
    }

    /// The schemas directly inside one, as the transaction has left them.
    pub fn child_schemas(self, parent: ObjectId) -> Result<Vec<Arc<Schema>>> {
        self.schemas_where(None, |schema| schema.parent == Some(parent))
    }

    /// What a function's argument means: the first of its [readings](SchemaName::readings) that exists, or else the
    /// first.
    pub fn schema_meant(self, text: &str) -> Result<SchemaName> {
        let mut readings = SchemaName::readings(text);
        for reading in &readings {
            if self.schema(reading, None)?.is_some() {
                return Ok(reading.clone());
            }
        }
        Ok(readings.swap_remove(0))
    }

    /// Fails if the schema has been dropped.
    pub fn schema_by_id(self, id: ObjectId, at: Option<Snapshot>) -> Result<Arc<Schema>> {
        self.schemas_where(at, |schema| schema.id == id)?
            .pop()
            .ok_or_else(|| error!(Catalog, "The schema has been dropped"))
    }

    /// Fails if no schema has the name.
    pub fn require_schema(self, name: &SchemaName, at: Option<Snapshot>) -> Result<Arc<Schema>> {
        self.schema(name, at)?
            .ok_or_else(|| error!(Binder, "Schema \"{name}\" not found in DuckLakeCatalog"))
    }

    /// The table or view of that name, in any ASCII case, as of `at` or as the transaction has left it.
    pub fn relation(self, schema: ObjectId, name: &str, at: Option<Snapshot>) -> Result<Option<Relation>> {
        if at.is_none() {
            let changes = self.transaction.changes.lock();
            let own = changes.relation_named(schema, name);
            if own.is_some() || schema.is_local() {
                return Ok(own.cloned());
            }
        }
        let (definitions, snapshot) = self.reader().definitions(at)?;
        let stored = definitions.relation(self.access(), &snapshot, schema, name)?;
        Ok(stored.filter(|stored| at.is_some() || !self.has_edited(stored.id())))
    }

    /// Fails unless the name is that of a table, that is not damaged, and whose types the engine has.
    pub fn require_table(self, schema: &SchemaName, name: &str, at: Option<Snapshot>) -> Result<Arc<Table>> {
        match self.relation(self.require_schema(schema, at)?.id, name, at)? {
            Some(Relation::Table(table)) => self.require_engine_types(&table, &table.columns).map(|()| table),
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
        let mut relations = match schema {
            Some(id) => {
                let first = all.partition_point(|other| other.schema() < id);
                let end = all.partition_point(|other| other.schema() <= id);
                all[first..end].to_vec()
            }
            None => all.to_vec(),
        };
        if at.is_none() {
            let edits = &self.transaction.changes.lock().relations;
            relations.retain(|stored| !edits.touches(stored.id()));
            let is_wanted = |own: &&Relation| schema.is_none_or(|id| own.schema() == id);
            relations.extend(edits.current().filter(is_wanted).cloned());
        }
        Ok(relations)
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

    /// The macros of a schema, or those of one name: a scalar macro, a table macro, or both.
    pub fn macros(self, schema: ObjectId, name: Option<&str>, at: Option<Snapshot>) -> Result<Vec<Arc<Macro>>> {
        let mut macros = self.stored_macros(schema, name, at)?;
        macros.retain(|found| SchemaObject::held_by(found).is_none());
        Ok(macros)
    }

    /// With those that hold sequences and types.
    pub(super) fn stored_macros(
        self,
        schema: ObjectId,
        name: Option<&str>,
        at: Option<Snapshot>,
    ) -> Result<Vec<Arc<Macro>>> {
        let (definitions, _) = self.reader().definitions(at)?;
        let is_wanted = |found: &&Arc<Macro>| {
            found.schema == schema && name.is_none_or(|name| found.name.eq_ignore_ascii_case(name))
        };
        let mut macros: Vec<_> = definitions.namespace.macros.iter().filter(is_wanted).cloned().collect();
        if at.is_none() {
            let edits = &self.transaction.changes.lock().macros;
            macros.retain(|stored| !edits.touches(stored.id));
            macros.extend(edits.current().filter(is_wanted).cloned());
        }
        Ok(macros)
    }
}
