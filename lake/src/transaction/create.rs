//! CREATE and DROP.

use std::sync::Arc;

use super::{Alteration, Context, PartitionExpression, columns};
use crate::spec::*;
use crate::{Result, bail};

/// What to do if the name is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    Fail,
    Ignore,
    Replace,
}

pub struct NewTable {
    pub name: String,
    /// Their ids are assigned here.
    pub columns: Vec<Column>,
    pub partition_by: Vec<PartitionExpression>,
    pub sort_by: Vec<SortKey>,
    pub comment: Option<String>,
}

fn comment_tag(comment: Option<String>) -> Tags {
    comment
        .map(|comment| (COMMENT_TAG.to_owned(), comment))
        .into_iter()
        .collect()
}

impl Context<'_> {
    /// An id that stands for a new object, file or mapping until the commit gives it its real one.
    pub(crate) fn new_id<T: From<i64>>(self) -> T {
        self.transaction.changes.lock().new_id()
    }

    pub fn create_schema(self, name: &str, on_conflict: OnConflict) -> Result<()> {
        self.check_text("A schema name", name)?;
        match (self.schema(name, None)?, on_conflict) {
            (None, _) => {}
            (Some(_), OnConflict::Ignore) => return Ok(()),
            (Some(_), OnConflict::Fail) => bail!(Catalog, "Schema with name \"{name}\" already exists!"),
            (Some(old), OnConflict::Replace) => self.drop_schema(&old, false)?,
        }
        let uuid = self.engine.new_uuid().to_string();
        let path = StoredPath::relative(paths::directory_for(name, &uuid));
        let schema = Schema {
            id: self.new_id(),
            uuid,
            name: name.to_owned(),
            directory: path.resolve(&self.lake().data_path),
            path,
        };
        self.transaction
            .changes
            .lock()
            .schemas
            .record(schema.id, None, Some(Arc::new(schema)));
        Ok(())
    }

    pub fn drop_schema(self, schema: &Arc<Schema>, cascade: bool) -> Result<()> {
        let has_relations = !self.relation_names(schema.id)?.is_empty();
        let relations = if has_relations {
            self.relations(Some(schema.id), None)?
        } else {
            Vec::new()
        };
        let macros = self.macros(schema.id, None, None)?;
        let dependents = relations
            .iter()
            .map(|relation| (relation.kind(), relation.name()))
            .chain(macros.iter().map(|found| ("macro", found.name.as_str())));
        let list: String = dependents
            .take(20)
            .map(|(kind, name)| format!("\n{kind} \"{name}\" depends on schema \"{}\".", schema.name))
            .collect();
        if !cascade && !list.is_empty() {
            bail!(
                Catalog,
                "Cannot drop schema \"{}\" because there are entries that depend on it.{list}\nUse DROP...CASCADE to drop all dependents.",
                schema.name
            );
        }
        relations.iter().for_each(|relation| self.drop_relation(relation));
        macros.iter().for_each(|found| self.drop_macro(found));
        self.transaction
            .changes
            .lock()
            .schemas
            .record(schema.id, Some(schema), None);
        Ok(())
    }

    /// Checks that a new table or view may take the name. Returns `None` if it is not to be created, or else what it replaces.
    fn claim_name(
        self,
        schema: ObjectId,
        name: &str,
        is_view: bool,
        on_conflict: OnConflict,
    ) -> Result<Option<Option<Relation>>> {
        self.check_text("A name", name)?;
        let Some(old) = self.relation(schema, name, None)? else {
            return Ok(Some(None));
        };
        let (old_kind, new_kind) = (
            if old.is_view() { "View" } else { "Table" },
            if is_view { "View" } else { "Table" },
        );
        match on_conflict {
            OnConflict::Ignore => Ok(None),
            OnConflict::Fail => bail!(Catalog, "{old_kind} with name \"{name}\" already exists!"),
            OnConflict::Replace if old_kind == new_kind => Ok(Some(Some(old))),
            OnConflict::Replace => {
                bail!(
                    Catalog,
                    "Existing object {name} is of type {old_kind}, trying to replace with type {new_kind}"
                )
            }
        }
    }

    pub(crate) fn add_relation(self, replaced: Option<Relation>, relation: Relation) {
        replaced.iter().for_each(|old| self.drop_relation(old));
        self.transaction
            .changes
            .lock()
            .relations
            .record(relation.id(), None, Some(relation));
    }

    /// Returns `None` if the name is taken and that is to be ignored.
    pub fn create_table(self, schema: ObjectId, new: NewTable, on_conflict: OnConflict) -> Result<Option<Arc<Table>>> {
        let Some(replaced) = self.claim_name(schema, &new.name, false, on_conflict)? else {
            return Ok(None);
        };
        let table = self.define_table(schema, new)?;
        self.add_relation(replaced, Relation::Table(table.clone()));
        Ok(Some(table))
    }

    /// A table that is not yet part of the transaction.
    pub(super) fn define_table(self, schema: ObjectId, new: NewTable) -> Result<Arc<Table>> {
        let uuid = self.engine.new_uuid().to_string();
        let path = StoredPath::relative(paths::directory_for(&new.name, &uuid));
        let mut table = Table {
            id: self.new_id(),
            uuid,
            schema,
            name: new.name,
            directory: path.resolve(&self.schema_by_id(schema, None)?.directory),
            path,
            columns: Vec::new(),
            next_column_id: ColumnId(1),
            partitioning: None,
            sort_keys: Vec::new(),
            tags: comment_tag(new.comment),
            storage: Arc::default(),
        };
        for mut column in new.columns {
            self.check_column(&table, &column)?;
            columns::admit(self.engine, &mut column, &mut table.next_column_id)?;
            table.columns.push(column);
        }
        self.apply(&mut table, Alteration::PartitionBy(new.partition_by))?;
        self.apply(&mut table, Alteration::SortBy(new.sort_by))?;
        Ok(Arc::new(table))
    }

    pub fn create_view(
        self,
        schema: ObjectId,
        name: &str,
        sql: String,
        aliases: Vec<String>,
        comment: Option<String>,
        on_conflict: OnConflict,
    ) -> Result<()> {
        self.check_text("A view", &sql)?;
        if let Some(replaced) = self.claim_name(schema, name, true, on_conflict)? {
            let view = View {
                id: self.new_id(),
                uuid: self.engine.new_uuid().to_string(),
                schema,
                name: name.to_owned(),
                sql,
                aliases,
                tags: comment_tag(comment),
                damage: None,
            };
            self.add_relation(replaced, Relation::View(Arc::new(view)));
        }
        Ok(())
    }

    /// Files that the transaction wrote for it stay until the end, since the running statement may be reading them.
    pub fn drop_relation(self, relation: &Relation) {
        self.forget_changes_to(relation.id());
        let mut changes = self.transaction.changes.lock();
        changes.relations.record(relation.id(), Some(relation), None);
    }

    /// Its id is assigned here.
    pub fn create_macro(self, mut new: Macro, on_conflict: OnConflict) -> Result<()> {
        let namesakes = self.macros(new.schema, Some(&new.name), None)?;
        match (
            namesakes.iter().find(|old| old.returns_table == new.returns_table),
            on_conflict,
        ) {
            (None, _) => {}
            (Some(_), OnConflict::Ignore) => return Ok(()),
            (Some(_), OnConflict::Fail) => bail!(Catalog, "Macro Function with name \"{}\" already exists!", new.name),
            (Some(old), OnConflict::Replace) => self.drop_macro(old),
        }
        new.id = self.new_id();
        self.transaction
            .changes
            .lock()
            .macros
            .record(new.id, None, Some(Arc::new(new)));
        Ok(())
    }

    pub fn drop_macro(self, old: &Arc<Macro>) {
        self.transaction.changes.lock().macros.record(old.id, Some(old), None);
    }
}
