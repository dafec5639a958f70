//! CREATE and DROP.

use std::sync::Arc;

use super::{Alteration, Context, PartitionExpression, columns};
use crate::spec::*;
use crate::{Result, bail};

/// What to do if the name is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    /// The statement fails.
    Fail,
    /// The old object stays, and nothing is created.
    Ignore,
    /// The old object is dropped first.
    Replace,
}

/// What `CREATE TABLE` says.
pub struct NewTable {
    /// Unique among the tables and views of its schema, ignoring ASCII case.
    pub name: String,
    /// Their ids are assigned here.
    pub columns: Vec<Column>,
    /// Empty for a table that is not partitioned.
    pub partition_by: Vec<PartitionExpression>,
    /// Empty for a table that is not sorted.
    pub sort_by: Vec<SortKey>,
    /// On the table itself.
    pub comment: Option<String>,
}

/// Whether a new table or view can have its name.
enum NameClaim {
    /// With the table or view that it replaces, if any.
    Granted(Option<Relation>),
    /// The name is taken, and the statement is to do nothing.
    Ignored,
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

    /// Creates an empty schema. One that it replaces must be empty too.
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
            directory_as_typed: path.with_folders(&self.lake().home.as_typed),
            path,
        };
        self.transaction
            .changes
            .lock()
            .schemas
            .record(schema.id, None, Some(Arc::new(schema)));
        Ok(())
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
        for relation in &relations {
            self.drop_relation(relation);
        }
        for found in &macros {
            self.drop_macro(found);
        }
        self.transaction
            .changes
            .lock()
            .schemas
            .record(schema.id, Some(schema), None);
        Ok(())
    }

    /// `new_kind` is `Table` or `View`.
    fn claim_name(self, schema: ObjectId, name: &str, new_kind: &str, on_conflict: OnConflict) -> Result<NameClaim> {
        self.check_text("A name", name)?;
        let Some(old) = self.relation(schema, name, None)? else {
            return Ok(NameClaim::Granted(None));
        };
        let old_kind = if old.is_view() { "View" } else { "Table" };
        match on_conflict {
            OnConflict::Ignore => Ok(NameClaim::Ignored),
            OnConflict::Fail => bail!(Catalog, "{old_kind} with name \"{name}\" already exists!"),
            OnConflict::Replace if old_kind == new_kind => Ok(NameClaim::Granted(Some(old))),
            OnConflict::Replace => bail!(
                Catalog,
                "Existing object {name} is of type {old_kind}, trying to replace with type {new_kind}"
            ),
        }
    }

    /// Makes a new table or view part of the transaction, and drops the one whose place it takes. Checks nothing.
    pub(crate) fn add_relation(self, replaced: Option<Relation>, relation: Relation) {
        if let Some(old) = &replaced {
            self.drop_relation(old);
        }
        self.transaction
            .changes
            .lock()
            .relations
            .record(relation.id(), None, Some(relation));
    }

    /// Creates an empty table. Returns `None` if the name is taken and that is to be ignored. It cannot replace a view.
    pub fn create_table(self, schema: ObjectId, new: NewTable, on_conflict: OnConflict) -> Result<Option<Arc<Table>>> {
        let NameClaim::Granted(replaced) = self.claim_name(schema, &new.name, "Table", on_conflict)? else {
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
        let parent = self.schema_by_id(schema, None)?;
        let mut table = Table {
            id: self.new_id(),
            uuid,
            schema,
            name: new.name,
            directory: path.resolve(&parent.directory),
            directory_as_typed: path.with_folders(&parent.directory_as_typed),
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

    /// Creates a view whose query is `sql`, with a placeholder for the lake's name. It cannot replace a table.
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
        if let NameClaim::Granted(replaced) = self.claim_name(schema, name, "View", on_conflict)? {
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

    /// Drops a table or view. Files that the transaction wrote for it stay until the end, since the running statement
    /// may be reading them.
    pub fn drop_relation(self, relation: &Relation) {
        self.forget_changes_to(relation.id());
        let mut changes = self.transaction.changes.lock();
        changes.relations.record(relation.id(), Some(relation), None);
    }

    /// Creates a macro, whose id is assigned here. A scalar macro and a table macro can share a name.
    pub fn create_macro(self, mut new: Macro, on_conflict: OnConflict) -> Result<()> {
        let namesakes = self.macros(new.schema, Some(&new.name), None)?;
        let of_same_kind = namesakes.iter().find(|old| old.returns_table == new.returns_table);
        match (of_same_kind, on_conflict) {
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

    /// Drops a macro with all of its overloads.
    pub fn drop_macro(self, old: &Arc<Macro>) {
        self.transaction.changes.lock().macros.record(old.id, Some(old), None);
    }
}
