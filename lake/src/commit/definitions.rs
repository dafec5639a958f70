//! Writes the difference between each object's first and last state.

use std::collections::BTreeMap;

use super::Attempt;
use crate::catalog::declarations::stored_tags;
use crate::catalog::{Connection, id_list, inlined};
use crate::spec::Value::{self, Null};
use crate::spec::changes::Change;
use crate::spec::text::names;
use crate::spec::*;
use crate::transaction::{Changes, Context, Edit};
use crate::{Result, values};

/// The fields of a row of `ducklake_column` after its order.
fn column_rows(table: Option<&Table>) -> BTreeMap<ColumnId, Vec<Value>> {
    fn add(rows: &mut BTreeMap<ColumnId, Vec<Value>>, columns: &[Column], parent: Option<ColumnId>) {
        for column in columns {
            let (default, kind) = match &column.default {
                DefaultValue::None => ("NULL".to_owned(), if column.ty.is_nested() { "" } else { "literal" }),
                // As a literal, this text would mean that there is no default.
                DefaultValue::Literal(text) if text == "NULL" => ("'NULL'".to_owned(), "expression"),
                DefaultValue::Literal(text) => (text.clone(), "literal"),
                DefaultValue::Expression(sql) => (sql.clone(), "expression"),
            };
            let Column {
                name,
                ty,
                initial_default,
                nullable,
                ..
            } = column;
            rows.insert(
                column.id,
                values![
                    name,
                    ty.to_string(),
                    initial_default.as_ref(),
                    default,
                    *nullable,
                    parent,
                    kind,
                    "duckdb"
                ],
            );
            add(rows, &column.children, Some(column.id));
        }
    }
    let mut rows = BTreeMap::new();
    add(&mut rows, table.map_or(&[], |table| &table.columns), None);
    rows
}

impl Attempt {
    pub(super) fn write_definitions(
        &mut self,
        context: Context<'_>,
        connection: &Connection<'_>,
        changes: &Changes,
    ) -> Result<()> {
        let schema_name = |id| match changes.schemas.0.get(&id).and_then(|edit| edit.after.as_ref()) {
            Some(schema) => Ok(schema.name.clone()),
            None => context.schema_by_id(id, None).map(|schema| schema.name.clone()),
        };
        changes
            .schemas
            .0
            .iter()
            .for_each(|(id, edit)| self.write_schema(*id, edit.after.as_deref()));
        changes.relations.0.keys().for_each(|id| _ = self.object_id(*id));
        for Edit { before, after } in changes.relations.0.values() {
            match (before, after) {
                (Some(dropped), None) => self.drop_relation(dropped),
                (_, Some(relation)) => {
                    let is_named_anew = before.as_ref().is_none_or(|before| before.name() != relation.name());
                    if is_named_anew {
                        self.write_name(before.is_some(), relation, schema_name(relation.schema())?);
                    }
                    let altered = match (before, relation) {
                        (_, Relation::Table(table)) => {
                            let before = before.as_ref().and_then(Relation::table).map(|before| &**before);
                            let wrote_files = changes
                                .tables
                                .get(&table.id)
                                .is_some_and(|local| !local.files.is_empty());
                            self.write_table(context, connection, before, table, wrote_files)?
                                .then_some(Change::AlteredTable(self.object_id(table.id)))
                        }
                        (Some(Relation::View(before)), Relation::View(view)) => self
                            .write_tags(view.id, &before.tags, &view.tags)
                            .then_some(Change::AlteredView(view.id)),
                        (_, Relation::View(view)) => self
                            .write_tags(view.id, &Tags::new(), &view.tags)
                            .then_some(Change::AlteredView(self.object_id(view.id))),
                        (_, Relation::Damaged(_)) => None,
                    };
                    self.log.extend(altered);
                }
                (None, None) => {}
            }
        }
        for Edit { before, after } in changes.macros.0.values() {
            if let Some(dropped) = before {
                self.end("macro", "macro_id = $2", dropped.id);
                self.log.push(if dropped.returns_table {
                    Change::DroppedTableMacro(dropped.id)
                } else {
                    Change::DroppedScalarMacro(dropped.id)
                });
            }
            if let Some(created) = after {
                self.write_macro(created, schema_name(created.schema)?);
            }
        }
        Ok(())
    }

