//! Schemas, names, tags and macros: the difference between each object's first and last state.

use std::collections::{BTreeMap, BTreeSet};

use super::{Planner, SQL_DIALECT};
use crate::catalog::rows::{
    MacroImplRow, MacroParameterRow, MacroRow, SchemaRow, TableRow, TagRow, Uuid, ViewColumnTagRow, ViewRow,
};
use crate::catalog::writes::Ended;
use crate::spec::changes::Change;
use crate::spec::text::names;
use crate::spec::{COMMENT_TAG, Macro, MacroDefault, ObjectId, Relation, Schema, SchemaName, Table, Tags, View};
use crate::transaction::Changes;
use crate::{Result, bail, error};

fn changed_keys<'a>(before: &'a BTreeMap<String, String>, after: &'a BTreeMap<String, String>) -> BTreeSet<&'a String> {
    let keys = before.keys().chain(after.keys());
    keys.filter(|key| before.get(*key) != after.get(*key)).collect()
}

impl Planner<'_> {
    pub(super) fn plan_definitions(&mut self, changes: &Changes) -> Result<()> {
        for (id, edit) in &changes.schemas.0 {
            match &edit.after {
                Some(schema) => self.create_schema(schema),
                None => {
                    self.ended.push(Ended::Schema(*id));
                    self.log.push(Change::DroppedSchema(*id));
                }
            }
        }
        // Tables and views take their ids before any partitioning or sort order does.
        for id in changes.relations.0.keys() {
            self.ids.object(*id);
        }
        for edit in changes.relations.0.values() {
            match (&edit.before, &edit.after) {
                (before, Some(relation)) => self.plan_relation(before.as_ref(), relation, changes)?,
                (Some(dropped), None) => self.drop_relation(dropped),
                (None, None) => {}
            }
        }
        for edit in changes.macros.0.values() {
            if let Some(dropped) = &edit.before {
                self.drop_macro(dropped);
            }
            if let Some(created) = &edit.after {
                self.create_macro(created)?;
            }
        }
        Ok(())
    }

    fn schema_name(&self, schema: ObjectId) -> Result<SchemaName> {
        let name = self.facts.schema_names.get(&schema).cloned();
        name.ok_or_else(|| error!(Internal, "The commit was not told the name of schema {schema}"))
    }

    fn create_schema(&mut self, schema: &Schema) {
        self.rows.schemas.push(SchemaRow {
            schema_id: self.ids.object(schema.id),
            schema_uuid: Uuid(schema.uuid.clone()),
            begin_snapshot: self.snapshot,
            end_snapshot: None,
            schema_name: schema.name.own().to_owned(),
            path: Some(schema.path.text.to_string()),
            path_is_relative: Some(schema.path.is_relative),
            parent_schema_id: schema.parent.map(|parent| self.ids.object(parent)),
        });
        self.log.push(Change::CreatedSchema(schema.name.clone()));
    }

    fn drop_relation(&mut self, relation: &Relation) {
        let id = relation.id();
        if relation.is_view() {
            self.ended.push(Ended::View(id));
            self.log.push(Change::DroppedView(id));
        } else {
            self.ended.push(Ended::Table(id));
            self.log.push(Change::DroppedTable(id));
        }
    }

    /// Creates or alters a table or view. The log has no word for a rename, which counts as a creation.
    fn plan_relation(&mut self, before: Option<&Relation>, relation: &Relation, changes: &Changes) -> Result<()> {
        let id = self.ids.object(relation.id());
        let is_renamed = before.is_some_and(|before| before.name() != relation.name());
        let needs_name = is_renamed || before.is_none();
        match relation {
            Relation::Table(table) => {
                if is_renamed {
                    self.ended.push(Ended::TableName(id));
                }
                if needs_name {
                    self.name_table(table)?;
                }
                let before = before.and_then(Relation::table).map(|before| &**before);
                self.plan_table(before, table, changes);
            }
            Relation::View(view) => {
                if is_renamed {
                    self.ended.push(Ended::ViewName(id));
                }
                if needs_name {
                    self.name_view(view)?;
                }
                let (old_tags, old_comments) = match before {
                    Some(Relation::View(before)) => (&before.tags, &before.column_comments),
                    _ => (&Tags::new(), &BTreeMap::new()),
                };
                if *old_tags != view.tags || *old_comments != view.column_comments {
                    self.plan_tags(id, old_tags, &view.tags);
                    self.plan_view_column_comments(id, old_comments, &view.column_comments);
                    self.log.push(Change::AlteredView(id));
                }
            }
            // Its row could not be written again, and ending the old one would drop the table.
            Relation::Damaged(table) if needs_name => {
                bail!(
                    Damaged,
                    "A damaged table cannot be renamed to \"{}\": {}",
                    table.name,
                    table.problem
                )
            }
            Relation::Damaged(_) => {}
        }
        Ok(())
    }

    fn name_table(&mut self, table: &Table) -> Result<()> {
        self.rows.tables.push(TableRow {
            table_id: self.ids.object(table.id),
            table_uuid: Uuid(table.uuid.clone()),
            begin_snapshot: self.snapshot,
            end_snapshot: None,
            schema_id: self.ids.object(table.schema),
            table_name: table.name.clone(),
            path: Some(table.path.text.to_string()),
            path_is_relative: Some(table.path.is_relative),
        });
        let schema_name = self.schema_name(table.schema)?;
        self.log.push(Change::CreatedTable(schema_name, table.name.clone()));
        Ok(())
    }

    fn name_view(&mut self, view: &View) -> Result<()> {
        self.rows.views.push(ViewRow {
            view_id: self.ids.object(view.id),
            view_uuid: Uuid(view.uuid.clone()),
            begin_snapshot: self.snapshot,
            end_snapshot: None,
            schema_id: self.ids.object(view.schema),
            view_name: view.name.clone(),
            dialect: SQL_DIALECT.to_owned(),
            sql: view.sql.clone(),
            column_aliases: Some(names::quoted_list(&view.aliases)),
        });
        let schema_name = self.schema_name(view.schema)?;
        self.log.push(Change::CreatedView(schema_name, view.name.clone()));
        Ok(())
    }

    /// Writes the tags that differ, for an object with a real id. One that is removed gets a row without a value.
    pub(super) fn plan_tags(&mut self, object: ObjectId, before: &Tags, after: &Tags) {
        for key in changed_keys(before, after) {
            self.ended.push(Ended::Tag {
                object,
                key: key.clone(),
            });
            self.rows.tags.push(TagRow {
                object_id: object,
                begin_snapshot: self.snapshot,
                end_snapshot: None,
                key: key.clone(),
                value: after.get(key).cloned(),
            });
        }
    }

    fn plan_view_column_comments(
        &mut self,
        view: ObjectId,
        before: &BTreeMap<String, String>,
        after: &BTreeMap<String, String>,
    ) {
        for column in changed_keys(before, after) {
            self.ended.push(Ended::ViewColumnComment {
                view,
                column: column.clone(),
            });
            self.rows.view_column_tags.push(ViewColumnTagRow {
                view_id: view,
                column_name: column.clone(),
                begin_snapshot: self.snapshot,
                end_snapshot: None,
                key: COMMENT_TAG.to_owned(),
                value: after.get(column).cloned(),
            });
        }
    }

    fn drop_macro(&mut self, dropped: &Macro) {
        self.ended.push(Ended::Macro(dropped.id));
        self.log.push(if dropped.returns_table {
            Change::DroppedTableMacro(dropped.id)
        } else {
            Change::DroppedScalarMacro(dropped.id)
        });
    }

    fn create_macro(&mut self, created: &Macro) -> Result<()> {
        let macro_id = self.ids.object(created.id);
        self.rows.macros.push(MacroRow {
            schema_id: self.ids.object(created.schema),
            macro_id,
            macro_name: created.name.clone(),
            begin_snapshot: self.snapshot,
            end_snapshot: None,
        });
        let kind = if created.returns_table { "table" } else { "scalar" };
        for (impl_id, overload) in (0..).zip(&created.overloads) {
            self.rows.macro_overloads.push(MacroImplRow {
                macro_id,
                impl_id,
                dialect: SQL_DIALECT.to_owned(),
                sql: overload.sql.clone(),
                r#type: kind.to_owned(),
            });
            for (position, parameter) in (0..).zip(&overload.parameters) {
                let (default, default_type) = MacroDefault::to_stored(parameter.default.as_ref());
                self.rows.macro_parameters.push(MacroParameterRow {
                    macro_id,
                    impl_id,
                    column_id: position,
                    parameter_name: parameter.name.clone(),
                    parameter_type: Some(parameter.ty.to_stored()),
                    default_value: Some(default),
                    default_value_type: Some(default_type),
                });
            }
        }
        let schema_name = self.schema_name(created.schema)?;
        self.log.push(if created.returns_table {
            Change::CreatedTableMacro(schema_name, created.name.clone())
        } else {
            Change::CreatedScalarMacro(schema_name, created.name.clone())
        });
        Ok(())
    }
}
