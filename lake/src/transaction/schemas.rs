//! CREATE SCHEMA and DROP SCHEMA.

use std::sync::Arc;

use super::{Context, OnConflict};
use crate::spec::{Schema, SchemaName, StoredPath, paths};
use crate::{Result, bail};

/// How many of a schema's entries the refusal to drop it names.
const MOST_LISTED: usize = 20;

impl Context<'_> {
    /// Creates an empty schema, whose parent must exist. One that it replaces must be empty too.
    pub fn create_schema(self, name: &SchemaName, on_conflict: OnConflict) -> Result<()> {
        self.check_text("A schema name", name.own())?;
        if name.is_nested() {
            self.lake()
                .version
                .require_1_1(&format!("nested schemas, such as {name}"))?;
        }
        let parent = name
            .parent()
            .map(|parent| self.require_schema(&parent, None))
            .transpose()?;
        match (self.schema(name, None)?, on_conflict) {
            (None, _) => {}
            (Some(_), OnConflict::Ignore) => return Ok(()),
            (Some(_), OnConflict::Fail) => bail!(Catalog, "Schema with name \"{name}\" already exists!"),
            (Some(old), OnConflict::Replace) => self.drop_schema(&old, false)?,
        }
        let uuid = self.engine.new_uuid().to_string();
        // All directories lie side by side, where a nested schema's own name could be another's.
        let (name, directory) = match &parent {
            Some(parent) => (parent.name.child(name.own()), paths::as_directory(&uuid)),
            None => (name.clone(), paths::directory_for(name.own(), &uuid)),
        };
        let path = StoredPath::relative(directory);
        let schema = Schema {
            id: self.new_id(),
            uuid,
            parent: parent.map(|parent| parent.id),
            name,
            directory: path.resolve(&self.lake().data_path),
            directory_as_typed: path.with_folders(&self.lake().home.as_typed),
            path,
        };
        let mut changes = self.transaction.changes.lock();
        changes.schemas.record(schema.id, None, Some(Arc::new(schema)));
        Ok(())
    }

    /// The schema of that name. It is created if it is missing, and so is each above it.
    pub(crate) fn ensure_schema(self, name: &SchemaName) -> Result<Arc<Schema>> {
        if let Some(parent) = name.parent() {
            self.ensure_schema(&parent)?;
        }
        self.create_schema(name, OnConflict::Ignore)?;
        self.require_schema(name, None)
    }

    /// Fails if the schema holds anything, unless that is to go with it by `cascade`.
    pub fn drop_schema(self, schema: &Arc<Schema>, cascade: bool) -> Result<()> {
        // The names cost less to read than the definitions, and most schemas that are dropped are empty.
        let has_relations = !self.relation_names(schema.id)?.is_empty();
        let relations = if has_relations {
            self.relations(Some(schema.id), None)?
        } else {
            Vec::new()
        };
        let macros = self.stored_macros(schema.id, None, None)?;
        let children = self.child_schemas(schema.id)?;
        let dependents = children
            .iter()
            .map(|child| ("schema", child.name.own()))
            .chain(relations.iter().map(|relation| (relation.kind(), relation.name())))
            .chain(macros.iter().map(|found| found.kind_and_name()));
        let list: String = dependents
            .take(MOST_LISTED)
            .map(|(kind, name)| format!("\n{kind} \"{name}\" depends on schema \"{}\".", schema.name))
            .collect();
        if !cascade && !list.is_empty() {
            bail!(
                Catalog,
                "Cannot drop schema \"{}\" because there are entries that depend on it.{list}\nUse DROP...CASCADE to drop all dependents.",
                schema.name
            );
        }
        for child in &children {
            self.drop_schema(child, cascade)?;
        }
        for relation in &relations {
            self.remove_relation(relation);
        }
        for found in &macros {
            self.remove_macro(found);
        }
        let mut changes = self.transaction.changes.lock();
        changes.schemas.record(schema.id, Some(schema), None);
        Ok(())
    }
}