    fn write_schema(&mut self, id: ObjectId, created: Option<&Schema>) {
        let Some(Schema { uuid, name, path, .. }) = created else {
            self.log.push(Change::DroppedSchema(id));
            return self.end("schema", "schema_id = $2", id);
        };
        let row = values![
            self.object_id(id),
            uuid,
            self.snapshot.id,
            Null,
            name,
            &*path.text,
            path.is_relative
        ];
        self.batch.insert("ducklake_schema", row);
        self.log.push(Change::CreatedSchema(name.clone()));
    }

    fn drop_relation(&mut self, relation: &Relation) {
        let id = relation.id();
        self.end("tag", "object_id = $2", id);
        if relation.is_view() {
            self.log.push(Change::DroppedView(id));
            return self.end("view", "view_id = $2", id);
        }
        self.log.push(Change::DroppedTable(id));
        for table in [
            "table",
            "column",
            "column_tag",
            "data_file",
            "delete_file",
            "partition_info",
            "sort_info",
        ] {
            self.end(table, "table_id = $2", id);
        }
    }

    fn write_name(&mut self, is_rename: bool, relation: &Relation, schema_name: String) {
        let (id, schema, begin) = (
            self.object_id(relation.id()),
            self.object_id(relation.schema()),
            self.snapshot.id,
        );
        if is_rename {
            self.end(relation.kind(), &format!("{}_id = $2", relation.kind()), id);
        }
        let name = relation.name().to_owned();
        match relation {
            Relation::Table(table) => {
                self.batch.insert(
                    "ducklake_table",
                    values![
                        id,
                        &table.uuid,
                        begin,
                        Null,
                        schema,
                        &name,
                        &*table.path.text,
                        table.path.is_relative
                    ],
                );
                self.log.push(Change::CreatedTable(schema_name, name));
            }
            Relation::View(view) => {
                self.batch.insert(
                    "ducklake_view",
                    values![
                        id,
                        &view.uuid,
                        begin,
                        Null,
                        schema,
                        &name,
                        "duckdb",
                        &view.sql,
                        names::quoted_list(&view.aliases)
                    ],
                );
                self.log.push(Change::CreatedView(schema_name, name));
            }
            Relation::Damaged(_) => {}
        }
    }

    /// Returns whether the table counts as altered.
    fn write_table(
        &mut self,
        context: Context<'_>,
        connection: &Connection<'_>,
        before: Option<&Table>,
        table: &Table,
        wrote_files: bool,
    ) -> Result<bool> {
        let id = self.object_id(table.id);
        let columns_changed = self.write_columns(before, table, wrote_files);
        let partitioning_changed = self.write_partitioning(before, table);
        let sorting_changed = self.write_sort_keys(before, table);
        let tags_changed = self.write_tags(id, &before.map(stored_tags).unwrap_or_default(), &stored_tags(table));
        let comments_changed = self.write_column_comments(before, table);
        let reshaped = partitioning_changed
            || before.is_none_or(|before| before.name != table.name || !same_row_type(&before.columns, &table.columns));
        if reshaped || columns_changed {
            self.versioned.push(id);
        }
        // The official extension inserts by position into the newest inlined table, so one that exists must be succeeded.
        let is_inlining = !table.storage.inlined_tables.lock().is_empty() || context.inlining_limit(table)? > 0;
        let can_inline =
            context.lake().may_create_tables() && inlined::can_inline(connection.dialect(), &table.columns);
        if reshaped && is_inlining && can_inline {
            self.create_inlined_table(connection, table);
        }
        Ok((before.is_some() && columns_changed)
            || partitioning_changed
            || sorting_changed
            || tags_changed
            || comments_changed)
    }

