//! CREATE and DROP of tables, views and macros.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::dependencies::Used;
use super::{Alteration, Context, NewConstraint, PartitionExpression, TableOption, columns};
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
#[derive(Default)]
pub struct NewTable {
    /// Unique among the tables and views of its schema, ignoring ASCII case.
    pub name: String,
    /// Their ids are assigned here.
    pub columns: Vec<Column>,
    /// The names of the generated ones among them, each with its SQL.
    pub generated: Vec<(String, String)>,
    /// Other than NOT NULL.
    pub constraints: Vec<NewConstraint>,
    /// Empty for a table that is not partitioned.
    pub partition_by: Vec<PartitionExpression>,
    /// Empty for a table that is not sorted.
    pub sort_by: Vec<SortKey>,
    /// On the table itself.
    pub comment: Option<String>,
    /// Those of its `WITH` clause.
    pub options: Vec<TableOption>,
}

/// What `CREATE VIEW` says.
pub struct NewView {
    /// Unique among the tables and views of its schema, ignoring ASCII case.
    pub name: String,
    /// The query, with a placeholder for the lake's name.
    pub sql: String,
    /// Names for the query's first columns.
    pub aliases: Vec<String>,
    /// On the view itself.
    pub comment: Option<String>,
    /// Those of a view that is copied from another database. A lake of format 1.0 takes the view without them.
    pub column_comments: BTreeMap<String, String>,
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

    /// Makes a new table or view part of the transaction, and drops the one whose place it takes. Fails only if that
    /// cannot be dropped.
    pub(crate) fn add_relation(self, replaced: Option<Relation>, relation: Relation) -> Result<()> {
        if let Some(old) = &replaced {
            self.drop_relation(old)?;
        }
        if let Some(table) = relation.table() {
            self.link_to_parents(table)?;
        }
        let mut changes = self.transaction.changes.lock();
        changes.record_relation(None, relation);
        Ok(())
    }

    /// Creates an empty table. Returns `None` if the name is taken and that is to be ignored. It cannot replace a view.
    pub fn create_table(self, schema: ObjectId, new: NewTable, on_conflict: OnConflict) -> Result<Option<Arc<Table>>> {
        let NameClaim::Granted(replaced) = self.claim_name(schema, &new.name, "Table", on_conflict)? else {
            return Ok(None);
        };
        let table = self.define_table(schema, new)?;
        self.add_relation(replaced, Relation::Table(table.clone()))?;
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
            constraints: Vec::new(),
            tags: comment_tag(new.comment),
            storage: Arc::default(),
        };
        for mut column in new.columns {
            self.check_new_types(&column)?;
            columns::admit(self.engine, &mut column, &mut table.next_column_id)?;
            table.columns.push(column);
        }
        for (name, sql) in new.generated {
            let formula = self.formula(&table.columns, sql)?;
            columns::require(&mut table, &[name])?.generated = Some(formula);
        }
        self.define_constraints(&mut table, new.constraints)?;
        self.apply(&mut table, Alteration::PartitionBy(new.partition_by))?;
        self.apply(&mut table, Alteration::SortBy(new.sort_by))?;
        // The options decide which names the columns may have. They lapse if the table never comes to exist.
        self.set_table_options(&table, &new.options)?;
        for column in &table.columns {
            self.check_column(&table, column)?;
        }
        Ok(Arc::new(table))
    }

    /// Creates a view. It cannot replace a table.
    pub fn create_view(self, schema: ObjectId, mut new: NewView, on_conflict: OnConflict) -> Result<()> {
        self.check_text("A view", &new.sql)?;
        if self.lake().version < FormatVersion::V1_1 {
            new.column_comments.clear();
        }
        for comment in new.column_comments.values() {
            self.check_text("A comment", comment)?;
        }
        if let NameClaim::Granted(replaced) = self.claim_name(schema, &new.name, "View", on_conflict)? {
            let view = View {
                id: self.new_id(),
                uuid: self.engine.new_uuid().to_string(),
                schema,
                name: new.name,
                sql: new.sql,
                aliases: new.aliases,
                tags: comment_tag(new.comment),
                column_comments: new.column_comments,
                damage: None,
            };
            self.add_relation(replaced, Relation::View(Arc::new(view)))?;
        }
        Ok(())
    }

    /// Drops a table or view. Fails for a table that another refers to.
    pub fn drop_relation(self, relation: &Relation) -> Result<()> {
        if let Some(table) = relation.table() {
            self.require_no_children(table)?;
            self.unlink_from_parents(table)?;
        }
        self.remove_relation(relation);
        Ok(())
    }

    /// Files that the transaction wrote for it stay until the end, since the running statement may be reading them.
    pub(super) fn remove_relation(self, relation: &Relation) {
        self.forget_changes_to(relation.id());
        let mut changes = self.transaction.changes.lock();
        changes.relations.record(relation.id(), Some(relation), None);
    }

    /// Creates a macro, whose id is assigned here. A scalar macro and a table macro can share a name.
    pub fn create_macro(self, mut new: Macro, on_conflict: OnConflict) -> Result<()> {
        for parameter in new.overloads.iter().flat_map(|overload| &overload.parameters) {
            if let Some(feature) = parameter.feature_of_1_1() {
                let feature = format!("{feature} for macro parameters, such as \"{}\"", parameter.name);
                self.lake().version.require_1_1(&feature)?;
            }
        }
        let namesakes = self.stored_macros(new.schema, Some(&new.name), None)?;
        let of_same_kind = namesakes.iter().find(|old| old.returns_table == new.returns_table);
        match (of_same_kind, on_conflict) {
            (None, _) => {}
            (Some(_), OnConflict::Ignore) => return Ok(()),
            (Some(_), OnConflict::Fail) => bail!(Catalog, "Macro Function with name \"{}\" already exists!", new.name),
            (Some(old), OnConflict::Replace) => self.drop_macro(old, false)?,
        }
        new.id = self.new_id();
        self.transaction
            .changes
            .lock()
            .macros
            .record(new.id, None, Some(Arc::new(new)));
        Ok(())
    }

    /// Drops a macro with all of its overloads. Fails if a check, index or generated column calls it, unless such tables
    /// are to go too by `cascade`.
    pub fn drop_macro(self, old: &Arc<Macro>, cascade: bool) -> Result<()> {
        if !old.returns_table {
            self.release(Used::Macro, old.schema, &old.name, cascade)?;
        }
        self.remove_macro(old);
        Ok(())
    }

    pub(super) fn remove_macro(self, old: &Arc<Macro>) {
        self.transaction.changes.lock().macros.record(old.id, Some(old), None);
    }
}