    fn write_columns(&mut self, before: Option<&Table>, table: &Table, wrote_files: bool) -> bool {
        let (id, begin) = (self.object_id(table.id), self.snapshot.id);
        let (old, new) = (column_rows(before), column_rows(Some(table)));
        let ended: Vec<_> = old
            .iter()
            .filter(|(column, row)| new.get(column) != Some(row))
            .map(|(column, _)| column)
            .collect();
        if !ended.is_empty() {
            self.end(
                "column",
                &format!("table_id = $2 AND column_id IN ({})", id_list(&ended)),
                id,
            );
        }
        let mut changed = !ended.is_empty();
        for (column, row) in new.iter().filter(|(column, row)| old.get(column) != Some(row)) {
            let stored = table
                .storage
                .column_versions
                .iter()
                .find(|version| version.column.id == *column);
            let own = || table.columns.iter().find(|top| top.id == *column)?.order;
            let order = stored.map(|version| version.order).or_else(own).unwrap_or(column.0);
            self.batch.insert(
                "ducklake_column",
                [values![*column, begin, Null, id, order], row.clone()].concat(),
            );
            changed = true;
        }
        // Files may hold a column that this transaction added and dropped again. A row that is never visible keeps its id taken.
        let last = ColumnId(table.next_column_id.0 - 1);
        let is_new = before.is_none_or(|before| last >= before.next_column_id);
        if is_new && !new.contains_key(&last) {
            if wrote_files {
                let row = values![
                    last, begin, begin, id, last, "dropped", "boolean", Null, "NULL", true, Null, "literal", "duckdb"
                ];
                self.batch.insert("ducklake_column", row);
            }
            changed = true;
        }
        if wrote_files {
            self.write_passing_types(before, table);
        }
        self.forget_unsound_stats(before, table);
        changed
    }

    /// Files may be in a type that a column had only within this transaction. A row that is never visible records it.
    fn write_passing_types(&mut self, before: Option<&Table>, table: &Table) {
        let (id, begin) = (self.object_id(table.id), self.snapshot.id);
        for column in leaves(&table.columns).filter(|column| !column.former_types.is_empty()) {
            let old = before.and_then(|before| find_by_id(&before.columns, column.id));
            for ty in column
                .former_types
                .iter()
                .skip(old.map_or(0, |old| old.former_types.len() + 1))
            {
                let row = values![
                    column.id,
                    begin,
                    begin,
                    id,
                    column.id,
                    &column.name,
                    ty.to_string(),
                    Null,
                    "NULL",
                    true,
                    Null,
                    "literal",
                    "duckdb"
                ];
                self.batch.insert("ducklake_column", row);
            }
        }
    }

    fn write_partitioning(&mut self, before: Option<&Table>, table: &Table) -> bool {
        if before.and_then(|before| before.partitioning.as_ref()) == table.partitioning.as_ref() {
            return false;
        }
        let id = self.object_id(table.id);
        if before.is_some() {
            self.end("partition_info", "table_id = $2", id);
        }
        if let Some(partitioning) = &table.partitioning {
            let partition_id = self.object_id(partitioning.id);
            self.batch.insert(
                "ducklake_partition_info",
                values![partition_id, id, self.snapshot.id, Null],
            );
            for (key, index) in partitioning.keys.iter().zip(0..) {
                self.batch.insert(
                    "ducklake_partition_column",
                    values![partition_id, id, index, key.column, key.transform.to_string()],
                );
            }
        }
        true
    }

    fn write_sort_keys(&mut self, before: Option<&Table>, table: &Table) -> bool {
        if before.map_or(&[][..], |before| &before.sort_keys) == table.sort_keys {
            return false;
        }
        let id = self.object_id(table.id);
        if before.is_some() {
            self.end("sort_info", "table_id = $2", id);
        }
        if !table.sort_keys.is_empty() {
            let sort_id = self.new_object_id();
            self.batch
                .insert("ducklake_sort_info", values![sort_id, id, self.snapshot.id, Null]);
            for (key, index) in table.sort_keys.iter().zip(0..) {
                let (direction, nulls) = (
                    if key.descending { "DESC" } else { "ASC" },
                    if key.nulls_first { "NULLS_FIRST" } else { "NULLS_LAST" },
                );
                self.batch.insert(
                    "ducklake_sort_expression",
                    values![sort_id, id, index, &key.expression, "duckdb", direction, nulls],
                );
            }
        }
        true
    }

    fn write_tags(&mut self, id: ObjectId, before: &Tags, after: &Tags) -> bool {
        let id = self.object_id(id);
        let keys: std::collections::BTreeSet<_> = before
            .keys()
            .chain(after.keys())
            .filter(|key| before.get(*key) != after.get(*key))
            .collect();
        for key in &keys {
            let sql = format!(
                "UPDATE {}ducklake_tag SET end_snapshot = $1 WHERE object_id = $2 AND key = $3 AND end_snapshot IS NULL AND begin_snapshot < $1",
                self.prefix
            );
            self.batch.execute(sql, values![self.snapshot.id, id, *key]);
            self.batch.insert(
                "ducklake_tag",
                values![id, self.snapshot.id, Null, *key, after.get(*key)],
            );
        }
        !keys.is_empty()
    }

    fn write_column_comments(&mut self, before: Option<&Table>, table: &Table) -> bool {
        let id = self.object_id(table.id);
        let old_columns = before.map_or(&[][..], |before| &before.columns);
        let comment_in = |columns: &[Column], id| {
            columns
                .iter()
                .find(|column| column.id == id)
                .and_then(|column| column.comment.clone())
        };
        let mut changed = false;
        for old in old_columns
            .iter()
            .filter(|old| old.comment.is_some() && find_by_id(&table.columns, old.id).is_none())
        {
            self.end("column_tag", &format!("table_id = $2 AND column_id = {}", old.id), id);
        }
        for column in table
            .columns
            .iter()
            .filter(|column| column.comment != comment_in(old_columns, column.id))
        {
            self.end(
                "column_tag",
                &format!("table_id = $2 AND column_id = {} AND key = '{COMMENT_TAG}'", column.id),
                id,
            );
            self.batch.insert(
                "ducklake_column_tag",
                values![
                    id,
                    column.id,
                    self.snapshot.id,
                    Null,
                    COMMENT_TAG,
                    column.comment.as_ref()
                ],
            );
            changed = true;
        }
        changed
    }

    fn write_macro(&mut self, created: &Macro, schema_name: String) {
        let (id, schema, name) = (
            self.object_id(created.id),
            self.object_id(created.schema),
            created.name.clone(),
        );
        self.batch
            .insert("ducklake_macro", values![schema, id, &name, self.snapshot.id, Null]);
        for (overload, overload_id) in created.overloads.iter().zip(0..) {
            let kind = if created.returns_table { "table" } else { "scalar" };
            self.batch.insert(
                "ducklake_macro_impl",
                values![id, overload_id, "duckdb", &overload.sql, kind],
            );
            for (parameter, index) in overload.parameters.iter().zip(0..) {
                let (default, default_type) = parameter
                    .default
                    .as_ref()
                    .map_or(("NULL", "unknown"), |(text, ty)| (text, ty));
                self.batch.insert(
                    "ducklake_macro_parameters",
                    values![
                        id,
                        overload_id,
                        index,
                        &parameter.name,
                        &parameter.ty,
                        default,
                        default_type
                    ],
                );
            }
        }
        self.log.push(if created.returns_table {
            Change::CreatedTableMacro(schema_name, name)
        } else {
            Change::CreatedScalarMacro(schema_name, name)
        });
    }
}
